"""Loading, and what the store does and does not reuse."""

import hashlib
import json
import os
import shutil
import time
from dataclasses import make_dataclass
from types import SimpleNamespace

import numpy as np
import pytest
import tiny
import torch
from huggingface_hub.errors import GatedRepoError
from transformers import AutoConfig

from harness.core.errors import InputError
from harness.data.requests import Request
from harness.models.local import checkpoints, reference
from harness.models.local.engine import Engine
from harness.models.local.loading import Loader
from harness.runtime.residence import kept_loaded
from harness.store.replies import request_key

WORDS = ["يد", "كتاب", "قلم", "المؤسسات التعليمية الكبرى في المدينة"]
PINNED = {"revision": "0" * 40}


@pytest.fixture
def passes(monkeypatch):
    """The number of tokens in each packed forward pass."""
    counts, states = [], Engine.states

    def counting(engine, layout, keep):
        counts.extend([len(layout._nodes)] if hasattr(layout, "_nodes") else [])
        return states(engine, layout, keep)

    monkeypatch.setattr(Engine, "states", counting)
    return counts


@pytest.mark.parametrize("packed", [True, False])
def test_a_short_word_beside_a_long_phrase_has_the_states_it_has_alone(
    local, states_of, tmp_path, tokenizer, packed, monkeypatch
):
    monkeypatch.setattr("harness.models.local.loading.can_pack", lambda *_, **__: packed)
    model = tiny.tiny_model("gpt2")

    together = states_of(local(tiny.save(tmp_path / "gpt2", model, tokenizer)), WORDS)

    encoded = tokenizer("Token: يد\nEnd.", return_tensors="pt")
    alone = model(encoded.input_ids, output_hidden_states=True).hidden_states[2][0].detach()
    sites = [*range(encoded.char_to_token(7), encoded.char_to_token(9)), -1]
    np.testing.assert_allclose(together[0][2], alone[sites], rtol=1e-4, atol=1e-5)


def test_the_last_layer_is_before_the_final_norm(local, states_of, tmp_path, tokenizer):
    model, hooked = tiny.tiny_model(), []
    model.model.norm.weight.data.fill_(3)

    (states,) = states_of(local(tiny.save(tmp_path / "normed", model, tokenizer)), ["يد"])

    model.model.layers[-1].register_forward_hook(lambda _m, _a, output: hooked.append(output))
    model(tokenizer("Token: يد\nEnd.", return_tensors="pt").input_ids)
    np.testing.assert_allclose(states[-1, -1], hooked[0][0, -1].detach(), rtol=1e-4, atol=1e-5)


def test_a_state_of_70000_stays_finite_or_is_refused(local, states_of, tmp_path, tokenizer):
    model = tiny.tiny_model()
    model.model.embed_tokens.weight.data[:, 0] = 70_000
    folder = tiny.save(tmp_path / "large", model, tokenizer)

    for dtype in ("float32", "bfloat16"):
        assert states_of(local(folder, dtype=dtype), ["يد"])[0][0, 0, 0] == pytest.approx(70_000, rel=2**-8)
    with pytest.raises(InputError, match=r"Row يد: .* not finite.*bfloat16"):
        states_of(local(folder, dtype="float16"), ["يد"])


