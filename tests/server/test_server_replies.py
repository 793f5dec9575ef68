"""What is sent, and what a server's answer is taken to mean."""

import math

import pytest
from fake_server import Response, chat, error, request


def probabilities(reply):
    return [None if value is None else pytest.approx(math.exp(value)) for value in reply.logprobs]


def first_token(response):
    return response.body["choices"][0]["logprobs"]["content"][0]


def test_a_chat_is_greedy_with_thinking_off(fake):
    reply = fake.ask(chat("B."), system="s", shots=(("x", "A"),))
    [call] = fake.calls
    assert (reply.text, call.path) == ("B.", "/v1/chat/completions")
    assert [turn["content"] for turn in call.body["messages"]] == ["s", "x", "A", "q"]
    expected = {"model": "tiny", "temperature": 0, "max_tokens": 4, "logprobs": True, "top_logprobs": 20}
    expected |= {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"}
    assert call.body.items() >= expected.items()


def test_thinking_is_switched_on_when_asked(fake):
    assert fake.ask(chat("A noun", {"A": 0.9}), thinking=True).logprobs is None
    assert fake.calls[0].body["chat_template_kwargs"] == {"enable_thinking": True}
    assert fake.calls[0].body["reasoning_effort"] == "medium"


def test_without_chat_the_plain_prompt_goes_to_completions(fake):
    top = [{" B": math.log(0.5), "A": math.log(0.1)}, {"C": -0.1}]
    response = Response({"choices": [{"text": " B.", "logprobs": {"top_logprobs": top}}]})
    reply = fake.ask(response, chat=False, system="s", shots=(("x", "A"),))
    [call] = fake.calls
    assert (call.path, call.prompt, call.body["logprobs"]) == ("/v1/completions", "s\n\nx A\n\nq", 20)
    assert "reasoning_effort" not in call.body
    assert (reply.text, probabilities(reply)) == (" B.", [0.1, 0.5, None, None])


def test_spellings_add_up_and_an_unlisted_label_is_unknown(fake):
    reply = fake.ask(chat(" B", {" B": 0.9, "A": 0.002, "B": 0.001, "Cat": 0.001}))
    assert probabilities(reply) == [0.002, 0.901, None, None]


def test_a_label_of_several_tokens_never_gets_its_prefix(fake):
    response = chat("هـ", {"ه": 0.6, " ": 0.2, "ب": 0.1, "د": 0.05})
    first_token(response)["top_logprobs"][3]["bytes"] = [*"د".encode(), 0xD8]  # And half a letter more.
    reply = fake.ask(response, labels=(("هـ", " هـ"), ("ب", " ب"), ("د",)))
    assert probabilities(reply) == [None, 0.1, None]


@pytest.mark.parametrize("stand_in", [-9999.0, None])
def test_a_stand_in_logprob_is_unknown(fake, stand_in):
    response = chat("B", {"B": 1, "A": 0.1})
    first_token(response)["top_logprobs"][1]["logprob"] = stand_in
    assert fake.ask(response).logprobs == (None, 0, None, None)


@pytest.mark.parametrize(
    "logprobs",
    [None, {}, {"content": []}, {"content": [{"token": "B", "logprob": -0.1, "top_logprobs": []}]}],
)
def test_missing_logprobs_are_absent_and_say_why(fake, logprobs):
    response = chat()
    response.body["choices"][0]["logprobs"] = logprobs
    reply = fake.ask(response)
    assert (reply.text, reply.logprobs, reply.note) == ("B", None, "the server returned no logprobs")


def test_a_later_tokens_logprobs_are_not_taken_for_the_first(fake):
    response = chat("ص", {"�": 0.5, "A": 0.1})
    first_token(response)["token"] = "ص"
    reply = fake.ask(response)
    assert reply.logprobs is None
    assert "not those of the first token" in reply.note


def test_likelihoods_alone_ask_for_one_token_and_give_no_text(fake):
    reply = fake.ask(chat("B", {"B": 0.5}), max_tokens=0)
    assert (fake.calls[0].body["max_tokens"], reply.text, probabilities(reply)[1]) == (1, None, 0.5)


def test_text_alone_asks_for_no_logprobs(fake):
    reply = fake.ask(chat(), labels=())
    assert (reply.logprobs, reply.note, "logprobs" in fake.calls[0].body) == (None, "", False)


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
@pytest.mark.parametrize(
    ("content", "finish", "text"),
    [
        (None, "length", "<think>ربما A"),
        ("", "length", "<think>ربما A"),
        ("", "stop", "<think>ربما A</think>"),
        ("C", "stop", "<think>ربما A</think>C"),
    ],
)
def test_reasoning_goes_back_between_its_tags(fake, field, content, finish, text):
    reply = fake.ask(chat(content, {"A": 0.9}, finish=finish, **{field: "ربما A"}))
    assert (reply.text, reply.logprobs) == (text, None)
    assert "thinks first" in reply.note


def test_hidden_reasoning_that_was_cut_off_is_unfinished(fake):
    response = chat("", finish="length")
    response.body["usage"] = {"completion_tokens_details": {"reasoning_tokens": 4}}
    assert fake.ask(response).text == "<think>"


def test_the_very_start_of_a_thought_gives_no_likelihoods(fake):
    blank = chat("", {"\n": 0.9, "A": 0.001}, finish="length", reasoning_content="\n")
    assert fake.ask(blank, max_tokens=0).logprobs is None
    assert fake.ask(chat("", {"<think>": 0.99, "A": 0.001}, finish="length"), max_tokens=0).logprobs is None


def test_silence_is_the_models_answer(fake):
    assert fake.ask(chat(None)).text == ""


def test_a_reply_that_hit_the_limit_is_cut_off(fake):
    assert [fake.ask(chat("The", finish=finish)).cut_off for finish in ("length", "stop")] == [True, False]


def rejecting(*names):
    def respond(call):
        for name in names:
            if name in call.body:
                return error(400, f"Unknown parameter: '{name}'. Input: {call.body}")
        return chat("B", {"B": 0.5} if "logprobs" in call.body else None)

    return respond


def test_rejected_switches_are_dropped_once_and_recorded(fake):
    model = fake.model(concurrency=1, revision="v1")
    fake.respond = rejecting("reasoning_effort", "repeat_penalty")
    groups = model.replies({1: request("1"), 2: request("2")})
    replies = [reply for group in groups for reply in group.values()]
    assert [call.prompt for call in fake.calls] == ["1"] * 5 + ["2"]
    assert fake.calls[-1].body["chat_template_kwargs"] == {"enable_thinking": False}
    assert [list(dict(reply.sent.refused)) for reply in replies] == [
        ["reasoning_effort", "repeat_penalty"]
    ] * 2


def test_rejected_logprobs_leave_the_text(fake):
    reply = fake.ask(rejecting("chat_template_kwargs", "logprobs"))
    assert (reply.text, reply.logprobs) == ("B", None)
    assert "refuses" in reply.note
    assert "top_logprobs" not in fake.calls[-1].body


def test_the_length_limit_is_renamed_and_never_dropped(fake):
    renamed = error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    fake.ask(renamed, renamed, chat())
    assert fake.calls[-1].body["max_completion_tokens"] == 4
    assert "max_tokens" not in fake.calls[-1].body
