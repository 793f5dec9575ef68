"""The multiple-choice audit of one model on one data set, live or recorded.

Claims are collected through this module, so whatever needs numpy or pandas is imported where it is used.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from harness.choice import checks, sources
from harness.choice.options import DEFAULT_PARSER, ChoiceOptions
from harness.choice.recorded import read_transcripts
from harness.choice.records import Response, Scoring, Transcript, slice_columns
from harness.choice.sources import Source
from harness.core.claims import Claim
from harness.core.errors import InputError, NotApplicable
from harness.core.evaluation import Answerer, Evaluation, Freezable
from harness.core.records import Record, Row
from harness.core.text import slug
from harness.data.messages import some
from harness.data.options import DataEntry
from harness.data.records import DataSet, Question
from harness.stats.estimates import Finding

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.choice.analysis import Analysis


UNNAMED_DATA = "responses"
_STATED_IN_COLUMNS = ("chat_template", "question_template", "template", "system", "parser")
_ON_VARIANTS = (
    "Accuracy was called invariant to a variant only for a model shown to beat guessing, and to option order "
    "only if few answers changed too. "
)
_UNFROZEN = ("_low", "_high", "_p", "_noise")
"""Resampled numbers move with numpy's random streams."""


class Audit(Evaluation):
    kind = "choice"

    def __init__(
        self,
        model: str,
        data: str,
        source: Callable[[], Source],
        options: ChoiceOptions,
        parse_tolerance: float = 0,
    ) -> None:
        super().__init__(model, data)
        self._load, self._options = source, options
        self.parse_tolerance = parse_tolerance if options.parse_tolerance is None else options.parse_tolerance
        self.parser = options.parser or DEFAULT_PARSER

    @cached_property
    def _source(self) -> Source:
        return self._load()

    @property
    def answered(self) -> bool:
        return "_source" in vars(self)

    def load(self) -> None:
        _ = self._source

    @property
    def transcript(self) -> Transcript:
        return self._source.transcript

    @property
    def responses(self) -> tuple[Response, ...]:
        return self.transcript.responses

    @cached_property
    def analysis(self) -> "Analysis":
        from harness.choice.analysis import Analysis

        return Analysis(self.responses, self.parser, self._options.margin)

    def finding(self, name: str, scoring: Scoring = "text") -> Finding:
        """`name` is a key of `harness.choice.findings.FINDINGS`."""
        from harness.choice.findings import FINDINGS

        return FINDINGS[name](self.analysis, scoring)

    @cached_property
    def beside_published(self) -> list[Row]:
        """The rows of `choice_published`."""
        if not self._source.replays_note:
            raise NotApplicable("only the note's own recordings have published figures")
        from harness.choice.published import beside_published

        return list(beside_published(self.model, self.analysis))

    @property
    def weights(self) -> Row:
        return self._source.record.get("weights", {})

    @cached_property
    def rows(self) -> dict[str, list[Row]]:
        """The tables of scores, without pandas."""
        from harness.choice.tables import result_tables

        return result_tables(self.analysis, slice_columns(self._options.by, self.responses))

    def _tables(self) -> dict[str, "DataFrame"]:
        from pandas import DataFrame

        tables = (
            self.rows | self._source.tables | {"responses": [response.row() for response in self.responses]}
        )
        if self._source.replays_note:
            tables["choice_published"] = self.beside_published
        frames = {"choice": DataFrame(columns=["audit", "scoring"])}
        frames |= {name: DataFrame(rows) for name, rows in tables.items() if rows}
        return {name: frame if name == "responses" else _typed(frame) for name, frame in frames.items()}

    def record(self) -> Record:
        from harness.stats.bootstrap import RESAMPLES

        notes = [*self.transcript.notes, *self.analysis.notes()]
        if self.parse_tolerance:
            notes.append(f"Up to {self.parse_tolerance:.2%} of strict prompts may go unparsed.")
        if self._source.replays_note:
            notes += [
                f"{row['audit']} {row['metric']} is {row['computed']:g}, published as {row['published']:g}. "
                + (row["explanation"] or "No known difference explains it.")
                for row in self.beside_published
                if not row["agrees"]
            ]
        own = {
            "audits": list(self.analysis.audits),
            "n_questions": len({response.id for response in self.responses}),
            "n_prompts": len(self.responses),
            "parser": self.parser,
            "parse_tolerance": self.parse_tolerance,
            "margin": self._options.margin,
            "intervals": (
                f"95% percentile bootstrap over questions or their clusters ({RESAMPLES} resamples), widened "
                "by the exact binomial bound on an unseen event; those of paired differences, label bias and "
                "accuracy less chance are score intervals over the same clusters (after Tango, 1998)"
            ),
            "findings": (
                f"An invariance was supported when its interval lay within ±{self._options.margin:g}, "
                "refuted when it did not and a Holm-corrected paired test rejected, and else inconclusive. "
                + _ON_VARIANTS
                * any(self.analysis.contrasts.values())
                + "A gain was refuted when its interval reached 0 and lay below that margin. Mostly "
                "unreadable answers got no verdict"
            ),
            "n_unanswered": sum(bool(response.error) for response in self.responses),
            "unusable": [
                answers.name for answers in self.analysis.scored_by("likelihood") if answers.why_no_evidence
            ],
            "notes": notes,
        }
        return cast(Record, self._source.record | own)

    def freezable(self, table: str) -> Freezable:
        if table not in self.tables or self.tables[table].empty:
            raise NotApplicable(f"these responses give no table {table}")
        frame = self.tables[table]
        # A count cannot share a tolerance with shares. Another processor may flip one near-tie.
        kept = [name for name in frame.columns if name != "count" and not name.endswith(_UNFROZEN)]
        one_answer = min(0.02, 1 / len({response.id for response in self.responses}))
        return Freezable(
            table=frame[kept],
            identity=self._source.identity | {"audits": list(self.analysis.audits), "parser": self.parser},
            tolerance=round(one_answer * self._source.live + 0.0001, 4),
        )


