"""What an audit found, in plain sentences."""

from collections.abc import Iterator
from itertools import permutations

from harness.choice.findings import CHANGED_ANSWERS
from harness.choice.report import claims
from harness.choice.report.findings import findings_of
from harness.choice.variants import ROTATED
from harness.core.records import Row
from harness.core.text import listed, percent, points
from harness.data.messages import counted
from harness.report.parts import Part, defined, score
from harness.report.presentation import Takeaway, Weight
from harness.report.tables import Cells

_FACTORS = {
    "wording": "the wording",
    "order": "the order of the options",
    "script": "the script of the labels",
    "spelling": "the spelling",
    "other": "the variant",
}
_INVARIANCES = {"position": "the position of the right answer", **_FACTORS}
_CLAIMS = {
    "above-chance": claims.ABOVE_CHANCE,
    "position": claims.POSITION,
    "label-preference": claims.FAVOURITE,
    **dict.fromkeys(_FACTORS, claims.VARIANTS),
    "needs-question": claims.NEEDS_QUESTION,
    "agreement": claims.AGREEMENT,
}
_BY = {"text": "By the text of its replies, ", "likelihood": "By label likelihood, "}


def leading_rows(part: Part) -> list[Row]:
    """For each scoring, the row of `choice` that was set against chance: if usable, the rotations."""
    rows = [row for row in part.rows("choice") if row["audit"] != "options-only"] or part.rows("choice")
    leading = []
    for scoring in dict.fromkeys(row["scoring"] for row in rows):
        own = [row for row in rows if row["scoring"] == scoring]
        tested = [one["rests_on"] for one in findings_of(part, scoring=scoring, finding="above-chance")]
        leading.append(next((row for row in own if row["audit"] in tested), own[0]))
    return leading


def strongest_rival(part: Part, row: Row) -> tuple[str, float]:
    """Chance; or the answer that is most often right, where always giving it beats chance by a point."""
    keys = part.rows("choice_positions", audit=row["audit"], scoring=row["scoring"])
    if commonest := max(keys, key=lambda key: key["n_prompts"], default=None):
        share = commonest["n_prompts"] / sum(key["n_prompts"] for key in keys)
        if share >= row["chance"] + 0.01:
            return f"always {commonest['label']}", share
    return "chance", row["chance"]


def takeaways(part: Part) -> Iterator[Takeaway]:
    """The findings under the leading scoring, and the further faults that another scoring shows."""
    leading = sorted(
        leading_rows(part), key=lambda row: (not _findings(part, row), row["status"] == "invalid")
    )
    yield from _unread(part, leading)
    told: set[str] = set()
    for row in leading:
        found = _findings(part, row)
        if told:
            found = {
                name: one for name, one in found.items() if one["verdict"] == "refuted" and name not in told
            }
        by = _BY.get(row["scoring"], f"By {row['scoring']}, ") if told else ""
        for name, text, weight, advice in _found(part, row, found):
            text = by + text[0].lower() + text[1:] if by else text
            yield Takeaway(text, weight, _CLAIMS[name], advice, row["scoring"])
        told |= (
            {"", *(name for name, one in found.items() if one["verdict"] == "refuted")} if found else set()
        )
    if leading and not any(row["finding"] in _INVARIANCES for row in part.rows("choice_findings")):
        untested = (
            "Nothing here shows whether its accuracy depends on the wording or the order of the options."
        )
        yield Takeaway(untested, Weight.MINOR)


def _findings(part: Part, row: Row) -> dict[str, Row]:
    return {one["finding"]: one for one in findings_of(part, scoring=row["scoring"])}


