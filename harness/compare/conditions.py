"""Conditions of measurement that differ between two runs, and so could pass for a difference of models."""

from collections.abc import Iterator, Mapping
from typing import Any

from harness.data.messages import quoted

NAMES = {
    "chat_template": "chat templates",
    "question_template": "question templates",
    "template": "templates",
    "system": "system prompts",
    "shots": "solved examples",
    "thinking": "thinking switches",
    "max_tokens": "token limits",
    "data_checksum": "data checksums",
    "recorded_parser": "parsers first used",
    "backend": "back ends",
    "dtype": "dtypes",
    "quantize": "quantizations",
    "checkpoint_quantization": "checkpoints' quantizations",
}
_UNSTATED = ("chat_template", "system")


def conditions(record: Mapping[str, Any]) -> dict[str, Any]:
    """Those that a measurement record states."""
    stated = {**record.get("weights", {}), **record}
    return {key: stated[key] for key in NAMES if key in stated}


def differing(base: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key in NAMES:
        if key in base and key in new and (base[key] or None) != (new[key] or None):
            yield (
                f"The {NAMES[key]} differ: {_shown(base[key])} for the baseline, {_shown(new[key])} for the "
                "new model."
            )


def unknown(base: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    if unstated := [NAMES[key] for key in _UNSTATED if key not in base or key not in new]:
        yield f"The {' and '.join(unstated)} are not on record for both models, so they may differ."


def _shown(value: object) -> str:
    return quoted(str(value)) if value else "none"
