"""Checks of a measurement. pytest, `miqyas score` and `miqyas compare` all run the same ones."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from harness.core.claims import Claim
from harness.core.errors import NotApplicable

_FAULTS_SHOWN = 3


class Unsound(AssertionError):
    """A check found faults. The message is all that a user needs, so no traceback is shown."""


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    """That of the invariant which runs it under pytest, without `test_`."""
    consequence: str
    faults: Callable[..., Iterable[str]]
    """Given an evaluation and one value of each axis in `over`. It may raise NotApplicable."""
    over: Sequence[str] = ()
    scoring: str = ""
    """Set when it bears on only one way of scoring."""

    def claims(self, evaluation: Any, axes: Mapping[str, Sequence[str]]) -> Iterator[Claim]:
        """The outcome of each of its cases, outside pytest."""
        for case in product(*(axes[axis] for axis in self.over)):
            try:
                rule_out(list(self.faults(evaluation, *case)), self.consequence)
                outcome, detail = "held", ""
            except (NotApplicable, Unsound) as error:
                outcome, detail = "failed" if isinstance(error, Unsound) else "not applicable", str(error)
            name = f"test_{self.name}"
            yield Claim(kind="invariant", name=name, scoring=self.scoring, outcome=outcome, detail=detail)


def rule_out(faults: Sequence[str], consequence: str) -> None:
    """Fail, with the consequence and the first few faults, unless there are none."""
    __tracebackhide__ = True
    if faults:
        more = [f"and {len(faults) - _FAULTS_SHOWN:,} more"] if len(faults) > _FAULTS_SHOWN else []
        raise Unsound("\n  ".join([f"{consequence}:", *faults[:_FAULTS_SHOWN], *more]))


def stale(weights: Mapping[str, Any]) -> list[str]:
    """How the stored results differ from the model that was asked for. `weights` is from a record."""
    if len(by_model := weights.get("replies_by_model", {})) > 1:
        counts = ", ".join(f"{count:,} from {name!r}" for name, count in by_model.items())
        return [
            f"several models answered: {counts.replace(' from', ' replies from', 1)}. Run again once the "
            "server keeps to the one that answered first, or start afresh with a new --revision"
        ]
    if by_model:
        return []
    if "asked_for" not in weights:
        raise NotApplicable("nothing shows which weights gave the results")
    return [
        f"the stored results have the {key} {weights[key]}, and the model asked for has {value}"
        for key, value in weights["asked_for"].items()
        if weights[key] != value
    ]