def _found(part: Part, row: Row, found: dict[str, Row]) -> Iterator[tuple[str, str, Weight, str]]:
    """Each sentence with its finding, weight and advice."""
    verdicts = {name: one["verdict"] for name, one in found.items()}
    refuted = {name for name, verdict in verdicts.items() if verdict == "refuted"}
    accuracy, margin = percent(row["accuracy_all"]), part.record["margin"]
    skilled, constant = verdicts.get("above-chance") == "supported", False
    if "label-preference" in refuted:
        label = _favourite(part, row["scoring"])
        always = f"It answers {label['label']} {percent(label['share'])} of the time"
        # Under rotation one label earns exactly chance, and the other answers are too few to matter.
        if constant := label["share"] >= 1 - margin and row["audit"] == ROTATED.audit and not skilled:
            advice = "Try a stronger model: this one's score says nothing about what it knows."
            yield (
                "label-preference",
                f"{always}, so its {accuracy} accuracy is chance.",
                Weight.DECISIVE,
                advice,
            )
        else:
            even = f"{always}, where a model with no favourite would do so {percent(label['uniform_share'])}."
            advice = f"Report the accuracy of {ROTATED.audit}, where a favourite label gains nothing."
            yield "label-preference", even, Weight.MAJOR, advice
    if "above-chance" in found and not constant:
        yield "above-chance", *_against_chance(part, row, verdicts["above-chance"])
    # Once its answers are known to be guesses, the other faults only repeat that.
    fault = Weight.MINOR if constant or "above-chance" in refuted else Weight.MAJOR
    if "position" in refuted:
        yield (
            "position",
            _by_position(part, found["position"]),
            Weight.MINOR if "label-preference" in refuted else fault,
            "",
        )
    for name in _FACTORS:
        if name in refuted:
            yield name, _by_variant(part, found[name]), fault, ""
    if "needs-question" in found:
        for text, leaks in _without_the_question(part, row["scoring"], verdicts["needs-question"]):
            advice = "Check whether the options give their answers away." * leaks
            yield "needs-question", text, Weight.DECISIVE if skilled or leaks else fault, advice
    if "agreement" in refuted:
        share = percent(found["agreement"]["estimate"])
        text = f"{share} of its written answers are not the label it finds likeliest."
        yield "agreement", text, fault, "Say which scoring you report: text and likelihood disagree."
    if steady := [name for name in _INVARIANCES if verdicts.get(name) == "supported"]:
        text = f"Its accuracy moves by less than {points(margin)} with {_named(steady, 'or')}."
        yield steady[0], text, Weight.MAJOR if skilled else Weight.MINOR, ""
    if unsettled := [name for name in _INVARIANCES if verdicts.get(name) == "inconclusive"]:
        text = f"These questions do not settle whether its accuracy depends on {_named(unsettled, 'or')}."
        yield unsettled[0], text, Weight.MAJOR if skilled else Weight.MINOR, _more_questions(part, row)


def _named(findings: list[str], conjunction: str) -> str:
    return listed([_INVARIANCES[name] for name in findings], conjunction)


def _favourite(part: Part, scoring: str) -> Row:
    labels = part.rows("choice_labels", audit=_rotations(part, scoring), scoring=scoring)
    offered = (label for label in labels if defined(label, "uniform_share"))
    return max(offered, key=lambda label: label["share"] - label["uniform_share"])


def _rotations(part: Part, scoring: str) -> str:
    """The audit that has each right answer under every label. A recorded file may name it freely."""
    return next(row["audit"] for row in part.rows("choice", scoring=scoring) if defined(row, "label_bias_p"))


def _against_chance(part: Part, row: Row, verdict: str) -> tuple[str, Weight, str]:
    """The verdict is on guessing. A constant answer can earn more than that, and is judged apart."""
    name, share = strongest_rival(part, row)
    its, chance = f"Its {percent(row['accuracy_all'])} accuracy", f"chance ({percent(row['chance'])})"
    constant = "" if name == "chance" else f"{name.replace('always', 'always answering')} ({percent(share)})"
    if defined(row, "accuracy_parseable_high") and row["accuracy_parseable_high"] < row["chance"]:
        advice = "Check the keys: they may be shifted, or the model may favour a label that is seldom right."
        return f"{its} is below {chance}, even among the answers that could be read.", Weight.DECISIVE, advice
    if verdict == "supported" and constant and row["accuracy_all_low"] <= share:
        relation = "is not shown to beat" if row["accuracy_all"] > share else "is no higher than"
        return f"{its} beats {chance}, but {relation} {constant}.", Weight.DECISIVE, ""
    rivals = listed(filter(None, [chance, constant]))
    if verdict == "supported":
        return f"{its} beats {rivals}.", Weight.MAJOR, ""
    if verdict == "refuted":
        return f"{its} is no better than guessing; compare {rivals}.", Weight.DECISIVE, ""
    questions = counted(int(row["n_questions"]), "question")
    text = f"On {questions}, {its.lower()} is not shown to beat guessing; compare {rivals}."
    return text, Weight.DECISIVE, "Use more questions, to tell the score from chance."


def _without_the_question(part: Part, scoring: str, verdict: str) -> Iterator[tuple[str, bool]]:
    """A sentence on the options alone, if there is one to say, and whether they give answers away."""
    for alone in part.rows("choice", audit="options-only", scoring=scoring):
        blind = percent(alone["accuracy_all"])
        leaks = alone["accuracy_all_low"] > strongest_rival(part, alone)[1] + part.record["margin"]
        if verdict == "refuted":
            yield f"It does about as well without the question: {blind} from the options alone.", leaks
        elif leaks:
            yield f"The options alone, without the question, already give it {blind}.", leaks


