"""Probes of several models: the scores that rank them, and the study's view across them."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from harness.compare.ranking.scores import ItemScores, Score, fingerprint
from harness.core.digests import digest
from harness.core.records import Row
from harness.probing.analysis import Analysis
from harness.probing.comparison import leading_split
from harness.probing.design import Case
from harness.probing.score_tables import deltas
from harness.report.presentation import Takeaway
from harness.report.rankings import ExtraTable
from harness.stats.resampled import Resampled

_DELTAS = {"delta_lemma": "lemmas", "delta_root": "roots"}


def probe_scores(analysis: Analysis) -> ItemScores | None:
    """Mean macro-F1 over tasks: of all interfaces under each split, and of each under the leading split."""
    design = analysis.design
    if not (cases := design.cases()):
        return None
    lead = leading_split(design)

    def score(own: Sequence[Case]) -> Score:
        split, interfaces = own[0].split, sorted({case.interface for case in own})
        each = [analysis.resample((case.interface, split), case.task)["macro_f1"] for case in own]
        return Score(
            setting={"split": split, "interface": " + ".join(interfaces)},
            resampled=Resampled.mean(each),
        )

    # Only encoders are probed at the first piece unasked, so a mean with it could rank no decoder.
    shared = [case for case in cases if design.interfaces[case.interface].site != "target-first"] or cases
    groups = [[case for case in shared if case.split == split] for split in (lead, *design.splits)]
    groups += [
        [case for case in cases if (case.interface, case.split) == (name, lead)] for name in design.interfaces
    ]
    rows = np.flatnonzero(np.any([task.labels >= 0 for task in design.tasks.values()], axis=0))
    templates = fingerprint(*sorted(design.axes.prompts[name].text for name in design.targets))
    return ItemScores(
        items=[design.words[row].id for row in rows],
        scores=[score(own) for own in dict.fromkeys(map(tuple, groups)) if own],
        metric="macro_f1",
        asking={"prompts": [templates] * len(rows)},
        basis={
            "words": digest([design.data.checksum, design.keys("surface"), design.keys("lemma")]),
            "tasks": digest(sorted(design.tasks)),
            "folds": digest([fold.test.tolist() for fold in design.splits[lead]]),
        },
        rows=[{name: float(row[name]) for name in _DELTAS} for row in deltas(analysis)],
    )


def deltas_across(deltas_of: Mapping[str, Sequence[Row]]) -> Iterator[ExtraTable]:
    """Each model's mean deltas over its interfaces and tasks, and how many of them are positive."""
    rows: list[Row] = [{"model": model} for model in deltas_of]
    sentences = []
    for name, unit in _DELTAS.items():
        each = [[row[name] for row in own if _is_number(row[name])] for own in deltas_of.values()]
        if not all(each):
            continue
        for row, values in zip(rows, each, strict=True):
            positive = sum(value > 0 for value in values)
            row |= {name: fmean(values), f"n_{name}": len(values), f"n_{name}_positive": positive}
        every = [value for values in each for value in values]
        sentences.append(
            f"on unseen {unit} in {sum(value > 0 for value in every):,} of {len(every):,} cases "
            f"(mean {name} {fmean(every):+z.3f})"
        )
    if sentences:
        said = (
            f"Across the {len(rows)} models, the random split scores higher than {' and '.join(sentences)}."
        )
        yield ExtraTable(
            name="ranking_deltas",
            caption="Macro-F1 on the random split less that on unseen lemmas or roots: each model's mean "
            "over its interfaces and tasks, and how many of those deltas are positive.",
            rows=rows,
            takeaways=[Takeaway(said)],
        )


def _is_number(value: float | None) -> bool:
    return value is not None and not np.isnan(value)
