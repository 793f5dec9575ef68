"""Finding the files that no longer match their checksums. Readers skip them; this names them."""

from collections.abc import Iterator
from pathlib import Path

from harness.core.digests import file_digest
from harness.store.documents import read_document

TENSORS = "[0-9a-f]" * 64 + ".safetensors"
"""A glob for the store's own tensor files, which are named by their SHA-256."""


def damaged(stored: Path, *, contents: bool = True) -> Iterator[Path]:
    """Without `contents` only the model's identity is read, which is quick."""
    patterns = (
        ("model.json", "bundles/*.json", "replies/*.json", "witnesses/*.json")
        if contents
        else ("model.json",)
    )
    for pattern in patterns:
        yield from (path for path in sorted(stored.glob(pattern)) if read_document(path) is None)
    if contents:
        yield from (
            path for path in sorted(stored.glob(f"states/{TENSORS}")) if file_digest(path) != path.stem
        )
