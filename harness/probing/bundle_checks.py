"""What can be wrong with a bundle, found from its files alone."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from harness.core.precision import precision
from harness.probing.interfaces import States
from harness.probing.options import Interface
from harness.store.bundles import Bundle, Targets
from harness.store.shards import Shard

TOLERANCE = {"float32": 1e-3, "float16": 0.05, "bfloat16": 0.25}
"""How far a state may be from its reference, relative to its length. Rounding reaches 2e-5 in float32, and
real faults start at 3e-3. In the half precisions only gross faults stand out from rounding."""
_POOLED = 8


def faults(bundle: Bundle, targets: Targets) -> list[str]:
    """A bundle's faults of identity, order, shapes and finite values."""
    found = [fault for shard in (*bundle.shards, bundle.reference) for fault in _shard_faults(bundle, shard)]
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
    """Reference examples whose states at `sites` are not those of the example run alone."""
    reference, tolerance = bundle.reference, _tolerance(bundle)
    alone = reference.states()
    row_of = {target: row for row, target in enumerate(targets[prompt])}
    pairs = [
        (row_of[e.target], rows)
        for e, rows in zip(reference.examples, reference.rows, strict=True)
        if e.target in row_of
    ]
    found = [] if pairs else ["no example of this prompt was run alone, so nothing vouches for its states"]
    for row, rows in pairs:
        number, index = bundle.places[prompt][row]
        shard = bundle.shards[number]
        stored, expected = shard.states(shard.rows[index][sites]), alone[:, rows[sites]]
        distance = _distance(stored, expected)
        if not distance.max() <= tolerance:
            layer = int(distance.max(axis=1).argmax())
            found.append(
                f"row {targets[prompt][row].id} is off by {distance.max():.2g} of its length at layer "
                f"{layer} (tolerance {tolerance})"
            )
    return found


def strays(bundle: Bundle, targets: Targets) -> list[str]:
    """Rows whose embeddings differ for one token at one position. Unlike a reference, it covers them all."""
    sites = {
        (state, example.encoding.ids[site], site): target.id
        for prompt, wanted in targets.items()
        for target, example, own in zip(wanted, bundle.examples(prompt), bundle.rows(prompt), strict=True)
        for site, state in zip(example.sites, own, strict=True)
    }
    table, ids = np.array(list(sites)), list(sites.values())
    needed, where = np.unique(table[:, 0], return_inverse=True)
    _, first, token = np.unique(table[:, 1:], axis=0, return_index=True, return_inverse=True)
    embedded = bundle.layer(0, needed)[where]
    distance = _distance(embedded, embedded[first[token]])
    return [
        f"rows {ids[first[token[site]]]} and {ids[site]} have the same token at position {table[site, 2]}, "
        "and different embeddings of it"
        for site in (distance > _tolerance(bundle)).nonzero()[0]
    ]


def mispooled(bundle: Bundle, targets: Targets, interface: Interface, states: States) -> list[str]:
    """Sampled rows whose pooled state, at the first or last block, is not that of the shards' own states."""
    examples = bundle.examples(interface.prompt)
    by_length = sorted(range(len(examples)), key=lambda row: len(examples[row].tokens))
    given, found = {layer: states.at(layer) for layer in (1, bundle.n_blocks)}, []
    for row in (*by_length[:: len(examples) // _POOLED + 1], by_length[-1]):
        (number, index), example = bundle.places[interface.prompt][row], examples[row]
        shard = bundle.shards[number]
        state_of = dict(zip(example.sites, shard.rows[index], strict=True))
        positions = {
            "prompt-final": [example.encoding.last],
            "target-final": [max(example.tokens)],
            "target-first": [min(example.tokens)],
            "target-mean": list(example.tokens),
        }[interface.site]
        expected = shard.states([state_of[position] for position in positions]).mean(axis=1, dtype=float)
        found += [
            f"row {targets[interface.prompt][row].id}, layer {layer}: its {interface.site} state is not "
            f"pooled from the tokens {positions}"
            for layer, pooled in given.items()
            if not _distance(pooled[states.of_row[row]], expected[layer]) <= 1e-5
        ]
    return found


def _distance(found: NDArray, expected: NDArray) -> NDArray:
    """The distance along the last axis, as a share of the expected length."""
    return np.linalg.norm(found - expected, axis=-1) / np.linalg.norm(expected, axis=-1).clip(1e-30)


def _tolerance(bundle: Bundle) -> float:
    return TOLERANCE[precision({**bundle.model.identity, **bundle.model.facts})]


def _shard_faults(bundle: Bundle, shard: Shard) -> Iterator[str]:
    stored, name = bundle.model, shard.path.name[:12]
    if shard.model != stored.path.name:
        yield f"identity: shard {name} was made for another model, revision or dtype"
    expected = (1 + stored.facts["blocks"], 1 + max(map(max, shard.rows)), stored.facts["width"])
    sites = [len(example.sites) for example in shard.examples]
    if shard.shape != expected or list(map(len, shard.rows)) != sites:
        yield (
            f"shape: shard {name} is {shard.shape}, "
            f"and its examples need {expected} with a state for each site"
        )
    elif not np.isfinite(shard.states()).all():
        yield f"values: shard {name} holds NaN or infinite states"
