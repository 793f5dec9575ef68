"""A model on a server, behind the store."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from harness.core.errors import InputError, NotStored
from harness.data.requests import Reply, Request
from harness.models.options import ModelEntry, ModelOptions
from harness.models.server.asker import Asker
from harness.models.server.client import Server
from harness.models.server.pinned import PinnedAnswers
from harness.models.server.record import describe
from harness.models.server.runs import Run, UnpinnedAnswers
from harness.store.models import Store
from harness.store.replies import request_key


class ServedModel:
    """Weights can change behind one name, so a finished run is reused only under a digest or a revision.

    With neither, one instance is one run.
    """

    def __init__(self, entry: ModelEntry, options: ModelOptions, store: Store) -> None:
        self._entry, self._options, self._store, self._server = entry, options, store, Server(entry, options)
        self._asker = Asker(entry, self._server)
        self._described = describe([], [])

    def check(self, requests: Sequence[Request]) -> None:
        """Raise InputError for a wrong address, key or model name. It asks one prompt of each kind."""
        if self._options.stored_only:
            self.answer(requests)
        else:
            self._answers.check({request_key(request): request for request in requests})

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        keys = list(map(request_key, requests))
        ask = self._stored().stored if self._options.stored_only else self._answers.answer
        found = ask(dict(zip(keys, requests, strict=True)))
        replies = [found[key] for key in keys]
        if replies and not any(reply.answers for reply in replies):
            raise InputError(
                f"{self._server.where} answered no prompt: {replies[0].error or replies[0].note}."
            )
        self._described = describe(requests, replies)
        return replies

    def finish(self, requests: Sequence[Request]) -> None:
        """Declare that the command which asked these has all its answers, so no later one resumes it."""
        if not (self._entry.revision or self._options.stored_only):
            for run in Run.stored(self._store, self._asker.model):
                run.finish(list(dict.fromkeys(map(request_key, requests))))

    def identity(self) -> dict[str, Any]:
        return {"source": self._entry.source, "revision": self._server.fingerprint()}

    def record(self) -> dict[str, Any]:
        """Of the latest answers."""
        return {
            "backend": "server",
            **self.identity(),
            "base_url": self._asker.model["url"],
            "model": self._entry.source,
            "fingerprint": self._server.fingerprint(),
            "stored_as": self._answers.stored_as,
            "chat_template": "the server's",
            **self._described,
            "notes": [*self._described["notes"], *self._answers.notes],
        }

    @cached_property
    def _answers(self) -> PinnedAnswers | UnpinnedAnswers:
        if revision := self._server.fingerprint():
            return self._pinned(revision)
        return UnpinnedAnswers(self._asker, self._store)

    def _stored(self) -> PinnedAnswers:
        if self._entry.revision:
            return self._pinned(self._entry.revision)
        raise NotStored(
            f"--stored-only: stored replies of {self._entry.id} are found by --revision. State it."
            + self._stored_runs()
        )

    def _pinned(self, revision: str) -> PinnedAnswers:
        answers = PinnedAnswers(self._asker, self._store, revision)
        if re.fullmatch(r"run-\w{4,}", revision) and not answers.exist():
            raise InputError(
                f"{self._store.path} holds no run of {self._entry.id} as {revision}. Check that tag, or for "
                "a new run give one that does not begin with run-." + self._stored_runs()
            )
        return answers

    def _stored_runs(self) -> str:
        runs = ", ".join(run.revision for run in Run.stored(self._store, self._asker.model))
        return runs and f" Runs that had no revision are stored as {runs}."
