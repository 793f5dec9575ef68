"""The summary: what a run found, in plain words. The terminal, the page and `summary.md` all show it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.core.grouping import by_key
from harness.core.records import COMPARISON
from harness.core.text import listed
from harness.data.messages import counted
from harness.report.failures import failures
from harness.report.parts import Part
from harness.report.presentation import Headline, Takeaway, Weight, presentation_of
from harness.report.ranking_tables import rank_grid
from harness.report.rankings import RANKING, RankingRecord
from harness.report.results import Results

SUMMARY = "summary.md"
_ROOM = 4
"""Sentences for one model, beyond those that the user asked for. Half as many where there are many models."""
_FEW = 3
"""Up to this many models stand in columns. More stand in rows."""
_AT_LEAST = 2
_STATUS = {
    "valid": "Valid: every check of the measurement held. The score can still be poor.",
    "unchecked": "Unchecked: some check of the measurement did not run. Do not publish the score.",
    "invalid": "Invalid: a check of the measurement failed. Do not publish the score.",
}


@dataclass(frozen=True, slots=True)
class Lines:
    """A list of sentences under a title, which may be empty."""

    role: Literal["failure", "heading", "model", "sentences", "notes", "advice"]
    title: str
    items: Sequence[tuple[str, str]] = ()
    """Each sentence, with the anchor of its evidence in the page or else nothing."""
    anchor: str = ""


@dataclass(frozen=True, slots=True)
class Grid:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    role: Literal["grid"] = "grid"


Block = Lines | Grid


def summarize(
    results: Results, takeaways: Mapping[Part, list[Takeaway]], rankings: Sequence[RankingRecord]
) -> list[Block]:
    """What failed; then each comparison and each data set, with its scores and sentences; then what to do."""
    parts = list(takeaways)
    failed = list(failures(results, parts))
    blocks: list[Block] = [Lines("failure", one.title, _plain(one.details)) for one in failed]
    advice = [one.advice for one in failed]
    among = {one.stem: _ranked_among(one, parts) for one in rankings}
    for ranking in (one for one in rankings if not among[one.stem]):
        blocks += [Lines("heading", f"{ranking.title}: {ranking.status}", anchor=ranking.stem)]
        blocks += _ranking(ranking, Weight.MINOR)
    # A comparison is what its run was started for.
    ordered = sorted(parts, key=lambda part: part.record["kind"] != COMPARISON)
    for together in by_key((_section(part), part) for part in ordered).values():
        room = _ROOM if len(together) <= _FEW else _ROOM // 2
        shown = {part: _weightiest(takeaways[part], room) for part in together}
        blocks += _data_set(shown, [one for one in rankings if among[one.stem] == _section(together[0])])
        advice += [one.advice for own in shown.values() for one in own]
    advice += [takeaway.advice for one in rankings for takeaway in one.takeaways]
    if unfrozen := [claim for claim in results.claims if claim.outcome == "not frozen" and not failed]:
        advice.append(f"To notice later changes, freeze the tables. The table {unfrozen[0].detail}")
    stated = {*(part.status for part in parts), *(one.status for one in rankings if one.ranked)}
    statuses = [text for status, text in _STATUS.items() if status in stated]
    blocks += [Lines("advice", "Next", _plain(advice)), Lines("notes", "", _plain(statuses))]
    return [one for one in blocks if isinstance(one, Grid) or one.items or one.role in ("failure", "heading")]


def _section(part: Part) -> tuple[object, ...]:
    """Evaluations with the same key stand side by side. Each comparison stands alone."""
    record = part.record
    return (part.stem,) if record["kind"] == COMPARISON else (record["kind"], part.data_title)


def _ranked_among(ranking: RankingRecord, parts: Sequence[Part]) -> tuple[object, ...] | None:
    """The section that has just the ranking's models. One that `miqyas rank` added may have none."""
    own = [part for part in parts if (part.pair.data, part.pair.kind) == (ranking.data, ranking.of)]
    same = {part.pair.model for part in own} == {row["model"] for row in ranking.tables[RANKING]}
    return _section(own[0]) if same else None


def _ranking(ranking: RankingRecord, least: Weight) -> Iterator[Block]:
    """Each model's range of ranks, and the sentences of at least that weight."""
    if ranking.ranked:
        yield Grid(*rank_grid(ranking))
    yield Lines(
        "sentences", "", [(one.text, ranking.stem) for one in ranking.takeaways if one.weight <= least]
    )


