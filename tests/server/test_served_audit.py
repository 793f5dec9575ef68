"""An audit fits itself to what the server can do, and one bad prompt costs one prompt."""

import math

import providers
import pytest
from fake_server import Response, error, request
from providers import capable, refusing

from harness.choice import checks
from harness.choice.live import LiveAudit
from harness.choice.options import ChoiceOptions
from harness.core.errors import InputError
from harness.data.options import DataEntry, DataOptions
from harness.data.sources import load_questions

AUDITS = ("option-position", "official")


@pytest.fixture
def audit(fake, store, tmp_path):
    rows = [f"q{n},What is item{n}x?,red,green,blue,white,{'ABCD'[n % 4]}" for n in range(6)]
    path = tmp_path / "questions.csv"
    path.write_text("\n".join(["id,question,A,B,C,D,answer,subject", *(f"{row},Art" for row in rows)]))

    def run(model=None, **options):
        questions = load_questions(DataEntry(path=str(path)), DataOptions())
        model = model or fake.served(store, revision="v1")
        found = LiveAudit(
            "tiny", "data", lambda: questions, model, ChoiceOptions(**{"audit": AUDITS, **options})
        )
        assert not checks.unmatched(found.transcript)
        return found

    return run


def is_plain(call):
    return "prompt" in call.body


def notes(audit):
    return " ".join(audit.record()["notes"])


def assert_stored_reruns_say_the_same(fake, store, audit, first):
    fake.calls.clear()
    for stored_only in (False, True):
        assert audit(fake.served(store, revision="v1", stored_only=stored_only)).record() == first.record()
    assert not fake.calls


@pytest.mark.parametrize(
    "refusal",
    [
        providers.CHAT_ONLY,
        Response("Method Not Allowed", 405),
        error(400, "no"),
        error(403, "route not allowed"),
    ],
    ids=["OpenAI", "405", "400", "403"],
)
def test_a_chat_only_api_leaves_official_out_before_the_long_work(fake, store, audit, refusal):
    fake.respond = refusing(is_plain, refusal)
    found = audit()
    assert found.record()["audits"] == ["option-position"]
    assert "Left out official, as the server" in notes(found)
    assert f"HTTP {refusal.status}" in notes(found)
    assert not any(map(is_plain, fake.calls[-23:]))
    assert list(found.tables["choice_unanswered"]["count"]) == [6]
    assert_stored_reruns_say_the_same(fake, store, audit, found)


def test_an_endpoint_that_was_missing_is_tried_again_when_it_alone_is_asked_for(fake, audit):
    fake.respond = refusing(is_plain, providers.CHAT_ONLY)
    audit()
    with pytest.raises(InputError, match="This is a chat model"):
        audit(audit=("official",))
    fake.respond = capable
    audit(audit=("official",))
    assert audit().record()["audits"] == list(AUDITS)


@pytest.mark.parametrize("refusal", [providers.NO_TEMPLATE, error(404, "Not Found")], ids=["vLLM", "404"])
def test_a_completions_only_server_gets_official_alone(fake, audit, refusal):
    fake.respond = refusing(lambda call: not is_plain(call), refusal)
    found = audit()
    assert found.record()["audits"] == ["official"]
    assert "Left out option-position" in notes(found)
    assert "--no-chat-template" in notes(found)
    assert audit(no_chat_template=True).record()["audits"] == list(AUDITS)


def test_likelihoods_are_not_paid_for_where_there_are_none(fake, audit):
    fake.respond = providers.without_logprobs
    assert "Left out official, as it is scored by likelihoods alone" in notes(audit())
    fake.calls.clear()
    with pytest.raises(InputError, match="gives no likelihoods"):
        audit(likelihood_only=True, audit=("option-position",))
    assert len(fake.calls) <= 8


@pytest.mark.parametrize("case", providers.REFUSALS_OF_ONE_PROMPT)
def test_a_refused_prompt_is_unanswered_and_asked_again_by_the_next_run(fake, store, case):
    refusal, reason = providers.REFUSALS_OF_ONE_PROMPT[case]
    requests = [request(text) for text in ("1", "bad", "3")]
    fake.respond = refusing(lambda call: call.prompt == "bad", refusal)
    first, bad, last = fake.served(store, revision="v1").answer(requests)
    assert (bad.text, bad.logprobs, reason in bad.error) == (None, None, True), bad
    assert first == last
    assert last.logprobs[1] == math.log(0.6)
    assert fake.served(store, revision="v1").answer(requests)[1] == bad

    fake.respond = capable
    fake.calls.clear()
    assert fake.served(store, revision="v1").answer(requests)[1] == first
    assert fake.served(store, revision="v1", stored_only=True).answer(requests)[1] == first
    assert [call.prompt for call in fake.calls] == ["bad"]


def test_unanswered_prompts_are_all_named_and_the_rest_is_scored(fake, audit):
    too_long = refusing(
        lambda call: "item3x" in call.prompt or "item5x" in call.prompt, providers.LLAMA_CPP_TOO_LONG
    )
    fake.respond = refusing(lambda call: "item0x" in call.prompt, providers.AZURE_FILTER, too_long)
    found = audit()
    assert "5 prompts of 1 question (q0), as a content filter" in notes(found)
    assert "10 prompts of 2 questions (q3, q5), as the prompt is too long" in notes(found)
    assert found.tables["choice_unanswered"]["count"].sum() == 15
    assert set(found.tables["choice"]["scoring"]) == {"text", "likelihood"}


