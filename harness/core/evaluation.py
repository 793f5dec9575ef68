"""An evaluation is one model on one data set, with its tables, its record and its checks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from harness.core.checks import Check, rule_out, stale
from harness.core.claims import Claim, Pair
from harness.core.errors import InputError
from harness.core.records import ITEM_SCORES, Record, Weights
from harness.data.requests import Reply, Request

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.store.bundles import Bundle, Targets


@dataclass(frozen=True, slots=True, kw_only=True)
class Freezable:
    """A table as a snapshot holds it. Text cells name a row; numbers compare within the tolerance."""

    table: "DataFrame"
    identity: Mapping[str, object]
    """Everything that may rightly change the numbers. Other settings have other snapshots."""
    tolerance: float


@dataclass(frozen=True, slots=True)
class EvaluationResult:
    """All that a finished evaluation hands to the results."""

    pair: Pair
    tables: Mapping[str, "DataFrame"]
    record: Record


class Evaluation(ABC):
    """One model on one data set. Making one is free: nothing is computed until it is asked for."""

    kind: ClassVar[str]
    """The name of its `Kind`."""

    def __init__(self, model: str, data: str) -> None:
        self.model, self.data = model, data
        self.data_notes: Sequence[str] = ()
        """What the data's registry entry says of it, such as who labelled it."""
        self.model_notes: Sequence[str] = ()
        """What the model's registry entry says of it, and the run's data that it skips."""
        self.axes: Mapping[str, Sequence[str]] = {}
        """The values that its checks are run over."""

    @property
    def pair(self) -> Pair:
        return Pair(self.model, self.data, self.kind)

    def check(self, name: str, *case: str) -> None:
        """Fail unless the registered check of that name finds no fault."""
        __tracebackhide__ = True
        (check,) = (check for check in self._checks() if check.name == name)
        rule_out(list(check.faults(self, *case)), check.consequence)

    def check_all(self) -> list[Claim]:
        return [claim for check in self._checks() for claim in check.claims(self, self.axes)]

    def _checks(self) -> Sequence[Check]:
        from harness.core.kinds import kinds

        return kinds()[self.kind].checks()

    @cached_property
    def weights(self) -> Weights:
        """The record's account of the model. Override it where that can be had without the analysis."""
        return self.record().get("weights", {})

    def stale(self) -> list[str]:
        """The faults of a check that the results are those of the weights which the run names."""
        return stale(self.weights)

    def load(self) -> None:
        """Do the model's part, or take it from the store."""
        _ = self.tables

    @cached_property
    def tables(self) -> dict[str, "DataFrame"]:
        """Every result table, by the stem of its file. The run adds the `model` and `data` columns."""
        return self._tables()

    @property
    def answered(self) -> bool:
        """Whether its results are due. Override it if some claims need no model, and should start none."""
        return True

    def result(self) -> EvaluationResult:
        """Its tables and record, with the item scores by which this run or a later one can rank it."""
        from pandas import DataFrame

        from harness.core.kinds import kinds

        tables = dict(self.tables)
        if scores := kinds()[self.kind].item_scores(self):
            tables[ITEM_SCORES] = DataFrame([{"of": self.kind, "saved": scores.saved()}])
        record = self.record() | {"data_notes": list(self.data_notes)}
        if self.model_notes:
            record["notes"] = [*self.model_notes, *record.get("notes", ())]
        return EvaluationResult(self.pair, tables, record)

    @abstractmethod
    def _tables(self) -> dict[str, "DataFrame"]: ...

    @abstractmethod
    def record(self) -> Record: ...

    @abstractmethod
    def freezable(self, table: str) -> Freezable: ...


class Described(Protocol):
    def identity(self) -> dict[str, Any]:
        """What decides a model's states and replies, for a snapshot's identity: revision, dtype and so on."""

    def record(self) -> Weights:
        """The identity and more; `chat_template` is a digest, or None where the model has none.

        An answerer may add `notes` for the user, and under `as_run` the options that it could not keep to.
        """


class Answerer(Described, Protocol):
    """A model that answers prompts. Replies come from the store where it has them."""

    def check(self, requests: Sequence[Request]) -> None:
        """Raise InputError, at next to no cost, if these could not be answered: a wrong name, say."""

    def answer(self, requests: Sequence[Request]) -> list[Reply]: ...


def every_reply(model: str, answerer: Answerer, requests: Sequence[Request]) -> list[Reply]:
    """A reply to every request, for a kind that has no rule of its own for unanswered prompts."""
    replies = answerer.answer(requests)
    if errors := [reply.error for reply in replies if reply.error]:
        raise InputError(f"{model} left {len(errors):,} of {len(replies):,} unanswered: {errors[0]}")
    return replies


class Extractor(Described, Protocol):
    """A model that gives hidden states."""

    def bundle(self, targets: "Targets") -> "Bundle": ...
