"""Ways to put token sequences through a forward pass: right-padded, packed as a trie, or a token of each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.models.local.kernels import attention, is_mkl_slow
from harness.models.local.tokenization import Tokens

_CPU_BLOCK, _GPU_BLOCK = 32, 1024
"""Tokens that attend together. A block needs only itself and its first token's ancestors as keys.
Small blocks save arithmetic, and large ones save calls."""

_DEEP, _DEEP_BLOCK = 96, 128
"""Tokens with that many ancestors waste little in blocks that are large enough for oneDNN."""

_WORTH_A_COPY = 0.8
"""A block that needs more than this share of a stretch of nodes reads all of it in place."""

_Block = tuple[slice, Tensor | slice, Tensor]
"""A block's tokens, the nodes that any of them attends to, and the (n_tokens * group, n_keys) mask."""


class Padded:
    def __init__(self, sequences: Sequence[Tokens]) -> None:
        self._sequences, self._width = sequences, max(map(len, sequences))

    def index(self, sequence: int, position: int) -> int:
        """A token's place among the flattened tokens of the pass."""
        return sequence * self._width + position

    def inputs(self, device: torch.device) -> dict[str, Any]:
        ids = [tokens + tokens[-1:] * (self._width - len(tokens)) for tokens in self._sequences]
        mask = [[position < len(tokens) for position in range(self._width)] for tokens in self._sequences]
        return {
            "input_ids": torch.tensor(ids, device=device),
            "attention_mask": torch.tensor(mask, device=device).long(),
        }


