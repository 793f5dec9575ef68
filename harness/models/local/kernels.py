"""Faster layers for x86 processors, on which PyTorch's defaults can be far from the hardware's rate."""

from functools import partial

import torch
from torch import Tensor, nn


def speed_up(model: nn.Module, *, repack: bool) -> None:
    """Give a model's linear layers the fastest kernel that computes the same.

    `repack` also replaces their weights by oneDNN's own layout, which only this kernel can read. So it is for
    architectures that are known to call their layers, and spares the head and what an adapter wraps.
    """
    head = model.get_output_embeddings() if hasattr(model, "get_output_embeddings") else None
    for parent in model.modules():
        is_native = type(parent).__module__.startswith("transformers.")
        for layer in parent.children():
            if type(layer) is nn.Linear and layer.weight.device.type == "cpu":
                _speed_up(layer, repack=repack and is_native and layer is not head)


def _speed_up(layer: nn.Linear, *, repack: bool) -> None:
    if layer.weight.dtype == torch.bfloat16 and not has_bfloat16_arithmetic():
        layer.forward = partial(_widened, layer.weight, layer.bias)  # type: ignore[method-assign]
    elif layer.weight.dtype in (torch.float32, torch.bfloat16) and _has_onednn():
        if repack and not layer.weight.is_mkldnn:
            packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 1024)
            layer.weight = nn.Parameter(packed, requires_grad=False)
        layer.forward = partial(_onednn, layer.weight, layer.bias)  # type: ignore[method-assign]


def _has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def has_bfloat16_arithmetic() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def _onednn(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    """A linear layer by oneDNN. The default, MKL, leaves AVX-512 unused on AMD processors."""
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _widened(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    """What bfloat16 hardware does (exact products, float32 sums, one rounding), without emulating it."""
    return nn.functional.linear(
        inputs.float(), weight.float(), None if bias is None else bias.float()
    ).bfloat16()
