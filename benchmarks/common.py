"""What every benchmark needs: a suite with an empty store, a clock, and the hardware's floor."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from harness.runtime.machine import Machine
from harness.runtime.settings import configure
from harness.runtime.suite import Suite

Result = TypeVar("Result")
THREADS = Machine().cores()


@dataclass(frozen=True, slots=True, kw_only=True)
class Timing:
    ours_s: float
    baseline_s: float
    """Scaled up to the whole work, where it was timed on a sample."""
    floor_s: float
    """The arithmetic that cannot be avoided, at this machine's best matrix rate."""
    work: str
    baseline: str
    agreement: str
    """What was compared. A benchmark whose results disagree raises instead."""
    more: dict[str, float] = field(default_factory=dict)


class Disagreement(Exception):
    pass


def agree(what: str, difference: float, tolerance: float) -> str:
    if not difference <= tolerance:
        raise Disagreement(f"{what}: {difference:.2g}, and at most {tolerance:g} is allowed")
    return f"{what}: {difference:.2g}"


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


@contextmanager
def fresh_suite(**options: Any) -> Iterator[Suite]:
    with tempfile.TemporaryDirectory() as folder:
        yield Suite(
            *configure({"store": folder, "device": "cpu", "threads": THREADS} | options, Path(folder))
        )


@cache
def best_rate(dtype: str) -> float:
    """Operations a second of a large matrix product: the best single thread of any library, on every core."""
    a = (
        np.random.default_rng(0)
        .normal(size=(1536, 1536))
        .astype("float64" if dtype == "float64" else "float32")
    )
    tensors = [torch.from_numpy(a), *([torch.from_numpy(a).bfloat16()] if dtype == "bfloat16" else [])]
    products = [lambda: a @ a, *(lambda t=t: torch.nn.functional.linear(t, t) for t in tensors)]
    if dtype == "float32" and torch.backends.mkldnn.is_available():
        products.append(
            lambda: torch.ops.mkldnn._linear_pointwise(tensors[0], tensors[0], None, "none", [], "")
        )
    torch.set_num_threads(1)
    with threadpool_limits(1):
        seconds = min(timed(product)[1] for product in products for _ in range(4))
    torch.set_num_threads(THREADS)
    return THREADS * 2 * len(a) ** 3 / seconds


def forward_floor(model: Any, tokens: int, heads: int = 0) -> float:
    """Seconds for `tokens` through the blocks' matrices, and `heads` of them through the output head."""
    blocks, head = model.num_parameters(exclude_embeddings=True), model.get_output_embeddings().weight.numel()
    return 2 * (tokens * blocks + heads * head) / best_rate(str(model.dtype).removeprefix("torch."))
