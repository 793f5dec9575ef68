"""The plain values that cross packages and are saved as JSON or CSV."""

from collections.abc import Mapping, Sequence
from typing import Any, Required, TypedDict

Row = dict[str, Any]
"""One row of a result table, by column."""
OWNER = ("model", "data", "baseline", "of")
"""The columns that tie a row to its evaluation. Only a comparison has a `baseline`, and is `of` a kind."""
COMPARISON = "compare"
"""What a comparison has for its `kind` in the results. The names of its tables start so."""
ITEM_SCORES = "item_scores"
"""The table that holds each evaluation's results item by item, for ranking."""
_NO_LABELS = (
    *OWNER,
    "status",
    "verdict",
    "cause",
    "gate",
    "change",
    "text",
    "answer",
    "base_answer",
    "new_answer",
)


class Weights(TypedDict, total=False):
    """A record's account of the model. Each back end adds keys of its own."""

    backend: str
    source: str
    revision: str | None
    base: str | None
    dtype: str
    quantize: str | None
    checkpoint_quantization: str | None
    random_weights: bool
    chat_template: str | None
    """A digest, or None where the model has none."""
    libraries: Mapping[str, str]
    asked_for: Mapping[str, object]
    """What the run named, which an invariant holds the stored results against."""
    run_alone: Mapping[str, Sequence[float]]
    """A few prompts' label likelihoods by a plain forward pass, likewise."""
    stand_in: str
    older: str
    """Sentences, set when a stored model stood in, or an earlier version computed the results."""
    unverified_path: bool
    base_url: str
    answered_as: Sequence[str]
    replies_by_model: Mapping[str, int]
    """The number of replies from each model that a server named."""


class Stop(TypedDict, total=False):
    """Where --until-decided stopped. Of an earlier run's stop, only the first two are kept."""

    used: Required[int]
    error_share: Required[float]
    of: int
    """All the items that could have been asked."""
    of_a_sample: bool
    """Those were already a sample of the data."""
    look: int
    n_looks: int
    open: Sequence[str]
    """The verdicts that even the last look did not settle."""


class Record(TypedDict, total=False):
    """How an evaluation was measured, as `record.json` holds it. Each kind adds keys of its own."""

    source: str
    chat_template: str | None
    weights: Weights
    data_checksum: str
    data_notes: Sequence[str]
    limit: int | None
    until_decided: Stop
    where: Sequence[str]
    intervals: str
    findings: str
    """How intervals and verdicts were made, for the methods."""
    unusable: Sequence[Mapping[str, str]]
    """The cells that pick out rows whose scores are invalid although no invariant failed."""
    notes: Sequence[str]
    routine_notes: Sequence[str]
    """Those of the notes that the summary leaves to `-v` and the page."""
    from_file: bool
    model_named: bool
    own_invariants: Sequence[Row]
    """For results read from a file: whether it names its model, and its suite's own invariants."""


def labels_in(rows: Sequence[Row]) -> tuple[str, ...]:
    """The columns that say which score a row of a comparison is. Each kind of evaluation has its own."""
    named = (name for row in rows for name, cell in row.items() if cell and isinstance(cell, str))
    return tuple(name for name in dict.fromkeys(named) if name not in _NO_LABELS)
