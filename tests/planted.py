"""Words and states with a planted answer, run through the real store and analysis."""

import numpy as np

from harness.data.examples import Encoding, Example
from harness.data.records import DataSet, Word
from harness.probing.evaluation import Probing
from harness.probing.options import ProbingOptions, PromptEntry, axes
from harness.runtime.machine import Machine
from harness.store.bundles import write_bundle
from harness.store.models import Store
from harness.store.shards import write_shard

BLOCKS, PLANTED_LAYER = 3, 2
REGISTRY = {"bare": PromptEntry(template="{target}", interfaces={"state": "target-final"})}


def words_of(rows):
    words = tuple(
        Word(id=str(number), fields={"surface_dediac": row["surface"]} | row)
        for number, row in enumerate(rows)
    )
    return DataSet(name="words", rows=words, checksum="none")


def lexicon(rng, n_lemmas=240):
    """Two lemmas to a root, one to three forms to a lemma, one to four rows to a form.

    Gender is a fair coin for each lemma, and spelling says nothing about it.
    """
    rows = []
    for lemma in range(n_lemmas):
        fields = {"lemma": f"l{lemma}", "root": f"r{lemma // 2}", "gender": str(rng.choice(["fem", "masc"]))}
        for _ in range(rng.integers(1, 4)):
            rows += [fields | {"surface": "".join(rng.choice(list("abcdefghijklmnop"), 7))}] * rng.integers(
                1, 5
            )
    return words_of([rows[index] for index in rng.permutation(len(rows))])


def noise(rng, forms, width):
    return rng.normal(size=(1 + BLOCKS, len(forms), width))


def identity(rng, forms, width):
    """Each lemma is a direction of its own, in every layer."""
    directions = {word.key("lemma"): rng.normal(size=width) for word in forms}
    return 0.1 * noise(rng, forms, width) + np.array([directions[word.key("lemma")] for word in forms])


def feature(rng, forms, width):
    """Gender is one direction in one layer, with the classes three standard deviations apart."""
    states = noise(rng, forms, width)
    states[PLANTED_LAYER, :, 0] += [1.5 if word.key("gender") == "fem" else -1.5 for word in forms]
    return states


class Planted:
    """Stands where a model would."""

    def __init__(self, store, forms, states):
        identity = {"dtype": "float32", "quantize": None, "seed": float(states.sum())}
        self._stored_model = store.model(identity, {"blocks": BLOCKS, "width": states.shape[2]})
        self._row, self._states = (
            {word.key("surface"): row for row, word in enumerate(forms)},
            states.astype(np.float32),
        )

    def bundle(self, targets):
        distinct = {target: self._row[target.text] for rows in targets.values() for target in rows}
        examples = [
            Example(
                target=target,
                encoding=Encoding(ids=(row,), pieces=(target.text,), offsets=((0, target.end),)),
                tokens=(0,),
            )
            for target, row in distinct.items()
        ]
        shard = write_shard(
            self._stored_model.path, examples, [(row, row) for row in distinct.values()], self._states
        )
        return write_bundle(self._stored_model, targets, [shard], shard)

    def identity(self):
        return {}

    record = identity


def probing_of(folder, plant, seed=0, width=8, data=None, **options):
    rng = np.random.default_rng(seed)
    data, store = data or lexicon(rng), Store(folder)
    forms = list({word.key("surface"): word for word in data.rows}.values())
    stated = ProbingOptions(**{"prompt": ["bare"], "task": ["gender"]} | options)
    extractor = Planted(store, forms, plant(rng, forms, width))
    return Probing(
        "planted",
        "words",
        words=lambda: data,
        extractor=extractor,
        axes=axes(stated, REGISTRY),
        store=store,
        machine=Machine(threads=1),
    )
