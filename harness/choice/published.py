"""The replay of voidwest's note on ArabicMMLU, cell by cell beside the figures it published."""

import csv
from collections.abc import Iterator
from dataclasses import replace

from harness.choice.analysis import Analysis
from harness.choice.labels import LATIN
from harness.choice.tables import predictions
from harness.core.records import Row
from harness.paths import FIXTURES

_FILES = {"prompt-variants": "mcq_prompt_variants.csv", "option-position": "mcq_option_position.csv"}
_ROUNDING = 0.0005 + 1e-9


def beside_published(model: str, analysis: Analysis) -> Iterator[Row]:
    """The rows of `choice_published`. A rule explains a difference only if it gives that figure."""
    responses, margin, ours = analysis.responses, analysis.margin, _figures(analysis)
    unmapped = [replace(response, order=tuple(range(response.n_options))) for response in responses]
    rules = {
        "The note took the first of several labels, as --parser first-label does.": responses,
        "The note's figure compares letters; the definition compares the options they map to.": unmapped,
    }
    others = {why: _figures(Analysis(found, "first-label", margin)) for why, found in rules.items()}
    for audit in analysis.audits:
        with (FIXTURES / "published" / _FILES[audit]).open(encoding="utf-8") as file:
            published = next(row for row in csv.DictReader(file) if row.pop("model") == model)
        for metric, figure in published.items():
            cell, theirs = (audit, metric), float(figure)
            agrees = abs(ours[cell] - theirs) <= _ROUNDING
            explained = (why for why, found in others.items() if abs(found[cell] - theirs) <= _ROUNDING)
            yield {
                "audit": audit,
                "metric": metric,
                "published": theirs,
                "computed": ours[cell],
                "agrees": agrees,
                "explanation": "" if agrees else next(explained, ""),
            }


def _figures(analysis: Analysis) -> dict[tuple[str, str], float]:
    """Our figures, by audit and the note's column name."""
    figures: dict[tuple[str, str], float] = {}
    for answers in analysis.answers:
        metrics = analysis.measure(answers)
        found = {name: estimate.value for name, estimate in metrics.estimates.items()} | predictions(answers)
        found |= {f"correct_{LATIN[label]}": one.draws[0] for label, one in metrics.by_gold.items()}
        figures |= {(answers.audit, name): float(value) for name, value in found.items()}
    return figures
