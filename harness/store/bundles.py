"""A bundle is a manifest that puts shards' examples in a data set's order. It needs no weights."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness.core.digests import digest
from harness.data.examples import Example, Target
from harness.runtime.progress import say
from harness.runtime.threads import in_order
from harness.store.documents import read_document, write_document
from harness.store.models import StoredModel
from harness.store.shards import Shard, read_shard

Targets = Mapping[str, Sequence[Target]]
"""For each prompt's name, one target for each row of the data."""

_HASHING_LANES = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Bundle:
    model: StoredModel
    shards: Sequence[Shard]
    places: Mapping[str, Sequence[Sequence[int]]]
    """For each prompt and row, the index of its shard and of its example there."""
    reference: Shard
    """A few examples again, each run alone: target states with the prompt cut off after the target."""

    @property
    def checksum(self) -> str:
        return digest([[shard.path.stem for shard in self.shards], self.places])

    @property
    def n_blocks(self) -> int:
        return self.model.facts["blocks"]

    def examples(self, prompt: str) -> list[Example]:
        return [self.shards[shard].examples[index] for shard, index in self.places[prompt]]

    def rows(self, prompt: str) -> list[tuple[int, ...]]:
        """For each row of the data, where `layer` has the state of each of its example's sites."""
        starts = self._starts()
        return [
            tuple(starts[shard] + row for row in self.shards[shard].rows[index])
            for shard, index in self.places[prompt]
        ]

    def layer(self, layer: int, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """One layer's (len(rows), width) states, for ascending `rows`.

        Layer 0 is the embedding output, and layer n is block n's output, before any final norm.
        """
        starts = self._starts()
        parts = zip(self.shards, starts, np.split(rows, rows.searchsorted(starts[1:-1])), strict=False)
        return np.concatenate([shard.layer(layer)[own - start] for shard, start, own in parts if len(own)])

    def _starts(self) -> list[int]:
        return list(accumulate((shard.shape[1] for shard in self.shards), initial=0))


def open_bundle(stored: StoredModel, targets: Targets) -> Bundle | None:
    """The stored bundle, or None unless it is complete and every file matches its checksum.

    A bundle of whole prompts holds the same target states as one of prompts that are cut short, and serves.
    """
    if (bundle := _open(stored, targets)) or not any(row.tail for rows in targets.values() for row in rows):
        return bundle
    bundle = _open(stored, {prompt: [row.whole for row in rows] for prompt, rows in targets.items()})
    if bundle is None:
        return None
    cut = {row.whole: row for rows in targets.values() for row in rows}
    *shards, reference = (
        replace(shard, examples=[replace(e, target=cut.get(e.target, e.target)) for e in shard.examples])
        for shard in (*bundle.shards, bundle.reference)
    )
    return replace(bundle, shards=shards, reference=reference)


def _open(stored: StoredModel, targets: Targets) -> Bundle | None:
    manifest = read_document(_manifest_path(stored, targets))
    if manifest is None:
        return None
    names = [*manifest["shards"], manifest["witness"]]
    paths, shards = [stored.path / "states" / f"{Path(name).name}.safetensors" for name in names], []
    for path, shard in zip(paths, in_order(_intact_shard, paths, _HASHING_LANES), strict=True):
        if shard is None:
            say(f"{path} is damaged or gone, so its bundle is not used.")
            return None
        shards.append(shard)
    return Bundle(model=stored, shards=shards[:-1], places=manifest["places"], reference=shards[-1])


def usable_shards(stored: StoredModel, wanted: Iterable[Target]) -> list[Shard]:
    """The intact shards that hold any of `wanted`, whichever run made them."""
    missing, shards = set(wanted), []
    for path in sorted(stored.path.glob("states/*.safetensors")):
        shard = read_shard(path)
        held = {example.target for example in shard.examples} if shard and not shard.reference else set()
        if shard and held & missing and shard.intact():
            shards.append(shard)
            missing -= held
    return shards


def write_bundle(stored: StoredModel, targets: Targets, shards: Iterable[Shard], reference: Shard) -> Bundle:
    ordered = sorted(shards, key=lambda shard: shard.path.name)
    place = {
        example.target: [number, index]
        for number, shard in enumerate(ordered)
        for index, example in enumerate(shard.examples)
    }
    places = {prompt: [place[target] for target in rows] for prompt, rows in targets.items()}
    manifest = {
        "weights_required": False,
        "shards": [shard.path.stem for shard in ordered],
        "places": places,
        "witness": reference.path.stem,
    }
    write_document(_manifest_path(stored, targets), manifest)
    return Bundle(model=stored, shards=ordered, places=places, reference=reference)


def _intact_shard(path: Path) -> Shard | None:
    return shard if (shard := read_shard(path)) and shard.intact() else None


def _manifest_path(stored: StoredModel, targets: Targets) -> Path:
    spans = {prompt: [(row.prompt, row.start, row.end) for row in rows] for prompt, rows in targets.items()}
    return stored.path / "bundles" / f"{digest(spans)}.json"
