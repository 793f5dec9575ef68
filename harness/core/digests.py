"""SHA-256 of values and files, for identities and checksums."""

import hashlib
import json
from pathlib import Path

_as_json = json.JSONEncoder(sort_keys=True).encode


def digest(value: object) -> str:
    """The SHA-256 of anything JSON can hold; the order of a mapping's keys does not matter."""
    return hashlib.sha256(_as_json(value).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
