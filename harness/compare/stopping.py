"""--until-decided: asking in growing rounds, until the verdicts that a command is for are settled."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from harness.compare.comparison import unsettled_comparison
from harness.compare.ranking.entrants import Entrant
from harness.compare.ranking.ranking import Ranking
from harness.core.claims import Pair
from harness.core.errors import InputError
from harness.core.evaluation import Evaluation
from harness.core.grouping import by_key
from harness.core.kinds import kinds
from harness.core.looks import LAST_SHARE, Look, Stoppable, earliest, looks_at
from harness.core.records import Stop
from harness.data.messages import some
from harness.runtime.progress import say
from harness.runtime.residence import kept_loaded
from harness.runtime.settings import Settings


@dataclass(frozen=True, slots=True)
class Contest:
    """The evaluations on one data set. They are asked the same items, and stop together."""

    models: Sequence[Stoppable]
    baseline: Stoppable | None = None

    @property
    def sides(self) -> list[Stoppable]:
        return [*self.models, *filter(None, [self.baseline])]

    def clusters(self) -> dict[str, str]:
        return {id: cluster for one in self.models for id, cluster in one.clusters().items()}

    def at(self, look: Look) -> "Contest":
        """The contest on one look's items, which every side answers now if it has not."""
        now = Contest([one.at(look) for one in self.models], self.baseline and self.baseline.at(look))
        for whole, side in zip(self.sides, now.sides, strict=True):
            try:
                side.load()
            except InputError as error:
                raise RoundFailed(whole, error) from None
        return now

    def stopped(self, stop: Stop) -> "Contest":
        for side in self.sides:
            side.stop = stop
        return self


Unsettled = Callable[[Contest], Iterator[str]]
"""Names the verdicts that are still open at a look."""


class RoundFailed(InputError):
    def __init__(self, evaluation: Evaluation, error: InputError) -> None:
        super().__init__(str(error))
        self.evaluation, self.error = evaluation, error


def of_audits(contest: Contest) -> Iterator[str]:
    for one in contest.models:
        owner = f" of {one.model}" * (len(contest.models) > 1)
        yield from (name + owner for name in one.unsettled_findings())


def of_comparisons(settings: Settings, contest: Contest) -> Iterator[str]:
    for one in contest.models:
        owner = f" of {one.model}" * (len(contest.models) > 1)
        if contest.baseline:
            yield from (name + owner for name in unsettled_comparison(contest.baseline, one, settings))


def of_ranking(contest: Contest) -> Iterator[str]:
    if len(contest.models) > 1:
        first, kind = contest.models[0], kinds()[contest.models[0].kind]
        entrants = [
            Entrant(_own_name(one, contest.models), scores, one.record(), one.check_all())
            for one in contest.models
            if (scores := kind.item_scores(one))
        ]
        yield from Ranking(first.data, kind.name, entrants).unsettled(first.margin)


def _own_name(one: Stoppable, among: Sequence[Stoppable]) -> str:
    """Two files may give their models one name."""
    namesakes = [other for other in among if other.model == one.model]
    return one.model + f" ({1 + namesakes.index(one)})" * (len(namesakes) > 1)


def of_run(settings: Settings, contest: Contest) -> Iterator[str]:
    """The gates, if a run has any; else all its verdicts."""
    yield from of_comparisons(settings, contest)
    if not (settings.max_drop and contest.baseline):
        yield from of_audits(contest)
        yield from of_ranking(contest)


@kept_loaded()
def decided(contest: Contest, unsettled: Unsettled) -> Contest:
    """The contest at the first look that settles its verdicts, or else on all its items."""
    before = {side: side.stopped_at for side in contest.sides if side.is_recorded}
    if (stop := earliest(before.values())) and stop["error_share"] < LAST_SHARE:
        # One side was saved by a run that stopped. That stop stands, and the others take its items.
        had = next(side for side in before if before[side] is stop).clusters()
        return contest.at(Look(frozenset(contest.clusters().keys() - had), stop["error_share"])).stopped(stop)
    (looks, total), items = _looks(contest), kinds()[contest.models[0].kind].items
    for number, look in enumerate(looks, 1):
        now, used = contest.at(look), total - len(look.unasked - looks[-1].unasked)
        checks = [name for side in now.sides for name in side.unsettled_checks()]
        if not (still_open := list(dict.fromkeys([*unsettled(now), *checks]))) or number == len(looks):
            break
        if not all(side.is_recorded for side in now.sides):
            so_far = f"after {used:,} of {total:,} {items}"
            say(f"{now.models[0].data}: {so_far}, still open: {some(still_open, 3)}.")
    where = Stop(used=used, error_share=look.error_share, look=number, n_looks=len(looks), open=still_open)
    return now.stopped(where | {"of": total, "of_a_sample": any(side.is_sample for side in contest.sides)})


def _looks(contest: Contest) -> tuple[list[Look], int]:
    """The looks, and how many items the last has."""
    base, worth_asking = contest.baseline, (every := contest.clusters())
    # Items that the baseline lacks are asked so that the lack shows, unless it is known or is no fault.
    if base and base.is_recorded and (contest.models[0].is_recorded or base.is_sample):
        worth_asking = {id: every[id] for id in base.clusters() if id in every} or every
    never = every.keys() - worth_asking
    looks = looks_at(worth_asking, [part for side in contest.sides for part in side.parts()])
    return [replace(look, unasked=look.unasked | never) for look in looks], len(worth_asking)


def all_decided(evaluations: Iterable[Evaluation], settings: Settings) -> Iterable[Evaluation]:
    """Under --until-decided, each evaluation where its data set's verdicts are settled; else as it is."""
    if not settings.until_decided:
        return evaluations
    every = list(evaluations)
    together = by_key(((one.data, one.kind), one) for one in stoppable(every))
    stopped: dict[Pair, Evaluation] = {
        one.pair: one
        for models in together.values()
        for one in decided(Contest(models), partial(of_run, settings)).models
    }
    return [stopped.get(one.pair, one) for one in every]


def stoppable(evaluations: Sequence[Evaluation]) -> list[Stoppable]:
    if not (found := [one for one in evaluations if isinstance(one, Stoppable)]):
        raise InputError(
            "--until-decided stops the asking of questions, and there are none here. Leave it out."
        )
    return found
