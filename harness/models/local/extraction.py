"""Targets in, a stored bundle of their states out."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.examples import Example, Target
from harness.models.local import reference
from harness.models.local.engine import Engine
from harness.models.local.loading import Loader
from harness.runtime.machine import Machine
from harness.runtime.progress import progress
from harness.store.bundles import Bundle, Targets, usable_shards, write_bundle
from harness.store.models import StoredModel
from harness.store.shards import Shard, write_shard


def extract(loader: Loader, machine: Machine, stored: StoredModel, targets: Targets) -> Bundle:
    """Read the states that no stored shard has, and write the bundle."""
    wanted = list(dict.fromkeys(target for rows in targets.values() for target in rows))
    examples = dict(zip(wanted, loader.tokenizer.examples(wanted), strict=True))
    shards = usable_shards(stored, wanted)
    done = {example.target for shard in shards for example in shard.examples}
    missing = [example for target, example in examples.items() if target not in done]
    with loader.engine(machine) as engine:
        with progress(f"{loader.name}: reading states", len(missing), "prompts") as bar:
            for shard in _shards(engine, missing, stored.path):
                shards.append(shard)
                bar.update(len(shard.examples))
        padded = shards if engine.is_encoder else ()
        checked = [
            one for rows in targets.values() for one in _sample([examples[row] for row in rows], padded)
        ]
        return write_bundle(stored, targets, shards, _reference_shard(engine, checked, stored.path))


def _shards(engine: Engine, examples: Sequence[Example], folder: Path) -> Iterator[Shard]:
    """The examples' shards, each on disk when yielded, so an interruption loses only passes under way."""
    by_prompt = by_key((example.encoding.ids, example) for example in examples)
    sequences = list(by_prompt)

    def one_pass(group: list[int]) -> Shard:
        layout = engine.layout([sequences[index] for index in group])
        members = [
            (place, example) for place, index in enumerate(group) for example in by_prompt[sequences[index]]
        ]
        kept: dict[int, int] = {}
        rows = [
            [kept.setdefault(layout.index(place, site), len(kept)) for site in example.sites]
            for place, example in members
        ]
        return _store(folder, [example for _, example in members], rows, engine.states(layout, list(kept)))

    yield from engine.run(one_pass, engine.groups(sequences))


def _sample(examples: Sequence[Example], padded: Sequence[Shard]) -> list[Example]:
    """The examples likeliest to show a fault of packing or padding: shortest, longest and last.

    `padded` are the passes whose padding could leak. They add the example that had the most of it.
    """
    by_length = sorted(examples, key=_length)
    chosen = [by_length[0], by_length[-1], max(examples, key=lambda example: example.encoding.ids)]
    widths: dict[Target, int] = {}
    for shard in padded:
        widths |= dict.fromkeys((one.target for one in shard.examples), max(map(_length, shard.examples)))
    if widths:
        chosen.append(max(examples, key=lambda example: widths[example.target] / _length(example)))
    return list(dict.fromkeys(chosen))


def _length(example: Example) -> int:
    return len(example.encoding.ids)


def _reference_shard(engine: Engine, examples: Sequence[Example], folder: Path) -> Shard:
    """States by the plainest route: one prompt at a time. A decoder's target gets only its own prefix."""
    states, rows, used = [], [], 0
    for example in examples:
        ids, count = example.encoding.ids, len(example.tokens)
        whole = reference.states(engine, ids)
        seen = whole if engine.is_encoder else reference.states(engine, ids[: example.tokens[-1] + 1])
        states += [seen[:, list(example.tokens)], whole[:, [example.sites[-1]]]]
        rows.append(list(range(used, used + count + 1)))
        used += count + 1
    return _store(folder, examples, rows, torch.cat(states, dim=1), is_reference=True)


def _store(
    folder: Path,
    examples: Sequence[Example],
    rows: list[list[int]],
    states: torch.Tensor,
    *,
    is_reference: bool = False,
) -> Shard:
    if not torch.stack(states.aminmax()).isfinite().all():
        broken = ~states.isfinite().all(dim=2).all(dim=0)
        row = next(
            example.target.id for example, own in zip(examples, rows, strict=True) if broken[own].any()
        )
        raise InputError(
            f"Row {row}: the model's states are not finite (NaN or infinite), so nothing was stored for it. "
            "float16 overflows above 65,504: try --dtype=bfloat16 or --dtype=float32."
        )
    return write_shard(folder, examples, rows, states.numpy(), reference=is_reference)
