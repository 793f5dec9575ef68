"""Faster layers for x86 processors, on which PyTorch's defaults can be far from the hardware's rate."""

from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

_ONEDNN_ROWS = 256
"""The fewest rows of queries for which oneDNN's rate repays a call for each head."""


def speed_up(model: Any, *, repack: bool) -> None:
    """Give a model's linear layers the fastest kernel that computes the same.

    `repack` also replaces their weights by oneDNN's own layout, which only this kernel can read. So it is for
    architectures that are known to call their layers, and spares the head and what an adapter wraps.
    """
    head = model.get_output_embeddings()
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


def attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float | None) -> Tensor:
    """Attention from (batch, heads, n, head_dim) to as many heads of keys, under an additive mask.

    On CUDA, `enable_gqa` would leave no fast kernel: flash attention takes no mask, and the efficient one no
    groups. So callers pass the query heads that share a key head as more rows of one head.
    """
    if len(queries) > 1 or queries.shape[2] < _ONEDNN_ROWS or not is_mkl_slow(queries):
        return scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
    scaled = queries * (queries.shape[3] ** -0.5 if scale is None else scale)
    heads = [
        _onednn(v.T, None, _onednn(k, None, q).add_(mask).softmax(dim=-1))
        for q, k, v in zip(scaled[0], keys[0], values[0], strict=True)
    ]
    return torch.stack(heads)[None]


def is_mkl_slow(like: Tensor) -> bool:
    """Whether PyTorch's own products of such tensors leave AVX-512 unused, as they do on AMD processors."""
    return like.is_cpu and like.dtype == torch.float32 and _is_amd_with_avx512()


@cache
def _is_amd_with_avx512() -> bool:
    is_amd = "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
    return is_amd and _has_onednn() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def _has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def has_bfloat16_arithmetic() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def _onednn(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    """A linear layer by oneDNN. On AMD processors the default, MKL, has half its rate with AVX-512."""
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _widened(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    """What bfloat16 hardware does (exact products, float32 sums, one rounding), without emulating it."""
    return nn.functional.linear(
        inputs.float(), weight.float(), None if bias is None else bias.float()
    ).bfloat16()