def test_states_do_not_depend_on_threads_or_batch_size(local, states_of, tiny_folder, tmp_path):
    expected = states_of(local(tiny_folder), WORDS)
    shutil.rmtree(tmp_path / "store")

    for found, own in zip(
        states_of(local(tiny_folder, threads=2, batch_tokens=8), WORDS), expected, strict=True
    ):
        np.testing.assert_allclose(found, own, rtol=1e-4, atol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_gives_the_cpus_states(local, states_of, tiny_folder):
    on_cpu, on_gpu = (
        states_of(local(tiny_folder, device=device, dtype="float32"), WORDS) for device in ("cpu", "cuda")
    )

    np.testing.assert_allclose(
        np.concatenate(on_gpu, axis=1), np.concatenate(on_cpu, axis=1), rtol=1e-3, atol=1e-3
    )


def test_one_store_never_mixes_weights_or_dtypes(local, states_of, tmp_path, tokenizer):
    folder = tiny.save(tmp_path / "model", tokenizer=tokenizer)
    variants = [{"dtype": "bfloat16"}, {}, {"entry": {"random_weights": True}}]
    tiny.save(folder, tiny.tiny_model(seed=1), tokenizer)
    found = [states_of(local(folder, **options), ["يد"])[0] for options in variants]
    tiny.save(folder, tiny.tiny_model(seed=2), tokenizer)
    found.append(states_of(local(folder), ["يد"])[0])

    assert len({states.tobytes() for states in found}) == 4
    np.testing.assert_array_equal(states_of(local(folder), ["يد"])[0], found[-1])


def test_replies_are_keyed_by_all_that_decides_them(local, tiny_folder):
    asked = [{}, {"system": "S"}, {"chat": False}, {"shots": (("q", "A"),)}, {"labels": (("B",),)}]
    requests = [Request(**{"id": "q", "text": "يد", "labels": (("A",),)} | changed) for changed in asked]

    one_at_a_time = [local(tiny_folder).answer([request])[0] for request in requests]

    assert len({reply.logprobs for reply in one_at_a_time}) == len(requests)
    assert local(tiny_folder, stored_only=True).answer(requests) == one_at_a_time


def count_calls(monkeypatch, owner, name):
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **more: calls.append(name) or method(*args, **more))
    return calls


ROUNDS = [Request(id=word, text=word, labels=(("A",),)) for word in WORDS]


def test_later_rounds_neither_load_nor_check_again(local, tiny_folder, monkeypatch):
    loads, alone = count_calls(monkeypatch, Loader, "_model"), count_calls(monkeypatch, reference, "_forward")
    model = local(tiny_folder)

    with kept_loaded():
        for count in (1, 2, 3):
            model.answer(ROUNDS[:count])
    assert (len(loads), len(alone), list(model.record()["run_alone"])) == (1, 1, WORDS[:1])

    model.answer(ROUNDS[3:])
    assert (len(loads), len(alone), list(model.record()["run_alone"])) == (2, 2, WORDS[3:])


def test_a_kept_model_gives_way_when_memory_is_short(local, tiny_folder, monkeypatch):
    loads, (one, other) = count_calls(monkeypatch, Loader, "_model"), map(local, [tiny_folder] * 2)

    with kept_loaded():
        one.answer(ROUNDS[:1])
        monkeypatch.setattr("harness.models.local.loading.has_room", lambda *_: False)
        other.answer(ROUNDS[:2])
        one.answer(ROUNDS[:3])

    assert len(loads) == 3


def test_a_new_field_of_a_request_joins_its_key_and_leaves_stored_keys_alone():
    later = make_dataclass("Later", [("seed", int, 0)], bases=(Request,), frozen=True, kw_only=True)
    asked = {"text": "يد", "labels": (("A", " A"),), "max_tokens": 3, "chat": False, "thinking": True}
    asked |= {"system": "s", "shots": (("q", "A"),)}
    stored = "76f231042ff2b08a66ed881686a08d251cfdeb21b8bb84feb1e172af7b248f83"

    assert request_key(Request(id="q", **asked)) == request_key(later(id="other", **asked)) == stored
    assert len({request_key(later(id="q", seed=seed, **asked)) for seed in range(3)}) == 3


def test_a_folder_is_read_once_until_it_is_edited(tmp_path, tokenizer, monkeypatch):
    folder, read = tiny.save(tmp_path / "model", tokenizer=tokenizer), []
    digest = hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda file, how: read.append(file.name) or digest(file, how))
    first, again = (checkpoints.resolve(str(folder), None, offline=True) for _ in range(2))
    assert (first, sum(name.endswith("model.safetensors") for name in read)) == (again, 1)

    weights = folder / "model.safetensors"
    before, content = weights.stat(), weights.read_bytes()
    time.sleep(0.02)
    weights.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert checkpoints.resolve(str(folder), None, offline=True) != first


def test_rows_done_before_are_not_done_again(local, states_of, tiny_folder, passes, tokenizer):
    states_of(local(tiny_folder), WORDS[1:])
    passes.clear()

    states_of(local(tiny_folder), WORDS)

    assert passes == [len(tokenizer("Token: يد\nEnd.").input_ids)]


