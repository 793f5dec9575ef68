"""Reading states: Miqyas on all rows, loading and writing included, against baselines on a sample of them."""

import random
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.common import Timing, agree, batched, forward_floor, fresh_suite, timed
from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.examples import Example
from harness.models.local.kernels import has_bfloat16_arithmetic
from harness.models.local.layouts import trie_size
from harness.probing.design import Design
from harness.probing.kind import asked
from harness.store.bundles import Bundle

Key = tuple[str, int]
"""A prompt's name and a row."""


class Extraction:
    def __init__(self, model: str = "smollm2-135m", dtype: str = "float32", **options: Any) -> None:
        if dtype == "bfloat16" and not has_bfloat16_arithmetic():
            raise InputError("This processor has no bfloat16 arithmetic, so the baseline would be emulated.")
        self._store = ExitStack()  # The states are compared as they are stored.
        suite = self._store.enter_context(
            fresh_suite(**{"model": [model], "dtype": dtype, "data": ["padt-4701"]} | options)
        )
        (pair,) = suite.pairs
        targets, local = Design(suite.load(pair.data), asked(suite)).targets, suite.local(pair.model)
        self._weights = local.loader.weights
        self._model = AutoModelForCausalLM.from_pretrained(
            self._weights.source, dtype=dtype, **self._weights.pinned
        )
        self._bundle, self._seconds = timed(lambda: local.bundle(targets))
        self._examples = {
            (prompt, row): example
            for prompt in targets
            for row, example in enumerate(self._bundle.examples(prompt))
        }
        self._prompts, self._rows = list(targets), len(suite.load(pair.data).rows)
        self._tokenizer = AutoTokenizer.from_pretrained(
            self._weights.source, padding_side="right", **self._weights.pinned
        )
        self._tokenizer.pad_token = self._tokenizer.eos_token
        self._dtype, self._work = (
            dtype,
            f"{pair.model}, {self._rows:,} rows of {pair.data}, {' and '.join(targets)}, {dtype}",
        )

    @torch.inference_mode()
    def against_recipe(self, sample: int) -> Timing:
        """What the probing study ran, wasteful as it is: every row, in batches of 4."""
        rows = random.Random(0).sample(range(self._rows), sample)
        self._recipe([self._examples[self._prompts[0], 0]])  # Warm-up.
        seconds, found = 0.0, {}
        for prompt, start in product(self._prompts, range(0, sample, 4)):
            keys = [(prompt, row) for row in rows[start : start + 4]]
            states, spent = timed(partial(self._recipe, [self._examples[key] for key in keys]))
            seconds, found = seconds + spent, found | dict(zip(keys, states, strict=True))
        return self._timing(seconds * self._rows / sample, f"the study recipe, on {sample} rows", found)

    def against_peer(self, sample: int, sizes: Sequence[int] = (8, 32)) -> Timing:
        """One pass of transformers, with no head, for each distinct prompt and all the rows that have it."""
        rows = by_key((example.target.prompt, key) for key, example in self._examples.items())

        def read(prompts: list[str]) -> list[dict[Key, torch.Tensor]]:
            hidden = self._hidden(self._model.get_decoder(), prompts)
            return [
                {
                    key: torch.stack([h[n, list(self._examples[key].sites)] for h in hidden])
                    for key in rows[text]
                }
                for n, text in enumerate(prompts)
            ]

        lengths = {text: len(self._examples[keys[0]].encoding.ids) for text, keys in rows.items()}
        peer = batched(read, lengths, sizes, sample)
        return self._timing(
            peer.seconds,
            f"transformers, distinct prompts sorted by length, in batches of {peer.size}",
            {key: states for own in peer.results.values() for key, states in own.items()},
            peer.details("transformers"),
        )

    def _hidden(self, model: Any, texts: Sequence[str]) -> Sequence[torch.Tensor]:
        batch = self._tokenizer(list(texts), padding=True, return_tensors="pt")
        return model(**batch, output_hidden_states=True, use_cache=False).hidden_states

    def _recipe(self, batch: Sequence[Example]) -> list[torch.Tensor]:
        """The whole prompt for its last state, then its prefix for the target's; the head both times."""
        whole = torch.stack(self._hidden(self._model, [example.target.prompt for example in batch]), dim=1)
        prefix = torch.stack(
            self._hidden(self._model, [e.target.prompt[: e.target.end] for e in batch]), dim=1
        )
        return [
            torch.cat([prefix[n][:, list(e.tokens)], whole[n][:, [e.sites[-1]]]], dim=1)
            for n, e in enumerate(batch)
        ]

    def _timing(
        self,
        seconds: float,
        baseline: str,
        found: dict[Key, torch.Tensor],
        more: dict[str, float] | None = None,
    ) -> Timing:
        worst = 0.0
        for key, states in found.items():
            # The last of `hidden_states` is after the final norm, and ours is before it.
            theirs, ours = states[:-1].float().numpy(), _stored(self._bundle, *key)[:-1]
            worst = max(worst, (np.linalg.norm(theirs - ours, axis=-1) / np.linalg.norm(ours, axis=-1)).max())
        nodes = trie_size({example.encoding.ids for example in self._examples.values()})
        return Timing(
            ours_s=self._seconds,
            baseline_s=seconds,
            floor_s=forward_floor(self._model, nodes),
            work=self._work,
            baseline=baseline,
            agreement=agree(
                "largest relative distance of a state", worst, 1e-3 if self._dtype == "float32" else 0.25
            ),
            more=more or {},
        )


def _stored(bundle: Bundle, prompt: str, row: int) -> np.ndarray:
    number, index = bundle.places[prompt][row]
    return bundle.shards[number].states(bundle.shards[number].rows[index])
