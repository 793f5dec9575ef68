"""The part of a run that needs a model: checked first, done ahead of analysis, or only costed."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from statistics import fmean

from harness.core.claims import Pair
from harness.core.errors import InputError
from harness.core.kinds import kinds
from harness.core.looks import Stoppable
from harness.core.text import rounded
from harness.data.requests import Request
from harness.runtime.progress import say
from harness.runtime.suite import Suite
from harness.store.bundles import Targets

Work = Targets | list[Request]
"""Prompts to take hidden states from, or to answer."""
_ASK_LESS = "--until-decided asks only as many as the verdicts need. What it stores serves a whole run too."
_LARGE, _SAMPLE = 5000, 200
"""Prompts: from how many a run says what it will cost, and from how many it works that out."""


@dataclass(frozen=True, slots=True)
class Job:
    suite: Suite
    pair: Pair
    work: Work

    def fill(self) -> str:
        stored, further = self._fill(), kinds()[self.pair.kind].further_work(self.suite, self.pair)
        return "\n".join([stored, *(f"{self._title}: {line}" for line in further)])

    def _fill(self) -> str:
        model = self.pair.model
        if isinstance(self.work, list):
            answerer = self.suite.answerer(model)
            count, run = len(answerer.answer(self.work)), answerer.record().get("stored_as")
            return f"{self._title}: {count:,} replies are stored{f' as --revision={run}' if run else ''}."
        bundle = self.suite.local(model).bundle(self.work)
        rows = len(next(iter(bundle.places.values())))
        return f"{self._title}: the states of {rows:,} rows under {', '.join(bundle.places)} are stored."

    def forecast(self) -> str:
        """What the job would cost. It downloads no weights, runs no model and stores nothing."""
        if isinstance(self.work, list):
            count, samples = len(self.work), {"the first": _shown(self.work[0])}
        else:
            count, samples = (
                sum(map(len, self.work.values())),
                {name: rows[0].prompt for name, rows in self.work.items()},
            )
        facts = {"prompts": f"{count:,}"}
        if not self.suite.models[self.pair.model].base_url:
            from harness.models.local.forecast import forecast

            facts |= forecast(self.suite.local(self.pair.model), self.work)
        shown = [f"  {name} prompt:\n    " + text.replace("\n", "\n    ") for name, text in samples.items()]
        return "\n".join([self._title, *(f"  {name}: {value}" for name, value in facts.items()), *shown])

    def cost(self) -> str:
        """For a large job that --until-decided could shorten: what it will take. Else empty."""
        suite, work = self.suite, self.work
        if suite.settings.until_decided or suite.settings.stored_only or not isinstance(work, list):
            return ""
        if len(work) < _LARGE or not isinstance(suite.evaluation(self.pair), Stoppable):
            return ""
        sample = Random(0).sample(work, _SAMPLE)
        if suite.models[self.pair.model].base_url:
            read = rounded(fmean(len(_shown(one)) for one in sample) * len(work))
            written = rounded(sum(one.max_tokens for one in work))
            size = f"about {read} characters to read, and up to {written} tokens to write"
        elif (model := suite.local(self.pair.model)).stored_answers(sample):
            return ""
        else:
            from harness.models.local.forecast import effort

            size = effort(model, sample, len(work))
        return f"{self._title}: {len(work):,} prompts, less any that are stored; {size}."

    @property
    def _title(self) -> str:
        limit = self.suite.settings.limit
        return f"{self.pair.model} on {self.pair.data}" + (f" (--limit={limit})" if limit else "")


def _shown(request: Request) -> str:
    return "\n".join(filter(None, [request.plain(), *request.continuations]))


def jobs(suite: Suite) -> list[Job]:
    """The work of every pair that needs a model. All data is read and checked first."""
    suite.read_data()
    wanted = dict.fromkeys((pair.data, pair.kind) for pair in suite.pairs)
    work = {(data, kind): kinds()[kind].work(suite, data) for data, kind in wanted}
    return [Job(suite, pair, own) for pair in suite.pairs if (own := work[pair.data, pair.kind])]


def say_cost(work: Iterable[Job]) -> None:
    """Before a large run, say what it will take, and how to ask less."""
    costs = []
    for job in work:
        with suppress(InputError):  # A model that cannot run meets its error where it is checked or run.
            costs.append(job.cost())
    if any(costs):
        for line in [*filter(None, costs), _ASK_LESS]:
            say(line)


def check_input(suite: Suite, models: Collection[str]) -> None:
    """Raises InputError for all data that would be refused, and for any of `models` that cannot run."""
    errors = []
    work = jobs(suite)
    say_cost(job for job in work if job.pair.model in (models or suite.models))
    for job in work:
        try:
            if job.pair.model in models:
                suite.answerer(job.pair.model).check(job.work if isinstance(job.work, list) else ())
        except InputError as error:
            errors.append(str(error))
    if errors:
        raise InputError("\n".join(dict.fromkeys(errors)))
