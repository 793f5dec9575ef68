"""Which label each response chose and whether it is right, as arrays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from harness.choice.labels import LATIN
from harness.choice.options import ParserName
from harness.choice.parser import read_response
from harness.choice.records import Response, Scoring
from harness.choice.variants import CLOZE, LEADERBOARD
from harness.data.messages import counted, quoted
from harness.stats.estimates import Estimate
from harness.stats.paired import Paired
from harness.stats.proportions import Name, Proportion, proportion, proportions

Rows = NDArray | list[int] | slice
EVERY = slice(None)
UNPARSED = -1
LEAST_MASS = 0.001
"""With less probability on all the labels together, the model was about to write something else."""
_FEW, _ENOUGH = 10, 150
"""Questions. Fewer than the second cannot put a gap below the default margin, even if no answer differs."""
_ROUNDING = 0.02
"""How far past 1 probabilities can add up in bfloat16."""
_OF_CONTINUATIONS = (CLOZE.audit, LEADERBOARD.audit)


def reading(response: Response, scoring: Scoring, parser: ParserName) -> int | str:
    """The index of the label chosen, or why there is none."""
    if scoring == "text":
        return read_response(response, parser)
    if not (logprobs := response.logprobs):
        return "unanswered" if response.error else "unknown"
    if response.audit in _OF_CONTINUATIONS:
        return likeliest(response, per_character=response.audit == LEADERBOARD.audit)
    # A label that a server does not list is less likely than those it does.
    if not (known := [logprob for logprob in logprobs if logprob is not None]):
        return "unknown"
    return logprobs.index(top) if known.count(top := max(known)) == 1 else "tie"


def likeliest(response: Response, *, per_character: bool) -> int | str:
    """The best continuation, as lm-eval and lighteval choose it: of several that tie, the first."""
    logprobs = [logprob for logprob in response.logprobs or () if logprob is not None]
    if len(logprobs) < response.n_options:
        return "unknown"
    texts = response.options if response.audit == CLOZE.audit else response.option_labels
    if per_character and texts:
        logprobs = [logprob / max(len(text), 1) for logprob, text in zip(logprobs, texts, strict=True)]
    return logprobs.index(max(logprobs))


def codes(names: Sequence[str]) -> NDArray[np.intp]:
    """An integer for each name, from 0 and in sorted order, so that row order does not matter."""
    number = {name: i for i, name in enumerate(sorted(set(names)))}
    return np.fromiter(map(number.__getitem__, names), np.intp, len(names))


def group_sums(values: NDArray, group: NDArray[np.intp]) -> NDArray:
    """Each row of `values`, (n_prompts,) or (n_prompts, n_labels), replaced by the sum over its group."""
    return np.apply_along_axis(partial(np.bincount, group), 0, values)[group]


class Answers:
    """The answers of one audit under one scoring. Arrays are (n_prompts,) unless they say otherwise."""

    def __init__(
        self,
        responses: Sequence[Response],
        scoring: Scoring,
        parser: ParserName,
        readings: Sequence[int | str] = (),
    ) -> None:
        """`readings` spares reading the responses again."""
        self.responses, self.audit, self.scoring = responses, responses[0].audit, scoring
        self.parser = parser
        self.readings = list(readings) or [reading(response, scoring, parser) for response in responses]
        self.predicted = np.array([UNPARSED if isinstance(r, str) else r for r in self.readings])
        self.gold = np.array([response.gold for response in responses])
        self.n_options = np.array([response.n_options for response in responses])
        self.parsed, self.correct = self.predicted != UNPARSED, self.predicted == self.gold
        self.every = np.ones(len(responses), bool)
        self.labels = np.arange(self.n_options.max())
        self.offered = self.labels < self.n_options[:, None]
        """(n_prompts, n_labels)"""

    @classmethod
    def joined(cls, audits: Sequence["Answers"]) -> "Answers":
        """The answers of several audits under one scoring, end to end."""
        responses = [response for answers in audits for response in answers.responses]
        readings = [reading for answers in audits for reading in answers.readings]
        return cls(responses, audits[0].scoring, audits[0].parser, readings)

    def at(self, rows: Sequence[int]) -> "Answers":
        """The answers in these rows, in this order."""
        responses, readings = [self.responses[row] for row in rows], [self.readings[row] for row in rows]
        part = Answers(responses, self.scoring, self.parser, readings)
        part.cluster = np.unique(self.cluster[rows], return_inverse=True)[1]
        return part

    def where(self, kept: NDArray[np.bool_]) -> "Answers":
        return self if kept.all() else self.at(np.flatnonzero(kept).tolist())

    @cached_property
    def cluster(self) -> NDArray[np.intp]:
        return codes([response.unit for response in self.responses])

    @cached_property
    def answered(self) -> NDArray[np.bool_]:
        """False where a server refused the prompt."""
        return np.array([reading != "unanswered" for reading in self.readings])

    @cached_property
    def error_share(self) -> float:
        """Below 1 where the asking stopped once the verdicts were settled. Every test allows for that."""
        return min(response.error_share for response in self.responses)

    def paired(self, differences: NDArray, rows: Rows = EVERY, least: float | None = None) -> Paired:
        """The mean of the (n_prompts,) differences in these rows, to be tested by cluster."""
        return Paired.of(differences[rows], self.cluster[rows], least, error_share=self.error_share)

    def less(self, other: "Answers") -> Paired:
        """Its accuracy less that of other answers to the same questions, row by row."""
        return self.paired(self.correct.astype(float) - other.correct)

    def proportions(self, ratios: Mapping[Name, tuple[NDArray, NDArray]]) -> dict[Name, Proportion]:
        return proportions(self.cluster, ratios, self.error_share)

    def accuracy(self, rows: Rows) -> Estimate:
        return proportion(self.cluster[rows], self.correct[rows], self.every[rows], self.error_share)

    @property
    def name(self) -> dict[str, str]:
        """The first cells of its rows in any table."""
        return {"audit": self.audit, "scoring": self.scoring}

    @cached_property
    def question(self) -> NDArray[np.intp]:
        """Each prompt's question. A question's samples count apart here, and together in its cluster."""
        return codes([response.trial for response in self.responses])

    @cached_property
    def item(self) -> NDArray[np.intp]:
        """Each prompt's row of the data."""
        return codes([response.id for response in self.responses])

    @cached_property
    def normalized(self) -> "Answers":
        """For cloze: the answers when each sum is divided by the characters of its option."""
        read = zip(self.responses, self.readings, strict=True)
        readings = [old if isinstance(old, str) else likeliest(r, per_character=True) for r, old in read]
        return Answers(self.responses, self.scoring, self.parser, readings)

    @cached_property
    def first(self) -> NDArray[np.bool_]:
        """True on one prompt of each question, so that a mean over these is a mean over questions."""
        first = np.zeros(len(self.responses), bool)
        first[np.unique(self.question, return_index=True)[1]] = True
        return first

    def per_question(self, values: NDArray) -> NDArray[np.float64]:
        """The values, each replaced by the sum over its question's prompts."""
        return group_sums(values, self.question)

    def one_hot(self, label: NDArray) -> NDArray[np.bool_]:
        """The labels as (n_prompts, n_labels) flags, all false for an unparsed answer."""
        return label[:, None] == self.labels

    @cached_property
    def option(self) -> NDArray[np.intp]:
        """The original option that each answer maps back to; `UNPARSED` also where the order is unknown."""
        pairs = zip(self.responses, self.predicted.tolist(), strict=True)
        return np.array([r.order[label] if r.order and label != UNPARSED else UNPARSED for r, label in pairs])

    @cached_property
    def rotated(self) -> bool:
        """Whether every question has its correct answer exactly once under each of its labels."""
        return bool((self.per_question(self.one_hot(self.gold)) == self.offered).all())

    @cached_property
    def having(self) -> list[int]:
        """For each label, how many questions have it. A cluster counts once."""
        return [int(np.count_nonzero(np.bincount(self.cluster[rows]))) for rows in self.offered.T]

    @cached_property
    def compared(self) -> range:
        """The labels that rotations compare: all but those that too few questions have."""
        total = self.having[0]
        least = min(max(_FEW, total / 20), _ENOUGH, total / 2) if self.rotated else 0
        return range(sum(count >= least for count in self.having))

    @property
    def set_aside(self) -> str:
        """Names the labels that are not compared; empty if all are."""
        rare = [
            f"{LATIN[label]} ({counted(self.having[label], 'question')})"
            for label in self.labels[len(self.compared) :]
        ]
        return f"{', '.join(rare)} {'are' if rare[1:] else 'is'} set aside as too rare" if rare else ""

    @cached_property
    def logprobs(self) -> NDArray[np.float64]:
        """The labels' log-probabilities, (n_prompts, n_labels); NaN where unknown or not offered."""
        logprobs = np.full(self.offered.shape, np.nan)
        logprobs[self.offered] = np.array(
            [p for r in self.responses for p in r.logprobs or (None,) * r.n_options], float
        )
        return logprobs

    @cached_property
    def logprobs_of(self) -> list[str]:
        """What each prompt's scores are of, where its file says: labels, options or logits."""
        return [response.extra.get("logprobs_of", "") for response in self.responses]

    @cached_property
    def mass(self) -> NDArray[np.float64] | None:
        """The probability on the known labels. None for text and cloze, and where a file holds logits."""
        if self.scoring == "text" or self.audit == CLOZE.audit:
            return None
        if "logits" in self.logprobs_of:
            return None
        mass = np.nansum(np.exp(np.minimum(self.logprobs, 1)), axis=1)
        return np.minimum(mass, 1) if mass.max() <= 1 + _ROUNDING else None

    @cached_property
    def faint(self) -> NDArray[np.bool_]:
        """True where a label is likeliest, but all of them together have next to no probability."""
        # The leaderboard leaves out the space before a label, which makes every label improbable.
        if self.mass is None or self.audit == LEADERBOARD.audit:
            return ~self.every
        # The text of a whole option is improbable by nature.
        of_labels = np.array([what in ("", "labels") for what in self.logprobs_of])
        # A label that a server does not list is at most as likely as the least that it does.
        least = np.exp(np.fmin.reduce(self.logprobs, axis=1))
        unknown = np.count_nonzero(np.isnan(self.logprobs) & self.offered, axis=1)
        return self.parsed & of_labels & (self.mass + unknown * least < LEAST_MASS)

    @cached_property
    def readable(self) -> NDArray[np.bool_]:
        """True where the answer shows which option the model chose."""
        return self.parsed & ~self.faint

    @cached_property
    def why_no_evidence(self) -> str:
        """Why these answers say nothing about the model, as sentences; empty if half or more are readable."""
        total, faint, unparsed = len(self.responses), int(self.faint.sum()), int(np.sum(~self.parsed))
        if 2 * (faint + unparsed) <= total:
            return ""
        if self.mass is not None and faint >= unparsed:
            written = any(response.text is not None for response in self.responses)
            return (
                f"{faint:,} of {total:,} prompts put next to no probability on any label (typically "
                f"{np.median(self.mass[self.faint]):.1g}): the model starts with something else, such as **. "
                + (
                    "Use the text scores, or ask for a bare letter with --system."
                    if written
                    else "Score its text instead. If a file's scores are not of labels, give it the column "
                    "`logprobs_of` with `options` or `logits`."
                )
            )
        reason, count = Counter(r for r in self.readings if isinstance(r, str)).most_common(1)[0]
        examples = (
            self.example(r) for r, why in zip(self.responses, self.readings, strict=True) if why == reason
        )
        example = Counter(examples).most_common(1)[0][0]
        return (
            f"{unparsed:,} of {total:,} answers are unparsed, {count:,} of them as '{reason}'"
            + ("." if example is None else f", such as {quoted(example)}.")
            + " Raise --max-tokens." * (reason == "cut off")
        )

    def example(self, response: Response) -> str | None:
        """What to show of an unparsed answer."""
        return response.error or (response.text if self.scoring == "text" else None)

    @cached_property
    def complete(self) -> "Answers | None":
        """The questions with no refused prompt, on which one label can be compared with another."""
        kept = self.per_question(~self.answered) == 0
        return self.where(kept) if kept.any() else None
