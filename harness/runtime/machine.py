"""Sharing this machine: heavy work takes its turn on a device, and then uses all of it."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.runtime.gpus import by_free_memory, cuda_devices


@dataclass(frozen=True, slots=True, kw_only=True)
class Machine:
    threads: int | None = None
    device: str = "cpu"
    locks: Path | None = None
    """A folder that the workers of one run share. Without it, this process has the machine to itself."""

    def cores(self) -> int:
        from joblib import cpu_count  # Unlike os.cpu_count, it knows a container's quota.

        stated = os.environ.get("OMP_NUM_THREADS", "")
        return (
            self.threads or (int(stated) if stated.isdecimal() else 0) or cpu_count(only_physical_cores=True)
        )

    def gpus(self) -> list[str]:
        """The CUDA devices that may be used, emptiest first. A host without a driver imports no torch."""
        if self.device in ("cpu", "mps") or (self.device == "auto" and not shutil.which("nvidia-smi")):
            return []
        return by_free_memory([gpu for gpu in cuda_devices() if ":" not in self.device or gpu == self.device])

    @contextmanager
    def turn(self, devices: Sequence[str]) -> Iterator[str]:
        """Wait until one of `devices` is free, and hold it."""
        if self.locks is None:
            yield devices[0]
            return
        from filelock import FileLock, Timeout

        while True:
            for device in devices:
                lock = FileLock(self.locks / device.replace(":", "-"))
                try:
                    held = lock.acquire(timeout=0)
                except Timeout:
                    continue
                with held:
                    yield device
                return
            time.sleep(0.1)
