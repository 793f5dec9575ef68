"""HTTP to one server: its key, retries, and keeping secrets out of everything that leaves here.

The openai client is not used: it sends OPENAI_* variables to any host, and takes any 200 for an answer.
"""

import base64
import json
import logging
import os
import random
import re
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum, auto
from functools import cache, partial
from typing import TYPE_CHECKING, Self, TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from harness.core.errors import InputError
from harness.models.options import ModelEntry
from harness.models.server.errors import Unavailable, read_error

if TYPE_CHECKING:
    from ssl import SSLContext

Parsed = TypeVar("Parsed")

PAUSES = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
"""Seconds between attempts. Together they outlast a rate limit that is counted by the minute."""
LONGEST_PAUSE = 120.0
ATTEMPTS_AT_ONCE = 4
UNREACHED_ATTEMPTS = 3
"""The limit for an address that has never taken a connection: it is more likely mistyped than busy."""
REPLY_SECONDS = 600.0
CONNECT_SECONDS = 10.0
SHORTEST_SECRET = 8
"""The shortest secret hidden in a model's text. Hiding a placeholder such as "A" would change answers."""


class Retry(Enum):
    NEVER = auto()
    AT_ONCE = auto()
    """Without pauses, for faults that one prompt can cause. Patiently for the others."""
    PATIENTLY = auto()


def public_url(entry: ModelEntry) -> str:
    """The server's URL without the parts that can hold secrets: user, password, query and fragment."""
    with suppress(ValueError):
        url = urlsplit(entry.base_url or "")
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and url.geturl().isprintable():
            return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"
    raise InputError(f"{entry.source}: the base URL must look like http://localhost:8080/v1.")


def check_key_has_one_host(entries: Iterable[ModelEntry]) -> None:
    """Refuse a run that would send the default key to several hosts, as it belongs to only one of them."""
    sharing = [
        entry
        for entry in entries
        if entry.base_url
        and "api_key_env" not in entry.model_fields_set
        and _credentials(entry)[0].get("Authorization", "").startswith("Bearer")
    ]
    if len(hosts := sorted({urlsplit(public_url(entry)).hostname or "" for entry in sharing})) > 1:
        raise InputError(
            f"${sharing[0].api_key_env} would go to {' and to '.join(hosts)}. Register each server in "
            "miqyas.toml with the `api_key_env` that holds its own key, or unset the variable."
        )


def _key(entry: ModelEntry) -> str:
    key = os.environ.get(entry.api_key_env, "").strip()
    if key.isascii() and key.isprintable():
        return key
    del key  # pytest --showlocals prints this frame.
    raise InputError(f"${entry.api_key_env} holds a character that no key has. Set it to the key alone.")


def _credentials(entry: ModelEntry) -> tuple[dict[str, str], list[str]]:
    """The headers that authorize a request, and each form in which a server might echo a secret."""
    key = _key(entry)
    url = urlsplit(entry.base_url or "")
    secrets = {key, unquote(url.password or url.username or "")}
    secrets |= {value for _, value in parse_qsl(url.query) if len(value) >= SHORTEST_SECRET}
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    if url.username:
        login = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
        headers = {"Authorization": f"Basic {login}"}
        secrets.add(login)
    forms = {
        form for secret in secrets for form in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1])
    }
    return headers, sorted(forms - {""}, key=len, reverse=True)


@cache
def _certificates() -> "SSLContext":
    """The TLS context, made once: that takes longer than a request to a local server."""
    import httpx2

    return httpx2.create_ssl_context()


class Connection:
    """An HTTP client that threads may share. It follows no redirect, so the key goes to one host only."""

    def __init__(self, entry: ModelEntry, concurrency: int) -> None:
        import httpx2

        self.stop = threading.Event()
        """Once set, no request is tried again."""
        self._url = public_url(entry)
        self._query = urlsplit(entry.base_url or "").query
        self._headers, self._secrets = _credentials(entry)
        self._reached = False
        self._client = httpx2.Client(
            timeout=httpx2.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=concurrency),
            headers=self._headers,
            follow_redirects=False,
            verify=_certificates(),
        )

    def __enter__(self) -> Self:
        logging.getLogger("httpx2").addFilter(self._hide_in_log)
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()
        logging.getLogger("httpx2").removeFilter(self._hide_in_log)

    def hide(self, text: str, *, short: bool = False) -> str:
        """`text` without the secrets. With `short`, also without short ones and the ends of long ones."""
        for secret in self._secrets:
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        for secret in self._secrets if short else ():
            ends = rf"{re.escape(secret[:6])}[^\s'\"]*|{re.escape(secret[-4:])}"
            shown = ends if len(secret) >= SHORTEST_SECRET else re.escape(secret)
            text = re.sub(rf"(?<!\w)(?:{shown})(?!\w)", "[hidden]", text)
        return text

    def peek(self, path: str) -> bytes:
        """The body from one GET, which is not retried. Empty unless it succeeds."""
        import httpx2

        with suppress(httpx2.RequestError):
            response = self._client.get(self._join(path), timeout=CONNECT_SECONDS)
            if response.status_code == 200:
                return response.content
        return b""

    def post(
        self, path: str, body: object, parse: Callable[[bytes], Parsed], retry: Retry = Retry.PATIENTLY
    ) -> Parsed:
        """POST until `parse` takes the response without a ValueError."""
        attempts = 0
        while isinstance(outcome := self._attempt(path, body, parse), Unavailable):
            attempts = outcome.attempts = attempts + 1
            if retry is Retry.AT_ONCE and outcome.needs_no_pause:
                again = attempts < ATTEMPTS_AT_ONCE and not self.stop.is_set()
            else:
                hopeless = retry is Retry.NEVER or (attempts >= UNREACHED_ATTEMPTS and not self._reached)
                again = not hopeless and self.pause(attempts, outcome.retry_after)
            if not again:
                raise outcome
        return outcome

    def pause(self, attempts: int, at_least: float = 0) -> bool:
        """Wait after so many failed attempts. False if no more may follow."""
        if attempts > len(PAUSES):
            return False
        seconds = max(PAUSES[attempts - 1] * random.uniform(1, 1.25), at_least)
        return not self.stop.wait(min(seconds, LONGEST_PAUSE))

    def _attempt(self, path: str, body: object, parse: Callable[[bytes], Parsed]) -> Parsed | Unavailable:
        import httpx2

        try:
            response = self._client.post(self._join(path), json=body)
        except httpx2.RequestError as error:
            self._reached |= not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            return Unavailable(f"{type(error).__name__} {self.hide(str(error), short=True)[:300]!r}")
        self._reached = True
        if response.status_code == 200:
            with suppress(ValueError):
                return parse(response.content)
        refusal = read_error(response.status_code, response.text, partial(self.hide, short=True))
        if not refusal.may_pass:
            raise refusal
        seconds = re.fullmatch(r"\d+(\.\d+)?", response.headers.get("retry-after", ""))
        what = f"{refusal}, which is not a completion" if refusal.status == 200 else str(refusal)
        return Unavailable(what, refusal.status, float(seconds[0]) if seconds else 0)

    def _join(self, path: str) -> str:
        """The URL of a path. One that starts with a slash lies beside /v1, and any other under it."""
        url = self._url.removesuffix("/v1") if path.startswith("/") else f"{self._url}/"
        return f"{url}{path}?{self._query}".removesuffix("?")

    def _hide_in_log(self, record: logging.LogRecord) -> bool:
        """Take secrets out of a log record, as httpx2 logs each URL whole."""
        record.msg, record.args = self.hide(re.sub(r"\?\S+", "", record.getMessage())), ()
        return True
