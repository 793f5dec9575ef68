"""SHA-256 of values and files, for identities and checksums."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

_AT_ONCE = 1000
_as_json = json.JSONEncoder(sort_keys=True).encode


def digest(value: object) -> str:
    """The SHA-256 of anything JSON can hold; the order of a mapping's keys does not matter."""
    return hashlib.sha256(_as_json(value).encode()).hexdigest()


def list_digest(items: Sequence[object]) -> str:
    """`digest` of a long list, without ever holding all its JSON."""
    sha = hashlib.sha256(b"[")
    for start in range(0, len(items), _AT_ONCE):
        sha.update(b", " * bool(start) + _as_json(items[start : start + _AT_ONCE])[1:-1].encode())
    sha.update(b"]")
    return sha.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
