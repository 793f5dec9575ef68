"""The shipped invariants as plain calls, for the two sides of a comparison."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

from harness.compare.gate import Fault
from harness.data.messages import some
from harness.errors import NotApplicable
from harness.evaluation import Evaluation
from harness.plugin.shipped import shipped_claims
from harness.probing.evaluation import Probing


def faults_of(base: Evaluation, new: Evaluation) -> list[Fault]:
    return [*_faults(base, "the baseline"), *_faults(new, "the new model")]


def _faults(evaluation: Evaluation, side: str) -> Iterator[Fault]:
    """The first failing case of each invariant."""
    arguments = _arguments(evaluation)
    for name, claim in shipped_claims().items():
        mark = next((mark for mark in getattr(claim, "pytestmark", []) if mark.name == "invariant"), None)
        subject, *others = inspect.signature(claim).parameters
        if mark and subject in arguments:
            cases = product(*(arguments[parameter] for parameter in (subject, *others)))
            if why := next(filter(None, (_failure(claim, case) for case in cases)), None):
                yield Fault(why=f"{name} fails for {side}. {why}", scoring=mark.kwargs.get("scoring", ""))


def _arguments(evaluation: Evaluation) -> dict[str, Sequence[Any]]:
    """The values that pytest gives each parameter of a claim."""
    if not isinstance(evaluation, Probing):
        return {"audit": [evaluation], "rule_out": [_rule_out]}
    design = evaluation.analysis.design
    return {
        "probing": [evaluation],
        "rule_out": [_rule_out],
        "prompt": list(design.targets),
        "interface": list(design.interfaces),
        "task": list(design.tasks),
        "split": list(design.splits),
        "lexical_split": design.lexical_splits,
    }


def _rule_out(faults: Sequence[str], consequence: str) -> None:
    if faults:
        raise AssertionError(f"{consequence}: {some(faults, 3)}")


def _failure(claim: Callable[..., None], case: Sequence[Any]) -> str | None:
    try:
        claim(*case)
    except NotApplicable:
        return None
    except AssertionError as error:
        return str(error) or "It gives no reason."
    return None
