"""The multiple-choice audit of one model on one data set, live or recorded."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from harness.choice.options import DEFAULT_PARSER, ChoiceOptions
from harness.choice.records import Response, Scoring, Transcript, slice_columns
from harness.core.errors import NotApplicable
from harness.core.evaluation import Freezable
from harness.core.looks import LAST_SHARE, Look, Stoppable, account
from harness.core.records import Record, Row, Stop, Weights
from harness.stats.estimates import Finding

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.choice.analysis import Analysis


_ON_VARIANTS = (
    "Accuracy was called invariant to a variant only for a model shown to beat guessing, and to option order "
    "only if few answers changed too. "
)
_UNFROZEN = ("_low", "_high", "_p", "_noise")
"""Resampled numbers move with numpy's random streams."""


class AuditRecord(Record, total=False):
    """How an audit was measured. A recorded file gives few of the keys on how the model was asked."""

    audits: Sequence[str]
    data_revision: str | None
    leaderboard_task: str | None
    """The task whose own questions the registry says these are."""
    subset: str
    """Which data set it is, where a recorded file holds several."""
    n_in_data: int
    n_questions: int
    n_prompts: int
    n_unanswered: int
    parser: str
    recorded_parser: str
    parse_tolerance: float
    margin: float
    max_tokens: int
    thinking: bool
    temperature: float
    samples: int
    seed: int
    system: str
    shots: Sequence[str]
    shots_each: int
    shots_checksum: str | None
    shots_from: str | None
    question_template: str
    wordings: Mapping[str, Mapping[str, str]]
    shuffle_seed: int
    prompts: str
    """A digest of them all."""
    no_verdict: Sequence[Mapping[str, str]]
    """Each `finding` that the answers could not decide, with its `scoring` and `why`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """An audit's responses, with what is known of how they were obtained."""

    transcript: Transcript
    identity: Mapping[str, object]
    """Everything that decides the responses."""
    record: AuditRecord
    tables: dict[str, list[Row]] = field(default_factory=dict)
    """What is known of the questions themselves."""
    data: str = ""
    """What a recorded file calls its data set, where the run has named it after the file."""
    live: bool = False
    replays_note: bool = False

    def at(self, look: Look, every: Collection[str]) -> "Source":
        """Its responses up to one look, on record as a sample of `every` id."""
        from harness.choice.stopping import transcript_at

        transcript = transcript_at(self.transcript, look)
        limit = len({r.id for r in transcript.responses}) if look.unasked else self.record.get("limit")
        record = self.record | {"limit": limit}
        if "n_in_data" in record:  # Those that were not reached are not left out.
            record["n_in_data"] -= len(look.unasked.intersection(every))
        return replace(
            self,
            transcript=transcript,
            identity={**self.identity, "limit": limit, "error_share": look.error_share},
            record=record,
            replays_note=self.replays_note and not look.unasked,
        )


