"""From the names that the user typed to rankings: of stored models, results files and results folders."""

import gc
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.compare.ranking.entrants import Entrant
from harness.compare.ranking.ranking import Ranking
from harness.compare.ranking.results import entrant_of, parts_to_rank
from harness.compare.sources import ResultSource, is_file, recorded_in
from harness.compare.stopping import Contest, RoundFailed, decided, of_ranking, stoppable
from harness.compare.stored import explained, loaded, refuse_idle_options, settings_of
from harness.core.claims import Claim, Pair
from harness.core.errors import InputError
from harness.core.evaluation import Evaluation
from harness.core.grouping import by_key
from harness.core.kinds import kinds
from harness.data.messages import some
from harness.report.folder import read_results
from harness.report.presentation import require_kinds
from harness.report.saved import RESPONSES, saved_run, table_file
from harness.runtime.garbage import collector_paused
from harness.runtime.settings import Registry, Settings


@dataclass(frozen=True, slots=True)
class _Found:
    name: str
    """What the user typed."""
    pair: Pair
    entrant: Entrant


@collector_paused()
def rankings_named(
    names: Sequence[str], settings: Settings, registry: Registry, typed: Mapping[str, object]
) -> tuple[list[Ranking], list[str]]:
    """A ranking for each data set with several models, and a sentence on each model that is alone on one.

    One file's responses are in memory at a time. `typed` is the options.
    """
    paths = {name: Path(name).expanduser() for name in names}
    for name, times in Counter(paths[n].resolve() if paths[n].exists() else n for n in names).items():
        if times > 1:
            raise InputError(f"{name} is named {times} times. Name each model's results once.")
    models = [name for name in names if not (saved_run(paths[name]) or is_file(name))]
    if not models:
        refuse_idle_options(typed)
    sources = {
        name: ResultSource(name, settings_of(side, len(models), settings), registry)
        for side, name in enumerate(models)
    }
    stopped = _until_decided(paths, sources, settings, typed) if settings.until_decided else {}
    found: list[_Found] = []
    for name in names:
        if name in stopped:
            own = list(map(_checked, stopped[name]))
        elif source := sources.get(name):
            own = [_checked(loaded(source, source.evaluation(pair), typed)) for pair in source.pairs]
        elif saved_run(paths[name]):
            own = list(_in_folder(paths[name], settings))
        else:
            own = list(_in_file(paths[name], settings))
        if not (own := [one for one in own if one]):
            raise InputError(f"{name} has no results that can be ranked. Leave it out, or give other --data.")
        found += [_Found(name, *one) for one in own if one]
    rankings, alone = [], []
    for (data, kind), together in _by_data(found).items():
        data = _folder_of(together) or data if data == RESPONSES else data
        if (entrants := _told_apart(together))[1:]:
            rankings.append(Ranking(data, kind, entrants, _other_data(together)))
        else:
            alone.append(f"Only {entrants[0].model} has results on {data}, so it is not ranked there.")
    if not rankings:
        raise InputError(f"There is nothing to rank. {' '.join(alone)} Name two or more models' results.")
    return rankings, alone


def _until_decided(
    paths: Mapping[str, Path],
    sources: Mapping[str, ResultSource],
    settings: Settings,
    typed: Mapping[str, object],
) -> dict[str, list[Evaluation]]:
    """By name, the evaluations at the look that settles their ranking. All are in memory together."""
    names: dict[Evaluation, str] = {}
    for name, path in paths.items():
        if source := sources.get(name):
            names |= dict.fromkeys(map(source.evaluation, source.pairs), name)
        else:
            names |= dict.fromkeys(
                recorded_in(path / table_file(RESPONSES) if saved_run(path) else path, settings), name
            )
    has_one_data_set = len({(name, one.model) for one, name in names.items()}) == len(names)
    stopped = {one: one for one in names}
    for models in by_key(
        ((one.kind, has_one_data_set or one.data), one) for one in stoppable([*names])
    ).values():
        try:
            stopped |= zip(models, decided(Contest(models), of_ranking).models, strict=True)
        except RoundFailed as failed:
            source = sources.get(names[failed.evaluation])
            raise explained(failed.error, source, models[0].data, typed) if source else failed.error from None
    return by_key(
        (name, loaded(sources[name], stopped[one], typed) if name in sources else stopped[one])
        for one, name in names.items()
    )


