"""Asking a server for the replies that the store lacks."""

from collections.abc import Iterator, Mapping
from functools import partial

from harness.core.errors import InputError
from harness.data.messages import counted
from harness.data.requests import Reply, Request
from harness.models.options import ModelEntry
from harness.models.replying import collect
from harness.models.server.client import Server
from harness.models.server.fitting import kind
from harness.models.server.http import public_url
from harness.models.server.trial import all_replies, trial
from harness.store.models import StoredModel
from harness.store.replies import read_replies

Requests = Mapping[str, Request]
"""By the key under which each one's reply is stored."""

ASKING = 2
"""Raise it whenever a change gives the same request another reply."""


class Asker:
    def __init__(self, entry: ModelEntry, server: Server) -> None:
        self.name, self.server = entry.id, server
        self.model = {"backend": "server", "url": public_url(entry), "asking": ASKING, "source": entry.source}
        """A stored model's identity, but for the revision."""

    def first_replies(self, requests: Requests, known: Mapping[str, Reply]) -> Iterator[dict[str, Reply]]:
        """Those of the few requests that show what the server can do. None if all are known."""
        self.note_answered(requests, known)
        missing = [key for key in requests if key not in known]
        for group in trial(self.server, [requests[key] for key in missing]):
            yield {missing[index]: reply for index, reply in group.items()}

    def ask(self, requests: Requests) -> dict[str, Reply]:
        """Without storing anything."""
        keys, groups = list(requests), all_replies(self.server, list(requests.values()))
        return {keys[index]: reply for group in groups for index, reply in group.items()}

    def fill(self, stored: StoredModel, requests: Requests) -> dict[str, Reply]:
        """The reply to each request, from the store or else from the server."""
        ask = partial(all_replies, self.server)
        try:
            replies = collect(self.name, list(requests.values()), ask, stored, self.worth_asking_again)
        except InputError as error:
            if kept := [reply for reply in read_replies(stored).values() if reply.answers]:
                advice = self._how_to_resume(stored.identity["revision"], kept)
                raise InputError(f"{error} The store holds {counted(len(kept), 'answer')}{advice}") from None
            raise
        return dict(zip(requests, replies, strict=True))

    def _how_to_resume(self, revision: str, kept: list[Reply]) -> str:
        if revision == self.server.fingerprint():
            return ", and the same command resumes the run."
        named = f"write @{revision} after the model's name, in --model or --baseline."
        if any(reply.sent and reply.sent.temperature != 0 for reply in kept):
            return (
                ". They were sampled and cannot be checked, so the same command asks everything again. "
                f"To resume the run, {named}"
            )
        return f", and the same command resumes the run if a few come out the same. To skip that, {named}"

    def note_answered(self, requests: Requests, known: Mapping[str, Reply]) -> None:
        """Tell the server which prompts it is known to answer, so that it can tell one refusal from all."""
        names = (reply.sent.answered_as for reply in known.values() if reply.sent and reply.answers)
        self.server.answers_as = next(filter(None, names), self.server.answers_as)
        for key, request in requests.items():
            if key in known and known[key].answers:
                self.server.answered.setdefault(kind(request), request)

    def worth_asking_again(self, reply: Reply) -> bool:
        """Filters and contexts get changed. A missing endpoint is tried again only if nothing is answered."""
        return bool(reply.error) and not (reply.unsupported and self.server.answered)
