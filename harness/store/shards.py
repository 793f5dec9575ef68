"""A shard is one safetensors file of states, named by its own SHA-256.

Its tensor `states` is (1 + n_blocks, n_states, width). Its header lists the examples and, for each,
the row of every site; examples that share a prefix share rows.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from harness.core.digests import file_digest
from harness.data.examples import Encoding, Example, Target
from harness.store.tensors import write_tensors


@dataclass(frozen=True, slots=True)
class Shard:
    path: Path
    model: str
    """The name of the stored model that it was made for."""
    shape: tuple[int, ...]
    examples: Sequence[Example]
    rows: Sequence[Sequence[int]]
    """For each example, the row of each of its `sites`."""
    reference: bool
    """Whether it holds a reference forward's states, which check the others and are never analysed."""

    def intact(self) -> bool:
        return file_digest(self.path) == self.path.stem

    def layer(self, layer: int) -> NDArray[np.float32]:
        """(n_states, width). Layer 0 is the embedding output."""
        with safe_open(self.path, "numpy") as file:
            return _widen(file.get_slice("states")[layer])

    def states(self, rows: Sequence[int] | None = None) -> NDArray[np.float32]:
        """(1 + n_blocks, n_rows, width)"""
        with safe_open(self.path, "numpy") as file:
            if rows is None:
                return _widen(file.get_tensor("states"))
            return _widen(np.stack([file.get_slice("states")[:, row] for row in rows], axis=1))


def write_shard(
    folder: Path,
    examples: Sequence[Example],
    rows: Sequence[Sequence[int]],
    states: NDArray[np.float32],
    *,
    reference: bool = False,
) -> Shard:
    prompts = {example.target.prompt: example.encoding for example in examples}
    number = {prompt: index for index, prompt in enumerate(prompts)}
    header = {
        "shelf": folder.name,
        "witness": reference,
        "prompts": [
            {"prompt": prompt, "ids": one.ids, "pieces": one.pieces, "offsets": one.offsets}
            for prompt, one in prompts.items()
        ],
        "examples": [
            {"prompt": number[example.target.prompt], **_describe(example), "rows": list(own)}
            for example, own in zip(examples, rows, strict=True)
        ],
    }
    path = write_tensors(folder / "states", {"states": _narrow(states)}, {"miqyas": json.dumps(header)})
    return Shard(path, folder.name, states.shape, examples, rows, reference)


def read_shard(path: Path) -> Shard | None:
    """A shard from its header alone, or None when the file is absent or the header is damaged."""
    try:
        with safe_open(path, "numpy") as file:
            header, shape = json.loads(file.metadata()["miqyas"]), tuple(file.get_slice("states").get_shape())
        prompts = [
            (p["prompt"], Encoding(tuple(p["ids"]), tuple(p["pieces"]), tuple(map(tuple, p["offsets"]))))
            for p in header["prompts"]
        ]
        examples = []
        for example in header["examples"]:
            (prompt, encoding), (start, end) = prompts[example["prompt"]], example["span"]
            target = Target(prompt=prompt, start=start, end=end)
            examples.append(Example(target=target, encoding=encoding, tokens=tuple(example["tokens"])))
        rows = [example["rows"] for example in header["examples"]]
        return Shard(path, header["shelf"], shape, examples, rows, header["witness"])
    except (FileNotFoundError, SafetensorError, ValueError, LookupError, TypeError):
        return None


def _describe(example: Example) -> dict[str, object]:
    target = example.target
    return {
        "target": target.text,
        "span": (target.start, target.end),
        "byte_span": target.byte_span,
        "rule": "overlap",
        "tokens": example.tokens,
        "count": len(example.tokens),
        "last": example.tokens[-1],
        "spill": example.spill,
    }


def _narrow(states: NDArray[np.float32]) -> NDArray:
    """The states as stored: only their upper 16 bits if they came from bfloat16, which loses nothing."""
    bits = np.ascontiguousarray(states).view(np.uint32)
    is_wide = any((layer & 0xFFFF).any() for layer in bits)
    return bits.view(np.float32) if is_wide else (bits >> 16).astype(np.uint16)


def _widen(stored: NDArray) -> NDArray[np.float32]:
    return (stored.astype(np.uint32) << 16).view(np.float32) if stored.dtype == np.uint16 else stored
