"""Encoders, and the encoders of encoder-decoders, through the engine and the store."""

import numpy as np
import pytest
import tiny
import torch
import transformers
from peft import LoraConfig, get_peft_model

from harness.core.errors import InputError
from harness.data.examples import Target
from harness.models.local.architectures import PADDABLE, encoder_of
from harness.runtime.machine import Machine

WORDS = ["يد", "المستشفيات الكبيرة", "كِتَاب", "قلم"]
T5 = {"auto": transformers.AutoModelForSeq2SeqLM, "d_ff": 48, "d_kv": 8, "decoder_start_token_id": 1}
BART = {"auto": T5["auto"], "encoder_ffn_dim": 48, "decoder_layers": 1, "decoder_attention_heads": 4}
PADDED = {
    **{name: {} for name in ("bert", "roberta", "xlm-roberta", "electra", "distilbert", "deberta-v2")},
    "modernbert": {"local_attention": 4, "bos_token_id": 0, "eos_token_id": 2},
    "t5": T5,
    "mt5": T5,
    "bart": BART,
}
READS_PADDING = {"convbert": {"embedding_size": 32}, "fnet": {}}


@pytest.fixture(scope="module")
def wordpiece():
    return tiny.wordpiece_tokenizer()


@pytest.fixture(scope="module")
def bert(tmp_path_factory, wordpiece):
    return tiny.save(tmp_path_factory.mktemp("bert"), tiny.tiny_encoder(), wordpiece)


@torch.no_grad()
def assert_plain(found, encoder, tokenizer, layers=None):
    """The states must be transformers' own on each prompt alone: the word's, then the full stop's."""
    for word, states in zip(WORDS, found, strict=True):
        batch = tokenizer(f"Token: {word}\nEnd.", return_tensors="pt")
        sites = [*range(batch.char_to_token(7), batch.char_to_token(6 + len(word)) + 1), -2]
        plain = torch.cat(encoder(batch.input_ids, output_hidden_states=True).hidden_states)[:, sites]
        np.testing.assert_allclose(states[:layers], plain[:layers], atol=1e-4, rtol=1e-4)


def test_only_the_encoders_that_are_proved_here_are_padded():
    assert PADDED.keys() == PADDABLE


@pytest.mark.parametrize(("architecture", "config"), (PADDED | READS_PADDING).items())
def test_states_equal_a_plain_forward_of_the_whole_text(
    local, states_of, tmp_path, wordpiece, architecture, config
):
    model = tiny.tiny_encoder(architecture, **config)
    found = states_of(local(tiny.save(tmp_path / "model", model, wordpiece), threads=2), WORDS)

    # Where blocks are pre-norm, the last of `hidden_states` is after the final norm.
    assert_plain(
        found, encoder_of(model), wordpiece, -1 if architecture in ("t5", "mt5", "modernbert") else None
    )


@pytest.mark.parametrize(
    ("architecture", "config", "family"),
    [
        ("bert", {"auto": transformers.AutoModel}, "encoder"),
        ("bert", {"auto": transformers.AutoModelForTokenClassification}, "encoder"),
        ("electra", {"auto": transformers.AutoModelForPreTraining}, "encoder"),
        ("t5", T5 | {"auto": transformers.AutoModelForTextEncoding}, "encoder-decoder"),
    ],
)
def test_a_checkpoint_without_its_head_gives_states_and_no_likelihoods(
    local, states_of, tmp_path, wordpiece, architecture, config, family
):
    saved = tiny.tiny_encoder(architecture, **config)
    model = local(tiny.save(tmp_path / "model", saved, wordpiece))

    assert_plain(states_of(model, WORDS), encoder_of(saved), wordpiece, -1)
    assert model.family == family
    with (
        model.loader.engine(Machine()) as engine,
        pytest.raises(InputError, match="without a masked-LM head"),
    ):
        engine.logits(engine.layout([(0, 4, 2)]), [1])


def test_logits_are_the_masked_lm_heads(local, bert):
    short, long = (0, 9, 4, 2), (0, 4, 11, 12, 13, 2)
    with local(bert).loader.engine(Machine()) as engine:
        layout = engine.layout([short, long])
        found = engine.logits(layout, [layout.index(0, 2)])

    torch.testing.assert_close(
        found[0], tiny.tiny_encoder()(torch.tensor([short])).logits[0, 2], atol=1e-4, rtol=0
    )


def test_an_encoder_that_lacks_a_block_is_refused(local, states_of, tmp_path, wordpiece):
    model = tiny.tiny_encoder()
    del model.bert.encoder.layer[2]

    with pytest.raises(InputError, match=r"lacks 16 of .*layer\.2"):
        states_of(local(tiny.save(tmp_path / "model", model, wordpiece)), WORDS)


