"""Erasers, and the scores under them. In a folder of their own, they never pass for plain replies."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from numpy.typing import NDArray

from harness.core.digests import digest
from harness.data.erasures import Erased, Erasure
from harness.data.minimal_pairs import MinimalPair
from harness.store.documents import read_document, write_document
from harness.store.models import StoredModel
from harness.store.tensors import write_tensors

METHOD = 1
"""The version of erasure's logic. Raise it when the same erasure gets another result."""


def erasure_key(erasure: Erasure) -> str:
    """A digest of every field. Of a pair, it has all that the model is given."""

    def given(pairs: Sequence[MinimalPair]) -> list[object]:
        return [(pair.lead, pair.good, pair.bad, pair.controller) for pair in pairs]

    bare = asdict(replace(erasure, fitted_on=(), tested=()))
    return digest([METHOD, bare | {"fitted_on": given(erasure.fitted_on), "tested": given(erasure.tested)}])


def stored_erasures(stored: StoredModel, erasures: Sequence[Erasure]) -> list[Erased] | None:
    """The stored result of each erasure, or None if any is missing, damaged or another's."""
    results = []
    for key in map(erasure_key, erasures):
        found = read_document(stored.path / "erasures" / f"{key}.json")
        if found is None or (found["model"], found["key"]) != (stored.path.name, key):
            return None
        results.append(Erased(**found["result"]))
    return results


def write_erasure(
    stored: StoredModel, erasure: Erasure, result: Erased, erasers: Mapping[str, NDArray]
) -> None:
    name, key = write_tensors(stored.path / "erasures", erasers).name, erasure_key(erasure)
    document = {"model": stored.path.name, "key": key, "result": asdict(replace(result, erasers=name))}
    write_document(stored.path / "erasures" / f"{key}.json", document)
