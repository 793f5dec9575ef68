"""Cloze, the leaderboard, sampling and calibration in the summary and the report."""

import math
from collections.abc import Iterator
from statistics import fmean

from harness.choice.cloze import NORMALIZED
from harness.choice.leaderboard import TASKS
from harness.choice.report.claims import BY_CLOZE, CALIBRATED
from harness.choice.report.findings import findings_of, why_no_verdict
from harness.choice.variants import CLOZE, LEADERBOARD
from harness.core.claims import worst
from harness.core.records import Row
from harness.core.text import percent, points, with_interval
from harness.data.messages import counted
from harness.report.charts import Chart, Panel, Point, Series, point
from harness.report.evidence import Evidence, Figure
from harness.report.parts import Part, defined, parts_of, score, text_of
from harness.report.presentation import Takeaway, Weight
from harness.report.tables import Cells, Maker, plain

_ALL_SIX = "mean of the six tasks"


def takeaways(part: Part) -> Iterator[Takeaway]:
    for sentences in (_cloze, _leaderboard, _seeds, _calibration):
        yield from sentences(part)


def _cloze(part: Part) -> Iterator[Takeaway]:
    found = findings_of(part, finding="cloze")
    if finding := min(
        found, key=lambda one: (one["verdict"] != "refuted", one["scoring"] == "text"), default=None
    ):
        margin = points(part.record["margin"])
        how = "per character" if finding["rests_on"] == NORMALIZED else "summed"
        gap = f"{points(abs(finding['estimate']))} {'higher' if finding['estimate'] > 0 else 'lower'}"
        text = {
            "refuted": f"The format matters: its score by cloze ({how}) is {gap} than by letter.",
            "supported": f"Its accuracy by letter and by cloze is the same to {margin}.",
            "inconclusive": "These questions do not settle whether letters and cloze give one score.",
        }[finding["verdict"]]
        advice = "Say whether you report letters or cloze." * (finding["verdict"] == "refuted")
        yield Takeaway(text, Weight.ASKED_FOR, BY_CLOZE, advice, finding["scoring"])
    elif part.rows("choice", audit=CLOZE.audit):
        advice = "Add --audit=as-asked, to set cloze against letters." * (len(part.record["audits"]) == 1)
        why = why_no_verdict(part, "cloze")
        text = f"Nothing here shows whether it scores the same by letter as by cloze{why and ': '}{why}."
        yield Takeaway(text, Weight.ASKED_FOR, advice=advice, scoring="likelihood")


def _leaderboard(part: Part) -> Iterator[Takeaway]:
    if not (task := _task(part)):
        return
    title, (row,) = TASKS[task].title, _scores(part)
    scored = f"{100 * row['accuracy_macro']:.2f}"
    if lack := _lack(part):
        text = f"With {title}'s prompt it scores {scored}. That is not the leaderboard's number: {lack}."
    else:
        text = f"Scored as the leaderboard scores {title}, it gets {scored}."
    yield Takeaway(text, Weight.ASKED_FOR, "choice_leaderboard", scoring="likelihood")
    if mean := _mean_of_tasks(part):
        text = (
            f"Its mean over the leaderboard's six multiple-choice tasks is {100 * mean['accuracy']:.2f}"
            + (f" ({mean['status']})" * (mean["status"] != "valid"))
            + (
                ", on part of their questions."
                if mean["partial"]
                else "; the leaderboard's own average also counts ALRAGE."
            )
        )
        yield Takeaway(text, Weight.ASKED_FOR, "choice_leaderboard", scoring="likelihood")


def _scores(part: Part) -> list[Row]:
    return part.rows("choice", audit=LEADERBOARD.audit, scoring="likelihood")


def _task(part: Part) -> str:
    named = {row["task"] for row in part.rows("choice_leaderboard")}
    return named.pop() if len(named) == 1 and named <= TASKS.keys() and _scores(part) else ""


def _lack(part: Part) -> str:
    """Why a score is not that of its whole task; empty if it is."""
    task, found = TASKS[_task(part)], len(part.rows("choice_leaderboard"))
    if found != task.n_subsets:
        return f"the data has {counted(found, 'subset')} and the task has {task.n_subsets}"
    if part.record.get("limit") or part.option("where"):
        return "only some questions were asked"
    if part.record.get("n_unanswered"):
        return "some prompts went unanswered"
    is_own = part.record.get("leaderboard_task") == _task(part)
    return "" if is_own else "nothing shows that this file is the task's own"


def _mean_of_tasks(part: Part) -> Row | None:
    """The model's mean over the six tasks, for the last of their parts. None unless each was run once."""
    own = [one for one in parts_of(part.results) if one.pair.model == part.pair.model and _task(one)]
    if sorted(map(_task, own)) != sorted(TASKS) or own[-1].pair != part.pair:
        return None
    rows = [row for one in own for row in _scores(one)]
    mean = fmean(row["accuracy_macro"] for row in rows)
    low, high = (
        math.hypot(*(row[f"accuracy_macro_{end}"] - row["accuracy_macro"] for row in rows)) / len(rows)
        for end in ("low", "high")
    )
    return {
        "n_questions": sum(row["n_questions"] for row in rows),
        "accuracy": mean,
        "accuracy_low": mean - low,
        "accuracy_high": mean + high,
        "status": worst(row["status"] for row in rows),
        "partial": any(map(_lack, own)),
    }


