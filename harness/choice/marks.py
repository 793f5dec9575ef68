"""Responses marked right or wrong, as arrays."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from harness.choice.options import ParserName
from harness.choice.parser import read_response
from harness.choice.records import Response, Scoring

UNPARSED = -1


def reading(response: Response, scoring: Scoring, parser: ParserName) -> int | str:
    """The index of the label chosen, or why there is none."""
    if scoring == "text":
        return read_response(response, parser)
    # A label that a server does not list is less likely than those it does.
    known = {i: logprob for i, logprob in enumerate(response.logprobs or ()) if logprob is not None}
    top = max(known.values(), default=None)
    best = [i for i, logprob in known.items() if logprob == top]
    return best[0] if len(best) == 1 else "tie" if best else "unknown"


def codes(names: Sequence[str]) -> NDArray[np.intp]:
    """Equal names get equal numbers, from 0 and in sorted order, so that row order does not matter."""
    number = {name: i for i, name in enumerate(sorted(set(names)))}
    return np.array([number[name] for name in names], np.intp)


class Marks:
    """One audit under one scoring. Arrays are (n_prompts,) unless they say otherwise."""

    def __init__(self, responses: Sequence[Response], scoring: Scoring, parser: ParserName) -> None:
        self.responses, self.audit, self.scoring = responses, responses[0].audit, scoring
        self.readings = [reading(response, scoring, parser) for response in responses]
        self.predicted = np.array([UNPARSED if isinstance(r, str) else r for r in self.readings])
        self.gold = np.array([response.gold for response in responses])
        self.n_options = np.array([response.n_options for response in responses])
        self.question = codes([response.id for response in responses])
        self.cluster = codes([response.unit for response in responses])
        self.parsed, self.correct = self.predicted != UNPARSED, self.predicted == self.gold
        self.every = np.ones(len(responses), bool)
        self.labels = np.arange(self.n_options.max())
        self.offered = self.labels < self.n_options[:, None]
        """(n_prompts, n_labels)"""

    @property
    def name(self) -> dict[str, str]:
        """The first cells of its rows in any table."""
        return {"audit": self.audit, "scoring": self.scoring}

    @cached_property
    def first(self) -> NDArray[np.bool_]:
        """True on one prompt of each question, so that a mean over these is a mean over questions."""
        first = np.zeros(len(self.responses), bool)
        first[np.unique(self.question, return_index=True)[1]] = True
        return first

    def per_question(self, values: NDArray) -> NDArray[np.float64]:
        """(n_prompts, ...) in and out: each row becomes the sum over its question's prompts."""
        totals = np.zeros((self.question.max() + 1, *values.shape[1:]))
        np.add.at(totals, self.question, values)
        return totals[self.question]

    def one_hot(self, label: NDArray) -> NDArray[np.bool_]:
        """(n_prompts, n_labels); all false for an unparsed answer."""
        return label[:, None] == self.labels

    @cached_property
    def rotated(self) -> bool:
        """Whether every question has its correct answer exactly once under each of its labels."""
        return bool((self.per_question(self.one_hot(self.gold)) == self.offered).all())

    @cached_property
    def logprobs(self) -> NDArray[np.float64]:
        """(n_prompts, n_labels); NaN where unknown or not offered."""
        logprobs = np.full(self.offered.shape, np.nan)
        logprobs[self.offered] = np.array([p for r in self.responses for p in r.logprobs or ()], float)
        return logprobs
