"""Two models' evaluations from files and the store alone: nothing is downloaded and no model runs."""

import shlex
from collections.abc import Iterator, Mapping
from functools import partial

from harness.compare.records import Fault
from harness.compare.sources import ResultSource, is_file
from harness.compare.stopping import Contest, RoundFailed, decided, of_comparisons, stoppable
from harness.core.errors import InputError, NotStored
from harness.core.evaluation import Evaluation
from harness.core.kinds import kinds
from harness.core.looks import Stoppable
from harness.core.options import flag
from harness.data.messages import some
from harness.runtime.settings import Registry, Settings

_EACH = ("base_url", "revision")


def stored_evaluations(
    names: tuple[str, str], settings: Settings, registry: Registry, typed: Mapping[str, object]
) -> Iterator[tuple[Evaluation, Evaluation, list[str], list[Fault]]]:
    """The two models' evaluations of each data set, with mismatches and faults. `typed` is the options."""
    if all(map(is_file, names)):
        refuse_idle_options(typed)
    base, new = (
        ResultSource(name, settings_of(side, 2, settings), registry) for side, name in enumerate(names)
    )
    matched = {pair: found for pair in new.pairs if (found := base.counterpart(pair, new.pairs))}
    if not matched:
        held = [some(pair.data for pair in side.pairs) or "nothing" for side in (base, new)]
        raise InputError(
            f"There is nothing to compare: {names[0]} has {held[0]}, and {names[1]} has {held[1]}."
        )
    left = [
        f"Only {side.name} has the data {pair.data}. It is left out."
        for side, used in ((base, matched.values()), (new, matched.keys()))
        for pair in side.pairs
        if pair not in used
    ]
    shared = {pair.kind for pair in new.pairs}
    unfit = [
        Fault(why=f"{new.name} lacks the data {pair.data}, which could hide a drop. Measure it there too.")
        for pair in base.pairs
        if pair not in matched.values() and (pair.kind in shared or is_file(base.name))
    ]
    if is_file(base.name) and base.is_file_at(new.name):
        unfit.append(Fault(why=f"{base.name} and {new.name} are one file. Name two models' responses."))
    evaluations = {pair: (base.evaluation(own), new.evaluation(pair)) for pair, own in matched.items()}
    if settings.until_decided:
        stoppable([fresh for _, fresh in evaluations.values()])
    for pair in matched:
        old, fresh = evaluations.pop(pair)
        if settings.until_decided and isinstance(old, Stoppable) and isinstance(fresh, Stoppable):
            try:
                now = decided(Contest([fresh], old), partial(of_comparisons, settings))
            except RoundFailed as failed:
                raise explained(
                    failed.error, base if failed.evaluation is old else new, pair.data, typed
                ) from None
            yield now.sides[1], now.sides[0], left, unfit
        else:
            yield loaded(base, old, typed), loaded(new, fresh, typed), left, unfit


def refuse_idle_options(typed: Mapping[str, object]) -> None:
    """Refuse an option that would do nothing, where all the results are recorded."""
    for_files = {"max_drop", "store"}.union(*(kind.file_options for kind in kinds().values()))
    if idle := sorted(typed.keys() - for_files):
        raise InputError(
            f"{flag(idle[0])} has no effect on responses that are already recorded. Leave it out."
        )


def settings_of(side: int, n_models: int, settings: Settings) -> Settings:
    """The settings of one of several stored models, with its own server and revision."""
    own: dict[str, object] = {"stored_only": True}
    for option in _EACH:
        if len(values := getattr(settings, option)) not in (0, 1, n_models):
            raise InputError(
                f"{flag(option)} is given {len(values)} times. Give it once, or once for each model."
            )
        own[option] = values[side:][:1] or values
    return settings.model_copy(update=own)


def loaded(source: ResultSource, evaluation: Evaluation, typed: Mapping[str, object]) -> Evaluation:
    try:
        evaluation.load()
    except NotStored as error:
        raise explained(error, source, evaluation.data, typed) from None
    return evaluation


def explained(error: InputError, source: ResultSource, data: str, typed: Mapping[str, object]) -> InputError:
    """For what is not stored, an error that gives the command which would store it."""
    if not isinstance(error, NotStored):
        return error
    return InputError(
        f"{source.suite.store.path} does not hold {source.name} on {data} with these options. "
        f"Check the name, or make it with: {_extract_command(source, typed)}"
    )


def _extract_command(source: ResultSource, typed: Mapping[str, object]) -> str:
    own = source.suite.settings
    options = {"model": source.name, **typed, "max_drop": None, "until_decided": None}
    # A URL can hold a key, and stored replies of a server are found by revision.
    options |= {
        "base_url": ["URL"] * len(own.base_url),
        "revision": list(own.revision or ["TAG"] * len(own.base_url)),
    }
    words = [
        flag(name) if value is True else f"{flag(name)}={value}"
        for name, values in options.items()
        for value in (values if isinstance(values, list) else [values])
        if value is not None
    ]
    return shlex.join(["miqyas", "extract", *words])
