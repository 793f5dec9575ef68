"""The store's JSON files: versioned, checksummed, and written atomically."""

import json
from pathlib import Path
from typing import Any

from harness.core.digests import digest
from harness.core.errors import InputError
from harness.runtime.files import write_atomically

FORMAT = 1
"""The version of the store's format. A release that raises it must still open every earlier one."""


def write_document(path: Path, content: Any) -> None:
    document = {"format": FORMAT, "sha256": digest([FORMAT, content]), "content": content}
    write_atomically(path, json.dumps(document).encode())


def read_document(path: Path) -> Any | None:
    """The content, or None when the file is absent or damaged."""
    try:
        document = json.loads(path.read_bytes())
        if document["sha256"] != digest([document["format"], document["content"]]):
            return None
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Choose another --store.") from error
    if document["format"] > FORMAT:
        raise InputError(
            f"{path} has store format {document['format']}, from a later Miqyas. Upgrade to read it."
        )
    return document["content"]
