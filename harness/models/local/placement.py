"""Where a model runs, decided from its size before its weights are downloaded."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import psutil
import torch

from harness.core.errors import InputError
from harness.core.text import size
from harness.runtime.machine import Machine, by_free_memory, cuda_devices, free_memory

_HEADROOM = 1.2
"""Activations and buffers, as a multiple of the weights."""

SMALLER = (
    "Try --dtype=bfloat16 (half of float32), --quantize=4bit or a smaller model; or run "
    "`miqyas extract` on a larger machine and copy its store here."
)


def device_kind(asked: str) -> str:
    """ "cpu", "cuda" or "mps"."""
    if asked == "auto":
        return "cuda" if cuda_devices() else "cpu"
    kind, _, number = asked.partition(":")
    count = len(cuda_devices()) if kind == "cuda" else int(kind == "cpu" or torch.backends.mps.is_available())
    if int(number or 0) >= count:
        raise InputError(f"--device={asked}: PyTorch finds no such device here. Use --device=cpu.")
    return kind


def memory_needed(weight_bytes: int) -> int:
    return int(weight_bytes * _HEADROOM)


@contextmanager
def placed(name: str, weight_bytes: int, asked: str, machine: Machine) -> Iterator[str]:
    """Hold the device with the most room for the model, or every GPU when none has. Yields a `device_map`."""
    kind, needed = device_kind(asked), memory_needed(weight_bytes)
    if kind != "cuda":
        with machine.turn([kind]):
            _check(name, needed, psutil.virtual_memory().available, "memory")
            yield kind
        return
    gpus = [asked] if ":" in asked else cuda_devices()
    untried = [gpu for gpu in gpus if torch.cuda.get_device_properties(gpu).total_memory >= needed]
    # Another worker frees its GPU when its turn ends, so free memory counts only once the turn is ours.
    while untried:
        with machine.turn(by_free_memory(untried)) as gpu:
            if free_memory(gpu) >= needed:
                yield gpu
                return
        untried.remove(gpu)
    with ExitStack() as stack:
        held = [stack.enter_context(machine.turn([gpu])) for gpu in gpus]
        _check(name, needed, sum(map(free_memory, held)), "GPU memory")
        yield "auto" if len(held) > 1 else held[0]


def _check(name: str, needed: int, free: int, what: str) -> None:
    if needed > free:
        raise InputError(f"{name} needs about {size(needed)} of {what}, and {size(free)} are free. {SMALLER}")