def _checked(evaluation: Evaluation) -> tuple[Pair, Entrant] | None:
    gc.collect(0)  # The collector is paused. This frees the model before, without searching all that is kept.
    if not (scores := kinds()[evaluation.kind].item_scores(evaluation)):
        return None
    record = evaluation.record()
    invariants = [*evaluation.check_all(), *(Claim(**claim) for claim in record.get("own_invariants", ()))]
    return evaluation.pair, Entrant(evaluation.model, scores, record, invariants)


def _in_file(path: Path, settings: Settings) -> Iterator[tuple[Pair, Entrant] | None]:
    waiting = list(recorded_in(path, settings))[::-1]
    while waiting:  # Each is freed before the next is read.
        yield _checked(waiting.pop())


def _in_folder(folder: Path, settings: Settings) -> Iterator[tuple[Pair, Entrant] | None]:
    """A run's evaluations, with the outcomes of its own invariants. Earlier versions saved only responses."""
    results = read_results(folder, responses=False)
    require_kinds(results, folder)
    saved = {part.pair: entrant_of(part) for part in parts_to_rank(results)}
    if RESPONSES in results.tables and not all(one.scores.items for one in saved.values()):
        read = dict(filter(None, _in_file(folder / table_file(RESPONSES), settings)))
        saved |= {pair: replace(saved[pair], scores=read[pair].scores) for pair in saved.keys() & read.keys()}
    yield from saved.items()


def _by_data(found: Sequence[_Found]) -> dict[tuple[str, str], list[_Found]]:
    """The results by data and kind. Files need not agree on the name of their only data set."""
    groups = by_key(((one.entrant.scores.ranked_on(one.pair.data), one.pair.kind), one) for one in found)
    n_data = Counter((one.name, one.pair.model, one.pair.kind) for one in found)
    for (data, kind), (one, *others) in list(groups.items()):
        usual = max((key for key in groups if key[1] == kind), key=lambda key: len(groups[key]))
        only = n_data[one.name, one.pair.model, kind] == 1 and one.entrant.record.get("from_file")
        if only and not others and usual != (data, kind):
            groups[usual] += groups.pop((data, kind))
    return groups


def _folder_of(together: Sequence[_Found]) -> str:
    """A name for data that its files do not name: the folder that they are all in, if the user typed one."""
    folders = {path if (path := Path(one.name)).is_dir() else path.parent for one in together}
    return "" if len(folders) > 1 else folders.pop().name.strip(".~")


def _other_data(together: Sequence[_Found]) -> list[str]:
    """A mismatch, where the data has several names and only the keys show that it is the same."""
    names = dict.fromkeys(one.pair.data for one in together if one.pair.data != RESPONSES)
    shown = all(sum(map(any, one.entrant.scores.content.values())) > 1 for one in together)
    return [f"Their data is named {some(names)}, and the files do not show that it is the same."] * (
        len(names) > 1 and not shown
    )


def _told_apart(together: Sequence[_Found]) -> list[Entrant]:
    """Entrants with different names. A run that two folders hold counts once."""
    entrants = []
    for model, (first, *others) in by_key((one.pair.model, one) for one in together).items():
        is_run = not first.entrant.record.get("from_file")
        if all(is_run and one.entrant.scores.saved() == first.entrant.scores.saved() for one in others):
            entrants.append(first.entrant)
        else:
            entrants += [
                replace(
                    one.entrant, model=one.name if Path(one.name).stem == model else f"{model} ({one.name})"
                )
                for one in (first, *others)
            ]
    return entrants