@pytest.mark.parametrize(("architecture", "positions"), [("bert", 12), ("xlm-roberta", 14)])
def test_text_beyond_the_positions_is_refused_by_row(local, tmp_path, wordpiece, architecture, positions):
    saved = tiny.tiny_encoder(architecture, max_position_embeddings=positions)
    model = local(tiny.save(tmp_path / "model", saved, wordpiece))
    fits, over = (Target(prompt="a", tail=" b" * n, start=0, end=1, id=f"s{n}") for n in (9, 10))

    assert len(model.bundle({"sentence": [fits]}).examples("sentence")[0].encoding.ids) == 12
    with pytest.raises(InputError, match=r"Row s10 needs 13 tokens.* context of 12.*--longest-sentence=20"):
        model.bundle({"sentence": [over]})


def test_one_pass_over_the_whole_sentence_serves_all_its_words(local, bert):
    targets = [Target(prompt="a b", tail=" c d", start=start, end=start + 1) for start in (0, 2)]

    bundle = local(bert).bundle({"sentence": targets})

    (encoding,) = {example.encoding for example in bundle.examples("sentence")}
    assert encoding.pieces == ("[CLS]", "a", "b", "c", "d", "[SEP]")
    assert [example.sites for example in bundle.examples("sentence")] == [(1, 4), (2, 4)]
    assert [shard.shape[1] for shard in bundle.shards] == [3]
    stored = local(bert, stored_only=True)
    assert (stored.family, stored.bundle({"sentence": targets}).checksum) == ("encoder", bundle.checksum)
    assert "loader" not in vars(stored)


def test_random_weights_are_seeded_and_not_the_checkpoints(local, states_of, tmp_path, wordpiece):
    one, other = (tiny.save(tmp_path / str(n), tiny.tiny_encoder(seed=n), wordpiece) for n in (1, 2))

    first, second = (
        states_of(local(path, entry={"random_weights": True}), WORDS)[0] for path in (one, other)
    )

    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first, states_of(local(one), WORDS)[0], atol=0.1)


@pytest.mark.parametrize(
    ("architecture", "auto", "task", "modules"),
    [
        ("bert", "AutoModelForMaskedLM", None, ["query", "dense"]),
        ("bert", "AutoModelForSequenceClassification", "SEQ_CLS", ["query", "dense"]),
        ("xlm-roberta", "AutoModelForTokenClassification", "TOKEN_CLS", None),
        ("distilbert", "AutoModel", "FEATURE_EXTRACTION", ["q_lin"]),
        ("t5", "AutoModelForSeq2SeqLM", "SEQ_2_SEQ_LM", None),
        ("t5", "AutoModelForSequenceClassification", "SEQ_CLS", None),
    ],
)
def test_an_adapter_is_applied_whichever_head_it_was_trained_under(
    local, states_of, tmp_path, wordpiece, architecture, auto, task, modules
):
    base = tiny.save(tmp_path / "base", tiny.tiny_encoder(architecture, **PADDED[architecture]), wordpiece)
    lora = LoraConfig(task_type=task, target_modules=modules, init_lora_weights=False)
    adapted = get_peft_model(getattr(transformers, auto).from_pretrained(base), lora).eval()
    adapted.save_pretrained(tmp_path / "adapter")

    found = states_of(local(tmp_path / "adapter"), WORDS)

    assert_plain(found, encoder_of(adapted.get_base_model().base_model), wordpiece, -1)
    assert not np.allclose(found[0], states_of(local(base), WORDS)[0], atol=1e-2)


def test_an_adapter_of_another_encoder_is_refused(local, states_of, tmp_path, bert):
    get_peft_model(tiny.tiny_encoder(num_hidden_layers=4), LoraConfig()).save_pretrained(tmp_path / "deep")
    get_peft_model(tiny.tiny_encoder("roberta"), LoraConfig()).save_pretrained(tmp_path / "other")

    for name in ("deep", "other"):
        with pytest.raises(InputError, match="does not fit its base"):
            states_of(local(tmp_path / name, entry={"base_model": str(bert)}), WORDS)


def test_the_record_says_what_the_tokenizer_adds_and_removes(local, tmp_path, bert):
    uncased = tiny.wordpiece_tokenizer(lowercase=True, strip_accents=True)
    facts = local(tiny.save(tmp_path / "uncased", tiny.tiny_encoder(), uncased)).loader.facts

    assert facts["folds"] == ["vowel marks", "hamza", "accents", "letter case"]
    assert (facts["start"], facts["end"], facts["unreachable_vocabulary"]) == ("[CLS]", "[SEP]", 0)
    assert local(bert).loader.facts["folds"] == []


def test_a_wrongly_stated_family_is_refused(local, bert):
    with pytest.raises(InputError, match="said to be of the family decoder"):
        local(bert, entry={"family": "decoder"}).check()
