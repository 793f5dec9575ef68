"""The result tables, as rows of plain values. docs/multiple-choice.md describes their columns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import pstdev

import numpy as np

from harness.choice.analysis import Analysis
from harness.choice.answers import Answers
from harness.choice.labels import LATIN
from harness.choice.metrics import METRICS
from harness.choice.records import Response
from harness.core.records import Row
from harness.stats.estimates import Finding, cells
from harness.stats.proportions import proportions

EXAMPLES = 3
DIFFERENCES = (0.02, 0.05, 0.1)


def result_tables(analysis: Analysis, by: Sequence[str]) -> dict[str, list[Row]]:
    """`by` names the columns to slice by. A table with no rows is left out."""
    tables = {
        "choice": summary(analysis),
        "choice_positions": positions(analysis),
        "choice_labels": labels(analysis),
        "choice_variants": variants(analysis),
        "choice_contrasts": _contrasts(analysis),
        "choice_power": _power(analysis),
        "choice_slices": _slices(analysis, by),
        "choice_unparsed": _unparsed(analysis),
        "choice_findings": _findings(analysis),
    }
    return {name: rows for name, table in tables.items() if (rows := list(table))}


def summary(analysis: Analysis) -> Iterator[Row]:
    for answers, measured in analysis.measured.items():
        row: Row = answers.name | {
            "n_questions": int(answers.first.sum()),
            "n_prompts": len(answers.responses),
        }
        for name in METRICS:
            row |= cells(name, measured.metrics.get(name))
        recalls = [share.draws[0] for share in measured.by_gold.values()]
        noise = analysis.noise.get(answers)
        yield row | {
            "chance": float(np.mean(1 / answers.n_options)),
            "recall_std": float(pstdev(recalls)) if len(recalls) > 1 else None,
            "position_range_noise": noise and noise.position_range,
            "position_p": noise and noise.position_p,
            "label_bias_noise": noise and noise.label_bias,
            "label_bias_p": noise and noise.label_bias_p,
        }


def positions(analysis: Analysis) -> Iterator[Row]:
    for answers, measured in analysis.measured.items():
        noise = analysis.noise.get(answers)
        gold = (answers.complete or answers).gold
        for label, accuracy in measured.by_gold.items():
            low, high = noise.band[label].tolist() if noise else (None, None)
            row = {"label": LATIN[label], "n_prompts": int(np.sum(gold == label))}
            yield (
                answers.name
                | row
                | cells("accuracy", accuracy.estimate())
                | {"noise_low": low, "noise_high": high}
            )


def predictions(answers: Answers) -> dict[str, int]:
    counts = {LATIN[label]: int(np.sum(answers.predicted == label)) for label in answers.labels}
    return counts | {"unparsed": int(np.sum(~answers.parsed))}


def labels(analysis: Analysis) -> Iterator[Row]:
    for answers in analysis.answers:
        uniform = dict(
            zip(LATIN, (answers.parsed / answers.n_options @ answers.offered).tolist(), strict=False)
        )
        for label, count in predictions(answers).items():
            total = len(answers.responses)
            guessed = uniform[label] / total if label in uniform else None
            yield answers.name | {
                "label": label,
                "count": count,
                "share": count / total,
                "uniform_share": guessed,
            }


def variants(analysis: Analysis) -> Iterator[Row]:
    for answers in analysis.answers:
        for variant, row in _groups(answers, [response.variant for response in answers.responses]):
            yield answers.name | {"variant": variant} | row


def _slices(analysis: Analysis, by: Sequence[str]) -> Iterator[Row]:
    for answers in analysis.answers:
        for column in dict.fromkeys([*by, "subject", "n_options"]):
            values = [response.column(column) for response in answers.responses]
            if len(set(values)) > 1 or column in by:
                for value, row in sorted(_groups(answers, values)):
                    yield answers.name | {"column": column, "value": value} | row


def _groups(answers: Answers, values: Sequence[str]) -> Iterator[tuple[str, Row]]:
    members = defaultdict(list)
    for index, value in enumerate(values):
        members[value].append(index)
    for value, rows in members.items():
        accuracy = proportions(answers.cluster[rows], {value: (answers.correct[rows], answers.every[rows])})[
            value
        ]
        yield (
            value,
            {
                "n_questions": len(np.unique(answers.question[rows])),
                "n_prompts": len(rows),
                **cells("accuracy", accuracy.estimate()),
                "chance": float(np.mean(1 / answers.n_options[rows])),
                "parse_failure_rate": float(np.mean(~answers.parsed[rows])),
            },
        )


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
                "p": c.p,
                "p_holm": c.p_holm,
                "verdict": decision.verdict if isinstance(decision, Finding) else None,
                "note": str(decision or ""),
            }


def _power(analysis: Analysis) -> Iterator[Row]:
    compared = {(s, c.variant): [c.paired] for s, found in analysis.contrasts.items() for c in found}
    for answers in analysis.noise:
        compared[answers.scoring, "position"] = list(analysis.measured[answers].gaps.values())
    for (scoring, name), differences in compared.items():
        for size in sorted({*DIFFERENCES, analysis.margin}):
            needed = max(one.clusters_to_detect(size, family=len(differences)) for one in differences)
            yield {"scoring": scoring, "comparison": name, "difference": size, "questions_needed": needed}


def _unparsed(analysis: Analysis) -> Iterator[Row]:
    for answers in analysis.answers:
        by_reason = defaultdict(list)
        for response, reading in zip(answers.responses, answers.readings, strict=True):
            if isinstance(reading, str):
                by_reason[reading].append(response)
        for reason, responses in by_reason.items():
            for example in _examples(answers, responses):
                yield answers.name | {"reason": reason, "count": len(responses)} | example


def _examples(answers: Answers, responses: Sequence[Response]) -> Iterable[Row]:
    """The commonest texts, each with the first prompt that drew it."""
    texts = [answers.example(response) for response in responses]
    for text, times in Counter(texts).most_common(EXAMPLES):
        first = responses[texts.index(text)]
        yield {"example": text, "example_count": times, "id": first.id, "variant": first.variant}


def _findings(analysis: Analysis) -> Iterator[Row]:
    for scoring, findings in analysis.findings.items():
        for name, finding in findings.items():
            if isinstance(finding, Finding):
                row = {
                    "scoring": scoring,
                    "finding": name,
                    "verdict": finding.verdict,
                    "quantity": finding.quantity,
                }
                yield row | cells("estimate", finding.estimate) | {"note": finding.note}
