"""GGUF files, SentencePiece tokenizers, and models that also take images."""

import json

import gguf
import numpy as np
import pytest
import sentencepiece
import tiny
import torch
from test_engine import LLAMA3, PACKED, PADDED

from harness.core.errors import InputError
from harness.data.examples import Target
from harness.data.requests import Request
from harness.paths import FIXTURES

WORDS = ["يد", "المؤسسات التعليمية الكبرى في المدينة"]
REQUESTS = [Request(id=word, text=word, labels=(("A", " A"), ("B", " B"))) for word in WORDS]
LINEAR = {"rope_type": "linear", "rope_theta": 1e4, "factor": 8.0}


def write_gguf(path, model, tokenizer, *, kind="F32", scaling=None):
    """As llama.cpp converts a Llama."""
    config, rope, writer = model.config, model.config.rope_parameters, gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(rope["rope_theta"])
    writer.add_file_type(gguf.LlamaFileType["ALL_F32" if kind == "F32" else f"MOSTLY_{kind}"])
    if scaling:
        writer.add_rope_scaling_type(gguf.RopeScalingType(scaling))
        writer.add_rope_scaling_factor(rope.get("factor", 2.0))
    bpe = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(sorted(bpe["vocab"], key=bpe["vocab"].get))
    writer.add_token_types([gguf.TokenType.CONTROL] * 2 + [gguf.TokenType.NORMAL] * (len(bpe["vocab"]) - 2))
    writer.add_token_merges([" ".join(pair) for pair in bpe["merges"]])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(1)
    writer.add_add_bos_token(True)
    writer.add_chat_template(tokenizer.chat_template)
    if rope["rope_type"] == "llama3":
        unscaled = rope["rope_theta"] ** -(torch.arange(0, config.head_dim, 2) / config.head_dim)
        writer.add_tensor("rope_freqs.weight", (unscaled / model.model.rotary_emb.inv_freq).numpy())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, tensor in model.state_dict().items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            tensor = tensor.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        stored = gguf.GGMLQuantizationType[kind if tensor.ndim == 2 else "F32"]
        data = gguf.quantize(tensor.contiguous().numpy(), stored)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), data, raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.parametrize(
    ("rope", "scaling"),
    [(None, None), (LLAMA3, None), (LINEAR, "linear")],
    ids=["plain", "llama-3", "linear"],
)
def test_a_gguf_file_gives_what_its_checkpoint_gives(local, states_of, tmp_path, tokenizer, rope, scaling):
    model = tiny.tiny_model(rope_parameters=rope and dict(rope))
    original = local(tiny.save(tmp_path / "model", model, tokenizer))
    # It lies among another model's files, which must not be read.
    other = tiny.save(tmp_path / "other", tiny.tiny_model("gpt2"), tiny.byte_tokenizer(vocab_size=300))
    converted = local(write_gguf(other / "x.gguf", model, tokenizer, scaling=scaling))

    for found, expected in zip(states_of(converted, WORDS), states_of(original, WORDS), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)
    for found, expected in zip(converted.answer(REQUESTS), original.answer(REQUESTS), strict=True):
        assert (found.text, found.logprobs) == (expected.text, pytest.approx(expected.logprobs, abs=1e-3))


def test_a_quantized_gguf_file_is_close_and_recorded(local, states_of, tmp_path, tokenizer):
    model = tiny.tiny_model(intermediate_size=64)
    converted = local(write_gguf(tmp_path / "x.gguf", model, tokenizer, kind="Q8_0"))

    (found,) = states_of(converted, ["يد"])

    (expected,) = states_of(local(tiny.save(tmp_path / "model", model, tokenizer)), ["يد"])
    assert 0 < np.linalg.norm(found - expected) / np.linalg.norm(expected) < 0.05
    assert converted.record()["gguf"] == "Q8_0"


def test_a_gguf_file_that_cannot_be_run_truly_is_refused(local, tmp_path, tokenizer):
    yarn = write_gguf(tmp_path / "yarn.gguf", tiny.tiny_model(), tokenizer, scaling="yarn")
    (tmp_path / "cut.gguf").write_bytes(yarn.read_bytes()[:300])
    (tmp_path / "page.gguf").write_text("<html>")
    causes = {
        "yarn": "--base-url",
        "cut": "cannot be loaded",
        "page": "not a GGUF file",
        "no": "no such file",
    }

    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            local(tmp_path / f"{name}.gguf").check()
    with pytest.raises(InputError, match=r"--model=.*cut.gguf"):
        local(tmp_path).check()


def test_a_sentencepiece_model_alone_is_a_tokenizer(local, tmp_path):
    tiny.tiny_model().save_pretrained(tmp_path / "model")
    sentencepiece.SentencePieceTrainer.train(
        input=FIXTURES / "data/starter-words.csv",
        model_prefix=tmp_path / "model/tokenizer",
        model_type="bpe",
        vocab_size=400,
        byte_fallback=True,
        num_threads=1,
        minloglevel=2,
    )
    stated = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
    (tmp_path / "model/tokenizer_config.json").write_text(json.dumps(stated))
    model, text = local(tmp_path / "model"), "Token: كتاب End."

    (example,) = model.bundle({"prompt": [Target(prompt=text, start=7, end=11)]}).examples("prompt")

    own = sentencepiece.SentencePieceProcessor(str(tmp_path / "model/tokenizer.model"))
    assert list(example.encoding.ids) == own.encode(text, add_bos=True)
    assert "".join(example.pieces).strip("▁") == "كتاب"
    assert all(reply.logprobs for reply in model.answer(REQUESTS))


@pytest.mark.parametrize("name", ["mistral3", "qwen3_vl"])
def test_a_model_that_also_takes_images_runs_on_text(local, states_of, tmp_path, tokenizer, name):
    model = (PACKED | PADDED)[name]()
    folder = tiny.save(tmp_path / name, model, tokenizer)
    (folder / "chat_template.jinja").unlink()
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": tiny.CHAT}))

    (states,), (reply,) = states_of(local(folder), ["يد"]), local(folder).answer(REQUESTS[:1])

    ids = tokenizer("Token: يد\nEnd.", return_tensors="pt").input_ids
    expected = model(ids, output_hidden_states=True).hidden_states[2][0, -1].detach()
    np.testing.assert_allclose(states[2, -1], expected, rtol=1e-4, atol=1e-4)
    prompt = tokenizer.apply_chat_template(REQUESTS[0].messages(), add_generation_prompt=True)["input_ids"]
    written = model.generate(torch.tensor([prompt]), max_new_tokens=4, do_sample=False)[0, len(prompt) :]
    assert reply.text == tokenizer.decode(written, skip_special_tokens=True)
