"""--until-decided under pytest. The first claim on a data set sets off the rounds, for all its models."""

from collections.abc import Generator
from functools import partial

import pytest

from harness.core.claims import Pair
from harness.core.errors import InputError
from harness.core.evaluation import Evaluation
from harness.core.looks import Stoppable
from harness.plugin.cases import RIVALS, Rival, Subject, pair_of
from harness.plugin.session import as_usage_error, suite_of

_RUNNING = pytest.StashKey[set[Pair | None]]()
_STOPPED = pytest.StashKey[dict[Subject, Evaluation | InputError]]()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    """The models take each round together, so one process runs them all."""
    if (config.option.numprocesses or config.option.tx) and suite_of(config).settings.until_decided:
        if config.option.tx:
            raise pytest.UsageError("--until-decided runs every model in one process. Leave it or --tx out.")
        config.option.numprocesses = 0
    return (yield)


def pytest_collection_finish(session: pytest.Session) -> None:
    config, suite = session.config, suite_of(session.config)
    if suite.settings.until_decided:
        from harness.compare.stopping import stoppable

        config.stash[_RUNNING], config.stash[_STOPPED] = set(map(pair_of, session.items)), {}
        with as_usage_error():
            stoppable([suite.evaluation(pair) for pair in suite.pairs])


def made(config: pytest.Config, subject: Subject) -> Evaluation:
    """The subject's evaluation: on all its data, or as far as the verdicts of the run needed."""
    whole = _whole(config, subject)
    if not (suite_of(config).settings.until_decided and isinstance(whole, Stoppable)):
        return whole
    stopped, pair = config.stash[_STOPPED], subject.pair if isinstance(subject, Rival) else subject
    if subject not in stopped:
        stopped.clear()  # Those of the data set before.
        stopped |= _rounds(config, pair)
    if isinstance(found := stopped[subject], InputError):
        raise found
    return found


def _whole(config: pytest.Config, subject: Subject) -> Evaluation:
    return (
        config.stash[RIVALS][subject]()
        if isinstance(subject, Rival)
        else suite_of(config).evaluation(subject)
    )


def _rounds(config: pytest.Config, first: Pair) -> dict[Subject, Evaluation | InputError]:
    """Every subject on the data of `first`. A model that fails has its error, and the rest go on."""
    from harness.compare.stopping import Contest, RoundFailed, decided, of_run, stoppable

    suite = suite_of(config)
    pairs = [
        p for p in suite.pairs if p in config.stash[_RUNNING] and (p.data, p.kind) == (first.data, first.kind)
    ]
    rivals = [rival for pair in pairs if (rival := Rival(pair, "baseline")) in config.stash[RIVALS]]
    models = stoppable([_whole(config, pair) for pair in pairs])
    baseline = stoppable([_whole(config, rivals[0])])[0] if rivals else None
    failures: dict[Subject, Evaluation | InputError] = {}
    while True:
        try:
            now = decided(Contest(models, baseline), partial(of_run, suite.settings))
        except RoundFailed as failed:
            models = [one for one in models if one is not failed.evaluation]
            if failed.evaluation is baseline or not models:
                subjects: list[Subject] = [*pairs, *rivals]
                return {subject: failures.get(subject, failed) for subject in subjects}
            failures[failed.evaluation.pair] = failed
        else:
            measured = {one.pair: one for one in now.models}
            return failures | measured | (dict.fromkeys(rivals, now.baseline) if now.baseline else {})
