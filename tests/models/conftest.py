import gc
import io

import numpy as np
import pytest
import tiny

from harness.data.examples import Target
from harness.models.local.model import LocalModel
from harness.models.options import ModelEntry, ModelOptions
from harness.runtime.machine import Machine
from harness.store.models import Store


@pytest.fixture(scope="session")
def tokenizer():
    return tiny.byte_tokenizer()


@pytest.fixture(autouse=True)
def _cheap_collections():
    """Unloading a model collects garbage, and going through the libraries' objects outlasts a tiny model."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def said(monkeypatch):
    """The notices that a user would see."""
    monkeypatch.setattr("harness.runtime.progress.stream", stream := io.StringIO())
    return stream


@pytest.fixture
def local(tmp_path):
    """A model behind this test's store."""

    def local(source, threads=1, entry=None, **options):
        entry = ModelEntry(id="tiny", source=str(source), **entry or {})
        return LocalModel(
            entry,
            ModelOptions(**{"device": "cpu"} | options),
            Store(tmp_path / "store"),
            Machine(threads=threads),
        )

    return local


@pytest.fixture
def states_of():
    """For each word, its (layers, sites, width) states in the prompt "Token: WORD\\nEnd."."""

    def states_of(model, words):
        targets = [
            Target(prompt=f"Token: {word}\nEnd.", start=7, end=7 + len(word), id=word) for word in words
        ]
        bundle = model.bundle({"prompt": targets})
        states = np.concatenate([shard.states() for shard in bundle.shards], axis=1)
        return [states[:, list(rows)] for rows in bundle.rows("prompt")]

    return states_of