def _typed(frame: "DataFrame") -> "DataFrame":
    """A metric that no row defines is still a column of numbers."""
    return frame.astype({name: float for name in frame.columns if len(frame) and frame[name].isna().all()})


def live_audit(
    model: str,
    data: str,
    questions: Callable[[], DataSet[Question]],
    answerer: Answerer,
    options: ChoiceOptions,
    parse_tolerance: float = 0,
) -> Audit:
    """`parse_tolerance` is the registry entry's, which the user's option overrides."""
    return Audit(model, data, lambda: sources.live(questions(), answerer, options), options, parse_tolerance)


def recorded_audit(name: str, entry: DataEntry, options: ChoiceOptions) -> Audit:
    """`name` is one of `recording_names`."""
    if entry.id == sources.REPLAY and not options.parser:
        options = options.model_copy(update={"parser": "first-label"})
    return Audit(name, sources.data_name(entry), lambda: sources.recorded(name, entry, options), options)


def audit_of(path: Path, run: tuple[str, str], transcript: Transcript, options: ChoiceOptions) -> Audit:
    """One model and data set of a responses file, with what the file and its record say of the asking."""
    if faults := checks.unmatched(transcript):
        raise InputError(
            f"{path}: {some(faults, 3)}. Every prompt needs exactly one response: remove repeats or tell "
            'them apart with a `variant` column, and write an empty response as "".'
        )
    record: Row = {"source": path.name} | _in_columns(transcript) | _beside(path, run)
    record |= {"from_file": True, "model_named": bool(run[0])}
    if "parser" in record:
        record["recorded_parser"] = record["parser"]
    source = Source(transcript=transcript, identity={}, record=record)
    model, data = run[0] or path.stem, run[1] or UNNAMED_DATA
    return Audit(model, data, lambda: source, options, record.get("parse_tolerance", 0))


def audits_in_file(path: Path, options: ChoiceOptions) -> list[Audit]:
    """One model's, whole and unsliced: a --by column may be in the other model's file alone."""
    options = options.model_copy(update={"limit": None, "by": ()})
    runs = read_transcripts(path, options)
    if len(models := {slug(model) for model, _ in runs}) > 1:
        raise InputError(
            f"{path} holds several models ({some(sorted(models))}). Name two of them as the models, "
            f"with --data={path}."
        )
    return [audit_of(path, run, transcript, options) for run, transcript in runs.items()]


def _in_columns(transcript: Transcript) -> Row:
    stated = {
        name: {r.extra[name] for r in transcript.responses if name in r.extra} for name in _STATED_IN_COLUMNS
    }
    return {name: ", ".join(sorted(values)) for name, values in stated.items() if values}


def _beside(path: Path, run: tuple[str, str]) -> Row:
    """The measurement record of a run's own responses.jsonl."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads(path.with_name("record.json").read_bytes())
        for one in record["evaluations"] if path.name in record["files"] else []:
            if (one["model"], one["data"], one["kind"]) == (*run, Audit.kind):
                shipped = {f"test_{check.name}" for check in checks.CHECKS}  # These are run again.
                claims = [Claim(**claim) for claim in record["claims"] if claim["name"] not in shipped]
                own = [
                    c
                    for c in claims
                    if c.kind == "invariant" and c.model in ("", run[0]) and c.data in ("", run[1])
                ]
                return one | {"own_invariants": [asdict(c) for c in own if c.outcome != "not applicable"]}
    return {}
