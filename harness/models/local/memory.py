"""How much memory a model's weights will take, from its architecture and how it is quantized."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

_SCALES = 0.5
"""Bits for each weight that a 4-bit format spends on scales: a float32 for every 64 weights."""
_LEFT_OUT = ("modules_to_not_convert", "llm_int8_skip_modules", "ignore", "ignored_layers")


def weight_bytes(model: Any, dtype: str, quantization: Mapping[str, Any], device: str) -> int:
    """`model` may be on the meta device. Embeddings, the head and norms stay in `dtype`."""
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
    """For each quantized weight. 0 where none stays quantized, or the format is not known."""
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
    """Names are parts of a module's path, with * for any text, or `re:` and a regular expression."""
    for name in names:
        with suppress(re.error):
            if re.search(name[3:] if name.startswith("re:") else rf"\b{name.replace('*', '.*')}\b", module):
                return True
    return False
