"""One model on one set of minimal pairs. Heavy libraries load only once it is used."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from math import nan
from typing import TYPE_CHECKING

from harness.core.errors import InputError, NotApplicable
from harness.core.evaluation import Answerer, Evaluation, Freezable, every_reply
from harness.core.records import Record, Weights
from harness.data.erasures import Erased, Erasure
from harness.data.minimal_pairs import MinimalPair
from harness.data.records import DataSet
from harness.data.requests import Reply, Request
from harness.pairs.options import PairsOptions, features

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.pairs.analysis import Analysis
    from harness.pairs.erasure import Effect
    from harness.pairs.findings import Findings
    from harness.stats.estimates import Finding

Erase = Callable[[Sequence[Erasure]], list[Erased]]

_FROZEN = {
    "pairs": ("paradigm", "n_pairs", "accuracy", "margin"),
    "pairs_directions": ("paradigm", "direction", "n_pairs", "accuracy"),
    "erasure": ("feature", "condition", "n_pairs", "accuracy", "margin"),
}
TOLERANCE = 0.015
"""How far a frozen score may move."""


def requests_of(pairs: Sequence[MinimalPair]) -> list[Request]:
    """Each pair's request, and then one without the controller for each pair that has one."""
    plain = [pair.request() for pair in pairs]
    return plain + [pair.request_without_controller() for pair in pairs if pair.controller]


class MinimalPairs(Evaluation):
    kind = "pairs"

    def __init__(
        self,
        model: str,
        data: str,
        *,
        rows: Callable[[], DataSet[MinimalPair]],
        answerer: Answerer,
        erase: Erase | None,
        options: PairsOptions,
        is_asked_for: bool,
    ) -> None:
        """A server has no `erase`. Data that is not `is_asked_for` is skipped if it cannot be scored."""
        super().__init__(model, data)
        self.options, self.rows = options, rows
        self._answerer, self._erase, self._is_asked_for = answerer, erase, is_asked_for
        self.not_erased: dict[str, str] = {}
        """Why a feature was not erased. `effects` fills it."""

    @cached_property
    def replies(self) -> dict[Request, Reply]:
        requests = requests_of(self.rows().rows)
        return dict(zip(requests, every_reply(self.model, self._answerer, requests), strict=True))

    @cached_property
    def left_out(self) -> dict[str, str]:
        """Why each pair without scores has none, by its id."""
        replies = {pair.id: self.replies[pair.request()] for pair in self.rows().rows}
        return {
            name: reply.note or "the model gave no likelihood for one of its sentences"
            for name, reply in replies.items()
            if not _has_scores(reply)
        }

    @cached_property
    def analysis(self) -> "Analysis":
        import numpy as np

        from harness.pairs.analysis import Analysis

        def logprobs(request: Request | None) -> Sequence[float | None]:
            reply = self.replies[request] if request else Reply()
            return reply.logprobs if reply.logprobs and _has_scores(reply) else (nan, nan)

        if not (scored := [pair for pair in self.rows().rows if pair.id not in self.left_out]):
            why = Counter(self.left_out.values()).most_common(1)[0][0]
            error = InputError if self._is_asked_for else NotApplicable
            raise error(f"{self.model} can score no pair of {self.data}: {why}. Choose another model.")
        return Analysis(
            scored,
            np.array([logprobs(pair.request()) for pair in scored]),
            np.array([logprobs(pair.controller and pair.request_without_controller()) for pair in scored]),
        )

    @property
    def findings(self) -> "Findings":
        from harness.pairs.findings import Findings

        return Findings(self.analysis, features(self.options))

    @cached_property
    def effects(self) -> dict[str, "Effect"]:
        """What erasing each feature does. Without --erase there are none."""
        if not self.options.erase:
            return {}
        from harness.pairs.design import design
        from harness.pairs.erasure import Effect

        designs, analysis, every = {}, self.analysis, self.options.erase_every
        later = range(every, dict(self.weights).get("blocks", 0), every) if every else ()  # type: ignore[call-overload]
        for feature in features(self.options):
            try:
                designs[feature] = design(self._erasable(feature), later)
            except NotApplicable as reason:
                self.not_erased[feature] = str(reason)
        if not (designs and self._erase):
            return {}
        results = iter(self._erase([one for own in designs.values() for one in own.all()]))
        plain = dict(zip((pair.id for pair in analysis.pairs), analysis.logprobs.tolist(), strict=True))
        return {name: Effect(own, [next(results) for _ in own.all()], plain) for name, own in designs.items()}

    def erased(self) -> dict[str, "Effect"]:
        """`effects`, for a claim that needs some."""
        if not self.effects:
            reason = next(iter(self.not_erased.values()), "there is no --erase")
            raise NotApplicable(f"nothing was erased: {reason}")
        return self.effects

    def use_of(self, feature: str) -> "Finding":
        from harness.pairs.erasure import use_of

        if feature not in self.erased():
            raise NotApplicable(f"{feature} was not erased: {self.not_erased[feature]}")
        return use_of(feature, self.effects)

    def _erasable(self, feature: str) -> list[MinimalPair]:
        if not self._erase:
            raise NotApplicable("a server's states cannot be changed")
        own = [pair for pair in self.analysis.pairs if pair.feature == feature]
        if not (marked := [pair for pair in own if pair.controller and pair.controller_value]):
            raise NotApplicable(f"no scored pair has the feature {feature}, a controller and a value_good")
        if not (usable := [pair for pair in marked if self.is_masked or pair.controller_precedes]):
            raise NotApplicable("in every pair, the controller follows the word that agrees with it")
        return usable

    @cached_property
    def weights(self) -> Weights:
        _ = self.replies
        return self._answerer.record()

    @property
    def is_masked(self) -> bool:
        return dict(self.weights).get("family") == "encoder"

    @property
    def answered(self) -> bool:
        return "analysis" in vars(self)

    def load(self) -> None:
        _ = self.analysis, self.effects

    def record(self) -> Record:
        from harness.pairs.record import record_of

        return record_of(self)

    def freezable(self, table: str) -> Freezable:
        if table == "erasure":
            self.erased()
        if table not in self.tables:
            raise NotApplicable("the pairs state no directions")
        data, frame = self.rows(), self.tables[table]
        identity = {**self._answerer.identity(), "data": data.checksum, "limit": data.limit}
        if table == "erasure":
            identity["features"] = list(self.effects)
        # Rounding can turn a near tie, which moves an accuracy by one pair.
        tolerance = max(TOLERANCE, round(1.5 / float(frame.n_pairs.median()), 3))
        return Freezable(table=frame[list(_FROZEN[table])], identity=identity, tolerance=tolerance)

    def _tables(self) -> dict[str, "DataFrame"]:
        from pandas import DataFrame

        from harness.pairs.tables import ALL_TABLES

        return {make.__name__: DataFrame(rows) for make in ALL_TABLES if (rows := list(make(self)))}


def _has_scores(reply: Reply) -> bool:
    return bool(reply.logprobs) and None not in (reply.logprobs or ())
