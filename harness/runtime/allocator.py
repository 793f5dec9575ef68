"""Tuning of memory management. It holds for the whole process, so only a run that owns its own calls it."""

import atexit
import ctypes
import gc
import platform


def keep_freed_memory() -> None:
    """Give memory back less eagerly.

    Searching a large audit's records for garbage takes a quarter of its analysis, and faulting in the
    temporaries that glibc returns to the kernel takes a tenth of a forward pass.
    """
    gc.set_threshold(50_000, 10, 3)
    atexit.register(gc.freeze)  # Or the interpreter would search and free every object on its way out.
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # From malloc.h.
        for option, mebibytes in ((trim_threshold, 256), (top_pad, 64), (mmap_threshold, 32)):
            ctypes.CDLL(None).mallopt(option, mebibytes << 20)
