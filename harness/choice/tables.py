"""The result tables, as rows of plain values. docs/multiple-choice.md describes their columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from statistics import pstdev

import numpy as np
from numpy.typing import NDArray

from harness.choice import averages
from harness.choice.analysis import Analysis
from harness.choice.answers import Answers
from harness.choice.findings import parallel_finding
from harness.choice.labels import LATIN
from harness.choice.metrics import METRICS, OF_ONE_AUDIT
from harness.choice.tool_scores import tool_differences, tool_scores
from harness.choice.variants import CLOZE
from harness.choice.verdicts import attempt
from harness.core.errors import NotApplicable
from harness.core.grouping import by_key
from harness.core.records import Row
from harness.stats.estimates import Finding, cells

EXAMPLES = 3
DIFFERENCES = (0.02, 0.05, 0.1)


def result_tables(analysis: Analysis, by: Sequence[str]) -> dict[str, list[Row]]:
    """The tables that have rows, by name. `by` names the columns to slice by."""

    def each_audit(rows: Callable[[Answers], Iterable[Row]]) -> Iterable[Row]:
        return (answers.name | row for answers in analysis.answers for row in rows(answers))

    tables: dict[str, Iterable[Row]] = {
        "choice": summary(analysis),
        "choice_positions": each_audit(partial(_positions, analysis)),
        "choice_labels": each_audit(_labels),
        "choice_variants": each_audit(_variants),
        "choice_contrasts": _contrasts(analysis),
        "choice_power": _power(analysis),
        "choice_slices": each_audit(partial(_slices, by)),
        "choice_parallel": _parallel(analysis),
        "choice_tool": each_audit(tool_scores),
        "choice_tool_differences": each_audit(tool_differences),
        "choice_unparsed": each_audit(_unparsed),
        "choice_leaderboard": each_audit(averages.subsets),
        "choice_seeds": each_audit(averages.seeds),
        "choice_findings": _findings(analysis),
    }
    with suppress(NotApplicable):
        tables["choice_calibration"] = [analysis.calibration.summary()]
        tables["choice_reliability"] = analysis.calibration.reliability()
    return {name: rows for name, table in tables.items() if (rows := list(table))}


def summary(analysis: Analysis) -> list[Row]:
    """The table `choice`."""
    return [answers.name | _metrics(analysis, answers) for answers in analysis.answers]


def _metrics(analysis: Analysis, answers: Answers) -> Row:
    metrics, noise = analysis.measure(answers), analysis.noise.get(answers)
    row: Row = {
        "n_questions": len(np.unique(answers.item)),
        "n_prompts": len(answers.responses),
    }
    for name in (*METRICS, *filter(metrics.estimates.get, OF_ONE_AUDIT)):
        row |= cells(name, metrics.estimates.get(name))
    recalls = [accuracy.draws[0] for accuracy in metrics.by_gold.values()]
    return row | {
        "chance": float(np.mean(1 / answers.n_options)),
        "recall_std": float(pstdev(recalls)) if len(recalls) > 1 else None,
        "position_range_noise": noise and noise.position_range,
        "position_p": noise and noise.position_p,
        "label_bias_noise": noise and noise.label_bias,
        "label_bias_p": noise and noise.label_bias_p,
        **averages.spread(answers),
    }


def _positions(analysis: Analysis, answers: Answers) -> Iterator[Row]:
    noise, gold = analysis.noise.get(answers), (answers.complete or answers).gold
    for label, accuracy in analysis.measure(answers).by_gold.items():
        low, high = noise.band[label].tolist() if noise else (None, None)
        row = {"label": LATIN[label], "n_prompts": int(np.sum(gold == label))}
        yield row | cells("accuracy", accuracy.estimate()) | {"noise_low": low, "noise_high": high}


def predictions(answers: Answers) -> dict[str, int]:
    counts = {LATIN[label]: int(np.sum(answers.predicted == label)) for label in answers.labels}
    return counts | {"unparsed": int(np.sum(~answers.parsed))}


def _labels(answers: Answers) -> Iterator[Row]:
    if answers.audit == CLOZE.audit:
        return
    total = len(answers.responses)
    uniform = (answers.parsed / answers.n_options @ answers.offered / total).tolist()
    for (label, count), guessed in zip_longest(predictions(answers).items(), uniform):
        yield {"label": label, "count": count, "share": count / total, "uniform_share": guessed}


def _variants(answers: Answers) -> Iterator[Row]:
    for variant, rows in by_key((r.variant, i) for i, r in enumerate(answers.responses)).items():
        yield {"variant": variant} | _accuracy(answers, np.array(rows))


def _slices(by: Sequence[str], answers: Answers) -> Iterator[Row]:
    for column in dict.fromkeys([*by, "subject", "n_options"]):
        groups = by_key((r.column(column), i) for i, r in enumerate(answers.responses))
        if len(groups) > 1 or column in by:
            for value in sorted(groups):
                yield {"column": column, "value": value} | _accuracy(answers, np.array(groups[value]))


def _accuracy(answers: Answers, rows: NDArray[np.intp]) -> Row:
    return {
        "n_questions": len(np.unique(answers.item[rows])),
        "n_prompts": len(rows),
        **cells("accuracy", answers.accuracy(rows)),
        "chance": float(np.mean(1 / answers.n_options[rows])),
        "parse_failure_rate": float(np.mean(~answers.parsed[rows])),
    }


def _contrasts(analysis: Analysis) -> Iterator[Row]:
    for scoring, found in analysis.contrasts.items():
        for c in found:
            decision = analysis.variant_findings.get(c)
            yield {
                "scoring": scoring,
                "variant": c.variant,
                "reference": c.reference,
                "factor": c.factor,
                "n_clusters": c.difference.n_clusters,
                **cells("difference", c.difference),
                "gained": int(np.sum(c.new.correct & ~c.old.correct)),
                "lost": int(np.sum(c.old.correct & ~c.new.correct)),
                "parse_failure_rate": float(np.mean([~c.new.parsed, ~c.old.parsed])),
                "variant_parse_failure_rate": float(np.mean(~c.new.parsed)),
                "reference_parse_failure_rate": float(np.mean(~c.old.parsed)),
                "p": c.paired.p,
                "p_holm": c.p_holm,
                "verdict": decision.verdict if isinstance(decision, Finding) else None,
                "note": str(decision or ""),
            }


def _parallel(analysis: Analysis) -> Iterator[Row]:
    for answers, found in analysis.parallels.values():
        for one in found:
            c, decision = one.contrast, attempt(partial(parallel_finding, one, analysis.margin))
            yield answers.name | {
                "column": one.column,
                "value": one.value,
                "reference": one.reference,
                "n_clusters": c.difference.n_clusters if c else 0,
                "accuracy": c and float(c.new.correct.mean()),
                "reference_accuracy": c and float(c.old.correct.mean()),
                **cells("difference", c.difference if c else None),
                "p": c and c.paired.p,
                "p_holm": c and c.p_holm,
                "verdict": decision.verdict if isinstance(decision, Finding) else None,
                "note": decision.note if isinstance(decision, Finding) else str(decision),
            }


def _power(analysis: Analysis) -> Iterator[Row]:
    compared = {(s, c.variant): [c.paired] for s, found in analysis.contrasts.items() for c in found}
    for answers in analysis.noise:
        compared[answers.scoring, "position"] = list(analysis.measure(answers).gaps.values())
    for (scoring, name), differences in compared.items():
        for size in sorted({*DIFFERENCES, analysis.margin}):
            needed = max(one.clusters_to_detect(size, family=len(differences)) for one in differences)
            yield {"scoring": scoring, "comparison": name, "difference": size, "questions_needed": needed}


def _unparsed(answers: Answers) -> Iterator[Row]:
    """For each reason, the commonest texts, each with the first prompt that drew it."""
    read = zip(answers.readings, answers.responses, strict=True)
    for reason, responses in by_key(pair for pair in read if isinstance(pair[0], str)).items():
        texts = [answers.example(response) for response in responses]
        for text, times in Counter(texts).most_common(EXAMPLES):
            first = responses[texts.index(text)]
            example = {"example": text, "example_count": times, "id": first.id, "variant": first.variant}
            yield {"reason": reason, "count": len(responses), **example}


def _findings(analysis: Analysis) -> Iterator[Row]:
    for scoring, findings in analysis.findings.items():
        for name, one in findings.items():
            if isinstance(one, Finding):
                row = {"scoring": scoring, "finding": name, "verdict": one.verdict, "quantity": one.quantity}
                yield row | cells("estimate", one.estimate) | {"note": one.note, "rests_on": one.rests_on}
