"""Whether stored results are those of the model that was asked for."""

from collections.abc import Mapping
from typing import Any

from harness.errors import NotApplicable


def mismatches(weights: Mapping[str, Any]) -> list[str]:
    """From the `weights` of a measurement record."""
    if "asked_for" not in weights:
        raise NotApplicable("only local weights can be told apart")
    return [
        f"the stored results have the {key} {weights[key]}, and the model asked for has {value}"
        for key, value in weights["asked_for"].items()
        if weights[key] != value
    ]
