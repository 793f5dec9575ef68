"""Replies of a server whose weights a revision or a digest pins, so that every run may reuse them."""

from dataclasses import replace

from harness.core.errors import InputError, NotStored
from harness.data.requests import Reply
from harness.models.server import formats, thoughts
from harness.models.server.asker import Asker, Requests
from harness.runtime.progress import say
from harness.store.models import Store, StoredModel
from harness.store.replies import read_replies, write_replies


class PinnedAnswers:
    def __init__(self, asker: Asker, store: Store, revision: str) -> None:
        self._asker, self._store = asker, store
        self._identity = {**asker.model, "revision": revision}
        self.stored_as = revision
        self.notes: list[str] = []

    def exist(self) -> bool:
        return bool(self._read() or self._read(asking=1))

    def check(self, requests: Requests) -> None:
        for replies in self._asker.first_replies(requests, self._first_version() | self._read()):
            with (stored := self._stored_model()).locked():
                write_replies(stored, replies)

    def stored(self, requests: Requests) -> dict[str, Reply]:
        stored = self._first_version() | self._read()
        if missing := len(requests.keys() - stored.keys()):
            raise NotStored(
                f"--stored-only: {self._store.path} lacks replies of {self._asker.name} to {missing:,} of "
                f"these {len(requests):,} prompts."
            )
        return stored

    def answer(self, requests: Requests) -> dict[str, Reply]:
        """A run that has a stored reply to every prompt goes on while the server is down."""
        earlier, own = self._first_version(), self._read()
        self._asker.note_answered(requests, earlier | own)
        try:
            kept = self._still_given({key: requests[key] for key in requests if key in earlier}, earlier, own)
            rest = {key: request for key, request in requests.items() if key not in kept}
            if any(key not in own or self._asker.worth_asking_again(own[key]) for key in rest):
                own |= self._asker.fill(self._stored_model(), rest)
        except InputError as error:
            if not requests.keys() <= earlier.keys() | own.keys():
                raise
            say(f"{error}\nThe stored replies of {self._asker.name} are used as they are.")
            own = self._read()
        return earlier | own

    def _first_version(self) -> dict[str, Reply]:
        """Replies of the first release, which read likelihoods inside any reasoning but <think>."""
        return {
            key: replace(reply, logprobs=None, note=formats.THINKS)
            if reply.logprobs and thoughts.is_marked(reply.text or "")
            else reply
            for key, reply in self._read(asking=1).items()
        }

    def _still_given(self, requests: Requests, earlier: dict[str, Reply], own: dict[str, Reply]) -> set[str]:
        """The keys of those first-release replies that the same request would get again. Adds to `own`."""
        server = self._asker.server
        if not requests or server.has_ollama_api:  # They may have been cut, and were penalized.
            return set()
        kept = [
            key
            for key, request in requests.items()
            if earlier[key].text != ""  # A filter's silence was taken for an answer.
            and (request.thinking or not thoughts.is_unfinished(earlier[key].text or ""))
            and (request.chat or not server.is_ollama)
        ]
        without = [key for key in kept if earlier[key].note == formats.REFUSES_LOGPROBS]
        if (
            without and without[0] not in own
        ):  # Logprobs were given up at any refusal. One reply shows if rightly.
            own |= self._asker.fill(self._stored_model(), {without[0]: requests[without[0]]})
        return set(kept) - (set(without) if without and own[without[0]].logprobs else set())

    def _read(self, **other: int) -> dict[str, Reply]:
        stored = next((one for one in self._store.models() if one.identity == self._identity | other), None)
        return read_replies(stored) if stored else {}

    def _stored_model(self) -> StoredModel:
        stored = self._store.model(self._identity, {})
        stored.name(self._asker.name)
        return stored
