"""Probing in words: its headline scores, notes and methods."""

from collections.abc import Iterable, Iterator

from harness.core.records import Row
from harness.data.messages import counted
from harness.probing.options import headline_split
from harness.report.methods import on_data
from harness.report.parts import Part, defined, score
from harness.report.presentation import Headline, marked


def headlines(part: Part) -> Iterator[Headline]:
    """One for each task."""
    for task in part.record["tasks"]:
        interface = headline_interface(part, [row["interface"] for row in part.rows("probing", task=task)])
        rows = {row["split"]: row for row in part.rows("probing", task=task, interface=interface)}
        yield _probed(part, rows[headline_split(rows)])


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
            f"{row['task']} {_recovery(row)} macro-F1 {score(row, 'macro_f1')}{marked(row)}."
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


def notes(part: Part) -> Iterator[str]:
    control = part.record["shuffled_control"]
    yield (
        f"With labels shuffled, {control['above_majority']} of {control['cells']} cells were above the "
        "majority baseline. An invariant tests each against chance."
    )
    if "findings" not in part.record:
        yield (
            "An earlier release wrote these results, and its probing intervals are too narrow. "
            "Run again: the stored states are reused."
        )


def methods(record: Row) -> Iterator[str]:
    yield on_data(record, counted(record["n_rows"], "row"))
    tasks = "; ".join(f"{task} ({', '.join(classes)})" for task, classes in record["tasks"].items())
    yield f"Probes read each block's output, with no chat template. The tasks were {tasks}."
    yield f"A word's tokens were the {record['alignment']['rule']}."
    for name, one in record["interfaces"].items():
        yield (
            f"The interface {name} read {one['site']} under the prompt “{one['prompt']}” "
            f"(pooling: {one['pooling']}; fields seen: {', '.join(one['shown_before_site'])})."
        )
    splits = "; ".join(f"{name}, by {rule}" for name, rule in record["splits"].items())
    yield f"Each split had {record['folds']['count']} outer folds: {splits}."
    yield f"Development rows were {record['development']}."
    yield f"The probe was {record['estimator']}, and its layer was chosen {record['layer_selection']}."
    yield f"We report {record['metric']}. The majority baseline predicts {record['majority_baseline']}."
    if rivals := record.get("spelling_baseline"):
        yield f"The spelling rivals were {rivals}."
    yield f"As a control, we repeated all this on shuffled labels (seed {record['seeds']['controls']})."
    yield f"Intervals come from a {record['intervals']}."
    if rule := record.get("findings"):
        yield f"{rule}."