def _by_position(part: Part, finding: Row) -> str:
    scoring = finding["scoring"]
    labels = part.rows("choice_positions", audit=_rotations(part, scoring), scoring=scoring)
    # The finding leaves rare labels aside, so its gap need not be the widest one in the table.
    best, worst = min(
        permutations(labels, 2),
        key=lambda two: abs(two[0]["accuracy"] - two[1]["accuracy"] - finding["estimate"]),
    )
    return (
        f"It gets {percent(best['accuracy'])} right when the answer is {best['label']}, "
        f"and {percent(worst['accuracy'])} when the same answer is moved to {worst['label']}."
    )


def _by_variant(part: Part, finding: Row) -> str:
    if finding["rests_on"] == CHANGED_ANSWERS:
        return f"Reordering the options changes {percent(finding['estimate'])} of its answers."
    contrasts = part.rows("choice_contrasts", scoring=finding["scoring"], factor=finding["finding"])
    moved = min(contrasts, key=lambda row: abs(row["difference"] - finding["estimate"]))
    return (
        f"Its accuracy depends on {_FACTORS[finding['finding']]}: it is {points(abs(moved['difference']))} "
        f"{'higher' if moved['difference'] > 0 else 'lower'} under {moved['variant']} "
        f"than under {moved['reference']}."
    )


def _more_questions(part: Part, row: Row) -> str:
    margin = part.record["margin"]
    needed = [
        one["questions_needed"]
        for one in part.rows("choice_power", scoring=row["scoring"], difference=margin)
    ]
    if needed and max(needed) > row["n_questions"]:
        rounded = float(f"{max(needed):.2g}")
        return f"To detect a difference of {points(margin)}, use about {rounded:,.0f} questions."
    return "Use more questions, to settle what is left open."


def _unread(part: Part, leading: list[Row]) -> Iterator[Takeaway]:
    """What was unanswered, unreadable or left out, and so weighs on a score without being knowledge."""
    record, margin = part.record, part.record["margin"]
    texts = [row for row in part.rows("choice", scoring="text") if row["parse_failure_rate"] >= margin]
    if worst := max(
        texts, key=lambda row: (row in leading, row["n_prompts"] * row["parse_failure_rate"]), default=None
    ):
        reasons = part.rows("choice_unparsed", audit=worst["audit"], scoring="text")
        cut_off = max(reasons, key=lambda one: one["count"])["reason"] == "cut off"
        yield Takeaway(
            f"Under {worst['audit']}, no answer could be read in {percent(worst['parse_failure_rate'])} "
            f"of its replies{', mostly because they were cut off' * cut_off}. They count as wrong.",
            Weight.DECISIVE if worst in leading else Weight.MAJOR,
            advice="Raise --max-tokens, so that replies reach their answer."
            if cut_off
            else "Read the unparsed replies in the report.",
            scoring="likelihood",  # It explains invalid text scores, and so must outlive them.
        )
    if unanswered := record.get("n_unanswered"):
        yield Takeaway(f"{counted(unanswered, 'prompt')} got no reply. They count as wrong.", Weight.DECISIVE)
    if unusable := [scores["audit"] for scores in record.get("unusable", ())]:
        text = f"Its likelihoods under {listed(unusable)} are invalid: the labels get next to no probability."
        yield Takeaway(text, Weight.DECISIVE)
    total = record.get("n_in_data", 0)  # Recorded audits may each have their own questions.
    if leading and (left_out := total - leading[0]["n_questions"]) >= max(1, margin * 2 * total):
        text = (
            f"{leading[0]['audit']} leaves out {left_out:,.0f} of {total:,} questions: the report says why."
        )
        yield Takeaway(text, Weight.DECISIVE)


def slices(part: Part) -> Iterator[Cells]:
    """The leading accuracy for each value of the columns that --by names."""
    asked = {column.strip().lower() for column in part.option("by")}
    for lead in leading_rows(part)[:1]:
        for row in part.rows("choice_slices", audit=lead["audit"], scoring=lead["scoring"]):
            if row["column"].lower() in asked:
                yield {
                    "slice": f"{row['column']}: {row['value']}",
                    "questions": f"{row['n_questions']:,.0f}",
                    f"{lead['audit']}, {lead['scoring']}": score(row, "accuracy"),
                    "chance": score(row, "chance"),
                    "status": row["status"],
                }