@pytest.mark.parametrize(
    "refusal", [providers.AZURE_FILTER, providers.LLAMA_CPP_TOO_LONG, error(400, "System role not supported")]
)
def test_a_server_that_refuses_everything_is_an_error_at_once(fake, store, refusal):
    fake.script(refusal)
    with pytest.raises(
        InputError, match=f"answered no prompt of the 7 tried.*{refusal.body['error']['message'][:7]}"
    ):
        fake.served(store).answer([request(str(n)) for n in range(500)])
    assert len(fake.calls) <= 14
    assert not store.folders()


def test_a_server_that_starts_to_refuse_everything_stops_the_run(fake, store):
    fake.respond = providers.until(5, error(400, "down"))
    for _ in range(2):
        with pytest.raises(InputError, match=r"now refuses prompts that it has answered.*'down'.*5 answers"):
            fake.served(store, revision="v1").answer([request(str(n)) for n in range(500)])
    assert len(fake.calls) < 20


@pytest.mark.parametrize("when", [range(1), range(5, 6), range(5, 8)], ids=["first", "later", "thrice"])
def test_a_passing_complaint_about_logprobs_costs_no_likelihoods(fake, store, audit, when):
    fake.respond = refusing(lambda _: len(fake.calls) - 1 in when, error(400, "logprobs are unavailable"))
    found = audit()
    assert all(response.logprobs for response in found.responses)
    assert found.record()["weights"]["refused_parameters"] == []
    assert all("logprobs" in call.body for call in fake.calls)


@pytest.mark.parametrize("status", [400, 403])
def test_refused_logprobs_are_on_record_in_stored_reruns_too(fake, store, audit, status):
    fake.respond = refusing(lambda call: "logprobs" in call.body, error(status, "logprobs is not supported"))
    found = audit()
    weights = found.record()["weights"]
    assert (weights["refused_parameters"], weights["top_logprobs"]) == (["logprobs"], 0)
    assert "('logprobs is not supported'), so none were read" in notes(found)
    assert_stored_reruns_say_the_same(fake, store, audit, found)


@pytest.mark.parametrize("provider", providers.CAPS_OF_LOGPROBS)
def test_a_cap_on_logprobs_is_kept_to(fake, store, provider):
    cap, refusal = providers.CAPS_OF_LOGPROBS[provider]
    fake.respond = refusing(lambda call: call.body.get("top_logprobs", call.body["logprobs"]) > cap, refusal)
    model = fake.served(store)
    assert all(reply.logprobs for reply in model.answer([request(), request(chat=False)]))
    assert model.record()["top_logprobs"] == cap
    assert refusal.body.get("error", refusal.body)["message"] in model.record()["notes"][0].replace("\\", "")


@pytest.mark.parametrize(
    "wrap", [lambda same: same, providers.through_openrouter], ids=["direct", "OpenRouter"]
)
def test_a_minimum_of_tokens_is_kept_to(fake, store, audit, wrap):
    fake.respond = refusing(lambda call: call.body["max_tokens"] < 16, wrap(providers.AT_LEAST_16))
    found = audit()
    assert (found.record()["audits"], found.record()["max_tokens"]) == (list(AUDITS), 16)
    assert all(response.logprobs for response in found.responses)
    assert "Expected a value >= 16" in notes(found)
    assert_stored_reruns_say_the_same(fake, store, audit, found)


@pytest.mark.parametrize(
    ("when", "refusal", "temperature"),
    [
        (lambda call: "temperature" in call.body, providers.ONLY_TEMPERATURE_1, None),
        (
            lambda call: not call.body["temperature"],
            error(422, "`temperature` must be strictly positive"),
            0.01,
        ),
        (lambda call: "temperature" in call.body, error(400, "Reasoning models take no temperature"), None),
    ],
)
def test_a_server_that_cannot_be_greedy_is_recorded_as_sampling(fake, audit, when, refusal, temperature):
    fake.respond = refusing(when, refusal)
    found = audit()
    weights = found.record()["weights"]
    assert (found.record()["greedy"], weights["decoding"]["temperature"]) == (False, temperature)
    assert weights["refused_parameters"] == ["temperature"]
    assert "answers were sampled" in notes(found)


def test_ollama_is_asked_through_its_own_api(fake, store):
    providers.Ollama(fake)
    requests = [request(), request(chat=False, max_tokens=0), request("word " * 400)]
    templated, plain, long = fake.served(store).answer(requests)
    assert (templated.logprobs, plain.logprobs) == ((None, -0.5, None, None), (None, None, -0.5, None))
    assert "too long" in long.error
    assert all(call.body["options"]["repeat_penalty"] == 1 for call in fake.calls)
    assert not any(call.body["think"] for call in fake.calls)


@pytest.mark.parametrize("setup", [{"own_api": False}, {"front_page": False}], ids=["old", "behind a proxy"])
def test_ollamas_v1_gets_no_plain_prompt_and_cuts_none_unseen(fake, store, setup):
    providers.Ollama(fake, **setup)
    shots = (("word " * 200, "A"),)
    requests = [request("word " * 280), request(chat=False, max_tokens=0), request("word " * 400)]
    fits, plain, *long = fake.served(store).answer([*requests, request("word " * 200, shots=shots)])
    assert (fits.text, plain.unsupported, "applies the chat template" in plain.error) == ("B", True, True)
    assert [reply.error for reply in long] == ["the prompt is too long: Ollama cut it to 300 tokens"] * 2
    with pytest.raises(InputError, match="applies the chat template"):
        fake.served(store).answer([request(chat=False)])
