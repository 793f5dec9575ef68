import numpy as np
import pytest
import tiny

from harness.core.errors import InputError
from harness.data.requests import Request
from harness.runtime.settings import configure
from harness.runtime.suite import Suite

REQUESTS = [
    Request(id=text, text=text, labels=(("A", " A"), ("B", " B")), max_tokens=0)
    for text in ("ما عاصمة مصر؟", "ما عاصمة عمان؟")
]


@pytest.fixture
def likelihoods(tmp_path):
    def ask(folder, **options):
        suite = Suite(*configure({"model": [str(folder)], "store": tmp_path / "store", **options}, tmp_path))
        return np.array([reply.logprobs for reply in suite.local(*suite.models).answer(REQUESTS)])

    return ask


def same(one, other):
    return np.allclose(one, other, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"use_dora": True},
        {"target_modules": ["q_proj", "lm_head"]},
        {"modules_to_save": ["lm_head", "embed_tokens"]},
    ],
)
def test_an_adapter_equals_its_merged_weights(tmp_path, tiny_folder, lora, likelihoods, config):
    merged = lora(tiny_folder, tmp_path / "adapter", **config).merge_and_unload()
    adapted = likelihoods(tmp_path / "adapter")

    assert same(adapted, likelihoods(tiny.save(tmp_path / "merged", merged)))
    assert not same(adapted, likelihoods(tiny_folder))


def test_an_adapters_own_tokenizer_is_used(tmp_path, tiny_folder, lora, likelihoods):
    merged = lora(tiny_folder, tmp_path / "adapter").merge_and_unload()
    with_the_bases = likelihoods(tmp_path / "adapter")
    tokenizer = tiny.byte_tokenizer(vocab_size=300)
    tokenizer.save_pretrained(tmp_path / "adapter")
    with_its_own = likelihoods(tmp_path / "adapter")

    assert same(with_its_own, likelihoods(tiny.save(tmp_path / "merged", merged, tokenizer)))
    assert not same(with_its_own, with_the_bases)


def test_tokens_that_an_adapter_adds_keep_their_trained_rows(tmp_path, tiny_folder, likelihoods):
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    tokenizer, model = tiny.byte_tokenizer(), AutoModelForCausalLM.from_pretrained(tiny_folder)
    tokenizer.add_tokens(["عاصمة"])
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model = get_peft_model(model, LoraConfig(task_type="CAUSAL_LM", r=4, init_lora_weights=False))
    model.save_pretrained(tmp_path / "adapter", save_embedding_layers=True)
    model.save_pretrained(tmp_path / "rowless", save_embedding_layers=False)
    for name in ("adapter", "rowless"):
        tokenizer.save_pretrained(tmp_path / name)
    merged = tiny.save(tmp_path / "merged", model.merge_and_unload(), tokenizer)

    assert same(likelihoods(tmp_path / "adapter"), likelihoods(merged))
    with pytest.raises(InputError, match="embeddings"):
        likelihoods(tmp_path / "rowless")


def test_base_model_overrides_the_base(tmp_path, tiny_folder, lora, likelihoods):
    other = tiny.save(tmp_path / "other", tiny.tiny_model(seed=1))
    lora(tiny_folder, tmp_path / "adapter")
    merged = lora(other, tmp_path / "same-adapter").merge_and_unload()
    on_its_own = likelihoods(tmp_path / "adapter")
    on_the_other = likelihoods(tmp_path / "adapter", base_model=str(other))

    assert same(on_the_other, likelihoods(tiny.save(tmp_path / "merged", merged)))
    assert not same(on_the_other, on_its_own)
    assert same(on_its_own, likelihoods(tmp_path / "adapter", stored_only=True))


@pytest.mark.parametrize("changed", ["base", "adapter"])
def test_the_store_is_keyed_on_adapter_and_base(tmp_path, lora, likelihoods, changed):
    base = tiny.save(tmp_path / "base")
    lora(base, tmp_path / "adapter")
    before = likelihoods(tmp_path / "adapter")
    if changed == "base":
        tiny.save(base, tiny.tiny_model(seed=1))
    else:
        lora(base, tmp_path / "adapter", seed=1)

    with pytest.raises(InputError, match="does not hold"):
        likelihoods(tmp_path / "adapter", stored_only=True)
    assert not same(before, likelihoods(tmp_path / "adapter"))


@pytest.mark.parametrize("shape", [{"num_hidden_layers": 2}, {"num_hidden_layers": 4}, {"hidden_size": 16}])
def test_a_base_that_does_not_fit_is_refused(tmp_path, tiny_folder, lora, likelihoods, shape):
    lora(tiny_folder, tmp_path / "adapter")
    other = tiny.save(tmp_path / "other", tiny.tiny_model(**shape))

    with pytest.raises(InputError, match="does not fit its base"):
        likelihoods(tmp_path / "adapter", base_model=str(other))
