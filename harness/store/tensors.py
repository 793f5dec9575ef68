"""The store's tensor files, each named by its own SHA-256."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from harness.runtime.files import write_atomically


def write_tensors(folder: Path, arrays: Mapping[str, NDArray], header: dict[str, str] | None = None) -> Path:
    # safetensors writes an array's memory as it lies, whatever its strides.
    content = safetensors.numpy.save({name: np.asarray(arrays[name], order="C") for name in arrays}, header)
    path = folder / f"{hashlib.sha256(content).hexdigest()}.safetensors"
    write_atomically(path, content)
    return path
