"""Probing in words: its headline scores, notes and methods."""

from collections.abc import Iterable, Iterator
from statistics import fmean

from harness.core.grouping import by_key
from harness.core.records import Row
from harness.data.messages import counted
from harness.probing.options import headline_split
from harness.report.methods import on_data
from harness.report.parts import Part, defined, score
from harness.report.presentation import Headline, marked

_LOOKUPS = {"pattern": "a lookup of the pattern", "lookup": "a lookup of the surface"}
_NO_INTERVALS = "There were too few words for any interval."


def headlines(part: Part) -> Iterator[Headline]:
    return (_probed(part, row) for row in leading_rows(part))


def leading_rows(part: Part) -> list[Row]:
    """For each task, its row of `probing` at the headline interface and split."""
    leading = []
    for task in part.record["tasks"]:
        interface = headline_interface(part, [row["interface"] for row in part.rows("probing", task=task)])
        rows = {row["split"]: row for row in part.rows("probing", task=task, interface=interface)}
        leading.append(rows[headline_split(rows)])
    return leading


def task_name(task: str) -> str:
    return "part of speech" if task == "pos" else task


def held_out(split: str) -> str:
    """What a split tests on: `unseen lemmas`."""
    if not split.endswith("-heldout"):
        return f"the {split} split"
    column = split.removesuffix("-heldout")
    plurals = {
        "surface": "words",
        "lemma": "lemmas",
        "root": "roots",
        "pattern": "patterns",
        "sentence": "sentences",
    }
    return f"unseen {plurals.get(column, f'values of {column}')}"


def headline_interface(part: Part, among: Iterable[str] = ()) -> str:
    """The interface that has seen the fewest fields; of those, the first that reads the word's tokens."""
    own = part.record["interfaces"]
    return min(
        among or own,
        key=lambda name: (len(own[name]["shown_before_site"]), "target" not in own[name]["site"]),
    )


def spelling_rivals(part: Part, interface: str) -> list[str]:
    """The rivals that read the spelling of what the interface sees. The first reads all of it."""
    return part.record["interfaces"][interface].get("spelling_rivals", ["char-ngram"])


def scores_of(part: Part, task: str) -> dict[str, list[Row]]:
    """A task's rows, one for each split, by interface and then by rival."""
    rows, splits = part.rows("probing", task=task) + part.rows("baselines", task=task), part.record["splits"]
    return by_key((row.get("interface") or row["baseline"], row) for row in rows if row["split"] in splits)


def best_rival(part: Part, row: Row, *, lookups: bool = True) -> Row:
    """The highest row of `baselines`, for this row's task and split, that reads what its interface sees."""
    names = part.record["interfaces"][row["interface"]].get("lookups", []) if lookups else []
    rivals = (
        rival
        for name in (*names, *spelling_rivals(part, row["interface"]))
        for rival in part.rows("baselines", baseline=name, task=row["task"], split=row["split"])
    )
    return max(rivals, key=lambda rival: rival["macro_f1"])


def case_of(row: Row) -> Row:
    return {name: row[name] for name in ("interface", "task", "split")}


def _probed(part: Part, row: Row) -> Headline:
    interface, spelling = part.record["interfaces"][row["interface"]], best_rival(part, row, lookups=False)
    layers = ", ".join(str(fold["layer"]) for fold in part.rows("probing_folds", **case_of(row)))
    (majority,) = part.rows("baselines", baseline="majority", task=row["task"], split=row["split"])
    short = shortfall(part, row)
    return Headline(
        subject=row["task"],
        measure=f"macro-F1 on {held_out(row['split'])}, read at {row['interface']}",
        rival="spelling",
        rival_score=f"{spelling['macro_f1']:.3f}",
        score=score(row, "macro_f1"),
        status=row["status"],
        sentence=(
            f"Under the prompt “{interface['prompt']}”, the {row['split']} split, "
            f"the token span aligned by overlap and read at {interface['site']}, "
            f"{interface['pooling'].replace(' ', '-')} pooling ({row['interface']}), "
            f"the layers selected in each fold ({layers}) "
            f"and the linear estimator {part.record['estimator']}, "
            f"{row['task']} {short or 'is recoverable'} "
            f"at macro-F1 {score(row, 'macro_f1')}{marked(row)}."
            + ("" if short else _unbeaten_rival(part, row))
        ),
        beside=(
            f"The majority class scores {row.get('majority_macro_f1', majority['macro_f1']):.3f}. "
            + f"The 95% interval resamples by {row['resampled']}. " * defined(row, "macro_f1_low")
            + f"The best spelling rival, {spelling['baseline']}, scores {score(spelling, 'macro_f1')}. "
            f"Accuracy is {row['accuracy']:.3f}; the majority class gets {row['majority_accuracy']:.3f}, "
            f"and the best constant guess {_chance(part, row):.3f}."
        ),
    )


