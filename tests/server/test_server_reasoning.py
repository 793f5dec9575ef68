"""Reasoning is never taken for the answer, and likelihoods are never read inside it."""

import math

import pytest
from fake_server import Response, chat, error, request
from providers import TOP, refusing

from harness.core.errors import InputError

CONVENTIONS = {
    "Qwen": (["<think>"], ["</think>"]),
    "Magistral": (["[THINK]"], ["[/THINK]"]),
    "Magistral, in several tokens": (["[", "THINK", "]"], ["[/THINK]"]),
    "gpt-oss": (
        ["<|channel|>", "analysis", "<|message|>"],
        ["<|end|>", "<|start|>", "assistant", "<|channel|>", "final", "<|message|>"],
    ),
    "Gemma": (["<|channel>", "thought"], ["<channel|>"]),
    "Apertus": (["<|inner_prefix|>"], ["<|inner_suffix|>"]),
    "opened by the template": ([], ["</think>"]),
}


def thinker(opening, closing, *, strip=False, logprobs=True):
    """A model that thinks whatever it is told, behind a server with no reasoning parser."""

    def respond(call):
        tokens = [*opening, "A", " or", " C", " or", " so?", *closing, "B"]
        written = tokens[: call.body["max_tokens"]]
        text = "".join(token for token in written if not (strip and token.startswith("<")))
        response = chat(text, finish="stop" if written == tokens else "length")
        rival = {"token": "A", "logprob": math.log(0.1)}
        content = [{"token": token, "logprob": -0.2} for token in written]
        if logprobs and "logprobs" in call.body:
            content = [{**token, "top_logprobs": [token, rival]} for token in content]
            response.body["choices"][0]["logprobs"] = {"content": content}
        return response

    return respond


@pytest.mark.parametrize("strip", [False, True], ids=["inline", "special tokens stripped"])
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_model_that_thinks_anyway_is_let_finish_and_gives_no_likelihoods(fake, store, convention, strip):
    fake.respond = thinker(*CONVENTIONS[convention], strip=strip)
    model = fake.served(store)
    replies = model.answer([request("1"), request("2")])
    assert {(r.text, r.logprobs, r.cut_off) for r in replies} == {
        ("<think>A or C or so?</think>B", None, False)
    }
    assert [call.prompt for call in fake.calls].count("2") == 1
    assert model.record()["as_run"] == {"max_tokens": 1028, "thinking": True}
    assert "thought before 2 answers" in model.record()["notes"][0]


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_likelihoods_alone_are_refused_of_a_model_that_thinks_first(fake, store, convention):
    fake.respond = thinker(*CONVENTIONS[convention])
    with pytest.raises(InputError, match="the model thinks first"):
        fake.served(store).answer([request(max_tokens=0)])


def test_a_thought_that_the_template_opened_is_unfinished_when_cut_off(fake):
    reply = fake.ask(thinker([], ["</think>"]), thinking=True, labels=(), max_tokens=2)
    assert (reply.text, reply.cut_off) == ("<think>A or", True)


def test_what_is_left_of_harmony_without_logprobs_is_still_reasoning(fake):
    reply = fake.ask(thinker(*CONVENTIONS["gpt-oss"], strip=True, logprobs=False))
    assert reply.text == "<think>A or C or so?</think>B"


def test_mistrals_chunks_are_a_thought_and_an_answer(fake):
    chunks = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "A?"}]},
        {"type": "text", "text": "B"},
    ]
    assert fake.ask(chat(chunks)).text == "<think>A?</think>B"


@pytest.mark.parametrize(
    "starved",
    [chat(None, finish="length"), error(400, "Could not finish. Please try again with higher max_tokens.")],
    ids=["silence", "an error"],
)
def test_hidden_reasoning_is_given_room(fake, starved):
    assert fake.ask(refusing(lambda call: call.body["max_tokens"] < 100, starved)).text == "B"


def test_a_model_that_only_talks_on_keeps_its_limit_and_its_likelihoods(fake, store):
    fake.script(chat("B. The analysis", TOP, finish="length"))
    model = fake.served(store)
    replies = model.answer([request(str(n)) for n in range(5)])
    assert all(reply.logprobs and reply.text == "B. The analysis" for reply in replies)
    assert sorted(call.body["max_tokens"] for call in fake.calls) == [4] * 5 + [1025]
    assert model.record()["as_run"] == {}


def test_a_plain_prompt_that_starts_a_thought_gives_no_likelihoods(fake):
    logprobs = {"tokens": ["[THINK]"], "top_logprobs": [{"[THINK]": -0.1, " A": -9.0}]}
    reply = fake.ask(Response({"choices": [{"text": "", "logprobs": logprobs}]}), chat=False, max_tokens=0)
    assert reply.logprobs is None


def test_a_resumed_run_does_not_ask_a_thinker_everything_twice(fake, store):
    fake.respond = thinker(*CONVENTIONS["Qwen"])
    requests = [request(str(n)) for n in range(6)]
    fake.served(store, revision="v1").answer(requests[:2])
    fake.calls.clear()
    fake.served(store, revision="v1").answer(requests)
    assert [call.prompt for call in fake.calls] == ["2", "2", "3", "4", "5"]
