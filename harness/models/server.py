"""A model behind an OpenAI-compatible server: llama.cpp, vLLM, Ollama or a hosted API."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from harness.data.requests import Reply, Request
from harness.errors import InputError
from harness.models import server_formats as formats
from harness.models.options import ModelEntry, ModelOptions
from harness.models.server_http import Connection, Refused, Unavailable, public_url
from harness.models.server_pool import in_groups

TOO_LONG = re.compile(r"context[ _](size|length|window)|max(imum)?[ _]model[ _]len|too long", re.IGNORECASE)


class Server:
    """Constructing one touches neither the network nor the key."""

    def __init__(self, entry: ModelEntry, options: ModelOptions) -> None:
        self._entry = entry
        self._concurrency = options.concurrency
        self._url = public_url(entry)
        self._refused: dict[tuple[bool, bool], frozenset[str]] = {}
        """Parameters that the server does not take, by whether the request is a chat and thinks."""
        self._answered_as: set[str] = set()

    def fingerprint(self) -> str | None:
        """What pins the weights: the user's revision, else the server's digest. None if nothing does."""
        return self._entry.revision or self._digest

    def record(self) -> dict[str, Any]:
        """Facts for the measurement record. The last two cover the replies fetched so far."""
        return {
            "base_url": self._url,
            "model": self._entry.source,
            "fingerprint": self.fingerprint(),
            "decoding": formats.GREEDY,
            "top_logprobs": formats.TOP,
            "thinking_off": formats.thinking_switches(False),
            "thinking_on": formats.thinking_switches(True),
            "refused_parameters": sorted(frozenset().union(*self._refused.values())),
            "answered_as": sorted(self._answered_as),
        }

    def replies(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        """Replies by index, in groups as they finish. What has finished comes before any error."""
        with Connection(self._entry, self._concurrency) as connection:
            ask = partial(self._ask, connection)
            yield from in_groups(ask, requests, self._concurrency, connection.stop)

    @cached_property
    def _digest(self) -> str | None:
        """Only Ollama has one. Its imitators list digests that do not follow the weights."""
        with Connection(self._entry, 1) as connection:
            if connection.peek("") != b"Ollama is running":
                return None
            return formats.ollama_digest(connection.peek("api/tags"), self._entry.source)

    def _ask(self, connection: Connection, request: Request) -> Reply:
        try:
            completion, refused = self._complete(connection, request)
        except (Refused, Unavailable) as failure:
            raise InputError(self._explain(request, failure)) from None
        if completion.model:
            self._answered_as.add(connection.hide(completion.model))
        reply = formats.reply(request, completion, refused)
        return replace(reply, text=reply.text and connection.hide(reply.text))

    def _complete(
        self, connection: Connection, request: Request
    ) -> tuple[formats.Completion, frozenset[str]]:
        """Ask again without each optional parameter that the server objects to, and remember which."""
        kind = (request.chat, request.thinking)
        path = "chat/completions" if request.chat else "completions"
        refused = self._refused.get(kind, frozenset())
        while True:
            body = formats.body(self._entry.source, request, refused)
            try:
                completion = connection.post(path, body, formats.Completion.model_validate_json)
            except Refused as refusal:
                parameter = formats.blamed(refusal.message, body)
                if parameter is None or _too_long(refusal):
                    raise
                refused |= {parameter}
            else:
                self._refused[kind] = refused | self._refused.get(kind, frozenset())
                return completion, refused

    def _explain(self, request: Request, failure: Refused | Unavailable) -> str:
        where = f"{self._entry.source} at {self._url}, prompt {request.id}"
        if isinstance(failure, Unavailable):
            return (
                f"{where}: {failure}. Check that the server is running, "
                "or lower --concurrency if it is overloaded."
            )
        status = f"HTTP {failure.status}"
        if failure.status in (401, 403):  # Their messages are left out: they often quote part of the key.
            return f"{where}: access denied ({status}). Put a valid key in ${self._entry.api_key_env}."
        if 300 <= failure.status < 400:
            return f"{where}: redirects are not followed ({status}). Give the final address as --base-url."
        if _too_long(failure):
            return (
                f"{where}: the prompt is too long ({failure}). "
                "Give the server a larger context, or shorten that question."
            )
        return f"{where}: {failure}. Check the model's name and the URL, which usually ends in /v1."


def _too_long(refusal: Refused) -> bool:
    return refusal.status == 413 or bool(TOO_LONG.search(refusal.message))
