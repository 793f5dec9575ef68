"""The one forward engine. It reads states by hooks, and runs the output head only where it is read."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AttentionInterface

from harness.core.errors import InputError
from harness.models.local.architectures import has_fixed_positions, is_proven
from harness.models.local.layouts import Layout, Padded, Trie, batches, packs, shared_length
from harness.models.local.placement import free_bytes
from harness.models.local.tokenization import Tokens
from harness.runtime.threads import in_order

_ONLY_WHERE_READ = ("self_attn.q_proj", "self_attn.o_proj", "mlp")
"""Nothing attends to the last block's output, so these parts of it run only on the tokens that are read."""

_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""Every kernel but cuDNN's, which builds a plan for each new shape. Hardly two passes here have the same."""

_SHORTEST_STEM = 16
"""The shortest shared prefix that costs less in a pass of its own than in every pack."""

_TOKENS_A_ROW, _CACHE_SHARE = 16, 0.4
"""Long replies get a row for so many tokens of the budget, within that share of the free memory."""

_CPU_LOGITS, _GPU_LOGITS = 1 << 24, 1 << 27
"""The most logits that `Engine.logprobs` holds at a time."""

Group = TypeVar("Group")
Result = TypeVar("Result")


@dataclass(slots=True)
class _Pass:
    layout: Layout
    shape: torch.Size
    keep: Tensor
    states: list[Tensor] | None
    """The states read so far, or None when logits are wanted instead."""
    narrowed: bool = False
    head: Callable[[Tensor], Tensor] = lambda hidden: hidden
    """What the output head gets in place of the (1, len(keep), width) states that were kept."""


class LastBlockDone(Exception):
    """Ends a forward pass whose head is not needed."""


_running = threading.local()


def _trie_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: None, **options: Any
) -> tuple[Tensor, None]:
    return _running.current.layout.attend(
        module.layer_idx, query, key, value, options.get("scaling"), options.get("sliding_window")
    ), None


AttentionInterface.register("trie", _trie_attention)


