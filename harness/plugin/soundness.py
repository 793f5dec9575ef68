"""The shipped invariants as plain calls, for `miqyas compare`."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from harness.data.messages import some
from harness.errors import NotApplicable
from harness.evaluation import Evaluation
from harness.plugin.shipped import shipped_claims
from harness.probing.evaluation import Probing
from harness.report.claims import Claim


def invariants_of(evaluation: Evaluation) -> Iterator[Claim]:
    arguments = _arguments(evaluation)
    for name, function in shipped_claims().items():
        mark = next((mark for mark in getattr(function, "pytestmark", []) if mark.name == "invariant"), None)
        subject, *others = inspect.signature(function).parameters
        if mark and subject in arguments:
            claim = Claim(kind="invariant", name=name, statement="", scoring=mark.kwargs.get("scoring", ""))
            for case in product(*(arguments[parameter] for parameter in (subject, *others))):
                outcome, detail = _outcome(function, case)
                yield replace(claim, outcome=outcome, detail=detail)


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


def _outcome(claim: Callable[..., None], case: Sequence[Any]) -> tuple[str, str]:
    try:
        claim(*case)
    except NotApplicable:
        return "not applicable", ""
    except AssertionError as error:
        return "failed", str(error)
    return "held", ""
