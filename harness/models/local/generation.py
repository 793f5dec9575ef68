"""Writing replies after their first token: short ones in the prompts' trie, long ones in rows."""

from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor
from transformers import LogitsProcessorList

from harness.models.local.engine import Engine, require_finite
from harness.models.local.layouts import Rows, Trie
from harness.models.local.tokenization import Query


class Decoder:
    """Chooses the next token: the likeliest, or a seeded draw.

    Each query has a random stream of its own, so its tokens do not depend on what it is batched with.
    """

    def __init__(self, queries: Sequence[Query]) -> None:
        self._queries = queries
        self._streams = {
            number: torch.Generator().manual_seed(query.seed)
            for number, query in enumerate(queries)
            if query.temperature
        }

    def next_tokens(self, numbers: Sequence[int], logits: Tensor) -> list[int]:
        """The next token of these queries, from their (len(numbers), vocabulary) logits."""
        best = self.scores(numbers, logits).max(dim=-1)
        require_finite(best.values)
        return best.indices.tolist()

    def scores(self, numbers: Sequence[int], logits: Tensor) -> Tensor:
        """The logits, changed so that the largest is a draw from their softmax: the Gumbel-max trick.

        A rounding error changes such a draw only where the two best scores nearly tie.
        """
        scores = logits.clone() if self._streams else logits
        for row, number in zip(scores, numbers, strict=True):
            if stream := self._streams.get(number):
                uniform = torch.rand(len(row), generator=stream, dtype=torch.float64)
                row -= (self._queries[number].temperature * uniform.log().neg().log()).to(row)
        return scores


class Drafts:
    """The tokens written so far for some queries, which are known by their numbers."""

    def __init__(self, queries: Sequence[Query], stops: set[int]) -> None:
        self.queries, self.stops, self.decoder = queries, stops, Decoder(queries)
        self.written: list[list[int]] = [[] for _ in queries]

    def add(self, numbers: Sequence[int], logits: Tensor) -> None:
        for number, token in zip(numbers, self.decoder.next_tokens(numbers, logits), strict=True):
            self.written[number].append(token)

    def is_open(self, number: int) -> bool:
        tokens = self.written[number]
        return len(tokens) < self.queries[number].max_tokens and tokens[-1] not in self.stops

    def open(self, numbers: Iterable[int] | None = None) -> list[int]:
        return list(filter(self.is_open, range(len(self.queries)) if numbers is None else numbers))


def continue_in_trie(engine: Engine, trie: Trie, drafts: Drafts) -> None:
    """Nothing is copied, but each token is weighed against the whole trie."""
    while live := drafts.open():
        for number in live:
            trie.append(number, drafts.written[number][-1])
        drafts.add(live, engine.logits(trie, [trie.index(number, -1) for number in live]))


def continue_in_rows(engine: Engine, rows: Rows, drafts: Drafts) -> Iterator[list[int]]:
    """The numbers of the queries, as their replies end."""
    with engine.on_lanes(1):
        while True:
            if ended := [number for number in rows.sequences if not drafts.is_open(number)]:
                yield ended
            if not (live := drafts.open(rows.sequences)):
                return
            rows.advance({number: drafts.written[number][-1] for number in live})
            drafts.add(rows.sequences, engine.logits(rows, range(len(live))))


def continue_by_generate(engine: Engine, drafts: Drafts) -> None:
    """For architectures that are not packed. The prompts are of one length: none is padded."""
    if live := drafts.open():
        ids = torch.tensor(
            [[*drafts.queries[number].prompt, *drafts.written[number]] for number in live],
            device=engine.device,
        )
        output = engine.model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=max(drafts.queries[number].max_tokens for number in live) - 1,
            do_sample=False,
            logits_processor=LogitsProcessorList([lambda _, logits: drafts.decoder.scores(live, logits)]),
        )
        for number, tokens in zip(live, output[:, ids.shape[1] :].tolist(), strict=True):
            for token in tokens:
                if drafts.is_open(number):
                    drafts.written[number].append(token)
