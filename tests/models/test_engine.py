"""Every way of batching gives what one prompt gives alone, by the model's own forward and `generate`."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import LLAMA_LIKE, SHAPE, tiny_model
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

from harness.data.requests import Request
from harness.models.local import kernels, layouts
from harness.models.local.answering import answer
from harness.models.local.architectures import PACKABLE, can_pack
from harness.models.local.engine import Engine
from harness.models.local.layouts import Trie, batches, packs, trie_size
from harness.models.local.tokenization import Tokenizer

WINDOWS = {
    "sliding_window": 5,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "num_hidden_layers": 4,
}
GEMMA4 = WINDOWS | {
    "num_kv_shared_layers": 2,
    "global_head_dim": 16,
    "hidden_size_per_layer_input": 8,
    "vocab_size_per_layer_input": 400,
    "final_logit_softcapping": 30.0,
}
LLAMA3 = {
    "rope_type": "llama3",
    "rope_theta": 5e5,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
YARN = {"rope_type": "yarn", "rope_theta": 1e4, "factor": 4.0, "original_max_position_embeddings": 256}
LONG_ROPE = {
    "rope_type": "longrope",
    "rope_theta": 1e4,
    "short_factor": [1.0] * 4,
    "long_factor": [4.0] * 4,
    "original_max_position_embeddings": 40,
}


def gemma4_with_its_wrapper():
    torch.manual_seed(0)
    text = SHAPE | LLAMA_LIKE | GEMMA4 | {"vocab_size": 400}
    return AutoModelForCausalLM.from_config(AutoConfig.for_model("gemma4", text_config=text)).eval()


def with_images(architecture, text, vision):
    torch.manual_seed(0)
    text = SHAPE | LLAMA_LIKE | {"vocab_size": 400, "eos_token_id": 1, "pad_token_id": 1} | text
    vision |= {"hidden_size": 8, "intermediate_size": 8}
    config = AutoConfig.for_model(architecture, text_config=text, vision_config=vision)
    return AutoModelForImageTextToText.from_config(config).eval()


VISION = {"num_hidden_layers": 3, "num_attention_heads": 2, "image_size": 28, "patch_size": 14}
M_ROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}
PACKED = {
    "gemma3-wrapped": lambda: with_images("gemma3", WINDOWS, VISION.copy()),
    "mistral3": lambda: with_images("mistral3", {"model_type": "mistral"}, VISION.copy()),
    "llama": lambda: tiny_model("llama"),
    "llama-3": lambda: tiny_model("llama", rope_parameters=dict(LLAMA3)),
    "llama-linear": lambda: tiny_model(
        "llama", rope_parameters={"rope_type": "linear", "rope_theta": 1e4, "factor": 2.0}
    ),
    "qwen2": lambda: tiny_model("qwen2", use_sliding_window=True, **WINDOWS),
    "qwen3": lambda: tiny_model("qwen3", rope_parameters=dict(YARN)),
    "phi3": lambda: tiny_model("phi3", sliding_window=9),
    "gpt2": lambda: tiny_model("gpt2", scale_attn_by_inverse_layer_idx=True),
    "mistral": lambda: tiny_model("mistral", sliding_window=7),
    "gemma3": lambda: tiny_model("gemma3_text", **WINDOWS),
    "gemma4": lambda: tiny_model("gemma4_text", **GEMMA4),
    "gemma4-wrapped": gemma4_with_its_wrapper,
}
PADDED = {
    "qwen3_vl": lambda: with_images(
        "qwen3_vl", {"rope_parameters": dict(M_ROPE)}, {"depth": 3, "num_heads": 2, "out_hidden_size": 32}
    ),
    "bloom": lambda: tiny_model("bloom"),
    "gpt_neo": lambda: tiny_model(
        "gpt_neo", attention_types=[[["global", "local", "local"], 1]], window_size=5
    ),
    "lfm2": lambda: tiny_model("lfm2", layer_types=["conv", "full_attention", "conv"]),
    "mamba": lambda: tiny_model("mamba", state_size=4),
    "phi3-long-rope": lambda: tiny_model(
        "phi3", rope_parameters=dict(LONG_ROPE), original_max_position_embeddings=40
    ),
}
every_architecture = pytest.mark.parametrize("name", PACKED | PADDED)


def engine_for(model, threads=1, budget=150):
    packed = can_pack(model.config, remote_code=False)
    return Engine(model, packed=packed, threads=threads, budget=budget)


def branching(count=14):
    generator = torch.Generator().manual_seed(1)
    stem = torch.randint(2, 400, (70,), generator=generator).tolist()
    return [
        (*stem[: 5 * number], *torch.randint(2, 400, (1 + 7 * number % 23,), generator=generator).tolist())
        for number in range(count)
    ]


def plain_states(model, tokens):
    """`hidden_states`, but with the last one read before the final norm."""
    decoder, last = model.get_decoder(), []
    blocks = decoder.h if hasattr(decoder, "h") else decoder.layers
    seen = [
        block.register_forward_hook(
            lambda _m, _a, out: last.append(out[0] if isinstance(out, tuple) else out)
        )
        for block in blocks
    ]
    with torch.no_grad():
        hidden = model(torch.tensor([tokens]), output_hidden_states=True).hidden_states
    for hook in seen:
        hook.remove()
    embedding = (
        model.get_input_embeddings()(torch.tensor([tokens]))
        if model.config.model_type == "mamba"
        else hidden[0]
    )
    return torch.cat([embedding, *last])


def worst_departure(engine, sequences):
    def one_pass(group):
        layout = engine.layout([sequences[index] for index in group])
        keep = [
            layout.index(place, position)
            for place, index in enumerate(group)
            for position in range(len(sequences[index]))
        ]
        return zip(
            group,
            engine.states(layout, keep).split([len(sequences[index]) for index in group], dim=1),
            strict=True,
        )

    found = {
        index: states
        for part in list(engine.run(one_pass, engine.groups(sequences)))
        for index, states in part
    }
    expected = [plain_states(engine.model, tokens) for tokens in sequences]
    return max(
        ((found[index] - own).norm(dim=-1) / own.norm(dim=-1)).max() for index, own in enumerate(expected)
    )


@every_architecture
def test_states_equal_a_plain_forward(name):
    engine = engine_for((PACKED | PADDED)[name](), threads=2)

    assert engine.packed == (name in PACKED)
    assert worst_departure(engine, branching()) <= 2e-5


def test_every_packable_architecture_is_proved_here():
    assert {make().config.get_text_config().model_type for make in PACKED.values()} == PACKABLE


def test_remote_code_is_never_packed():
    assert not can_pack(tiny_model().config, remote_code=True)


def test_the_comparison_sees_an_ignored_window(monkeypatch):
    blocks = Trie._blocks
    monkeypatch.setattr(Trie, "_blocks", lambda trie, _window, *rest: blocks(trie, None, *rest))

    assert worst_departure(engine_for(PACKED["mistral"]()), branching()) >= 3e-3


def test_the_comparison_sees_a_batch_that_straddles_the_long_rope_switch(monkeypatch):
    monkeypatch.setattr("harness.models.local.engine.has_fixed_positions", lambda _config: True)
    engine = Engine(PADDED["phi3-long-rope"](), packed=False, threads=1, budget=5000)

    assert worst_departure(engine, branching()) >= 3e-3


sequence_sets = st.lists(
    st.lists(st.integers(2, 4), min_size=1, max_size=90).map(tuple), min_size=1, max_size=8
)


@given(sequences=sequence_sets, budget=st.integers(1, 300), packed=st.booleans())
def test_any_sequences_under_any_budget_have_their_own_states(sequences, budget, packed):
    engine = Engine(tiny_model("gpt2", num_hidden_layers=2), packed=packed, threads=1, budget=budget)

    assert worst_departure(engine, sequences) <= 2e-5


@given(sequences=sequence_sets, budget=st.integers(1, 300))
def test_groups_hold_every_sequence_once(sequences, budget):
    for groups in (packs(sequences, budget), batches(sequences, budget, same_length=False)):
        assert sorted(index for group in groups for index in group) == list(range(len(sequences)))


@given(sequences=sequence_sets)
def test_a_trie_holds_each_prefix_once(sequences):
    prefixes = {tokens[: end + 1] for tokens in sequences for end in range(len(tokens))}

    assert Trie(sequences).inputs("cpu")["input_ids"].shape[1] == trie_size(sequences) == len(prefixes)


@every_architecture
def test_replies_equal_generate_and_plain_likelihoods(name, tokenizer):
    model, wrapped = (PACKED | PADDED)[name](), Tokenizer(tokenizer, "tiny", None)
    labels = (("A", " A"), ("ذ",), ("هـ", " هـ"))
    texts = ["سؤال:", "سؤال: ما", "سؤال: من", "قلم", "سؤال:"]
    requests = [
        Request(id=text, text=text, labels=labels, max_tokens=(4, 6, 2, 0, 1)[n], chat=False)
        for n, text in enumerate(texts)
    ]
    queries = wrapped.queries(requests)

    replies = {
        index: reply
        for group in answer(engine_for(model), wrapped, queries)
        for index, reply in group.items()
    }

    assert max(len(tokens) for label in queries[0].labels for tokens in label) > 1
    for index, query in enumerate(queries):
        expected = [
            torch.stack([plain_logprob(model, query.prompt, tokens) for tokens in label]).logsumexp(0).item()
            for label in query.labels
        ]
        assert replies[index].logprobs == pytest.approx(expected, abs=2e-4)
        if query.max_tokens:
            written = model.generate(
                torch.tensor([query.prompt]), max_new_tokens=query.max_tokens, do_sample=False
            )
            assert replies[index].text == wrapped.decode(written[0, len(query.prompt) :].tolist())
            assert replies[index].cut_off == (written[0, -1] != tokenizer.eos_token_id)
        else:
            assert (replies[index].text, replies[index].cut_off) == (None, False)


@pytest.mark.parametrize("name", ["llama", "mistral", "gemma4", "gpt2"])
def test_solved_examples_are_computed_once_for_all_packs(name, tokenizer):
    model, wrapped, passes = PACKED[name](), Tokenizer(tokenizer, "tiny", None), []
    shots = (("ما عاصمة المغرب؟ " * 6, "A"),)
    requests = [
        Request(id=text, text=text, labels=(("A",),), shots=shots) for text in ("يد", "قلم", "باب", "نهر")
    ]
    queries = wrapped.queries(requests)
    hook = model.get_input_embeddings().register_forward_pre_hook(
        lambda _m, args: passes.append(args[0].numel())
    )

    groups = list(answer(engine_for(model, threads=2, budget=10), wrapped, queries))

    hook.remove()
    assert len(groups) > 1
    assert sum(passes) < 2 * len(queries[0].prompt)
    for index, reply in (pair for group in groups for pair in group.items()):
        prompt, (label,) = queries[index].prompt, queries[index].labels[0]
        written = model.generate(torch.tensor([prompt]), max_new_tokens=4, do_sample=False)
        assert reply.text == wrapped.decode(written[0, len(prompt) :].tolist())
        assert reply.logprobs[0] == pytest.approx(plain_logprob(model, prompt, label).item(), abs=2e-4)


@pytest.mark.parametrize("name", ["llama", "qwen2", "gpt2", "gemma4"])
def test_long_replies_equal_generate_however_their_rows_end(name, tokenizer):
    model, wrapped, rows = PACKED[name](), Tokenizer(tokenizer, "tiny", None), []
    system = "أجب بحرف واحد فقط من فضلك"
    asked = zip(["يد", "سؤال: ما", "قلم", "سؤال: ما عاصمة المغرب؟", "يد"], (9, 16, 11, 14, 12), strict=True)
    queries = wrapped.queries(
        [Request(id="", text=text, labels=(("هـ",),), max_tokens=n, system=system) for text, n in asked]
    )
    expected = [
        model.generate(torch.tensor([q.prompt]), max_new_tokens=q.max_tokens)[0, len(q.prompt) :].tolist()
        for q in queries
    ]
    logprobs = [plain_logprob(model, query.prompt, query.labels[0][0]).item() for query in queries]
    model.generation_config.eos_token_id = stop = expected[2][0]
    model.get_input_embeddings().register_forward_pre_hook(lambda _m, args: rows.append(args[0].numel()))

    groups = list(answer(engine_for(model, budget=48), wrapped, queries))

    replies = {index: reply for group in groups for index, reply in group.items()}
    for index, tokens in enumerate(expected):
        assert replies[index].text == wrapped.decode(tokens[: [*tokens, stop].index(stop)])
        assert replies[index].logprobs[0] == pytest.approx(logprobs[index], abs=2e-4)
    assert len(groups) > 2, "each reply comes as soon as it ends"
    assert rows[-1] == 1, "an ended reply takes no more work"


@pytest.mark.parametrize("max_tokens", [4, 12])
def test_attention_is_asked_for_in_a_form_that_has_a_fast_cuda_kernel(max_tokens, tokenizer, monkeypatch):
    """CUDA differs from the CPU only in the size of its blocks."""
    wrapped, attention = Tokenizer(tokenizer, "tiny", None), kernels.scaled_dot_product_attention
    queries = wrapped.queries(
        [Request(id="", text=text * 9, max_tokens=max_tokens) for text in ("يد ", "قلم")]
    )
    on_cpu, calls = list(answer(engine_for(PACKED["qwen2"]()), wrapped, queries)), []

    def efficient_kernel(query, key, value, mask, *, scale):
        calls.append(query.shape)
        assert query.ndim == 4
        assert query.shape[:2] == key.shape[:2] == value.shape[:2]
        assert mask.dtype == query.dtype
        assert {tensor.stride(-1) for tensor in (query, key, value, mask)} == {1}
        return attention(query, key, value, mask, scale=scale)

    monkeypatch.setattr(layouts, "_CPU_BLOCK", layouts._GPU_BLOCK)
    monkeypatch.setattr(kernels, "_is_amd_with_avx512", lambda: False)
    monkeypatch.setattr(kernels, "scaled_dot_product_attention", efficient_kernel)

    assert list(answer(engine_for(PACKED["qwen2"]()), wrapped, queries)) == on_cpu
    assert calls


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("name", ["llama", "gemma3"])
def test_attention_by_onednn_gives_the_same_states(name, monkeypatch):
    monkeypatch.setattr(kernels, "_is_amd_with_avx512", lambda: True)
    monkeypatch.setattr(kernels, "_ONEDNN_ROWS", 1)
    monkeypatch.setattr(kernels, "scaled_dot_product_attention", None)

    assert worst_departure(engine_for(PACKED[name]()), branching(8)) <= 2e-5


def test_a_pack_ends_between_families_of_prompts():
    sequences = [(*[family] * 20, member, member) for family in range(6) for member in range(10, 14)]

    found = packs(sequences, 80)

    assert sum(trie_size([sequences[index] for index in pack]) for pack in found) == trie_size(sequences)


@pytest.mark.parametrize("name", PACKED)
def test_faster_kernels_leave_a_packed_model_as_it_was(name):
    model, (tokens,) = PACKED[name](), branching(5)[4:]
    expected = plain_states(model, tokens)

    kernels.speed_up(model, repack=True)

    assert ((plain_states(model, tokens) - expected).norm(dim=-1) / expected.norm(dim=-1)).max() <= 2e-5


def plain_logprob(model, prompt, tokens):
    with torch.no_grad():
        table = model(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1].log_softmax(-1)
    return table[range(len(tokens)), list(tokens)].sum()


def test_generation_stops_at_the_end_token(tokenizer):
    model, wrapped = tiny_model(), Tokenizer(tokenizer, "tiny", None)
    (query,) = wrapped.queries([Request(id="q", text="قلم", max_tokens=6)])
    written = model.generate(torch.tensor([query.prompt]), max_new_tokens=6, do_sample=False)[
        0, len(query.prompt) :
    ].tolist()
    model.generation_config.eos_token_id = written[2]

    (group,) = answer(engine_for(model), wrapped, [query])

    assert group[0].text == wrapped.decode(written[: written.index(written[2])])
    assert not group[0].cut_off


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 2**-7)])
def test_faster_linear_layers_compute_the_same(dtype, tolerance, monkeypatch):
    monkeypatch.setattr(kernels, "has_bfloat16_arithmetic", lambda: False)
    torch.manual_seed(0)
    model, inputs = tiny_model().to(dtype), torch.randn(1, 9, 32, dtype=dtype)
    layer = model.model.layers[0].mlp.up_proj
    with torch.inference_mode():
        expected = layer(inputs)
        kernels.speed_up(model, repack=False)

        torch.testing.assert_close(layer(inputs), expected, rtol=tolerance, atol=1e-5)