class Trie:
    """Each distinct prefix once, as one sequence in which a token sees only its ancestors.

    With `room`, keys and values are kept, and that many appended tokens need only passes of their own.
    `stem` is such a trie, already run, of one prefix that all the sequences have.
    """

    def __init__(
        self, sequences: Sequence[Tokens], *, room: int | None = None, stem: "Trie | None" = None
    ) -> None:
        self._stem = stem
        self._nodes: list[tuple[int, int, int]] = list(stem._nodes) if stem else []
        """Token, depth, and a sequence that passes through the node."""
        self._first = self._done = len(self._nodes)
        self.paths: list[list[int]] = [[] for _ in sequences]
        """The nodes of each sequence."""
        before, path = tuple(token for token, _, _ in self._nodes), list(range(self._done))
        for sequence in sorted(range(len(sequences)), key=sequences.__getitem__):
            tokens, start = sequences[sequence], len(self._nodes)
            shared = shared_length(before, tokens)
            self._nodes += [(tokens[depth], depth, sequence) for depth in range(shared, len(tokens))]
            self.paths[sequence] = path = [*path[:shared], *range(start, len(self._nodes))]
            before = tokens
        self._capacity = None if room is None else len(self._nodes) + room
        self.cache: dict[int, Tensor] = {}
        """Each layer's keys and values: (2, key heads, nodes, head_dim)."""

    def append(self, sequence: int, token: int) -> None:
        path = self.paths[sequence]
        path.append(len(self._nodes))
        self._nodes.append((token, len(path) - 1, sequence))

    def index(self, sequence: int, position: int) -> int:
        """A token's place among the tokens of the next pass."""
        return self.paths[sequence][position] - self._done

    def inputs(self, device: torch.device) -> dict[str, Any]:
        """Begin a pass over the nodes that have not had one."""
        self._first, self._done = self._done, len(self._nodes)
        self._plans: dict[tuple[int | None, int, torch.device], list[_Block]] = {}
        tokens, depths, _ = zip(*self._nodes[self._first :], strict=True)
        return {
            "input_ids": torch.tensor([tokens], device=device),
            "position_ids": torch.tensor([depths], device=device),
        }

    def attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        """Attention from (1, heads, n_tokens, head_dim) to (1, n_tokens, heads, head_dim)."""
        cache, group = self._cached(layer, key[0], value[0]), query.shape[1] // key.shape[1]
        if (plan := (window, group, query.device)) not in self._plans:
            self._plans[plan] = list(self._blocks(window, group, query))
        grouped = query[0].unflatten(0, (-1, group)).transpose(1, 2).contiguous()
        output = query.new_empty(query.shape[2], key.shape[1], group, query.shape[3])
        for rows, nodes, mask in self._plans[plan]:
            seen = cache[:, :, nodes] if isinstance(nodes, slice) else cache.index_select(2, nodes)
            queries = grouped[None, :, rows].flatten(2, 3)
            block = attention(queries, seen[:1], seen[1:], mask, scale)
            output[rows] = block[0].unflatten(1, (-1, group)).transpose(0, 1)
        return output.flatten(1, 2)[None]

    def _cached(self, layer: int, key: Tensor, value: Tensor) -> Tensor:
        """A layer's keys and values, with those of this pass written in place."""
        if (cache := self.cache.get(layer)) is None:
            cache = key.new_empty(2, len(key), self._capacity or self._done, key.shape[-1])
            if self._stem:
                cache[:, :, : self._first] = self._stem.cache[layer]
            if self._capacity:
                self.cache[layer] = cache
        cache[0, :, self._first : self._done], cache[1, :, self._first : self._done] = key, value
        return cache

    def _blocks(self, window: int | None, group: int, like: Tensor) -> Iterator[_Block]:
        paths = [np.array(path) for path in self.paths]
        seen = [
            paths[sequence][max(0, depth + 1 - window) if window else 0 : depth + 1]
            for _, depth, sequence in self._nodes[self._first :]
        ]
        size = _CPU_BLOCK if like.is_cpu else _GPU_BLOCK
        if is_mkl_slow(like) and sum(map(len, seen)) > _DEEP * len(seen):
            size = _DEEP_BLOCK
        for rows in (slice(start, start + size) for start in range(0, len(seen), size)):
            own = seen[rows]
            visible = np.zeros((len(own), self._first + rows.start + len(own)), bool)
            visible[np.arange(len(own)).repeat(list(map(len, own))), np.concatenate(own)] = True
            used = np.flatnonzero(visible.any(axis=0))
            nodes: Tensor | slice
            if len(used) > _WORTH_A_COPY * (visible.shape[1] - used[0]):
                visible, nodes = visible[:, used[0] :], slice(int(used[0]), visible.shape[1])
            else:
                visible, nodes = visible[:, used], torch.from_numpy(used).to(like.device)
            yield rows, nodes, _mask(torch.from_numpy(visible), like).repeat_interleave(group, dim=0)


