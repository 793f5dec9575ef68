"""Fitted results, cached under their inputs, the source that computes them and library versions.

Only arrays are cached, never verdicts. The cache can be deleted at any time.
"""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from harness.core.digests import digest, file_digest
from harness.core.errors import InputError
from harness.store.models import Store
from harness.store.tensors import write_tensors

Arrays = Mapping[str, NDArray]


def cached(store: Store, inputs: object, compute: Callable[[], Arrays]) -> Arrays:
    folder = store.path / "analyses" / digest([inputs, _code()])[:24]
    for path in folder.glob("*.safetensors"):
        with suppress(OSError, SafetensorError):  # Pruned meanwhile, or not ours.
            if hashlib.sha256(content := path.read_bytes()).hexdigest() == path.stem:
                return safetensors.numpy.load(content)
    arrays = compute()
    with suppress(InputError):  # A read-only store can still be analysed.
        write_tensors(folder, arrays)
    return arrays


@cache
def _code() -> str:
    package = Path(__file__).parents[1]
    sources = [path for part in ("probing", "store") for path in sorted((package / part).rglob("*.py"))]
    sources = [path for path in sources if path.parent.name != "report"]
    return digest([*map(file_digest, sources), *map(version, ("numpy", "scipy", "scikit-learn"))])
