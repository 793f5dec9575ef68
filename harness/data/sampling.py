"""The seeded samples of --limit. A cluster is taken whole, and a larger sample contains every smaller one."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from harness.core.grouping import by_key
from harness.data.records import DataSet, Item, Question

SEED = 0
Member = TypeVar("Member")


def limited(data: DataSet[Item], limit: int | None) -> DataSet[Item]:
    """The data under --limit. Its checksum stays that of the whole."""
    taken = sample_rows(data.rows, limit) if limit and limit < len(data.rows) else data.rows
    return replace(data, rows=tuple(taken), limit=len(taken)) if len(taken) < len(data.rows) else data


def sample_rows(rows: Sequence[Item], limit: int) -> list[Item]:
    """A sample with each subject in proportion to its size, in file order."""
    clusters = by_key(((isinstance(row, Question) and row.cluster) or i, i) for i, row in enumerate(rows))
    subject = [row.extra.get("subject") if isinstance(row, Question) else None for row in rows]
    draw = random.Random(SEED).random
    subjects = by_key((subject[cluster[0]], (draw(), cluster)) for cluster in clusters.values())
    turns = []
    for members in subjects.values():
        offset = draw()
        turns += [((rank + offset) / len(members), own) for rank, (_, own) in enumerate(sorted(members))]
    return [rows[index] for index in sorted(_first((cluster for _, cluster in sorted(turns)), limit))]


def sample_ids(cluster_of: Mapping[str, str], limit: int) -> set[str]:
    """A sample drawn by name alone, so that two files on the same questions give the same one."""
    clusters = by_key((f"cluster {own}" if own else f"question {id}", id) for id, own in cluster_of.items())
    order = sorted(clusters, key=lambda name: random.Random(f"{SEED} {name!a}").random())
    return set(_first((clusters[name] for name in order), limit))


def _first(clusters: Iterable[Sequence[Member]], limit: int) -> list[Member]:
    """The members of as many clusters as fit within the limit, and of at least one."""
    taken: list[Member] = []
    for cluster in clusters:
        if taken and len(taken) + len(cluster) > limit:
            break
        taken += cluster
    return taken
