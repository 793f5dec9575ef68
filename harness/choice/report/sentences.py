"""An audit in words: its headline scores and methods."""

from collections.abc import Iterator

from harness.choice.report.takeaways import leading_rows, strongest_rival
from harness.core.records import Row
from harness.data.messages import counted
from harness.report.methods import on_data
from harness.report.parts import Part, defined, score
from harness.report.presentation import Headline, marked

_CONTROLS = ("arabic-labels", "options-only")
"""Audits that are there to be compared with another, and lead only when they stand alone."""
_PUBLISHED = {
    "accuracy_norm": ("per character", "with each option's log-likelihood divided by its characters"),
    "accuracy_macro": ("mean of subsets", "as the plain mean over its subsets"),
}
_OF_LIKELIHOODS = {
    "cloze": (
        "Under cloze, each option's text was scored after the question, in plain text: by its summed "
        "log-likelihood, and by that sum per character."
    ),
    "leaderboard": (
        "Under leaderboard, the prompt was that of the Open Arabic LLM Leaderboard's task, with the chat "
        "template's own default for thinking. Each label's log-likelihood was divided by its characters, and "
        "the subsets' accuracies were averaged."
    ),
}


def headlines(part: Part) -> list[Headline]:
    """A headline for each audit and scoring."""
    rows = [row for row in part.rows("choice") if row["audit"] not in _CONTROLS] or part.rows("choice")
    leading, asked = leading_rows(part), part.option("audit")
    return [
        headline
        for row in rows
        for headline in [
            *_as_published(row),
            _answered(part, row, leading=row in leading or row["audit"] in asked),
        ]
    ]


def _as_published(row: Row) -> Iterator[Headline]:
    """Cloze's normalized accuracy, and the leaderboard's mean where it is not the plain accuracy."""
    for metric, (name, how) in _PUBLISHED.items():
        if defined(row, metric) and (
            metric == "accuracy_norm" or abs(row[metric] - row["accuracy_all"]) > 1e-9
        ):
            yield Headline(
                subject=f"{row['audit']}, {name}",
                score=score(row, metric),
                status=row["status"],
                measure="accuracy",
                rival="chance" * (metric == "accuracy_norm"),
                rival_score=f"{row['chance']:.3f}" * (metric == "accuracy_norm"),
                sentence=(
                    f"Over the {row['n_questions']:,.0f} questions of {row['audit']}, {how}, accuracy is "
                    f"{score(row, metric)}{marked(row)}."
                ),
            )


def _answered(part: Part, row: Row, *, leading: bool) -> Headline:
    rival, rival_score = strongest_rival(part, row)
    scored = (
        f"text with the {part.record['parser']} parser" if row["scoring"] == "text" else "label likelihood"
    )
    scored = "the summed likelihood of each option's text" if row["audit"] == "cloze" else scored
    parsed = f" Among the parsed, accuracy is {score(row, 'accuracy_parseable')}."
    return Headline(
        subject=f"{row['audit']}, {row['scoring']}",
        score=score(row, "accuracy_all"),
        status=row["status"],
        measure="accuracy",
        rival=rival,
        rival_score=f"{rival_score:.3f}",
        leading=leading,
        sentence=(
            f"Over the {row['n_prompts']:,.0f} prompts of {row['audit']} "
            f"({row['n_questions']:,.0f} questions), scored by {scored}, "
            f"accuracy is {score(row, 'accuracy_all')}{marked(row)}."
        ),
        beside=f"The 95% interval resamples questions, or their clusters. Chance is {row['chance']:.3f}; "
        f"{row['parse_failure_rate']:.1%} of answers are unparsed."
        + (parsed if row["parse_failure_rate"] and defined(row, "accuracy_parseable") else ""),
    )


def methods(record: Row) -> Iterator[str]:
    yield on_data(record, counted(record["n_questions"], "question"))
    if left_out := record.get("n_in_data", record["n_questions"]) - record["n_questions"]:
        yield f"A further {counted(left_out, 'question')} could not be put in any of these audits."
    yield f"There were {counted(record['n_prompts'], 'prompt')}, in {', '.join(record['audits'])}."
    if record["source"] == "live":
        yield from _asking(record)
    else:
        yield "The responses were recorded elsewhere; no model was run."
    if record.get("max_tokens") != 0:
        yield f"Text was read with the {record['parser']} parser, and unparsed answers counted as wrong."
    if unanswered := record.get("n_unanswered"):
        yield f"{counted(unanswered, 'prompt')} went unanswered: wrong in scores, left out of findings."
    yield f"Intervals come from a {record['intervals']}."
    if rule := record.get("findings"):
        yield f"{rule}."
    for scores in record.get("unusable", ()):
        yield f"The likelihoods in {scores['audit']} are invalid: the labels are too improbable."


def _asking(record: Row) -> Iterator[str]:
    if record["chat_template"] and record["audits"] != ["cloze"]:
        yield f"Prompts used the chat template, with thinking {'on' if record['thinking'] else 'off'}."
        if "official" in record["audits"]:
            yield "The official prompt was the exception: it was sent as plain text."
    else:
        yield "No chat template was used."
    yield from (sentence for audit, sentence in _OF_LIKELIHOODS.items() if audit in record["audits"])
    if record["system"]:
        yield f"The system prompt was “{record['system']}”."
    if record["shots"]:
        each = record.get("shots_each", len(record["shots"]))
        yield f"Prompts showed {counted(each, 'solved example')} from {record['shots_from']}."
    if record["max_tokens"]:
        greedy = record.get("greedy", True)
        how = "generated greedily" if greedy else "sampled, as the server refuses temperature 0"
        if samples := record.get("samples"):
            how = (
                f"sampled at temperature {record['temperature'] or 'unknown'}, "
                f"{counted(samples, 'time')} for each prompt, with seeds from {record['seed']}"
            )
        yield f"Up to {counted(record['max_tokens'], 'token')} were {how}."
    else:
        yield "Nothing was generated" + (
            "." if "cloze" in record["audits"] else ": the likeliest label was the answer."
        )
