"""What the probes found, in plain sentences."""

from collections.abc import Iterator, Sequence

from harness.core.grouping import by_key
from harness.core.records import Row
from harness.core.text import listed
from harness.probing.options import RANDOM
from harness.probing.report.claims import OPTIMISM, PATTERN_LINE, SPELLING, TRAINING
from harness.probing.report.sentences import best_rival, held_out, leading_rows, shortfall, task_name
from harness.report.parts import Part
from harness.report.presentation import Takeaway, Weight
from harness.stats.estimates import MARGIN


def takeaways(part: Part) -> Iterator[Takeaway]:
    if "findings" not in part.record:  # Its verdicts had weaker rivals too, so none is repeated.
        text = "An earlier release wrote these results, and its probing intervals are too narrow."
        yield Takeaway(text, Weight.DECISIVE, advice="Run again: the stored states are reused.")
        return
    leading = leading_rows(part)
    if lost := [row for row in leading if shortfall(part, row)]:
        yield Takeaway(
            f"Its states are not shown to tell {_tasks(lost, 'or')} better than always guessing "
            "the commonest class.",
            Weight.DECISIVE,
        )
    if leaky := [row for row in leading if row["split"] == RANDOM]:
        yield Takeaway(
            f"No words were held out for {_tasks(leaky)}, so a probe could score by remembering them.",
            Weight.DECISIVE,
            advice="Use more distinct words, so that some can be held out.",
        )
    yield from _against_spelling(part, [row for row in leading if row not in lost])
    yield from _random_split(part)
    yield from _full_prompt(part, leading)
    if verdict := part.verdict(TRAINING):
        by = {"supported": "adds more than", "refuted": "adds no more than"}.get(
            verdict, "is not shown to add over"
        )
        text = f"Training {by} {MARGIN:g} to what probes find in untrained weights of its shape."
        yield Takeaway(text, Weight.ASKED_FOR, TRAINING)


def _tasks(rows: Sequence[Row], conjunction: str = "and") -> str:
    return listed([task_name(row["task"]) for row in rows], conjunction)


def _scores(part: Part, rows: Sequence[Row], *, lookups: bool = False) -> str:
    return "; ".join(
        f"{row['macro_f1']:.2f} against {best_rival(part, row, lookups=lookups)['macro_f1']:.2f}"
        for row in rows
    )


def _against_spelling(part: Part, leading: Sequence[Row]) -> Iterator[Takeaway]:
    verdicts = (
        ((part.verdict(SPELLING, row["interface"], row["task"]), row["split"]), row) for row in leading
    )
    for (verdict, split), rows in sorted(by_key(verdicts).items(), reverse=True):
        ahead = any(row["macro_f1"] > best_rival(part, row, lookups=False)["macro_f1"] for row in rows)
        tell = {
            "supported": f"tell {_tasks(rows)} better",
            "refuted": f"tell {_tasks(rows)} {'little or ' * ahead}no better",
            "inconclusive": f"are not shown to tell {_tasks(rows, 'or')} better",
        }
        if verdict:
            than = f"than spelling does ({_scores(part, rows)})"
            text = f"On {held_out(split)}, its states {tell[verdict]} {than}."
            yield Takeaway(text, Weight.DECISIVE if verdict == "refuted" else Weight.MAJOR, SPELLING)
    # The leading interface follows from the design, and need not be the best.
    others = [
        row
        for lead in leading
        if part.verdict(SPELLING, lead["interface"], lead["task"]) != "supported"
        for row in part.rows("probing", task=lead["task"], split=lead["split"])
        if part.verdict(SPELLING, row["interface"], row["task"]) == "supported"
    ]
    for interface, rows in list(by_key((row["interface"], row) for row in others).items())[:1]:
        beaten = f"{_tasks(rows)} ({_scores(part, rows)})"
        text = f"Read at {interface} instead, its states beat spelling for {beaten}."
        yield Takeaway(text, Weight.MAJOR, SPELLING)


def _random_split(part: Part) -> Iterator[Takeaway]:
    cases = [claim for claim in part.decided if claim.name == OPTIMISM]
    shown = [
        (row, random["macro_f1"] - row["macro_f1"])
        for random in part.rows("probing", split=RANDOM)
        for row in part.rows("probing", interface=random["interface"], task=random["task"])
        if part.verdict(OPTIMISM, row["interface"], row["task"], row["split"]) == "supported"
    ]
    if shown:
        row, gap = max(shown, key=lambda pair: pair[1])
        yield Takeaway(
            f"A random split is shown to flatter it in {len(shown)} of {len(cases)} cases, by up to "
            f"{gap:.2f} ({task_name(row['task'])} at {row['interface']}, against {held_out(row['split'])}).",
            Weight.MAJOR,
            OPTIMISM,
            "Report probe scores on held-out words, beside spelling's.",
        )
    elif cases and all(claim.outcome == "refuted" for claim in cases):
        text = f"Holding words out of training costs it less than {MARGIN:g} in every case."
        yield Takeaway(text, Weight.MAJOR, OPTIMISM)
    elif cases:
        yield Takeaway(
            "These words do not settle whether a random split flatters it.", Weight.MINOR, OPTIMISM
        )


def _full_prompt(part: Part, leading: Sequence[Row]) -> Iterator[Takeaway]:
    rows = (
        (part.verdict(PATTERN_LINE, row["task"]), row)
        for lead in leading
        for row in part.rows("probing", interface="full-prompt-final", task=lead["task"], split=lead["split"])
    )
    found = by_key(rows)
    for verdict, adds in (("refuted", "little or nothing to"), ("supported", "to")):
        if verdict in found:
            yield Takeaway(
                f"For {_tasks(found[verdict])}, showing the model the lemma, root and pattern adds {adds} "
                "what can be had from those lines or from the word alone.",
                Weight.MINOR,
                PATTERN_LINE,
            )
