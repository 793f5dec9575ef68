"""Answers of a server whose weights a revision or a digest pins, so that every run may reuse them."""

from dataclasses import replace

from harness.core.errors import InputError, NotStored
from harness.data.requests import Reply
from harness.models.server import formats, reasoning
from harness.models.server.answers import ASKING, Answers, Requests
from harness.runtime.progress import say
from harness.store.models import StoredModel
from harness.store.replies import read_replies, write_replies


class PinnedAnswers(Answers):
    def exist(self) -> bool:
        return bool(self._read() or self._read(asking=1))

    def check(self, requests: Requests) -> None:
        for replies in self._preflight(requests, self._first_release() | self._read()):
            with (stored := self._stored_model()).locked():
                write_replies(stored, replies)

    def stored(self, requests: Requests) -> dict[str, Reply]:
        stored = self._first_release() | self._read()
        if missing := len(requests.keys() - stored.keys()):
            raise NotStored(
                f"--stored-only: {self._store.path} lacks replies of {self._name} to {missing:,} of "
                f"these {len(requests):,} prompts."
            )
        return stored

    def answer(self, requests: Requests) -> dict[str, Reply]:
        """The replies by key. If each request has a stored one, a server that is down is no error."""
        earlier, own = self._first_release(), self._read()
        self._learn_from(requests, earlier | own)
        try:
            kept = self._still_given({key: requests[key] for key in requests if key in earlier}, earlier, own)
            rest = {key: request for key, request in requests.items() if key not in kept}
            if any(key not in own or self._worth_asking_again(own[key]) for key in rest):
                own |= self._fill(self._stored_model(), rest)
        except InputError as error:
            if not requests.keys() <= earlier.keys() | own.keys():
                raise
            say(f"{error}\nThe stored replies of {self._name} are used as they are.")
            own = self._read()
        return earlier | own

    def _first_release(self) -> dict[str, Reply]:
        """The first release's replies, less the likelihoods that it read inside reasoning."""
        return {
            key: replace(reply, logprobs=None, note=formats.THINKS)
            if reply.logprobs and reasoning.is_marked(reply.text or "")
            else reply
            for key, reply in self._read(asking=1).items()
        }

    def _still_given(self, requests: Requests, earlier: dict[str, Reply], own: dict[str, Reply]) -> set[str]:
        """The keys of those first-release replies that the same request would get again. Adds to `own`."""
        if not requests or self._server.ollama.has_api:  # They may have been cut, and were penalized.
            return set()
        kept = [
            key
            for key, request in requests.items()
            if earlier[key].text != ""  # A filter's silence was taken for an answer.
            and (request.thinking or not reasoning.is_unfinished(earlier[key].text or ""))
            and (request.chat or not self._server.ollama.is_running)
        ]
        # That release gave logprobs up at any refusal. One new reply shows whether it was right to.
        without = [key for key in kept if earlier[key].note == formats.REFUSES_LOGPROBS]
        if without and without[0] not in own:
            own |= self._fill(self._stored_model(), {without[0]: requests[without[0]]})
        return set(kept) - (set(without) if without and own[without[0]].logprobs else set())

    def _read(self, asking: int = ASKING) -> dict[str, Reply]:
        identity = self._identity | {"revision": self.stored_as, "asking": asking}
        return next((read_replies(one) for one in self._store.models() if one.identity == identity), {})

    def _stored_model(self) -> StoredModel:
        stored = self._store.model(self._identity | {"revision": self.stored_as}, {})
        stored.name(self._name)
        return stored
