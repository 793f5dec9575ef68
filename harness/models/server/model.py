"""A model on a server, behind the store."""

import re
from collections.abc import Sequence
from functools import cached_property

from harness.core.errors import InputError, NotStored
from harness.data.requests import Reply, Request
from harness.models.options import ModelEntry, ModelOptions
from harness.models.server.client import Server
from harness.models.server.http import public_url
from harness.models.server.pinned import PinnedAnswers
from harness.models.server.record import ServerWeights, describe
from harness.models.server.unpinned import UnpinnedAnswers
from harness.store.models import Store
from harness.store.replies import request_key


class ServedModel:
    """An answerer on a server. Runs share answers only if a digest or a revision pins its weights."""

    def __init__(self, entry: ModelEntry, options: ModelOptions, store: Store) -> None:
        self._entry, self._options, self._store, self._server = entry, options, store, Server(entry, options)
        self._unpinned = UnpinnedAnswers(self._server, store)
        self._described = describe([], [])

    def check(self, requests: Sequence[Request]) -> None:
        """Raise InputError for a wrong address, key or model name. It asks one prompt in each mode."""
        if self._options.stored_only:
            self.answer(requests)
        else:
            self._answers.check({request_key(request): request for request in requests})

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        keys = list(map(request_key, requests))
        ask = self._pinned(self._entry.revision).stored if self._options.stored_only else self._answers.answer
        found = ask(dict(zip(keys, requests, strict=True)))
        replies = [found[key] for key in keys]
        if replies and not any(reply.answers for reply in replies):
            reason = replies[0].error or replies[0].note
            raise InputError(f"{self._server.where} answered no prompt: {reason}.")
        self._described = describe(requests, replies)
        return replies

    def finish(self, requests: Sequence[Request]) -> None:
        """Declare that the command which asked these has all its answers, so no later one resumes it."""
        if not (self._entry.revision or self._options.stored_only):
            self._unpinned.finish({request_key(request): request for request in requests})

    def identity(self) -> dict[str, str | None]:
        return {"source": self._entry.source, "revision": self._server.fingerprint()}

    def record(self) -> ServerWeights:
        """The model, and how its latest answers were asked for."""
        return {
            "backend": "server",
            "source": self._entry.source,
            "revision": self._server.fingerprint(),
            "base_url": public_url(self._entry),
            "model": self._entry.source,
            "fingerprint": self._server.fingerprint(),
            "stored_as": self._answers.stored_as,
            "chat_template": "the server's",
            **self._described,
            "notes": [*self._described["notes"], *self._answers.notes],
        }

    @cached_property
    def _answers(self) -> PinnedAnswers | UnpinnedAnswers:
        revision = self._server.fingerprint()
        return self._pinned(revision) if revision else self._unpinned

    def _pinned(self, revision: str | None) -> PinnedAnswers:
        if not revision:
            raise NotStored(
                f"--stored-only: stored replies of {self._entry.id} are found by --revision. State it."
                + self._stored_runs()
            )
        answers = PinnedAnswers(self._server, self._store, revision)
        if re.fullmatch(r"run-\w{4,}", revision) and not answers.exist():
            raise InputError(
                f"{self._store.path} holds no run of {self._entry.id} as {revision}. Check that tag, or for "
                "a new run give one that does not begin with run-." + self._stored_runs()
            )
        return answers

    def _stored_runs(self) -> str:
        runs = ", ".join(run.identity["revision"] for run in self._unpinned.runs())
        return runs and f" Runs that had no revision are stored as {runs}."
