"""Headline scores, each in a sentence that names all that it depends on.

Which score leads follows from the design alone. Choosing the highest would be one more test on test rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.probing.options import LEMMA, RANDOM, ROOT, SURFACE
from harness.report.parts import Part, Row, defined, score

_CONTROLS = ("arabic-labels", "options-only")
"""Audits that are there to be compared with another, and lead only when they stand alone."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Headline:
    subject: str
    score: str
    status: str
    sentence: str
    beside: str
    """What the score has to be read against."""


def headlines(part: Part) -> list[Headline]:
    """One for each task, or for each audit and scoring."""
    if part.record["kind"] == "probing":
        return [_probed(part, _leading(part, task)) for task in part.record["tasks"]]
    if part.record["kind"] == "choice":
        rows = [row for row in part.rows("choice") if row["audit"] not in _CONTROLS] or part.rows("choice")
        return [_answered(part, row) for row in rows]
    return []


def headline_interface(part: Part, among: Iterable[str] = ()) -> str:
    """The one that has seen the fewest fields; among those, the first that reads the word's own tokens."""
    interfaces = part.record["interfaces"]
    return min(
        among or interfaces,
        key=lambda name: (
            len(interfaces[name]["shown_before_site"]),
            "target" not in interfaces[name]["site"],
        ),
    )


def spelling_rival(part: Part, interface: str) -> str:
    """The baseline that reads the n-grams of every field that the interface sees."""
    return part.record["interfaces"][interface].get("spelling_rivals", ["char-ngram"])[0]


def _leading(part: Part, task: str) -> Row:
    interface = headline_interface(part, [row["interface"] for row in part.rows("probing", task=task)])
    rows = {row["split"]: row for row in part.rows("probing", task=task, interface=interface)}
    lexical = [split for split in rows if split not in (RANDOM, SURFACE)]
    return next(rows[split] for split in (LEMMA, ROOT, *lexical, SURFACE, RANDOM) if split in rows)


def _probed(part: Part, row: Row) -> Headline:
    interface, cell = (
        part.record["interfaces"][row["interface"]],
        {"task": row["task"], "split": row["split"]},
    )
    folds = part.rows("probing_folds", interface=row["interface"], **cell)
    spelling = part.rows("baselines", baseline=spelling_rival(part, row["interface"]), **cell)
    (majority,) = part.rows("baselines", baseline="majority", **cell)
    return Headline(
        subject=row["task"],
        score=score(row, "macro_f1"),
        status=row["status"],
        sentence=(
            f"Under the prompt “{interface['prompt']}”, the {row['split']} split, "
            f"the token span aligned by overlap and read at {interface['site']}, "
            f"{interface['pooling'].replace(' ', '-')} pooling ({row['interface']}), "
            f"the layers selected in each fold ({', '.join(str(fold['layer']) for fold in folds)}) "
            f"and the linear estimator {part.record['estimator']}, "
            f"{row['task']} {_recovery(row)} macro-F1 {score(row, 'macro_f1')}{_mark(row)}."
        ),
        beside=(
            f"The majority class scores {row.get('majority_macro_f1', majority['macro_f1']):.3f}. "
            + f"The 95% interval resamples by {row['resampled']}. " * defined(row, "macro_f1_low")
            + "".join(f"Character n-grams score {score(rival, 'macro_f1')}. " for rival in spelling)
            + f"Accuracy is {row['accuracy']:.3f}; the majority class gets {row['majority_accuracy']:.3f}."
        ),
    )


def _recovery(row: Row) -> str:
    """By accuracy, since guessing beats the majority class on macro-F1. Old results lack the paired gain."""
    if row.get("accuracy_gain_low", row["accuracy_low"] - row["majority_accuracy"]) > 0:
        return "is recoverable at"
    if row["accuracy"] <= row["majority_accuracy"]:
        return "is predicted no more accurately than by the majority class, at"
    return "is not shown to be predicted more accurately than by the majority class, at"


def _answered(part: Part, row: Row) -> Headline:
    scored = (
        f"text with the {part.record['parser']} parser" if row["scoring"] == "text" else "label likelihood"
    )
    parsed = f" Among the parsed, accuracy is {score(row, 'accuracy_parseable')}."
    return Headline(
        subject=f"{row['audit']}, {row['scoring']}",
        score=score(row, "accuracy_all"),
        status=row["status"],
        sentence=(
            f"Over the {row['n_prompts']:,.0f} prompts of {row['audit']} "
            f"({row['n_questions']:,.0f} questions), scored by {scored}, "
            f"accuracy is {score(row, 'accuracy_all')}{_mark(row)}."
        ),
        beside=f"The 95% interval resamples questions, or their clusters. Chance is {row['chance']:.3f}; "
        f"{row['parse_failure_rate']:.1%} of answers are unparsed."
        + (parsed if row["parse_failure_rate"] and defined(row, "accuracy_parseable") else ""),
    )


def _mark(row: Row) -> str:
    """Inside the sentence, so that it is copied with it."""
    return "" if row["status"] == "valid" else f" ({row['status']})"