def _chance(part: Part, row: Row) -> float:
    """The accuracy of the best constant guess. Results of 0.1.0 have only the sizes of the classes."""
    if defined(row, "chance_accuracy"):
        return row["chance_accuracy"]
    sizes = [one["rows"] for one in part.rows("probing_classes", **case_of(row))]
    return max(sizes) / sum(sizes)


def shortfall(part: Part, row: Row) -> str:
    """Why the task is not called recoverable; empty if it is.

    It goes by accuracy, since guessing beats a constant on macro-F1. Results of 0.1.0 lack the paired gains.
    """
    for guess, accuracy, gain in (
        ("the majority class", row["majority_accuracy"], "accuracy_gain_low"),
        ("the best constant guess", _chance(part, row), "accuracy_over_chance_low"),
    ):
        if row["accuracy"] <= accuracy:
            return f"is predicted no more accurately than by {guess},"
        if not (row[gain] if defined(row, gain) else row["accuracy_low"] - accuracy) > 0:
            return f"is not shown to be predicted more accurately than by {guess},"
    return ""


def _unbeaten_rival(part: Part, row: Row) -> str:
    """A sentence on the best rival, unless the probe is shown to beat it."""
    rival = best_rival(part, row)
    gains = part.rows("probing_differences", minus=rival["baseline"], **case_of(row))
    if any(gain["difference_low"] > 0 for gain in gains):
        return ""
    name = _LOOKUPS.get(rival["baseline"], f"spelling ({rival['baseline']})")
    does = "does as well" if rival["macro_f1"] >= row["macro_f1"] else "is not shown to do worse"
    return f" But with no model, from what the interface sees, {name} {does}, at {rival['macro_f1']:.3f}."


def shuffled_control(part: Part) -> str:
    shuffled = part.frame("probing_folds").shuffled_accuracy.mean()
    chance = fmean(_chance(part, row) for row in part.rows("probing"))
    return (
        f"With labels shuffled, mean accuracy is {shuffled:.3f}; "
        f"always guessing the commonest class gets {chance:.3f}."
    )


def notes(part: Part) -> Iterator[str]:
    yield f"{shuffled_control(part)} An invariant tests each fold against chance."


def methods(record: Row) -> Iterator[str]:
    yield on_data(record, counted(record["n_rows"], "row"))
    for column, count in record.get("rows_without", {}).items():
        yield f"Of these, {counted(count, 'row')} had no {column}, so theirs may occur in training unnoticed."
    sizes = {task: f"{counted(count, 'row')}: " for task, count in record.get("task_rows", {}).items()}
    tasks = "; ".join(
        f"{task} ({sizes.get(task, '')}{', '.join(classes)})" for task, classes in record["tasks"].items()
    )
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
    yield _intervals(record, "Intervals come")
    if record.get("has_intervals", True) and (rule := record.get("findings")):
        yield f"{rule}."
    for task, count in record.get("classes_left_out", {}).items():
        yield f"The task {task} kept its commonest classes, and left out {count:,} others."
    yield from record.get("further_methods", ())


def comparison_methods(record: Row) -> str:
    return _intervals(record, "Differences in macro-F1 have intervals")


def _intervals(record: Row, opening: str) -> str:
    """How the intervals were made, if there are any, and which scores have none."""
    made = f"{opening} from a {record['intervals']}." if record.get("has_intervals", True) else _NO_INTERVALS
    return " ".join([made, *record.get("withheld", ())])
