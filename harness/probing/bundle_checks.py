"""What can be wrong with a bundle, found from its files alone."""

from collections.abc import Iterator

import numpy as np

from harness.store.bundles import Bundle, Targets
from harness.store.shards import Shard

TOLERANCE = {"float32": 1e-3, "float16": 0.05, "bfloat16": 0.25}
"""Of a state's relative distance from its witness. Rounding reaches 2e-5 in float32, and real faults start
at 3e-3. In the half precisions only gross faults stand out from rounding."""


def faults(bundle: Bundle, targets: Targets) -> list[str]:
    """Of identity, order, shapes and finite values."""
    found = [fault for shard in (*bundle.shards, bundle.witness) for fault in _shard_faults(bundle, shard)]
    for prompt, wanted in targets.items():
        held = [example.target for example in bundle.examples(prompt)]
        if len(held) != len(wanted):
            found.append(
                f"order: it has {len(held)} rows of the prompt {prompt}, and the data has {len(wanted)}"
            )
        elif wrong := [row.id for row, own in zip(wanted, held, strict=True) if row != own]:
            found.append(
                f"order: {len(wrong)} rows hold another row's {prompt} prompt (first: row {wrong[0]})"
            )
    return found


def departures(bundle: Bundle, targets: Targets, prompt: str, sites: slice) -> list[str]:
    """Witnessed examples whose states at `sites` are not those of the example run alone."""
    witness, identity = bundle.witness, bundle.shelf.identity
    alone = witness.states()
    tolerance = TOLERANCE["bfloat16" if identity["quantize"] else identity["dtype"]]
    row_of = {target: row for row, target in enumerate(targets[prompt])}
    pairs = [
        (row_of[e.target], rows)
        for e, rows in zip(witness.examples, witness.rows, strict=True)
        if e.target in row_of
    ]
    found = [] if pairs else ["no example of this prompt was run alone, so nothing vouches for its states"]
    for row, rows in pairs:
        number, index = bundle.places[prompt][row]
        shard = bundle.shards[number]
        stored, expected = shard.states(shard.rows[index][sites]), alone[:, rows[sites]]
        distance = np.linalg.norm(stored - expected, axis=-1) / np.linalg.norm(expected, axis=-1).clip(1e-30)
        if not distance.max() <= tolerance:
            layer = int(distance.max(axis=1).argmax())
            found.append(
                f"row {targets[prompt][row].id} is off by {distance.max():.2g} of its length at layer "
                f"{layer} (tolerance {tolerance})"
            )
    return found


def _shard_faults(bundle: Bundle, shard: Shard) -> Iterator[str]:
    shelf, name = bundle.shelf, shard.path.name[:12]
    if shard.shelf != shelf.path.name:
        yield f"identity: shard {name} was made for another model, revision or dtype"
    expected = (1 + shelf.facts["blocks"], 1 + max(map(max, shard.rows)), shelf.facts["width"])
    if shard.shape != expected or [len(rows) for rows in shard.rows] != [
        len(e.sites) for e in shard.examples
    ]:
        yield (
            f"shape: shard {name} is {shard.shape}, "
            f"and its examples need {expected} with a state for each site"
        )
    elif not np.isfinite(shard.states()).all():
        yield f"values: shard {name} holds NaN or infinite states"
