"""The ranking of several models of one kind on one data set."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from harness.compare import conditions
from harness.compare.ranking import takeaways
from harness.compare.ranking.entrants import Entrant, Lineup, described
from harness.compare.ranking.order import Survival, survival
from harness.compare.ranking.other_tools import tool_table
from harness.compare.ranking.scores import ItemScores
from harness.compare.ranking.standing import Lead, Standing, estimates
from harness.core.claims import worst
from harness.core.digests import digest
from harness.core.errors import NotApplicable
from harness.core.kinds import kinds
from harness.core.looks import account, earliest, had_looks, method
from harness.core.records import Row, Stop
from harness.core.text import listed
from harness.report.presentation import Takeaway, Weight
from harness.report.rankings import (
    AHEAD,
    DIFFERENCES,
    NOT_APART,
    ORDER,
    RANKING,
    SURVIVES,
    ExtraTable,
    RankingRecord,
)
from harness.stats.estimates import Finding, cells

_SURVIVAL_WEIGHTS = {"refuted": Weight.DECISIVE, "supported": Weight.MAJOR, "inconclusive": Weight.MINOR}


class Ranking:
    """Scores, differences and ranks on the items that the models share. A claim gets it as `ranking`."""

    def __init__(
        self, data: str, kind: str, entrants: Sequence[Entrant], mismatches: Sequence[str] = ()
    ) -> None:
        """`mismatches` are what the caller knows that the entrants do not show."""
        self.data, self._kind, self._mismatches = data, kinds()[kind], mismatches
        self._lineup = Lineup(entrants, self._kind.items)

    @property
    def _is_empty(self) -> bool:
        return len(self._lineup.entrants) < 2 or not self._lineup.items

    @cached_property
    def standing(self) -> Standing:
        if self._is_empty:
            raise NotApplicable(f"no two models on {self.data} can be ranked")
        lineup = self._lineup
        scores, gaps = lineup.measured(lineup.setting), lineup.unanswered(lineup.setting)
        share = min(one.scores.error_share for one in lineup.entrants.values())
        return Standing(scores, lineup.cluster, gaps, lineup.weights, share)

    @property
    def shared_scores(self) -> dict[str, ItemScores]:
        """Each ranked model's score on the shared items, best first."""
        lineup, items = self._lineup, self._lineup.items
        return {m: lineup.entrants[m].scores.narrowed(lineup.score(m), items) for m in self.standing.models}

    def survives(self, factor: str) -> Finding:
        """Whether the order is the same under every other value of this factor."""
        if factor not in self._survivals:
            raise NotApplicable(f"no two ranked models have usable scores under another {factor}")
        return self._survivals[factor].finding

    def unsettled(self, margin: float) -> list[str]:
        """What more items could still decide. Two models that are shown within `margin` are tied."""
        if self._is_empty:
            return []
        tied = [one for one in self.standing.leads if not one.shown]
        close = [one for one in tied if not (-margin < one.least.low and one.most.high < margin)]
        # With a tie, the order can be shown to survive nothing.
        factors = [name for name, own in self._survivals.items() if not (tied or own.finding.settled)]
        return [
            *(f"{one.model} against {one.other}" for one in close),
            *(f"the order under another {factor}" for factor in factors),
        ]

    @cached_property
    def _survivals(self) -> dict[str, Survival]:
        lineup, standing, found = self._lineup, self.standing, {}
        for factor in self._kind.factors:
            settings = lineup.variations(factor)
            others = {value: lineup.measured(setting) for value, setting in settings.items()}
            gaps = {value: lineup.unanswered(setting) for value, setting in settings.items()}
            if own := survival(standing, factor, others, lineup.cluster, gaps):
                found[factor] = own
        return found

    def record(self) -> RankingRecord:
        lineup = self._lineup
        if self._is_empty:
            alone = dict.fromkeys(
                lineup.entrants, f"No other model has usable results on its {self._kind.items}."
            )
            not_ranked = lineup.not_ranked | alone
            return RankingRecord(
                data=self.data,
                of=self._kind.name,
                status="invalid",
                not_ranked=not_ranked,
                takeaways=list(takeaways.on_those_not_ranked(not_ranked)),
                tables=self._owned({RANKING: _rows_without_rank(not_ranked)}, "invalid"),
            )
        items, models = lineup.items, self.standing.models
        ranked = {model: lineup.entrants[model] for model in models}
        statuses = {model: one.status(dict(lineup.setting)) for model, one in ranked.items()}
        status, metric = worst(statuses.values()), ranked[models[0]].scores.metric
        records = {model: one.record for model, one in ranked.items()}
        mismatches = [*self._mismatches, *conditions.asked_otherwise(records), *lineup.asked_otherwise()]
        mismatches += lineup.scored_otherwise()
        extras = [*tool_table(lineup, models), *self._kind.across_models(self.shared_scores)]
        tables = {
            RANKING: [*self._ranks(metric, statuses, mismatches), *_rows_without_rank(lineup.not_ranked)],
            DIFFERENCES: [
                _lead_cells(one) | {"verdict": AHEAD if one.shown else NOT_APART}
                for one in self.standing.leads
            ],
            ORDER: [
                {"factor": factor, "under": one.under, **_lead_cells(one.lead), "verdict": one.outcome}
                for factor, own in self._survivals.items()
                for one in own.retests
            ],
            **{extra.name: extra.rows for extra in extras},
        }
        return RankingRecord(
            data=self.data,
            of=self._kind.name,
            status=status,
            metric=metric,
            setting=dict(lineup.setting),
            n_items=len(items),
            limit=self._limit,
            had_looks=had_looks(self._stop),
            n_left_out=lineup.n_left_out,
            not_ranked=lineup.not_ranked,
            mismatches=mismatches,
            survives={factor: own.finding.verdict for factor, own in self._survivals.items()},
            takeaways=list(self._takeaways(statuses, mismatches, extras)),
            notes=list(self._notes()),
            methods=" ".join([self._methods(metric, len(items)), *method(self._stop, self._kind.items)]),
            checksum=digest(tables),
            captions={extra.name: extra.caption for extra in extras},
            tables=self._owned(tables, status),
        )

    def _owned(self, tables: dict[str, list[Row]], status: str) -> dict[str, list[Row]]:
        """The tables that have rows, each row with its ranking and its status."""
        owner = {"data": self.data, "of": self._kind.name} | ({"limit": self._limit} if self._limit else {})
        return {
            name: [row | owner | {"status": row.get("status", status)} for row in rows]
            for name, rows in tables.items()
            if rows
        }

    def _ranks(self, metric: str, statuses: dict[str, str], mismatches: Sequence[str]) -> Iterator[Row]:
        lineup = self._lineup
        scores = estimates(
            lineup.measured(lineup.setting), lineup.cluster, lineup.weights, self.standing.error_share
        )
        gaps, n_items = lineup.unanswered(lineup.setting), len(lineup.items)
        for model in self.standing.models:
            own, (first, last) = lineup.score(model), self.standing.ranks(model)
            values = [value for value in own.values if value is not None]
            yield {
                "model": model,
                **cells(metric, scores[model]),
                "rank_low": first,
                "rank_high": last,
                "metric": metric,
                "setting": described(lineup.setting),
                "n_items": n_items,
                "n_clusters": scores[model].n_clusters,
                "own_score": lineup.own_score(model) if values else scores[model].value,
                "n_own_items": len(values or lineup.entrants[model].scores.items),
                "n_unreadable": own.n_unreadable,
                "n_unanswered": int(np.count_nonzero(gaps.get(model, 0))),
                "note": " ".join(mismatches),
                "status": statuses[model],
            }

    def _takeaways(
        self, statuses: dict[str, str], mismatches: Sequence[str], extras: Sequence[ExtraTable]
    ) -> Iterator[Takeaway]:
        lineup, standing = self._lineup, self.standing
        yield takeaways.on_standing(lineup, standing, statuses)
        yield from takeaways.on_mismatches(lineup, mismatches)
        yield from takeaways.on_those_not_ranked(lineup.not_ranked)
        yield from takeaways.on_items_left_out(lineup, standing)
        yield from takeaways.on_unanswered(lineup, standing)
        yield from takeaways.on_unreadable(lineup, standing)
        for own in self._survivals.values():
            yield Takeaway(own.finding.note, _SURVIVAL_WEIGHTS[own.finding.verdict], finding=SURVIVES)
        yield from (takeaway for extra in extras for takeaway in extra.takeaways)

    @property
    def _stop(self) -> Stop | None:
        return earliest(one.record.get("until_decided") for one in self._lineup.entrants.values())

    @property
    def _limit(self) -> int | None:
        """The size of the smallest sample that a ranked model was measured on."""
        return min(
            filter(None, (one.record.get("limit") for one in self._lineup.entrants.values())), default=None
        )

    def _notes(self) -> Iterator[str]:
        lineup = self._lineup
        if stop := self._stop:
            yield account(stop, self._kind.items)
        scores = lineup.measured(lineup.setting)
        draws = {model: np.asarray(getattr(one, "values", one)) for model, one in scores.items()}
        for model, other in combinations(self.standing.models, 2):
            if np.array_equal(draws[model], draws[other]):
                yield f"{model} and {other} score the same on every item. Check that they are two models."
        if untried := [factor for factor in self._kind.factors if factor not in self._survivals]:
            yield f"There are no results to show whether the order survives another {listed(untried, 'or')}."

    def _methods(self, metric: str, n_items: int) -> str:
        setting = f" ({described(self._lineup.setting)})" * bool(self._lineup.setting)
        return (
            f"We ranked {len(self.standing.models)} models by {metric.replace('_', ' ')}{setting} on the "
            f"{n_items:,} {self._kind.items} of {self.data} that all of them have. Every two were compared "
            "by a paired, clustered test, with Holm's correction over all the comparisons; intervals were "
            "not corrected. "
            "A model's range of ranks runs from one more than the number of models shown to be ahead of it, "
            "to the number of models less those shown to be behind it. The ranges hold together with 95% "
            "confidence."
        ) + " Failed requests counted as wrong, but in each test as right for the model behind." * bool(
            self._lineup.unanswered(self._lineup.setting)
        )


def _lead_cells(lead: Lead) -> Row:
    tests = {"p": lead.p, "p_holm": lead.p_holm}
    return {"model": lead.model, "other": lead.other, **cells("difference", lead.estimate), **tests}


def _rows_without_rank(not_ranked: dict[str, str]) -> list[Row]:
    return [
        {"model": model, "note": f"Not ranked. {why}", "status": "invalid"}
        for model, why in not_ranked.items()
    ]
