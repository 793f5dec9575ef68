"""A ranking in words: who is ahead, and what the ranking lacks."""

from collections.abc import Iterator, Mapping, Sequence

from harness.compare.ranking.entrants import Lineup
from harness.compare.ranking.standing import Standing
from harness.core.grouping import by_key
from harness.core.text import listed
from harness.data.messages import some
from harness.report.presentation import Takeaway, Weight
from harness.stats.estimates import MARGIN

_MOST_NAMED, _MOST_CLAUSES = 5, 4


def on_standing(lineup: Lineup, standing: Standing, statuses: Mapping[str, str]) -> Takeaway:
    shared = "shared " * bool(lineup.n_left_out)
    text = who_is_ahead(standing, f"{len(lineup.items):,} {shared}{lineup.noun}")
    if withheld := next(filter(None, (one.estimate.withheld for one in standing.leads)), ""):
        text += f" Some differences have no interval: {withheld}."
    if unchecked := [model for model, status in statuses.items() if status != "valid"]:
        text += f" This is unchecked: not every invariant ran for {named(unchecked)}."
    return Takeaway(text, Weight.ASKED_FOR)


def named(models: Sequence[str]) -> str:
    """`a, b and c`, or the first few and how many others."""
    few = _MOST_NAMED - 2
    return listed([*models[:few], f"{len(models) - few} others"] if len(models) > _MOST_NAMED else models)


def who_is_ahead(standing: Standing, items: str) -> str:
    """Who is shown to be ahead of whom, and who cannot be told apart. `items` is such as "135 questions"."""
    models, ties = standing.models, standing.ties()
    if not any(one.shown for one in standing.leads):
        return f"On {items}, no model is shown to be ahead: {named(models)} cannot be told apart."
    if not ties and all(one.shown for one in standing.leads) and models[2:]:
        return f"On {items}, each model is ahead of the next: {', then '.join(models)}."
    leads = list(_leads(standing))
    sentences = [f"On {items}, {'; '.join(leads[:_MOST_CLAUSES])}."]
    if ties:
        others = "".join(f"; nor can {named(run)}" for run in ties[1:_MOST_CLAUSES])
        sentences.append(f"{named(ties[0])} cannot be told apart{others}.")
    if max(len(leads), len(ties)) > _MOST_CLAUSES:
        sentences.append("The ranges of ranks give the rest.")
    return " ".join(sentences)


def _leads(standing: Standing) -> Iterator[str]:
    by_behind = by_key((tuple(standing.behind(model)), model) for model in standing.models)
    for behind, ahead in by_behind.items():
        if behind:
            whom = "all the others" if len(standing.models) - len(ahead) == len(behind) > 2 else named(behind)
            yield f"{named(ahead)} {'are' if ahead[1:] else 'is'} ahead of {whom}"


def on_mismatches(lineup: Lineup, mismatches: Sequence[str]) -> Iterator[Takeaway]:
    for mismatch in mismatches:
        text = f"The models were not measured alike, which could pass for a difference. {mismatch}"
        advice = "Run them with the same data and options."
        if mismatch in lineup.scored_otherwise():
            advice = "No option makes the scoring methods alike: rank the models of each method apart."
        yield Takeaway(text, Weight.DECISIVE, advice=advice)


def on_those_not_ranked(not_ranked: Mapping[str, str]) -> Iterator[Takeaway]:
    return (Takeaway(f"{model} is not ranked. {why}", Weight.DECISIVE) for model, why in not_ranked.items())


def on_items_left_out(lineup: Lineup, standing: Standing) -> Iterator[Takeaway]:
    if left_out := lineup.n_left_out:
        is_resampled = lineup.score(standing.models[0]).resampled
        what = "are in some models' scores only" if is_resampled else "are left out of the ranking"
        count = f"{left_out:,} of {left_out + len(lineup.items):,} {lineup.noun}"
        yield Takeaway(f"{count} {what}: {'; '.join(lineup.why_left_out())}.", Weight.ASKED_FOR)


def on_unanswered(lineup: Lineup, standing: Standing) -> Iterator[Takeaway]:
    """Who lacks answers to the shared items, and the leads that are not shown for that reason."""
    gaps = lineup.unanswered(lineup.setting)
    if not (
        counts := [f"{m} on {(gaps[m] > 0).sum():,} {lineup.noun}" for m in standing.models if m in gaps]
    ):
        return
    text = (
        f"Requests failed or came back empty: for {some(counts)}. They count as wrong in the scores, but a "
        "lead must hold even if they were right."
    )
    if doubtful := [f"{one.model} over {one.other}" for one in standing.leads if one.rests_on_gaps]:
        text += f" So no lead is shown for {some(doubtful, 3)}."
        yield Takeaway(text, Weight.DECISIVE, advice="Run those requests again.")
    else:
        yield Takeaway(text, Weight.MINOR)


def on_unreadable(lineup: Lineup, standing: Standing) -> Iterator[Takeaway]:
    """Whose answers could not be read. Past the margin, that could be why a model is behind."""
    scores = {model: lineup.score(model) for model in standing.models}
    most_first = sorted(scores.items(), key=lambda entry: -entry[1].n_unreadable)
    if counts := [f"{one.n_unreadable:,} of {model}'s" for model, one in most_first if one.n_unreadable]:
        many = any(one.n_unreadable > MARGIN * len(one.values) for one in scores.values())
        text = f"Answers that cannot be read count as wrong: {some(counts)}."
        yield Takeaway(text, Weight.MAJOR if many else Weight.MINOR)
