"""The seeded samples of --limit. A cluster is taken whole, and a larger sample contains every smaller one."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from harness.data.records import Item, Question

SEED = 0
Member = TypeVar("Member")


def sample_rows(rows: Sequence[Item], limit: int) -> list[Item]:
    """Each subject in proportion to its size, in file order."""
    clusters: dict[str | int, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        clusters[(isinstance(row, Question) and row.cluster) or index].append(index)
    draw = random.Random(SEED).random
    subjects: dict[str | None, list[tuple[float, list[int]]]] = defaultdict(list)
    for cluster in clusters.values():
        first = rows[cluster[0]]
        subjects[first.extra.get("subject") if isinstance(first, Question) else None].append(
            (draw(), cluster)
        )
    turns = []
    for members in subjects.values():
        offset = draw()
        turns += [((rank + offset) / len(members), own) for rank, (_, own) in enumerate(sorted(members))]
    return [rows[index] for index in sorted(_first((cluster for _, cluster in sorted(turns)), limit))]


def sample_ids(cluster_of: Mapping[str, str], limit: int) -> set[str]:
    """Drawn by name alone, so two files of answers to the same questions give one sample, in any order."""
    clusters = defaultdict(list)
    for id, cluster in cluster_of.items():
        clusters[f"cluster {cluster}" if cluster else f"question {id}"].append(id)
    order = sorted(clusters, key=lambda name: random.Random(f"{SEED} {name!a}").random())
    return set(_first((clusters[name] for name in order), limit))


def _first(clusters: Iterable[Sequence[Member]], limit: int) -> list[Member]:
    """As many as fit within the limit, and at least one."""
    taken: list[Member] = []
    for cluster in clusters:
        if taken and len(taken) + len(cluster) > limit:
            break
        taken += cluster
    return taken