def _weightiest(ranked: list[Takeaway], room: int) -> list[Takeaway]:
    """All that is decisive or was asked for; what is major, while there is room; and never nothing."""
    weights = Counter(one.weight for one in ranked)
    major = min(weights[Weight.MAJOR], max(0, room - weights[Weight.DECISIVE]))
    shown = ranked[: max(_AT_LEAST, weights[Weight.DECISIVE] + weights[Weight.ASKED_FOR] + major)]
    more = sum(one.weight <= Weight.MAJOR for one in ranked[len(shown) :])
    return shown + [Takeaway(f"The report has {counted(more, 'more finding')}.")] * bool(more)


def _data_set(shown: dict[Part, list[Takeaway]], rankings: Sequence[RankingRecord]) -> Iterator[Block]:
    """One data set's scores and ranking, each model's sentences, and the notes that all the models share."""
    parts, notes = list(shown), {part: _notes(part) for part in shown}
    first, alone = parts[0], len(parts) == 1
    shared = [note for note in notes[first] if all(note in own for own in notes.values())]
    if alone:
        yield Lines("heading", f"{first.title}: {first.status}", anchor=first.stem)
    else:
        yield Lines("heading", f"{len(parts)} models on {first.data_title}")
    yield from _scores(parts)
    yield from (block for ranking in rankings for block in _ranking(ranking, Weight.MAJOR))
    for part, takeaways in shown.items():
        sentences = [(one.text, _anchor(part, one)) for one in takeaways]
        sentences += _plain(note for note in notes[part] if note not in shared)
        title = "" if alone else f"{part.title}: {part.status}"
        yield Lines("sentences" if alone else "model", title, sentences, part.stem)
        yield from _asked_for(part, "" if alone else f"{part.record['model']}: ")
    yield Lines("notes", "", _plain(shared))


def _scores(parts: Sequence[Part]) -> Iterator[Grid]:
    """Each model's leading scores, beside their rivals."""
    leading = {
        part: {
            one.subject: one for one in presentation_of(part.record["kind"]).headlines(part) if one.leading
        }
        for part in parts
    }
    by_subject = by_key(pair for own in leading.values() for pair in own.items())
    if not by_subject:
        return
    rows = [
        [part.record["model"], *(_cell(own.get(name), by_subject[name]) for name in by_subject)]
        for part, own in leading.items()
    ]
    rivals = {name: own[0] for name, own in by_subject.items() if _share_a_rival(own)}
    for rival in dict.fromkeys(one.rival for one in rivals.values()):
        own = {name: one.rival_score for name, one in rivals.items() if one.rival == rival}
        rows.append([f"({rival})", *(own.get(name, "") for name in by_subject)])
    rows.insert(0, ["", *by_subject])
    header, *body = list(zip(*rows, strict=True)) if len(parts) <= _FEW else rows
    every = [one for own in by_subject.values() for one in own]
    measures = listed(filter(None, dict.fromkeys(one.measure for one in every))) or "scores"
    intervals = ", with 95% intervals" * any("[" in one.score for one in every)
    yield Grid(f"{measures[0].upper()}{measures[1:]}{intervals}", header, body)


def _share_a_rival(headlines: Sequence[Headline]) -> bool:
    return bool(headlines[0].rival) and len({(one.rival, one.rival_score) for one in headlines}) == 1


def _cell(headline: Headline | None, among: Sequence[Headline]) -> str:
    """A score with its status, unless that is valid, and its rival, unless all the models share it."""
    if not headline:
        return ""
    rival = f" ({headline.rival} {headline.rival_score})" if headline.rival else ""
    status = "" if headline.status == "valid" else f" {headline.status}"
    return headline.score + status + ("" if _share_a_rival(among) else rival)


def _asked_for(part: Part, prefix: str) -> Iterator[Grid]:
    for caption, make in presentation_of(part.record["kind"]).asked_for.items():
        if rows := list(make(part)):
            marked = any(row["status"] != "valid" for row in rows)
            header = [name for name in rows[0] if marked or name != "status"]
            yield Grid(prefix + caption, header, [[row[name] for name in header] for row in rows])


def _notes(part: Part) -> list[str]:
    record = part.record
    on_weights = [record.get("weights", {}).get(key) for key in ("stand_in", "older")]
    routine = set(record.get("routine_notes", ()))
    return [note for note in (*on_weights, *record.get("notes", ())) if note and note not in routine]


def _anchor(part: Part, takeaway: Takeaway) -> str:
    """Where the page has the evidence: under the claim, if that ran, or at the figure or table named."""
    presentation = presentation_of(part.record["kind"])
    shown = takeaway.finding in {
        *(c.name for c in part.claims),
        *presentation.figures,
        *presentation.evidence,
    }
    return f"{part.stem}--{takeaway.finding}" if shown else part.stem


def _plain(sentences: Iterable[str]) -> list[tuple[str, str]]:
    return [(text, "") for text in dict.fromkeys(sentences) if text]