def _subsets(part: Part) -> Iterator[Cells]:
    if not _task(part):
        return
    (whole,) = _scores(part)
    macro = {f"accuracy{end}": whole[f"accuracy_macro{end}"] for end in ("", "_low", "_high")}
    rows = [(TASKS[_task(part)].title, whole | macro)]
    rows += [(_ALL_SIX, mean) for mean in [_mean_of_tasks(part)] if mean]
    rows += [(row["subset"], row) for row in part.rows("choice_leaderboard") if text_of(row, "subset")]
    for name, row in rows:
        yield {
            "subset": name,
            "questions": f"{row['n_questions']:,.0f}",
            "accuracy": score(row, "accuracy"),
            "status": row["status"],
        }


def _seeds(part: Part) -> Iterator[Takeaway]:
    if sampled := [row for row in part.rows("choice") if defined(row, "seed_sd")]:
        row = min(sampled, key=lambda one: one["audit"] != "as-asked")
        text = (
            f"Over {row['n_samples']:.0f} seeds, its {row['audit']} accuracy runs from "
            f"{percent(row['seed_min'])} to {percent(row['seed_max'])}, with a standard deviation of "
            f"{points(row['seed_sd'])}."
        )
        yield Takeaway(text, Weight.ASKED_FOR, "choice_seeds", scoring=row["scoring"])
    elif part.record.get("samples") == 1:
        text = "It was sampled once, so how far another seed would move its score is not known."
        yield Takeaway(text, Weight.ASKED_FOR, advice="Give --samples=4 or more.", scoring="text")


def _calibration(part: Part) -> Iterator[Takeaway]:
    for finding in part.rows("choice_findings", finding="calibration"):
        (row,), verdict = part.rows("choice_calibration"), finding["verdict"]
        sure = f"on average it is {percent(row['confidence'])} sure and {percent(row['accuracy'])} right"
        if verdict == "refuted":
            text = f"Its label probabilities are {points(row['calibration_error'])} off: {sure}."
        elif verdict == "supported":
            text = f"Its label probabilities are calibrated: {sure}."
        else:
            text = f"These questions do not settle whether its label probabilities are calibrated: {sure}."
        weight = Weight.MAJOR if verdict != "inconclusive" and _is_worth_drawing(part) else Weight.MINOR
        yield Takeaway(text, weight, CALIBRATED, scoring="likelihood")


def _is_worth_drawing(part: Part) -> bool:
    """Whether the user chose the audits, or the model is shown to know something to be confident of."""
    skilled = part.rows("choice_findings", finding="above-chance", verdict="supported")
    return bool(skilled) or len(part.record["audits"]) < 4


def reliability(part: Part) -> Chart:
    panels = []
    if (bins := part.rows("choice_reliability")) and _is_worth_drawing(part):
        found = [point(row["confidence"], row, "accuracy", f"{row['n_prompts']:,}") for row in bins]
        series = [
            Series("accuracy", found, "line"),
            Series("calibrated", [Point(0.0, 0.0), Point(1.0, 1.0)], "reference"),
        ]
        panels = [Panel(f"{bins[0]['audit']}, by likelihood", series, status=bins[0]["status"])]
    return Chart("accuracy, with 95% intervals", panels, along="confidence", includes=(0, 1))


def _bins(part: Part) -> Iterator[Cells]:
    for row in part.rows("choice_reliability"):
        yield {
            "confidence": with_interval(row["confidence"], None, None),
            "answers": f"{row['n_prompts']:,}",
            "accuracy": score(row, "accuracy"),
            "status": row["status"],
        }


def _cloze_scores(part: Part) -> Iterator[Cells]:
    for row in part.rows("choice") if part.rows("choice", audit=CLOZE.audit) else ():
        for name, metric in {
            row["scoring"]: "accuracy_all",
            "likelihood per character": "accuracy_norm",
        }.items():
            if defined(row, metric):
                yield {
                    "audit": row["audit"],
                    "scoring": name,
                    "accuracy": score(row, metric),
                    "status": row["status"],
                }


TABLES: dict[str, tuple[str, Maker]] = {
    "choice_cloze": ("Accuracy by letter and by the likelihood of each option's text.", _cloze_scores),
    "choice_leaderboard": (
        "The leaderboard's score, which is the plain mean of its subsets' accuracies.",
        _subsets,
    ),
    "choice_seeds": (
        "Accuracy under each seed.",
        plain("choice_seeds", ("audit", "sample"), ("accuracy", "parse_failure_rate")),
    ),
    "choice_calibration": (
        "Calibration of the label probabilities, with 95% intervals.",
        plain("choice_calibration", ("audit",), ("confidence", "accuracy", "calibration_error", "brier")),
    ),
}
FIGURES = {
    "reliability": Figure(
        "Accuracy at each confidence",
        reliability,
        "Confidence is the answer's share of the probability on all the labels. The number is the count of "
        "answers in each tenth of it. Points below the dotted line are overconfident.",
        (CALIBRATED,),
    )
}
EVIDENCE = {
    "cloze": Evidence(
        "Letters and cloze",
        _cloze_scores,
        "The finding pairs the same questions, less those with an option that refers to others.",
        (BY_CLOZE,),
    ),
    "confidence": Evidence(
        "Answers by confidence", _bins, "Each row is a tenth of confidence.", (CALIBRATED,)
    ),
}
