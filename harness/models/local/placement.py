"""How much memory a model needs and where it runs, decided before its weights are downloaded."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psutil
import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from harness.core.errors import InputError
from harness.core.text import size
from harness.runtime.gpus import by_free_memory, cuda_devices, free_memory
from harness.runtime.machine import Machine

_HEADROOM = 1.2
"""Activations and buffers, as a multiple of the weights."""
_SCALES = 0.5
"""Bits for each weight that a 4-bit format spends on scales: a float32 for every 64 weights."""
_LEFT_OUT = ("modules_to_not_convert", "llm_int8_skip_modules", "ignore", "ignored_layers")

SMALLER = (
    "Try --dtype=bfloat16 (half of float32), --quantize=4bit or a smaller model; or run "
    "`miqyas extract` on a larger machine and copy its store here."
)


def device_kind(asked: str) -> str:
    """The kind of device that --device comes to: cpu, cuda or mps."""
    if asked == "auto":
        return "cuda" if cuda_devices() else "cpu"
    kind, _, number = asked.partition(":")
    count = len(cuda_devices()) if kind == "cuda" else int(kind == "cpu" or torch.backends.mps.is_available())
    if int(number or 0) >= count:
        raise InputError(f"--device={asked}: PyTorch finds no such device here. Use --device=cpu.")
    return kind


def memory_needed(size_of_weights: int) -> int:
    return int(size_of_weights * _HEADROOM)


def free_bytes(asked: str) -> int:
    """The free memory of a device, or of the emptiest that --device=auto may come to."""
    if device_kind(asked) != "cuda":
        return psutil.virtual_memory().available
    return max(map(free_memory, [asked] if ":" in asked else cuda_devices()))


def has_room(size_of_weights: int, asked: str) -> bool:
    return memory_needed(size_of_weights) <= free_bytes(asked)


@contextmanager
def placed(name: str, size_of_weights: int, asked: str, machine: Machine) -> Iterator[str]:
    """Hold the device with the most room for the model, or every GPU when none has. Yields a `device_map`."""
    kind, needed = device_kind(asked), memory_needed(size_of_weights)
    if kind != "cuda":
        with machine.turn([kind]):
            _check(name, needed, free_bytes(kind), "memory")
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


def weight_bytes(model: Any, dtype: str, quantization: Mapping[str, Any], device: str) -> int:
    """The size of a model's weights, even on the meta device. Embeddings, head and norms stay in `dtype`."""
    full, bits = torch.finfo(getattr(torch, dtype)).bits, _bits(quantization, device)
    left_out = [name for key in _LEFT_OUT for name in quantization.get(key) or ()]
    # bitsandbytes replaces linear layers only. The other formats also pack the stacked weights of experts.
    experts_too = quantization.get("quant_method") != "bitsandbytes"
    packed = {
        id(weight)
        for name, module in model.named_modules()
        if bits and module is not model.get_output_embeddings() and not _is_among(name, left_out)
        for weight in module.parameters(recurse=False)
        if (weight.ndim == 2 and isinstance(module, nn.Linear | Conv1D))
        or (weight.ndim == 3 and experts_too and "expert" in name)
    }
    return int(sum(one.numel() * (bits if id(one) in packed else full) for one in model.parameters()) // 8)


def _bits(quantization: Mapping[str, Any], device: str) -> float:
    """The bits of each quantized weight. 0 where none stays quantized, or the format is not known."""
    method = quantization.get("quant_method", "")
    if method == "bitsandbytes":
        return 8 if quantization.get("load_in_8bit") else 4 + _SCALES
    if method == "mxfp4":
        return 4 + _SCALES if device == "cuda" else 0
    if "fp8" in method:
        # transformers unpacks FP8 wherever the hardware has no such arithmetic.
        return 8 if device == "cuda" and torch.cuda.get_device_capability() >= (8, 9) else 0
    groups = (quantization.get("config_groups") or {}).values()
    stated = [quantization.get("bits"), *((group.get("weights") or {}).get("num_bits") for group in groups)]
    return max((bits + _SCALES for bits in stated if bits), default=0)


def _is_among(module: str, names: list[str]) -> bool:
    """Whether a name fits: a part of the module's path, with * for any text, or `re:` and a pattern."""
    for name in names:
        with suppress(re.error):
            if re.search(name[3:] if name.startswith("re:") else rf"\b{name.replace('*', '.*')}\b", module):
                return True
    return False
