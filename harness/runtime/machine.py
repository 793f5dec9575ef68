"""Sharing this machine: heavy work takes its turn on a device, and then uses all of it."""

import os
import shutil
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from harness.runtime.progress import say

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True, kw_only=True)
class Machine:
    threads: int | None = None
    device: str = "cpu"
    """As --device has it."""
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

        with ExitStack() as held:
            while True:
                for device in devices:
                    try:
                        held.enter_context(FileLock(self.locks / device.replace(":", "-")).acquire(timeout=0))
                    except Timeout:
                        continue
                    yield device
                    return
                time.sleep(0.1)


def cuda_devices() -> list[str]:
    """Those that torch can use. It also counts GPUs whose driver is too old for it."""
    import torch

    count = torch.cuda.device_count()
    if count and not torch.cuda.is_available():
        _report_unusable_gpu(torch.version.cuda)
        return []
    return [f"cuda:{number}" for number in range(count)]


@cache
def _report_unusable_gpu(cuda: str | None) -> None:
    say(
        f"PyTorch cannot use this machine's GPU, so the CPU is used. The driver may be too old for "
        f"CUDA {cuda}: update it, or install a build of torch that fits it."
    )


def free_memory(gpu: str) -> int:
    import torch

    try:
        return torch.cuda.mem_get_info(gpu)[0]
    except RuntimeError:  # Even asking needs room on it, and the right to use it.
        return 0


def by_free_memory(gpus: Sequence[str]) -> list[str]:
    return sorted(gpus, key=free_memory, reverse=True) if len(gpus) > 1 else list(gpus)


def in_order(work: Callable[[Item], Result], items: Iterable[Item], lanes: int) -> Iterator[Result]:
    """`map` on `lanes` threads that never runs far ahead, so memory is bounded and Ctrl-C is quick."""
    if lanes == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(lanes)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * lanes:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
