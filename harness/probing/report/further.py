"""What --transfer, --analysis and --robustness found, and what each task covers, in plain sentences."""

from collections.abc import Iterator, Sequence

from harness.core.claims import DECIDED
from harness.core.records import Row
from harness.core.text import listed, percent
from harness.data.messages import counted, some
from harness.probing.report.sentences import headline_interface, held_out, task_name
from harness.report.parts import Part, defined, grouped
from harness.report.presentation import Takeaway, Weight
from harness.stats.estimates import MARGIN

_NOTICEABLE = 0.05
"""The share of the words that a part of speech needs, for a task's leaving it out to be said."""
_FINDINGS = {
    "optimism": "that a random split flatters",
    "spelling": "that states beat spelling",
    "full-prompt": "that the full prompt adds",
    "tokens": "that errors follow tokens",
    "transfer": "that states transfer better than spelling",
    "pattern": "that states beat spelling on unseen roots",
}
_SEEN = {"surface": "form", "lemma": "lemma", "root": "root", "sentence": "sentence"}


def transfers(part: Part) -> Iterator[Takeaway]:
    for row, rows in _leading(part, "probing_transfer", "split", "task"):
        source, _, target = row["split"].partition("-to-")
        seen = [
            f"{row[f'{key}_seen']:,.0f} by {name}"
            for key, name in _SEEN.items()
            if defined(row, f"{key}_seen")
        ]
        yield Takeaway(
            f"Trained on {source} and tested on {target}, {_against_spelling(row, rows)} "
            f"Of {row['test_rows']:,} test words, training had {listed(seen)}.",
            Weight.ASKED_FOR,
            "test_hidden_states_transfer_better_than_spelling",
        )


def roots_and_patterns(part: Part) -> Iterator[Takeaway]:
    for row, rows in _leading(part, "probing_patterns", "task"):
        text = f"On unseen roots, {_against_spelling(row, rows)}"
        yield Takeaway(text, Weight.ASKED_FOR, "test_pattern_is_read_in_words_of_unseen_roots")
    for row, rows in _leading(part, "probing_roots", "among"):
        yield Takeaway(
            f"For {percent(row['same_root'])} of {row['words']:,} words, the nearest state of another "
            f"lemma and pattern has the same root (chance {percent(row['chance'])}). That is "
            f"{_than(row, 'more')} than by spelling ({percent(row['rival_same_root'])})"
            f"{_elsewhere(row, rows)}.",
            Weight.ASKED_FOR,
            "test_words_of_one_root_lie_together",
        )


def code_lengths(part: Part) -> Iterator[Takeaway]:
    for row, rows in _leading(part, "probing_code_length", "task"):
        rival = "label frequencies" if row["rival"] == "label-frequencies" else "spelling"
        untrained = {
            "supported": f" Training saves over {MARGIN:.0%} of the uniform code.",
            "refuted": f" Training saves less than {MARGIN:.0%} of the uniform code.",
            "inconclusive": f" Training is not shown to save over {MARGIN:.0%} of the uniform code.",
        }.get(part.verdict("test_training_shortens_the_code", row["interface"], row["task"]), "")
        yield Takeaway(
            f"For {task_name(row['task'])}, its states compress the labels {row['compression']:.2f} times, "
            f"which is {_than(row, 'more')} than by {rival} ({row['uniform_bits'] / row['rival_bits']:.2f})"
            f"{_elsewhere(row, rows)}.{untrained}",
            Weight.ASKED_FOR,
            "test_hidden_states_give_a_shorter_code_than_spelling",
            ""
            if untrained or part.record.get("weights", {}).get("random_weights")
            else "Add --random-weights to set code lengths against untrained weights.",
        )


def vowel_marks(part: Part) -> Iterator[Takeaway]:
    claim = "test_vowel_marks_change_the_score"
    for row, _ in _leading(part, "probing_vowel_marks", "task"):
        does = {
            "supported": f"{'raise' if row['change'] > 0 else 'lower'} its score",
            "refuted": f"change its score by less than {MARGIN:g}",
            "inconclusive": "are not shown to change its score",
        }[row["verdict"]]
        yield Takeaway(
            f"For {task_name(row['task'])} on {held_out(row['split'])}, vowel marks {does}: "
            f"{row['with_marks']:.2f} with them and {row['without_marks']:.2f} without, where n-grams of the "
            f"word alone have {row['rival_with_marks']:.2f} and {row['rival_without_marks']:.2f}.",
            Weight.ASKED_FOR,
            claim,
        )
    if not part.rows("probing_vowel_marks") and part.verdicts(claim):
        text = "A check of the measurement failed on the words without vowel marks, so they have no scores."
        yield Takeaway(text, Weight.ASKED_FOR, claim)


