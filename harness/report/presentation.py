"""How a kind of evaluation appears in the terminal, the page, the exports and the methods."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from harness.core.errors import InputError
from harness.core.kinds import kinds
from harness.core.records import COMPARISON, Row
from harness.report.evidence import Evidence, Figure
from harness.report.glossary import Terms
from harness.report.parts import Part
from harness.report.results import Results
from harness.report.tables import Cells, Maker


@dataclass(frozen=True, slots=True, kw_only=True)
class Headline:
    """A leading score. It follows from the design: choosing the highest would be one more test."""

    subject: str
    score: str
    status: str
    sentence: str
    """Names all that the score depends on."""
    beside: str = ""
    """What it has to be read against."""
    measure: str = ""
    """What the score is, such as "accuracy"."""
    rival: str = ""
    rival_score: str = ""
    """Chance, or the strongest rival that needs no model."""
    leading: bool = True
    """Whether the summary shows it."""


class Weight(IntEnum):
    """How much a takeaway matters. The summary has room for the weightiest few."""

    DECISIVE = 0
    """The score does not mean what it seems to."""
    ASKED_FOR = 1
    """The result of an analysis that the user asked for. The summary always shows it."""
    MAJOR = 2
    MINOR = 3


@dataclass(frozen=True, slots=True)
class Takeaway:
    """One plain sentence of the summary. It says what was found, and calls the model "it"."""

    text: str
    weight: Weight = Weight.MAJOR
    finding: str = ""
    """The name of the claim that backs it, or else of a figure or piece of evidence. The page links to it."""
    advice: str = ""
    """What to do next, as a sentence."""
    scoring: str = ""
    """Set when it rests on one way of scoring, and so outlives a failed check of another."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Presentation:
    verb: str = "evaluated"
    headlines: Callable[[Part], Iterable[Headline]] = lambda _: ()
    takeaways: Sequence[Callable[[Part], Iterable[Takeaway]]] = ()
    terminal: Callable[[Part], Iterable[str]] = lambda _: ()
    methods: Callable[[Row], Iterable[str]] | None = None
    """Sentences from a record, which go on from "We VERB MODEL"."""
    comparison_methods: Callable[[Row], str] = lambda _: ""
    """How a difference's interval is made, from the new model's record."""
    cause_of_gain: Callable[[str], str] = "The gain comes from {}.".format
    """A sentence, or none, for one of the `causes` that the kind's comparison gives."""
    notes: Callable[[Part], Iterable[str]] = lambda _: ()
    tables: Mapping[str, tuple[str, Maker]] = field(default_factory=dict)
    """By the stem of its files: a caption, and what makes the rows."""
    asked_for: Mapping[str, Maker] = field(default_factory=dict)
    """Tables for the summary, by caption. Each has rows only when an option asks for it."""
    figures: Mapping[str, Figure[Part]] = field(default_factory=dict)
    evidence: Mapping[str, Evidence] = field(default_factory=dict)
    """Like `figures`, by a name that ends its anchor."""
    figures_of_all: Mapping[str, Figure[Sequence[Part]]] = field(default_factory=dict)
    tables_of_all: Mapping[str, tuple[str, Callable[[Sequence[Part]], Iterable[Cells]]]] = field(
        default_factory=dict
    )
    """Like `figures` and `tables`, but made from all the models of a data set that has several."""
    terms: Terms = field(default_factory=dict)
    """Its entries in the page's glossary."""
    limits: Sequence[tuple[str, str]] = ()
    """What the results do not show, each with the reason."""


def presentation_of(kind: str) -> Presentation:
    """The presentation of a kind of evaluation, or of comparisons."""
    from harness.report.comparisons import PRESENTATION  # It is made with this module.

    if kind == COMPARISON:
        return PRESENTATION
    return kinds()[kind].presentation() if kind in kinds() else Presentation()


def require_kinds(results: Results, folder: object) -> None:
    """Refuse results whose report would lack a kind's part."""
    for kind in {one.get("of", one["kind"]) for one in results.record["evaluations"]} - kinds().keys():
        raise InputError(
            f"{folder} holds results of the kind {kind}, which this command cannot report. "
            "Run the suite that registers it: its models' work comes from the store."
        )


def marked(row: Row) -> str:
    """A status that goes inside a headline's sentence, so that it is copied with it."""
    return "" if row["status"] == "valid" else f" ({row['status']})"