class Rows:
    """The next token of many sequences. Each has a row of keys and values, which grows in place.

    The prompts all end in one column. `like` is any trie that has run, and shows the shapes of the cache.
    """

    def __init__(self, lengths: Sequence[int], room: int, like: Trie) -> None:
        self.sequences = list(range(len(lengths)))
        """The sequence in each row."""
        self._width, self._tokens = max(lengths), list[int]()
        self._starts = self._width - torch.tensor(lengths)
        self._cache = {
            layer: own.new_empty(2, len(lengths), own.shape[1], self._width + room, own.shape[3])
            for layer, own in like.cache.items()
        }

    @torch.inference_mode()
    def fill(self, sequences: Sequence[int], trie: Trie) -> None:
        """Copy in the keys and values of some prompts, which are the first sequences of that trie."""
        for row, path in zip(sequences, trie.paths, strict=False):
            nodes = torch.tensor(path[:1] * (self._width - len(path)) + path)
            for layer, own in trie.cache.items():
                self._cache[layer][:, row, :, : self._width] = own.index_select(2, nodes.to(own.device))

    @torch.inference_mode()
    def advance(self, tokens: dict[int, int]) -> None:
        """Give these sequences their next tokens, and drop the others, whose rows the last ones take."""
        last = (row for row in range(len(tokens), len(self.sequences)) if self.sequences[row] in tokens)
        free = (row for row in range(len(tokens)) if self.sequences[row] not in tokens)
        for source, row in list(zip(last, free, strict=True)):
            self.sequences[row], self._starts[row] = self.sequences[source], self._starts[source]
            for cache in self._cache.values():
                cache[:, row, :, : self._width] = cache[:, source, :, : self._width]
        self.sequences, self._starts = self.sequences[: len(tokens)], self._starts[: len(tokens)]
        self._tokens = [tokens[sequence] for sequence in self.sequences]

    def inputs(self, device: torch.device) -> dict[str, Any]:
        """Begin a pass over the next tokens."""
        positions = self._width - self._starts
        self._width += 1
        self._masks: dict[tuple[int, torch.device], Tensor] = {}
        return {
            "input_ids": torch.tensor([self._tokens], device=device),
            "position_ids": positions[None].to(device),
        }

    def attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        """Attention from (1, heads, n_rows, head_dim) to (1, n_rows, heads, head_dim)."""
        first = max(0, self._width - window) if window else 0
        seen = self._cache[layer][:, : len(self._tokens), :, first : self._width]
        seen[:, :, :, -1] = torch.cat([key, value]).transpose(1, 2)
        if (first, query.device) not in self._masks:
            visible = torch.arange(first, self._width) >= self._starts[:, None, None, None]
            self._masks[first, query.device] = _mask(visible, query)
        queries = query[0].transpose(0, 1).unflatten(1, (key.shape[1], -1))
        mask = self._masks[first, query.device]
        return attention(queries, seen[0], seen[1], mask, scale).flatten(1, 2)[None]


Layout = Padded | Trie | Rows


def _mask(visible: Tensor, like: Tensor) -> Tensor:
    return torch.where(visible.to(like.device), 0.0, -torch.inf).to(like.dtype)


def packs(sequences: Sequence[Tokens], budget: int, reserve: int = 0) -> list[list[int]]:
    """Indices of neighbours in sorted order, at most about `budget` trie nodes at a time, largest first.

    `reserve` is what each sequence may still grow by. A pack ends where the next has least to repeat of it.
    """
    order = sorted(range(len(sequences)), key=sequences.__getitem__)
    shared = [shared_length(*pair) for pair in pairwise([(), *(sequences[index] for index in order)])]
    added = [len(sequences[index]) - own + reserve for index, own in zip(order, shared, strict=True)]
    found, start = [], 0
    while start < len(order):
        sizes, end = {start + 1: shared[start] + added[start]}, start + 1
        while end < len(order) and (not added[end] or sizes[end] + added[end] - reserve <= budget):
            sizes[end + 1], end = sizes[end] + added[end], end + 1
        if end < len(order):
            ends = (place for place, size in reversed(sizes.items()) if 2 * size >= sizes[end])
            end = min((place for place in ends if added[place]), key=shared.__getitem__)
        found.append((sizes[end], order[start:end]))
        start = end
    # With the small ones last, no core waits long for another's last pack.
    return [pack for _, pack in sorted(found, key=lambda pack: -pack[0])]


def batches(sequences: Sequence[Tokens], budget: int, *, same_length: bool) -> Iterator[list[int]]:
    """Indices of sequences of like length, about `budget` tokens at a time with their padding."""
    batch: list[int] = []
    for index in sorted(range(len(sequences)), key=lambda index: (len(sequences[index]), sequences[index])):
        length = len(sequences[index])
        if batch and (
            length * (len(batch) + 1) > budget or (same_length and length > len(sequences[batch[0]]))
        ):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def trie_size(sequences: Iterable[Tokens]) -> int:
    """How many distinct prefixes the sequences have."""
    return sum(
        len(tokens) - shared_length(before, tokens) for before, tokens in pairwise([(), *sorted(sequences)])
    )


def shared_length(one: Tokens, other: Tokens) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((position for position, (a, b) in pairs if a != b), min(len(one), len(other)))
