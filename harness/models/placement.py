"""Where a model runs, decided from its size before its weights are downloaded."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import psutil
import torch

from harness.errors import InputError
from harness.machine import Machine
from harness.text import size

_HEADROOM = 1.2
"""Activations and buffers, as a multiple of the weights."""


def device_kind(asked: str) -> str:
    """ "cpu", "cuda" or "mps"."""
    if asked == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = asked.partition(":")
    count = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}[kind]
    if int(number or 0) >= count:
        raise InputError(f"--device={asked}: PyTorch finds no such device here. Use --device=cpu.")
    return kind


def memory_needed(weight_bytes: int) -> int:
    return int(weight_bytes * _HEADROOM)


@contextmanager
def placed(name: str, weight_bytes: int, asked: str, machine: Machine) -> Iterator[str]:
    """Hold a device that fits the model, or every GPU when no one does. Yields a `device_map`."""
    kind, needed = device_kind(asked), memory_needed(weight_bytes)
    if kind != "cuda":
        with machine.turn([kind]):
            _check(name, needed, psutil.virtual_memory().available, "memory")
            yield kind
        return
    gpus = [asked] if ":" in asked else [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    large = [gpu for gpu in gpus if torch.cuda.get_device_properties(gpu).total_memory >= needed]
    with ExitStack() as stack:
        held = [
            stack.enter_context(machine.turn(choice))
            for choice in ([large] if large else [[gpu] for gpu in gpus])
        ]
        _check(name, needed, sum(torch.cuda.mem_get_info(gpu)[0] for gpu in held), "GPU memory")
        yield held[0] if large else "auto"


def _check(name: str, needed: int, free: int, what: str) -> None:
    if needed > free:
        raise InputError(
            f"{name} needs about {size(needed)} of {what}, and {size(free)} are free. "
            "Try --dtype=bfloat16 (half of float32), --quantize=4bit or a smaller model; or run "
            "`miqyas extract` on a larger machine and copy its store here."
        )
