"""The part of a run that needs a model: done ahead of analysis, or only costed."""

from dataclasses import dataclass

from harness.choice.audit import requests_for
from harness.data.requests import Request
from harness.errors import InputError
from harness.probing.design import Design
from harness.store.bundles import Targets
from harness.suite import Pair, Suite


@dataclass(frozen=True, slots=True)
class Job:
    suite: Suite
    pair: Pair
    work: Targets | list[Request]

    def fill(self) -> str:
        model = self.pair.model
        if isinstance(self.work, list):
            answerer = self.suite.answerer(model)
            if not answerer.identity()["revision"]:
                raise InputError(
                    f"The server gives no digest of {model}, so its replies cannot be stored. "
                    "State a --revision."
                )
            return f"{self._title}: {len(answerer.answer(self.work)):,} replies are stored."
        bundle = self.suite.local(model).bundle(self.work)
        rows = len(next(iter(bundle.places.values())))
        return f"{self._title}: the states of {rows:,} rows under {', '.join(bundle.places)} are stored."

    def forecast(self) -> str:
        """Downloads no weights, runs no model and writes nothing to the store."""
        if isinstance(self.work, list):
            count, samples = len(self.work), {"the first": self.work[0].plain()}
        else:
            count, samples = (
                sum(map(len, self.work.values())),
                {name: rows[0].prompt for name, rows in self.work.items()},
            )
        facts = {"prompts": f"{count:,}"}
        if not self.suite.models[self.pair.model].base_url:
            from harness.models.forecast import forecast

            facts |= forecast(self.suite.local(self.pair.model), self.work)
        shown = [f"  {name} prompt:\n    " + text.replace("\n", "\n    ") for name, text in samples.items()]
        return "\n".join([self._title, *(f"  {name}: {value}" for name, value in facts.items()), *shown])

    @property
    def _title(self) -> str:
        limit = self.suite.settings.limit
        return f"{self.pair.model} on {self.pair.data}" + (f" (--limit={limit})" if limit else "")


def jobs(suite: Suite) -> list[Job]:
    """All data is read and checked before the first job is handed out. Recordings need no model."""
    work: dict[str, Targets | list[Request]] = {}
    for data, kind in suite.kinds.items():
        if kind == "words":
            work[data] = Design(suite.words(data), suite.axes).targets
        elif kind == "questions":
            work[data] = requests_for(suite.questions(data), suite.settings)
    if found := [Job(suite, pair, work[pair.data]) for pair in suite.pairs if work.get(pair.data)]:
        return found
    raise InputError("There is nothing to extract: give words to a local model, or questions to any.")
