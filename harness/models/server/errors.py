"""What a server's error means: whether the prompt, the account or the address is at fault."""

import json
import re
from collections.abc import Callable
from enum import Enum

from harness.core.errors import InputError


class Cause(Enum):
    TOO_LONG = "the prompt is too long"
    FILTERED = "a content filter refused the prompt"
    QUOTA = "the account's quota or credit is used up"
    BAD_KEY = "access denied"
    FORBIDDEN = "the request is forbidden"
    MOVED = "redirects are not followed"
    NO_ENDPOINT = "the server does not serve this model at this endpoint"
    UNKNOWN = "the server refused the prompt"


_WORDS = {
    Cause.TOO_LONG: r"context[ _](size|length|window)|max(imum)?[ _]model[ _]len|range of input length"
    r"|(prompt|input|message|text)s? (is |are |was )?too long|input token count.*exceeds|`inputs` tokens",
    Cause.FILTERED: r"content[ _-]?(filter|policy|management)|usage polic|moderation|flagged"
    r"|data_?inspection_?failed|inappropriate content|content exists risk",
    Cause.QUOTA: r"quota|credit|billing|(insufficient|account)[ _]balance|(key|spend\w*|usage) limit",
    Cause.BAD_KEY: r"(invalid|incorrect) api.key|api.key (is )?(not valid|invalid)",
    Cause.NO_ENDPOINT: r"(invalid|unknown|not a valid) model|model\b.{0,80}(not found|not exist)"
    r"|provide a chat template|(is|is not|not) a chat model|operation does not work with"
    r"|not support(ed)? (in )?(the )?(v1/)?(chat[ /])?completions",
}
_STATUSES = {
    401: Cause.BAD_KEY,
    402: Cause.QUOTA,
    413: Cause.TOO_LONG,
    **dict.fromkeys((404, 405, 501), Cause.NO_ENDPOINT),
    **dict.fromkeys(range(300, 400), Cause.MOVED),
}
_ADVICE = {
    Cause.QUOTA: "Add credit, or wait for the quota to be renewed.",
    Cause.FORBIDDEN: "Put a valid key in ${}, one that may use this model.",
    Cause.MOVED: "Give the final address as --base-url.",
    Cause.NO_ENDPOINT: "Check the model's name and the URL, which usually ends in /v1.",
}
_NO_CHAT = "the server takes no chat: {}. --no-chat-template sends every prompt as plain text"


class Refused(Exception):
    """The server declined the request."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"HTTP {status} {message[:300]!r}")
        self.status, self.message = status, message
        named = (cause for cause, words in _WORDS.items() if re.search(words, message, re.IGNORECASE))
        self.cause = _STATUSES.get(status) or next(named, Cause.FORBIDDEN if status == 403 else Cause.UNKNOWN)

    @property
    def may_pass(self) -> bool:
        """Whether it is worth waiting for. Limits by the minute are called quotas too."""
        if self.status == 429:
            return "insufficient_quota" not in self.message
        lasting = self.status == 501 or self.cause in (Cause.TOO_LONG, Cause.FILTERED)
        return self.status in (200, 408) or (self.status >= 500 and not lasting)

    def explained(self, where: str, key_env: str, *, chat: bool) -> InputError:
        cause = self.cause
        if cause is Cause.BAD_KEY:  # Its message is left out: it often quotes part of the key.
            return InputError(f"{where}: {cause.value} (HTTP {self.status}). Put a valid key in ${key_env}.")
        if cause is Cause.UNKNOWN:
            return InputError(f"{where}: the server now refuses prompts that it has answered: {self}.")
        message = f"{where}: {cause.value}: {self}. {_ADVICE.get(cause, '').format(key_env)}".strip()
        if cause in (Cause.NO_ENDPOINT, Cause.FORBIDDEN):
            return NoEndpoint(
                message, (_NO_CHAT if chat else "the server takes no plain prompt: {}").format(self)
            )
        return InputError(message)


class Unavailable(Exception):
    """A fault that may pass, such as an overloaded server or a cut connection."""

    def __init__(self, last: str, status: int | None = None, retry_after: float = 0) -> None:
        self.last, self.status, self.retry_after, self.attempts = last, status, retry_after, 1
        self.needs_no_pause = status in (200, 500) and not retry_after
        """One prompt can cause this fault, and then waiting would not help."""

    def explained(self, where: str) -> InputError:
        remedy = "the account's quota" if self.status == 429 else "that the server is running"
        return InputError(
            f"{where}: no answer in {self.attempts} attempts; the last gave {self.last}. "
            f"Check {remedy}, or lower --concurrency if it is overloaded."
        )


class Unanswered(Exception):
    """This prompt gets no answer, and the others may."""


class NoEndpoint(InputError):
    """The server takes no request in this mode. It may still take others."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


def read_error(status: int, text: str, hide: Callable[[str], str]) -> Refused:
    """The error in a response. OpenRouter sends status 200, with the real status as the error's code."""
    error = _error_in(text)
    code = error.get("code") if isinstance(error, dict) else None
    if status == 200 and isinstance(code, int) and 400 <= code < 600:
        status = code
    return Refused(status, hide(_reason(error)))


def _error_in(text: str) -> object:
    try:
        body = json.loads(text)
    except ValueError:
        return text
    if isinstance(body, list) and len(body) == 1:  # Gemini's.
        [body] = body
    return (body.get("error") or body) if isinstance(body, dict) else body


def _reason(error: object) -> str:
    """An error as text. JSON is rewritten in one known way, so that no escape disguises a secret."""
    if not (isinstance(error, dict) and error.get("message")):
        return error if isinstance(error, str) else json.dumps(error)
    reason = _reason(error["message"])
    metadata = error.get("metadata")
    if raw := isinstance(metadata, dict) and metadata.get("raw"):  # The provider's own, behind OpenRouter.
        reason += f": {_reason(_error_in(raw if isinstance(raw, str) else json.dumps(raw)))}"
    details = [error[key] for key in ("param", "code") if isinstance(error.get(key), str)]
    return reason + "".join(f" ({detail})" for detail in details if detail not in reason)
