"""Queries in, replies out. One prefill gives the label likelihoods and the first token."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from transformers import GenerationConfig

from harness.core.grouping import by_key
from harness.data.requests import Reply
from harness.models.local import continuations
from harness.models.local.engine import Engine
from harness.models.local.generation import Drafts, continue_by_generate, continue_in_rows, continue_in_trie
from harness.models.local.layouts import Padded, Rows, Trie
from harness.models.local.reasoning import END_THINK, THINK
from harness.models.local.tokenization import Query, Tokenizer, Tokens

_THINKS_FIRST = "the model thinks before it answers, so no label follows the prompt; use --thinking"

_SHORT_REPLY = 8
"""The most tokens that cost less in the prompts' trie than copying each prompt's keys into a row."""

Logprobs = tuple[float, ...]
"""The log-probability of each of a query's labels."""


def answer(
    engine: Engine, tokenizer: Tokenizer, queries: Sequence[Query]
) -> Generator[dict[int, Reply], None, None]:
    """Replies by index, a group at a time."""
    stated = engine.model.generation_config.eos_token_id
    stops = {*(stated if isinstance(stated, list) else [stated]), *tokenizer.stops} - {None}
    # A checkpoint's own penalties and sampling settings are not applied.
    engine.model.generation_config = GenerationConfig(
        eos_token_id=sorted(stops) or None, pad_token_id=min(stops, default=0)
    )
    keys = (
        ((query.preamble, engine.packed and query.max_tokens > _SHORT_REPLY), index)
        for index, query in enumerate(queries)
        if not query.continuations
    )
    for (_, are_long), members in by_key(keys).items():
        stem, length = engine.stem([queries[index].prompt for index in members])
        alike = _Answering(
            engine, tokenizer, {index: queries[index] for index in members}, stops, stem, length
        )
        yield from alike.long_replies() if are_long else alike.replies()
    yield from continuations.score(engine, {i: q for i, q in enumerate(queries) if q.continuations})


@dataclass(frozen=True, slots=True)
class _Answering:
    """Queries that begin alike, with `stem` for the system prompt and solved examples that they share."""

    engine: Engine
    tokenizer: Tokenizer
    queries: dict[int, Query]
    stops: set[int]
    stem: Trie | None
    stem_length: int

    def replies(self) -> Iterator[dict[int, Reply]]:
        steps = max(1, *(query.max_tokens for query in self.queries.values())) - 1

        def one_group(group: list[int]) -> dict[int, Reply]:
            drafts = Drafts([self.queries[index] for index in group], self.stops)
            layout, logprobs = self._prefill(drafts, range(len(group)), room=steps * len(group) or None)
            if isinstance(layout, Trie):
                continue_in_trie(self.engine, layout, drafts)
            else:
                continue_by_generate(self.engine, drafts)
            return {index: self._reply(drafts, number, logprobs) for number, index in enumerate(group)}

        return self.engine.run(one_group, self._groups(self.queries, steps))

    def long_replies(self) -> Iterator[dict[int, Reply]]:
        """Many prompts of like length at a time, since each step reads all the weights."""
        order = sorted(self.queries, key=lambda index: len(self.queries[index].prompt))
        token = self.engine.cached(self.queries[order[0]].prompt[:1])
        longest = max(query.length for query in self.queries.values())
        row_bytes = longest * sum(own.nbytes for own in token.cache.values())
        for batch in np.array_split(order, -(-len(order) // self.engine.most_rows(row_bytes))):
            yield from self._in_rows(batch.tolist(), token)

    def _in_rows(self, batch: list[int], like: Trie) -> Iterator[dict[int, Reply]]:
        own = [self.queries[index] for index in batch]
        drafts, logprobs = Drafts(own, self.stops), dict[int, Logprobs]()
        rows = Rows([len(query.prompt) for query in own], max(query.max_tokens for query in own), like)

        def prefill(numbers: list[int]) -> dict[int, Logprobs]:
            trie, found = self._prefill(drafts, numbers, room=0)
            rows.fill(numbers, cast("Trie", trie))
            return found

        for found in self.engine.run(prefill, self._groups(dict(enumerate(own)), 0)):
            logprobs |= found
        for ended in continue_in_rows(self.engine, rows, drafts):
            yield {batch[number]: self._reply(drafts, number, logprobs) for number in ended}

    def _groups(self, queries: dict[int, Query], steps: int) -> list[list[int]]:
        """The keys of the queries that run together."""
        keys, prompts = list(queries), [query.prompt[self.stem_length :] for query in queries.values()]
        return [[keys[at] for at in group] for group in self.engine.groups(prompts, new_tokens=steps)]

    def _prefill(
        self, drafts: Drafts, numbers: Sequence[int], room: int | None
    ) -> tuple[Padded | Trie, dict[int, Logprobs]]:
        """One pass over some of the drafts' prompts, for their first tokens and their labels' scores."""
        queries = [drafts.queries[number] for number in numbers]
        # The prompts come first, so that sequence i is query i. A label of several tokens adds another.
        sequences = [query.prompt for query in queries]
        place = {prompt: sequence for sequence, prompt in enumerate(sequences)}
        for query in queries:
            for tokens in (tokens for label in query.labels for tokens in label):
                if place.setdefault(query.prompt + tokens[:-1], len(sequences)) == len(sequences):
                    sequences.append(query.prompt + tokens[:-1])
        layout = self.engine.layout(sequences, room=room, stem=self.stem)
        kept: dict[int, int] = {}

        def row(sequence: int, position: int) -> int:
            return kept.setdefault(layout.index(sequence, position), len(kept))

        def site(prompt: Tokens, tokens: Tokens) -> tuple[list[int], list[int]]:
            sequence = place[prompt + tokens[:-1]]
            return [row(sequence, len(prompt) - 1 + step) for step in range(len(tokens))], list(tokens)

        ends = [row(sequence, len(query.prompt) - 1) for sequence, query in enumerate(queries)]
        sites = [[[site(q.prompt, tokens) for tokens in label] for label in q.labels] for q in queries]
        logits = self.engine.logits(layout, list(kept))
        drafts.add(numbers, logits[ends])
        table = logits.log_softmax(dim=-1).cpu().numpy()
        return layout, {
            number: tuple(
                float(np.logaddexp.reduce([table[one].sum(dtype=np.float64) for one in label]))
                for label in labels
            )
            for number, labels in zip(numbers, sites, strict=True)
        }

    def _reply(self, drafts: Drafts, number: int, logprobs: dict[int, Logprobs]) -> Reply:
        query, written, own = drafts.queries[number], drafts.written[number], logprobs[number]
        finished = written[-1] in self.stops
        text = self.tokenizer.reply(query, written[:-1] if finished else written)
        withheld = bool(own) and query.chat and text.lstrip().startswith((THINK, END_THINK))
        return Reply(
            text=text if query.max_tokens else None,
            logprobs=None if withheld else own or None,
            note=_THINKS_FIRST if withheld else "",
            cut_off=bool(query.max_tokens) and not finished,
        )
