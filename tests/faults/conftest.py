import shutil

import pytest
from fault_runs import Rig, tables


@pytest.fixture(scope="session")
def labelling_model(tmp_path_factory):
    """A tiny random Llama whose head can only write A or B, so that its text scores are valid.

    It is wide enough for a probe to memorize whatever rows it is fitted on.
    """
    import tiny
    import torch

    model, tokenizer = tiny.tiny_model(hidden_size=128, tie_word_embeddings=False), tiny.byte_tokenizer()
    a, b = tokenizer.convert_tokens_to_ids(["A", "B"])
    with torch.no_grad():
        head = model.lm_head.weight
        direction = head[a].clone()
        head.zero_()
        head[a], head[b] = direction, -direction
    return tiny.save(tmp_path_factory.mktemp("models") / "tiny", model, tokenizer)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    import tiny

    return tiny.save(
        tmp_path_factory.mktemp("models") / "bert", tiny.tiny_encoder(), tiny.wordpiece_tokenizer()
    )


@pytest.fixture(scope="session")
def sound(tmp_path_factory, labelling_model):
    """A suite after one undisturbed run on words and questions. Do not change it."""
    folder = tmp_path_factory.mktemp("sound")
    rig = Rig.make(folder / "suite", labelling_model)
    run = rig.gate("words", "questions", plant="count_writes")
    assert run.status == 0, run
    rig.tables = tables(rig.folder)
    return rig


@pytest.fixture
def warm(sound, tmp_path):
    """A copy of that suite, with its store and results."""
    return sound.copy(tmp_path / "suite")


@pytest.fixture
def cold(warm):
    """The same suite before any run."""
    shutil.rmtree(warm.store)
    shutil.rmtree(warm.folder / "results")
    return warm