def robustness(part: Part) -> Iterator[Takeaway]:
    if not (cases := grouped(part.rows("probing_robustness"), "finding", "interface", "task", "split")):
        return
    changed = [rows for rows in cases.values() if any(row["changed"] for row in rows)]
    under = "with other folds, penalties, class weights or a logistic probe"
    decided, advice = sum(rows[0]["verdict"] != "inconclusive" for rows in cases.values()), ""
    if changed:
        # A verdict that was decided, and so might have been published, leads.
        first, *reruns = min(changed, key=lambda rows: DECIDED.index(rows[0]["verdict"]))
        other = next(row for row in reruns if row["changed"])
        text = (
            f"Of its {counted(len(cases), 'verdict')}, {len(changed)} change{'s' * (len(changed) == 1)} "
            f"{under}. The claim {_FINDINGS[first['finding']]} ({first['task']}, {first['interface']}, "
            f"{first['split']}) is {first['verdict']}, but {other['verdict']} under {other['variant']}"
        )
        advice = "Report a verdict that changes with its variants: probing_robustness.csv has them."
    elif not decided:
        text = "Robustness is not shown: every verdict is inconclusive, so there was none to put to the test"
    elif lacking := dict.fromkeys(
        row["variant"] for row in part.rows("probing_robustness", verdict="not run")
    ):
        text = f"Robustness is not shown: some verdicts could not be rerun under {some(lacking)}"
    else:
        text = f"Its {counted(decided, 'decided verdict')} hold{'s' * (decided == 1)} {under}"
        if undecided := len(cases) - decided:
            text += f". That says nothing of the {undecided} left inconclusive"
    yield Takeaway(f"{text}.", Weight.ASKED_FOR, "test_verdicts_do_not_depend_on_the_probe", advice)


def left_out(part: Part) -> Iterator[Takeaway]:
    return (Takeaway(text, Weight.ASKED_FOR) for text in part.record.get("further_left_out", ()))


def coverage(part: Part) -> Iterator[Takeaway]:
    """A task that labels few words of some part of speech says nothing about it."""
    for task in part.record["tasks"]:
        whole, *parts = part.rows("probing_coverage", task=task) or [{}]
        missed = [
            f"{percent(row['covered'])} of {row['pos']}"
            for row in parts
            if row["covered"] < 0.5 and row["words"] >= _NOTICEABLE * whole["words"]
        ]
        if missed and task not in part.record.get("classes_left_out", ()):
            covered = f"{percent(whole['covered'])} of the words, and {listed(missed)}"
            text = f"The task {task_name(task)} has labels for {covered}."
            yield Takeaway(text, Weight.MINOR)


def _leading(part: Part, table: str, *by: str) -> Iterator[tuple[Row, list[Row]]]:
    """For each group of a table's rows, that of the headline's interface, and all of them."""
    for rows in grouped(part.rows(table), *by).values():
        interface = headline_interface(part, [row["interface"] for row in rows])
        yield next(row for row in rows if row["interface"] == interface), rows


def _against_spelling(row: Row, rows: Sequence[Row]) -> str:
    task, scores = (
        task_name(row["task"]),
        f"macro-F1 {row['macro_f1']:.2f} against {row['rival_macro_f1']:.2f}",
    )
    if row["accuracy"] <= row["chance_accuracy"]:
        return f"its states tell {task} no more accurately than a constant guess ({scores} for spelling)."
    higher = _than(row, "higher")
    return f"its states' score for {task} is {higher} than spelling's ({scores}){_elsewhere(row, rows)}."


def _than(row: Row, more: str) -> str:
    if row["verdict"] == "refuted":
        return f"{'little or ' * (row['gain'] > 0)}no {more}"
    if row["verdict"] == "supported":
        return more
    return (
        f"not shown to be {more}"
        if defined(row, "gain_low")
        else f"not shown, for want of words, to be {more}"
    )


def _elsewhere(row: Row, rows: Sequence[Row]) -> str:
    """The leading interface follows from the design, and need not be the best."""
    others = [one["interface"] for one in rows if one["verdict"] == "supported"]
    return f", but they beat it at {listed(others)}" if others and row["verdict"] != "supported" else ""


TAKEAWAYS = (transfers, roots_and_patterns, code_lengths, vowel_marks, robustness, left_out, coverage)