class Audit(Stoppable):
    kind, is_recorded = "choice", True

    def __init__(
        self,
        model: str,
        data: str,
        source: Callable[[], Source],
        options: ChoiceOptions,
        parse_tolerance: float = 0,
    ) -> None:
        super().__init__(model, data)
        self._load, self.options = source, options
        self.parse_tolerance = parse_tolerance if options.parse_tolerance is None else options.parse_tolerance
        self.parser, self.margin = options.parser or DEFAULT_PARSER, options.margin

    @cached_property
    def _source(self) -> Source:
        return self._load()

    @property
    def answered(self) -> bool:
        return "_source" in vars(self)

    def load(self) -> None:
        _ = self._source

    @property
    def stated_data(self) -> str:
        return self._source.data or self.data

    @property
    def transcript(self) -> Transcript:
        return self._source.transcript

    @property
    def responses(self) -> tuple[Response, ...]:
        return self.transcript.responses

    @cached_property
    def analysis(self) -> "Analysis":
        from harness.choice.analysis import Analysis

        return Analysis(self.responses, self.parser, self.options.margin, self.options.by)

    def finding(self, name: str, scoring: Scoring = "text") -> Finding:
        """The finding that `harness.choice.findings.FINDINGS` has under this name."""
        from harness.choice.findings import FINDINGS

        return FINDINGS[name](self.analysis, scoring)

    @property
    def _prompts(self) -> Sequence[Response]:
        """All that it has or would ask, answered or not."""
        return self.responses

    def clusters(self) -> dict[str, str]:
        return {prompt.id: prompt.stated_unit for prompt in self._prompts}

    def parts(self) -> list[set[str]]:
        from harness.choice.stopping import parts

        return parts(self._prompts, self.options.by)

    @property
    def is_sample(self) -> bool:
        return bool(self._limit)

    @property
    def _limit(self) -> int | None:
        """A file that a stopped run saved may have lost its record."""
        stop = self.stopped_at
        early = stop["used"] if stop and stop["error_share"] < LAST_SHARE else None
        return self._source.record.get("limit") or early

    def _at(self, look: Look) -> "Audit":
        return Audit(
            self.model,
            self.data,
            lambda: self._source.at(look, self.clusters()),
            self.options,
            self.parse_tolerance,
        )

    def unsettled_findings(self) -> list[str]:
        from harness.choice.stopping import unsettled_findings

        return list(unsettled_findings(self.analysis, text_only=self.options.text_only))

    def unsettled_checks(self) -> list[str]:
        from harness.choice.stopping import unsettled_checks

        return list(unsettled_checks(self.analysis, self.parse_tolerance))

    @property
    def stopped_at(self) -> Stop | None:
        if self.stop or (share := min(response.error_share for response in self.responses)) == 1:
            return self.stop
        return Stop(used=len({response.id for response in self.responses}), error_share=share)

    @property
    def own_notes(self) -> list[str]:
        """What there is to say of the responses themselves."""
        stop = self.stopped_at
        return [*([account(stop, "questions")] if stop else []), *self.transcript.notes]

    @cached_property
    def beside_published(self) -> list[Row]:
        """The rows of `choice_published`."""
        if not self._source.replays_note:
            raise NotApplicable("only the note's own recordings have published figures")
        from harness.choice.published import beside_published

        return list(beside_published(self.model, self.analysis))

    @property
    def weights(self) -> Weights:
        return self._source.record.get("weights", {})

    @cached_property
    def rows(self) -> dict[str, list[Row]]:
        """The tables of scores, without pandas."""
        from harness.choice.tables import result_tables

        return result_tables(self.analysis, slice_columns(self.options.by, self.responses))

    def _tables(self) -> dict[str, "DataFrame"]:
        from pandas import DataFrame

        from harness.choice.examples import choice_examples

        tables = self.rows | self._source.tables
        if self._source.replays_note:
            tables["choice_published"] = self.beside_published
        tables["choice_examples"] = list(choice_examples(self.analysis))
        frames = {"choice": DataFrame(columns=["audit", "scoring"])}
        frames |= {name: _typed(DataFrame(rows)) for name, rows in tables.items() if rows}
        # As objects, a question's rows share its texts.
        return frames | {"responses": DataFrame([r.row() for r in self.responses], dtype=object)}

    def record(self) -> AuditRecord:
        from harness.stats.bootstrap import RESAMPLES

        routine = self.analysis.notes()
        if self.parse_tolerance:
            routine.append(f"Up to {self.parse_tolerance:.2%} of strict prompts may go unparsed.")
        notes = [*self.own_notes, *routine]
        if self._source.replays_note:
            notes += [
                f"{row['audit']} {row['metric']} is {row['computed']:g}, published as {row['published']:g}. "
                + (row["explanation"] or "No known difference explains it.")
                for row in self.beside_published
                if not row["agrees"]
            ]
        source = self._source.record
        if stop := self.stopped_at:
            source = source | {"until_decided": stop, "limit": self._limit}
        return source | {
            "audits": list(self.analysis.audits),
            "n_questions": len({response.id for response in self.responses}),
            "n_prompts": len(self.responses),
            "parser": self.parser,
            "parse_tolerance": self.parse_tolerance,
            "margin": self.options.margin,
            "intervals": (
                f"95% percentile bootstrap over questions or their clusters ({RESAMPLES} resamples), widened "
                "by the exact binomial bound on an unseen event; those of paired differences, label bias and "
                "accuracy less chance are score intervals over the same clusters (after Tango, 1998)"
            ),
            "findings": (
                f"An invariance was supported when its interval lay within ±{self.options.margin:g}, "
                "refuted when it did not and a Holm-corrected paired test rejected, and else inconclusive. "
                + _ON_VARIANTS
                * any(self.analysis.contrasts.values())
                + "A gain was refuted when its interval reached 0 and lay below that margin. Mostly "
                "unreadable answers got no verdict"
            ),
            "n_unanswered": sum(bool(response.error) for response in self.responses),
            "unusable": [answers.name for answers in self.analysis.unusable],
            "no_verdict": [
                {"finding": name, "scoring": scoring, "why": str(decision)}
                for scoring, decisions in self.analysis.findings.items()
                for name, decision in decisions.items()
                if not isinstance(decision, Finding)
            ],
            "notes": notes,
            "routine_notes": [*source.get("routine_notes", ()), *routine],
        }

    def freezable(self, table: str) -> Freezable:
        if table not in self.tables or self.tables[table].empty:
            raise NotApplicable(f"these responses give no table {table}")
        frame = self.tables[table]
        # A count cannot share a tolerance with shares. Another processor may flip one near-tie.
        kept = [name for name in frame.columns if name != "count" and not name.endswith(_UNFROZEN)]
        one_answer = min(0.02, 1 / len({response.id for response in self.responses}))
        return Freezable(
            table=frame[kept],
            identity={**self._source.identity, "audits": list(self.analysis.audits), "parser": self.parser},
            tolerance=round(one_answer * self._source.live + 0.0001, 4),
        )


def _typed(frame: "DataFrame") -> "DataFrame":
    """The table with its empty columns as floats: a metric that no row defines is still a number."""
    return frame.astype({name: float for name in frame.columns if frame[name].isna().all()})
