"""What a server's error means: whether the prompt, the account or the address is at fault."""

import json
import re
from collections.abc import Callable
from enum import Enum


class Cause(Enum):
    TOO_LONG = "the prompt is too long"
    FILTERED = "a content filter refused the prompt"
    QUOTA = "the account's quota or credit is used up"
    BAD_KEY = "the key was refused"
    FORBIDDEN = "access denied"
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


class Refused(Exception):
    """The server declined the request."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"HTTP {status} {message[:300]!r}")
        self.status = status
        self.message = message

    @property
    def cause(self) -> Cause:
        named = (cause for cause, words in _WORDS.items() if re.search(words, self.message, re.IGNORECASE))
        return _STATUSES.get(self.status) or next(
            named, Cause.FORBIDDEN if self.status == 403 else Cause.UNKNOWN
        )

    @property
    def may_pass(self) -> bool:
        """Whether it is worth waiting for. Limits by the minute are called quotas too."""
        if self.status == 429:
            return "insufficient_quota" not in self.message
        lasting = self.status == 501 or self.cause in (Cause.TOO_LONG, Cause.FILTERED)
        return self.status in (200, 408) or (self.status >= 500 and not lasting)


class Unavailable(Exception):
    """Every attempt failed."""

    def __init__(self, attempts: int, last: str, status: int | None, *, hurried: bool = False) -> None:
        super().__init__(f"no answer in {attempts} attempts; the last gave {last}")
        self.last = last
        self.hurried = hurried
        """The attempts were made without the full pauses."""
        self.status = status


def read_error(status: int, text: str, hide: Callable[[str], str]) -> Refused:
    """OpenRouter sends a provider's failure with status 200, and the real status as the error's code."""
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
    """JSON is rewritten in one known way, so that no choice of escapes disguises a secret."""
    if not (isinstance(error, dict) and error.get("message")):
        return error if isinstance(error, str) else json.dumps(error)
    reason = _reason(error["message"])
    metadata = error.get("metadata")
    if raw := isinstance(metadata, dict) and metadata.get("raw"):  # The provider's own, behind OpenRouter.
        reason += f": {_reason(_error_in(raw if isinstance(raw, str) else json.dumps(raw)))}"
    details = [error[key] for key in ("param", "code") if isinstance(error.get(key), str)]
    return reason + "".join(f" ({detail})" for detail in details if detail not in reason)