def require_finite(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise InputError(
            "The model's logits are not finite (NaN or infinite). Try --dtype=bfloat16 or --dtype=float32."
        )
    return values


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Engine:
    """A loaded model, and its passes over many sequences. `budget` is the tokens of one pass."""

    def __init__(
        self, model: Any, *, packed: bool, threads: int, budget: int | None = None, encoder: bool = False
    ) -> None:
        self.model, self.packed, self.device, self.is_encoder = model, packed, model.device, encoder
        self.threads = threads
        self._budget = budget or (1024 if self.device.type == "cpu" else 8192)
        self._config = model.config.get_text_config()
        self._is_proven = is_proven(self._config, packed=packed, encoder=encoder)
        blocks = self.blocks = self._blocks()
        self._last_block = blocks[-1]
        blocks[0].register_forward_pre_hook(self._read_embedding, with_kwargs=True)
        for block in blocks:
            block.register_forward_hook(self._read_block)
        if packed:
            for name, part in self._last_block.named_modules():
                if name in _ONLY_WHERE_READ:
                    part.register_forward_pre_hook(self._narrow)
                    part.register_forward_hook(self._widen)
        self._head = model.get_output_embeddings()
        self.has_head = self._head is not None
        if self._head is not None:
            self._head.register_forward_pre_hook(self._narrow_head)

    def groups(self, sequences: Sequence[Tokens], *, new_tokens: int = 0) -> list[list[int]]:
        """Which sequences to run together."""
        if self.packed:
            # Each step of generation reads all the weights, so it pays to have more sequences at hand.
            return packs(sequences, self._budget * (2 if new_tokens else 1), new_tokens)
        may_leak = self.is_encoder and not self._is_proven
        same_length = new_tokens > 0 or may_leak or not has_fixed_positions(self._config)
        return list(batches(sequences, self._budget, same_length=same_length))

    def layout(
        self, sequences: Sequence[Tokens], *, room: int | None = None, stem: Trie | None = None
    ) -> Padded | Trie:
        return Trie(sequences, room=room, stem=stem) if self.packed else Padded(sequences)

    def stem(self, sequences: Sequence[Tokens]) -> tuple[Trie | None, int]:
        """The prefix that all of them have, computed once for all their packs, and its length."""
        length = min(shared_length(min(sequences), max(sequences)), min(map(len, sequences)) - 1)
        if not self.packed or length < _SHORTEST_STEM:
            return None, 0
        return self.cached(sequences[0][:length]), length

    def cached(self, tokens: Tokens) -> Trie:
        """The trie of one sequence, with its keys and values."""
        trie = Trie([tokens], room=0)
        with self.on_lanes(1):
            self.states(trie, [0])
        return trie

    def most_rows(self, row_bytes: int) -> int:
        """How many long replies to write at a time: a power of two, so that it seldom varies."""
        fitting = max(1, int(free_bytes(str(self.device)) * _CACHE_SHARE) // row_bytes)
        return min(max(1, self._budget // _TOKENS_A_ROW), 1 << fitting.bit_length() - 1)

    @contextmanager
    def on_lanes(self, lanes: int) -> Iterator[None]:
        """The setting for passes over this engine's layouts, that many at a time."""
        before = self._config._attn_implementation
        if self.packed:
            self._config._attn_implementation = "trie"
        try:
            with torch_threads(self.threads // lanes), sdpa_kernel(_ATTENTION):
                yield
        finally:
            self._config._attn_implementation = before

    def run(self, work: Callable[[Group], Result], groups: Sequence[Group]) -> Iterator[Result]:
        """`work` on each group. On a CPU, packs run side by side, which scales better than each operation."""
        lanes = max(1, min(self.threads, len(groups))) if self._is_proven and self.device.type == "cpu" else 1
        with self.on_lanes(lanes):
            yield from in_order(work, groups, lanes)

    def states(self, layout: Padded | Trie, keep: Sequence[int]) -> Tensor:
        """(1 + n_blocks, len(keep), width) float32 on the CPU: the embedding output, then each block's."""
        states: list[Tensor] = []
        with suppress(LastBlockDone):
            self._forward(layout, keep, states)
        return torch.stack([state.cpu() for state in states]).float()

    def logits(self, layout: Layout, keep: Sequence[int]) -> Tensor:
        """The (len(keep), vocabulary) float32 logits. An encoder's are those of its masked-LM head."""
        if self._head is None:
            raise InputError(
                f"{self._config.name_or_path} was saved without a masked-LM head, so it gives no "
                "likelihoods. Use the checkpoint that it was fine-tuned from, or only probe it."
            )
        return self._forward(layout, keep, None).float()

    @torch.inference_mode()
    def logprobs(self, layout: Padded | Trie, places: Sequence[int], tokens: Sequence[int]) -> list[float]:
        """The log-probability of each token after its place. The head runs on a few places at a time."""
        keep, row_of = torch.tensor(places).unique(return_inverse=True)
        most = _CPU_LOGITS if self.device.type == "cpu" else _GPU_LOGITS
        size, waiting = max(1, most // self._config.vocab_size), []

        def first_rows(hidden: Tensor) -> Tensor:
            waiting.extend(hidden.split(size, dim=1))
            return waiting.pop(0)

        found, wanted, done = torch.empty(len(places)), torch.tensor(tokens), 0
        logits = self._forward(layout, keep.tolist(), None, head=first_rows)
        while True:
            own = (row_of >= done) & (row_of < done + len(logits))
            found[own] = logits.float().log_softmax(dim=-1)[row_of[own] - done, wanted[own]].cpu()
            done += len(logits)
            if not waiting:
                return require_finite(found).tolist()
            # A pass of one token carries the next rows through the head and whatever follows it.
            logits = self._forward(self.layout([(tokens[0],)]), [0], None, head=lambda _: waiting.pop(0))

    @torch.inference_mode()
    def _forward(
        self, layout: Layout, keep: Sequence[int], states: list[Tensor] | None, **more: Any
    ) -> Tensor:
        inputs = layout.inputs(self.device)
        current = _running.current = _Pass(
            layout, inputs["input_ids"].shape, torch.tensor(keep, device=self.device), states, **more
        )
        try:
            logits = self.model(**inputs, use_cache=False).logits
        finally:
            _running.current = None
        return logits[0] if current.narrowed else self._kept(current, logits)

    def _blocks(self) -> nn.ModuleList:
        body = self.model.base_model if self.is_encoder else self.model.get_decoder()
        for module in (*body.modules(), *self.model.modules()):
            if isinstance(module, nn.ModuleList) and len(module) == self._config.num_hidden_layers:
                return module
        raise InputError(f"{type(self.model).__name__} has no list of blocks, so Miqyas cannot run it.")

    def _kept(self, current: _Pass, hidden: Tensor) -> Tensor:
        if hidden.shape[:-1] != current.shape:
            raise InputError(
                f"{type(self.model).__name__} has no single state for each token, so Miqyas cannot read it."
            )
        return hidden.flatten(0, 1).index_select(0, current.keep.to(hidden.device))

    def _read_embedding(self, _block: nn.Module, args: tuple, kwargs: dict[str, Any]) -> None:
        if (current := getattr(_running, "current", None)) and current.states is not None:
            current.states.append(self._kept(current, args[0] if args else kwargs["hidden_states"]))

    def _read_block(self, block: nn.Module, _args: tuple, output: Any) -> None:
        if (current := getattr(_running, "current", None)) and current.states is not None:
            current.states.append(self._kept(current, output if isinstance(output, Tensor) else output[0]))
            if block is self._last_block:
                raise LastBlockDone

    def _narrow(self, _module: nn.Module, args: tuple) -> tuple | None:
        if current := getattr(_running, "current", None):
            return (self._kept(current, args[0])[None], *args[1:])
        return None

    def _widen(self, _part: nn.Module, _args: tuple, output: Tensor) -> Tensor | None:
        if current := getattr(_running, "current", None):
            whole = output.new_zeros(*current.shape, output.shape[-1])
            return whole.index_copy_(1, current.keep.to(output.device), output)
        return None

    def _narrow_head(self, _head: nn.Module, args: tuple) -> tuple | None:
        if current := getattr(_running, "current", None):
            current.narrowed = True
            return (current.head(self._kept(current, args[0])[None]), *args[1:])
        return None
