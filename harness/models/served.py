"""A model on a server, behind the store."""

from collections.abc import Generator, Sequence
from typing import Any

from harness.data.requests import Reply, Request
from harness.errors import NotStored
from harness.models.options import ModelEntry, ModelOptions
from harness.models.replying import collect, stored_replies
from harness.models.server import Server
from harness.models.server_http import public_url
from harness.store.shelves import Store

ASKING = 1
"""Raise it whenever a change gives the same request another reply."""


class ServedModel:
    """Weights can change behind one name, so replies are stored only under a digest or a stated revision."""

    def __init__(self, entry: ModelEntry, options: ModelOptions, store: Store) -> None:
        self._entry, self._options, self._store, self._server = entry, options, store, Server(entry, options)

    def check(self, requests: Sequence[Request]) -> None:
        """Raise InputError for a wrong address, key or model name. It costs one request."""
        if requests and not self._options.stored_only:
            self.answer(requests[:1])

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        if self._options.stored_only and not self._entry.revision:
            raise NotStored(
                f"--stored-only: stored replies of {self._entry.id} are found by --revision. State it."
            )
        if self._server.fingerprint() is None:
            return collect(self._entry.id, requests, self._replies, None)
        identity = {"backend": "server", "url": public_url(self._entry), "asking": ASKING, **self.identity()}
        shelf = next((shelf for shelf in self._store.shelves() if shelf.identity == identity), None)
        if shelf and (found := stored_replies(shelf, requests)):
            return found
        if self._options.stored_only:
            raise NotStored(
                f"--stored-only: {self._store.path} lacks replies of {self._entry.id} to these "
                f"{len(requests):,} prompts."
            )
        shelf = self._store.shelf(identity, {})
        shelf.name(self._entry.id)
        return collect(self._entry.id, requests, self._replies, shelf)

    def identity(self) -> dict[str, Any]:
        return {"source": self._entry.source, "revision": self._server.fingerprint()}

    def record(self) -> dict[str, Any]:
        return {
            "backend": "server",
            **self.identity(),
            **self._server.record(),
            "chat_template": "the server's",
        }

    def _replies(self, requests: Sequence[Request]) -> Generator[dict[int, Reply], None, None]:
        yield from self._server.replies(requests)
