"""Tuning of the C library's allocator. It cannot be undone, so only a run that owns its process calls it."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """Stop glibc from returning large temporaries to the kernel: faulting them in takes a tenth of a pass."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # From malloc.h.
        for option, mebibytes in ((trim_threshold, 256), (top_pad, 64), (mmap_threshold, 32)):
            ctypes.CDLL(None).mallopt(option, mebibytes << 20)