@pytest.mark.parametrize("architecture", ["vit", "whisper"])
def test_other_kinds_of_model_are_refused_by_name(local, states_of, tmp_path, architecture):
    AutoConfig.for_model(architecture).save_pretrained(tmp_path / "other")

    with pytest.raises(InputError, match=rf"tiny is another kind of model \({architecture}\)"):
        states_of(local(tmp_path / "other"), WORDS)


def test_a_folder_without_a_tokenizer_or_some_weights_is_refused(local, states_of, tmp_path, tokenizer):
    tiny.tiny_model("gpt2").save_pretrained(tmp_path / "bare")
    with pytest.raises(InputError, match="tokenizer"):
        states_of(local(tmp_path / "bare"), WORDS)
    with pytest.raises(InputError, match=r"lacks 1 of .*lm_head"):
        states_of(local(tiny.save(tmp_path / "headless", tiny.tiny_model().model, tokenizer)), WORDS)


REMOTE_CODE = """
from transformers import BloomConfig, BloomForCausalLM

class OwnConfig(BloomConfig):
    model_type = "own"

class OwnModel(BloomForCausalLM):
    config_class = OwnConfig
"""


def test_remote_code_runs_only_when_trusted(project):
    folder = tiny.save(project.folder / "own", tiny.tiny_model("bloom"))
    (folder / "own.py").write_text(REMOTE_CODE)
    config = json.loads((folder / "config.json").read_text())
    config |= {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"},
    }
    (folder / "config.json").write_text(json.dumps(config))
    command = ("extract", "--model=own", "--data=words.csv", "--limit=40")

    refused = project.miqyas(*command)
    trusted = project.miqyas(
        *command, "--trust-remote-code", fresh=True, env={"HF_MODULES_CACHE": str(project.folder / "modules")}
    )

    assert (refused.status, trusted.status) == (2, 0), trusted
    assert "--trust-remote-code" in refused.output


def with_own_code(folder, name, code):
    (folder / "own.py").write_text(code)
    config = json.loads((folder / "config.json").read_text())
    config |= {"architectures": [name], "auto_map": {"AutoModelForCausalLM": f"own.{name}"}}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def test_a_native_class_comes_before_trusted_code(local, states_of, tmp_path, tokenizer):
    folder = tiny.save(tmp_path / "phi", tiny.tiny_model("phi3"), tokenizer)
    model = local(with_own_code(folder, "Phi3ForCausalLM", "raise SystemExit"), trust_remote_code=True)

    states_of(model, WORDS)

    assert model.record()["batching"] == "trie"


def test_code_for_an_older_transformers_gets_a_way_that_works(
    local, states_of, tmp_path, tokenizer, monkeypatch
):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    code = "from transformers.pytorch_utils import find_pruneable_heads_and_indices"
    folder = with_own_code(tiny.save(tmp_path / "old", tokenizer=tokenizer), "OldModel", code)

    with pytest.raises(InputError, match="--trust-remote-code"):
        local(folder).check()
    with pytest.raises(InputError, match=r"cannot import name .* serve the model and pass --base-url"):
        states_of(local(folder, trust_remote_code=True), WORDS)


def test_registered_remote_code_is_refused_before_any_download(local, states_of, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)

    with pytest.raises(InputError, match="--trust-remote-code"):
        states_of(local("org/own", entry=PINNED | {"remote_code": True}), WORDS)


def test_a_gated_model_says_what_to_do(local, states_of, monkeypatch):
    def gated(*_, **__):
        raise GatedRepoError("401", response=SimpleNamespace(headers={}, request=None))

    monkeypatch.setattr("huggingface_hub.hf_hub_download", gated)

    with pytest.raises(
        InputError, match=r"Accept its licence at https://huggingface.co/org/gated.*hf auth login"
    ):
        states_of(local("org/gated", entry=PINNED), WORDS)


def test_too_little_memory_is_known_from_the_configuration_alone(local, states_of, tmp_path, tokenizer):
    AutoConfig.for_model(
        "llama", hidden_size=32768, intermediate_size=1 << 20, num_hidden_layers=40
    ).save_pretrained(tmp_path / "huge")
    tokenizer.save_pretrained(tmp_path / "huge")

    with pytest.raises(InputError, match=r"needs about [\d.]+ GiB of memory.*miqyas extract"):
        states_of(local(tmp_path / "huge"), WORDS)
