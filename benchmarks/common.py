"""What every benchmark needs: an empty store, a clock, a fair baseline, and the hardware's floor."""

import os
import platform
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from harness.core.errors import InputError
from harness.models.local.kernels import has_bfloat16_arithmetic
from harness.runtime.machine import Machine
from harness.runtime.settings import configure
from harness.runtime.suite import Suite

Item = TypeVar("Item")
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


@dataclass(frozen=True, slots=True)
class Batched(Generic[Item, Result]):
    """A baseline's time for all the work at each batch size, and its results for the items that it ran."""

    times: dict[int, float]
    results: dict[Item, Result]

    @property
    def size(self) -> int:
        return min(self.times, key=self.times.__getitem__)

    @property
    def seconds(self) -> float:
        return self.times[self.size]

    def details(self, name: str) -> dict[str, float]:
        return {f"{name}, batches of {size} (s)": seconds for size, seconds in self.times.items()}


@torch.inference_mode()
def batched(
    run: Callable[[list[Item]], Sequence[Result]],
    lengths: Mapping[Item, int],
    sizes: Sequence[int],
    sample: int,
) -> Batched[Item, Result]:
    """Time a baseline as a careful user would run it: distinct inputs, all sorted by length, in batches.

    At each size, evenly spaced batches of about `sample` items are timed, and scaled by padded tokens.
    """

    def padded(batches: Sequence[Sequence[Item]]) -> int:
        return sum(len(batch) * lengths[batch[0]] for batch in batches)

    order = sorted(lengths, key=lengths.__getitem__, reverse=True)
    run(order[-1:])  # Warm-up.
    found: Batched[Item, Result] = Batched({}, {})
    for size in sizes:
        every = [order[start : start + size] for start in range(0, len(order), size)]
        whole = max(1, len(order) // size)
        count = min(whole, max(1, sample // size))
        chosen, spent = [every[(2 * n + 1) * whole // (2 * count)] for n in range(count)], 0.0
        for batch in chosen:
            results, seconds = timed(partial(run, batch))
            found.results.update(zip(batch, results, strict=True))
            spent += seconds
        found.times[size] = spent * padded(every) / padded(chosen)
    return found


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


def public(name: str) -> str:
    if not (path := Path(os.environ.get("MIQYAS_DATA", ""), name)).is_file():
        raise InputError(
            f"This benchmark needs {name} under $MIQYAS_DATA. docs/benchmarks.md says where it is from."
        )
    return str(path)


def processor() -> str:
    """The processor's name, and the vector instructions that PyTorch uses on it."""
    vectors = torch.backends.cpu.get_cpu_capability().replace("AVX512", "AVX-512")
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return f"{name}, {vectors}, {'with' if has_bfloat16_arithmetic() else 'no'} bfloat16 arithmetic"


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
    if dtype != "float64" and torch.backends.mkldnn.is_available():
        onednn, own = torch.ops.mkldnn, tensors[-1]
        for weight in (own, onednn._reorder_linear_weight(own, len(own))):
            products.append(partial(onednn._linear_pointwise, own, weight, None, "none", [], ""))
    torch.set_num_threads(1)
    with threadpool_limits(1):
        seconds = min(timed(product)[1] for product in products for _ in range(4))
    torch.set_num_threads(THREADS)
    return THREADS * 2 * len(a) ** 3 / seconds


def forward_floor(model: Any, tokens: int, heads: int = 0) -> float:
    """Seconds for `tokens` through the blocks' matrices, and `heads` of them through the output head."""
    blocks, head = model.num_parameters(exclude_embeddings=True), model.get_output_embeddings().weight.numel()
    return 2 * (tokens * blocks + heads * head) / best_rate(str(model.dtype).removeprefix("torch."))
