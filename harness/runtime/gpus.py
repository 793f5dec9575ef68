"""This machine's CUDA devices, and their free memory."""

from collections.abc import Sequence
from functools import cache

from harness.runtime.progress import say


def cuda_devices() -> list[str]:
    """The GPUs that torch can use. Its own count includes any whose driver is too old for it."""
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
