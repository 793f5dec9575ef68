"""The server back end against llama.cpp, with a plain transformers forward as the reference."""

import re
from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from harness.core.errors import InputError
from harness.data.requests import Request
from harness.models.options import ModelEntry, ModelOptions
from harness.models.server.client import Server
from harness.models.server.model import ServedModel
from harness.store.models import Store

LATIN = tuple((label, f" {label}") for label in "ABCD")
ARABIC = tuple((label, f" {label}") for label in ("أ", "ب", "ج", "هـ"))
STRICT = "\nAnswer with exactly one character: A, B, C, or D. Do not explain."
CAPITAL = "ما عاصمة مصر؟\nA. دمشق\nB. القاهرة\nC. بغداد\nD. تونس"
SUM = "What is 2 + 3?\nA. 4\nB. 6\nC. 5\nD. 7"
REQUESTS = [
    Request(id="arabic", text=CAPITAL + STRICT, labels=LATIN),
    Request(id="english", text=SUM + STRICT, labels=LATIN),
    Request(id="shots", text=SUM, labels=LATIN, system="Give a letter.", shots=((CAPITAL, "B"),)),
    Request(id="plain", text=SUM + "\nAnswer:", labels=LATIN, chat=False),
    Request(id="likelihoods", text=CAPITAL + "\nAnswer:", labels=LATIN, chat=False, max_tokens=0),
    Request(id="unlisted", text="The capital of France is", labels=LATIN, chat=False),
    Request(id="several-tokens", text="هـ\nب\nهـ\nب\nهـ\nب\n", labels=ARABIC, chat=False, max_tokens=0),
]


def server(url, **entry):
    return Server(ModelEntry(source="smollm2", base_url=url, **entry), ModelOptions(concurrency=2))


def ask(model, *requests):
    groups = model.replies({request.id: request for request in requests})
    return {name: reply for group in groups for name, reply in group.items()}


@pytest.fixture(scope="module")
def replies(llama_url):
    return ask(server(llama_url), *REQUESTS)


@pytest.fixture(scope="module")
def reference(checkpoint):
    """A request's greedy text, and the log-probabilities of its 20 likeliest first tokens."""
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)

    @torch.inference_mode()
    def run(request):
        chat = tokenizer.apply_chat_template(request.messages(), add_generation_prompt=True, tokenize=False)
        inputs = tokenizer(chat if request.chat else request.plain(), return_tensors="pt")
        values, tokens = model(**inputs).logits[0, -1].log_softmax(-1).topk(20)
        top = {tokenizer.decode(token): value for token, value in zip(tokens, values, strict=True)}
        if not request.max_tokens:
            return None, top
        output = model.generate(**inputs, max_new_tokens=request.max_tokens, do_sample=False)
        return tokenizer.decode(output[0, inputs.input_ids.shape[1] :], skip_special_tokens=True), top

    return run


@pytest.mark.parametrize("asked", REQUESTS, ids=lambda request: request.id)
def test_text_and_likelihoods_equal_transformers(replies, reference, asked):
    text, top = reference(asked)
    listed = [[top[spelling] for spelling in label if spelling in top] for label in asked.labels]
    expected = [torch.stack(values).logsumexp(0).item() if values else None for values in listed]
    assert replies[asked.id].text == text
    assert replies[asked.id].logprobs == pytest.approx(expected, abs=1e-3)


def test_the_comparison_covers_known_unknown_and_split_labels(replies, reference):
    assert None not in replies["plain"].logprobs
    assert replies["unlisted"].logprobs == (None,) * 4
    assert "ه" in reference(REQUESTS[-1])[1]
    assert replies["several-tokens"].logprobs[3] is None


def test_a_first_token_that_is_half_a_letter_gives_no_likelihoods(llama_url, reference):
    """llama.cpp lists the second token's rivals in its place, or nothing if there is no second."""
    text = Request(id="text", text=" ".join("ب" * 8), labels=ARABIC, chat=False)
    assert next(iter(reference(text)[1])).endswith("�")
    replies = ask(server(llama_url), text, replace(text, id="likelihoods", max_tokens=0))
    assert [(reply.logprobs, bool(reply.note)) for reply in replies.values()] == [(None, True)] * 2


def test_a_thought_that_is_cut_off_comes_back_unfinished(llama_url):
    request = Request(id="sky", text="Why is the sky blue?", labels=LATIN, thinking=True)
    [reply] = ask(server(llama_url), request).values()
    assert re.fullmatch("<think>.+", reply.text, re.DOTALL)
    assert ("</think>" in reply.text, reply.logprobs) == (False, None)


def served(url, folder):
    return ServedModel(
        ModelEntry(id="smollm2", source="smollm2", base_url=url), ModelOptions(), Store(folder)
    )


def test_llama_cpp_takes_every_parameter_and_has_no_digest(llama_url, tmp_path):
    model = served(llama_url, tmp_path)
    model.answer([REQUESTS[1], REQUESTS[4]])
    record = model.record()
    assert (record["fingerprint"], record["refused_parameters"], record["as_run"]) == (None, [], {})
    assert record["answered_as"] == ["smollm2.gguf"]


def test_a_prompt_beyond_the_context_costs_that_prompt(llama_url, tmp_path):
    long, fits = served(llama_url, tmp_path).answer([Request(id="exam:3", text="word " * 2000), REQUESTS[1]])
    assert (long.text, long.error.partition(":")[0]) == (None, "the prompt is too long")
    assert any(fits.logprobs)


def test_a_wrong_key_is_refused(llama_url, monkeypatch):
    monkeypatch.setenv("WRONG_KEY", "not-the-key")
    with pytest.raises(InputError, match=r"access denied.*\$WRONG_KEY"):
        ask(server(llama_url, api_key_env="WRONG_KEY"), REQUESTS[0])
