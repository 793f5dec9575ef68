"""Faster linear layers for the CPUs on which PyTorch's default is far from the hardware's rate."""

from functools import partial

import torch
from torch import Tensor, nn


def speed_up(model: nn.Module) -> None:
    for layer in model.modules():
        if type(layer) is not nn.Linear or layer.weight.device.type != "cpu":
            continue
        if layer.weight.dtype == torch.bfloat16 and not _has_bfloat16_arithmetic():
            layer.forward = partial(_widened, layer.weight, layer.bias)  # type: ignore[method-assign]
        elif (
            layer.weight.dtype == torch.float32
            and _has_avx512()
            and hasattr(torch.ops.mkldnn, "_linear_pointwise")
        ):
            layer.forward = partial(_onednn, layer.weight, layer.bias)  # type: ignore[method-assign]


def _has_avx512() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def _has_bfloat16_arithmetic() -> bool:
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
