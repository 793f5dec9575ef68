"""Paid answers are stored as they arrive, and reused only for the weights that gave them."""

from functools import partial

import providers
import pytest
from fake_server import chat, error, request
from providers import capable, named, refusing, without_logprobs
from test_served_scorings import echoing

from harness.core.checks import stale
from harness.core.digests import digest
from harness.core.errors import InputError, NotStored
from harness.store.documents import write_document
from harness.store.models import Store
from harness.store.replies import request_key

REQUESTS = [request(str(n)) for n in range(60)]
FEW = REQUESTS[:3]


def asked(fake, model, requests=REQUESTS):
    fake.calls.clear()
    replies = model.answer(requests)
    return len(fake.calls), replies


def interrupt(fake, store, answering=capable, quota=providers.QUOTAS["OpenAI"]):
    fake.respond = providers.until(40, quota, answering)
    with pytest.raises(InputError, match=r"quota.* The store holds 40 answers.*@run-") as caught:
        fake.served(store).answer(REQUESTS)
    return str(caught.value).partition("@")[2][:12]


@pytest.mark.parametrize("provider", providers.QUOTAS)
def test_a_run_that_a_quota_ended_is_resumed_without_a_revision(fake, store, provider):
    interrupt(fake, store, quota=providers.QUOTAS[provider])
    fake.respond = capable
    model = fake.served(store)
    assert asked(fake, model)[0] == 20 + 8
    assert "Resumed an unfinished run, with its 40 answers" in model.record()["notes"][0]
    assert model.identity()["revision"] is None


def test_text_alone_needs_more_answers_to_agree(fake, store):
    interrupt(fake, store, without_logprobs)
    fake.respond = without_logprobs
    assert asked(fake, fake.served(store))[0] == 20 + 32


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (capable, partial(capable, top=providers.TOP | {"B": 0.55})),
        (capable, named("another-snapshot")),
        (without_logprobs, refusing(lambda call: call.prompt.endswith("7"), chat("C"), without_logprobs)),
    ],
    ids=["the same letters", "another name", "a tenth of the letters"],
)
def test_changed_weights_get_none_of_the_old_answers(fake, store, before, after):
    revision = interrupt(fake, store, before)
    fake.respond = after
    assert asked(fake, fake.served(store))[0] == 60
    assert {call.prompt for call in fake.calls} == {one.text for one in REQUESTS}
    assert len(fake.served(store, revision=revision, stored_only=True).answer(REQUESTS[:40])) == 40


def test_naming_an_unfinished_run_resumes_it_unchecked(fake, store):
    revision = interrupt(fake, store)
    fake.respond = capable
    assert asked(fake, fake.served(store, revision=revision))[0] == 20


def test_a_finished_run_is_kept_to_be_found_and_never_reused_unasked(fake, store):
    first, second, third = (fake.served(store) for _ in range(3))
    replies = first.answer(FEW)
    first.finish(FEW)
    assert asked(fake, second, FEW)[0] == 3
    second.finish(FEW)
    assert (second.record(), len(store.folders())) == (first.record(), 1)
    fake.script(chat("C"))
    assert [reply.text for reply in third.answer(FEW)] == ["C"] * 3

    revision = first.record()["stored_as"]
    assert revision in first.record()["notes"][0]
    assert asked(fake, fake.served(store, revision=revision), FEW) == (0, replies)
    with pytest.raises(NotStored, match=revision):
        fake.served(store, stored_only=True).answer(FEW)


@pytest.mark.parametrize("tag", ["run-62f7823f", "run-62f782"])
def test_a_made_up_revision_that_the_store_lacks_is_refused(fake, store, tag):
    revision = interrupt(fake, store)
    fake.calls.clear()
    with pytest.raises(InputError, match=f"no run of tiny as {tag}.*{revision}"):
        fake.served(store, revision=tag).check(REQUESTS)
    assert not fake.calls


def test_sampled_answers_are_not_said_to_resume_by_themselves(fake, store):
    sampling = refusing(lambda call: "temperature" in call.body, providers.ONLY_TEMPERATURE_1)
    fake.respond = providers.until(40, providers.QUOTAS["OpenAI"], sampling)
    with pytest.raises(InputError, match=r"They were sampled.*asks everything again.*@run-") as caught:
        fake.served(store).answer(REQUESTS)
    assert "same command resumes" not in str(caught.value)


def test_a_revision_holds_the_answers_of_the_model_that_answered_first(fake, store):
    fake.respond = named("a")
    fake.served(store, revision="v1").answer(FEW)
    fake.respond = named("b")
    model = fake.served(store, revision="v1")
    assert [reply.answers for reply in model.answer(REQUESTS[:5])] == [True] * 3 + [False] * 2
    assert "3 replies from 'a', 2 from 'b'" in stale(model.record())[0]
    with pytest.raises(InputError, match="another model answered: 'b' in place of 'a'"):
        fake.served(store, revision="v1").answer(REQUESTS[5:])


@pytest.mark.parametrize("alias", ["hosted_vllm/Tiny-8B", "tiny-8b", "", None])
def test_a_gateways_prefix_or_a_missing_name_is_no_other_model(fake, store, alias):
    fake.respond = refusing(lambda call: "prompt" in call.body, named(alias), named("Tiny-8B"))
    model = fake.served(store)
    assert all(reply.answers for reply in model.answer([*FEW, request(chat=False)]))
    assert not stale(model.record())


@pytest.mark.parametrize("earlier", [False, True], ids=["alone", "after a finished run"])
def test_a_run_of_two_data_sets_resumes_both(fake, store, earlier):
    other = [request(f"other {n}") for n in range(5)]
    if earlier:
        fake.respond = capable
        fake.served(store).answer(REQUESTS[:40])
        fake.served(store).finish(REQUESTS[:40])
    fake.respond = providers.until(42, providers.QUOTAS["OpenAI"])
    model = fake.served(store)
    model.answer(REQUESTS[:40])
    with pytest.raises(InputError):
        model.answer(other)
    fake.respond = capable
    model = fake.served(store)
    assert asked(fake, model, REQUESTS[:40])[0] == 8
    assert asked(fake, model, other)[0] == 3
    assert "Resumed an unfinished run, with its 40 " in model.record()["notes"][0]


def in_rounds(model, requests=REQUESTS, ends=(10, 20, 50)):
    for end in ends:
        replies = model.answer(requests[:end])
    return replies


@pytest.mark.parametrize("earlier", [0, 10, 25, 60], ids=lambda count: f"after a finished run of {count}")
def test_growing_rounds_pay_for_each_prompt_once_and_are_one_finished_run(fake, store, earlier):
    fake.respond = capable
    if earlier:
        fake.served(store).answer(REQUESTS[:earlier])
        fake.served(store).finish(REQUESTS[:earlier])
    fake.calls.clear()
    model = fake.served(store)

    replies = in_rounds(model)
    fake.served(store).finish(REQUESTS)

    assert sorted(call.prompt for call in fake.calls) == sorted(one.text for one in REQUESTS[:50])
    stored = fake.served(store, revision=model.record()["stored_as"], stored_only=True)
    assert stored.answer(REQUESTS[:50]) == replies
    assert asked(fake, fake.served(store), REQUESTS[:50])[0] == 50


@pytest.mark.parametrize("earlier", [False, True], ids=["alone", "after a finished run"])
@pytest.mark.parametrize("paid", [10, 15, 40])
def test_rounds_that_were_cut_short_resume_with_one_check(fake, store, paid, earlier):
    if earlier:
        fake.respond = capable
        fake.served(store).answer(REQUESTS[:10])
        fake.served(store).finish(REQUESTS[:10])
    fake.respond = providers.until(paid, providers.QUOTAS["OpenAI"])
    with pytest.raises(InputError):
        in_rounds(fake.served(store))
    fake.respond = capable
    fake.calls.clear()

    in_rounds(fake.served(store))
    fake.served(store).finish(REQUESTS)

    assert len(fake.calls) == 8 + 50 - paid
    assert not list(store.path.glob("models/*/unfinished/*"))


@pytest.mark.parametrize("revision", [None, "v1"])
@pytest.mark.parametrize(
    ("second", "server"),
    [
        ({}, refusing(lambda call: call.prompt == "second 3", providers.AZURE_FILTER)),
        ({"chat": False}, refusing(lambda call: "prompt" in call.body, providers.CHAT_ONLY)),
        ({"chat": False, "max_tokens": 0}, without_logprobs),
        (
            {"chat": False, "max_tokens": 0, "labels": (), "text": "", "continuations": ("a b",)},
            refusing(lambda call: "prompt" in call.body, echoing),
        ),
    ],
    ids=["a filtered prompt", "no endpoint", "no likelihoods", "the trial of the echo"],
)
def test_rounds_cost_no_more_than_one_call(fake, store, tmp_path, revision, second, server):
    fake.respond = server
    mixed = [one for n in range(20) for one in (REQUESTS[n], request(**{"text": f"second {n}"} | second))]
    count, replies = asked(fake, fake.served(Store(tmp_path / "other"), revision=revision), mixed)
    fake.calls.clear()

    in_turn = in_rounds(fake.served(store, revision=revision), mixed, (20, 30, 40))

    assert (len(fake.calls), in_turn) == (count, replies)


@pytest.mark.parametrize(
    ("refusal", "advice"),
    [
        (error(404, "no such model"), "Check the model's name"),
        (error(400, "tiny is not a valid model ID"), "Check the model's name"),
        (error(401, "no"), "Put a valid key"),
        (error(403, "no"), "Put a valid key"),
        (error(400, "API key not valid"), "Put a valid key"),
    ],
)
def test_a_check_finds_a_wrong_name_or_key(fake, store, refusal, advice):
    fake.script(refusal)
    with pytest.raises(InputError, match=advice):
        fake.served(store).check([*REQUESTS, request(chat=False, max_tokens=0)])
    assert len(fake.calls) <= 4
    assert not store.folders()


@pytest.mark.parametrize("revision", [None, "v1"])
def test_a_check_costs_nothing_more_than_the_run(fake, store, revision):
    model = fake.served(store, revision=revision)
    model.check(FEW)
    assert len(fake.calls) == 1
    assert asked(fake, model, FEW)[0] == 2


def test_stored_replies_serve_while_the_server_is_down(fake, store):
    fake.respond = refusing(lambda call: call.prompt == "1", providers.AZURE_FILTER)
    replies = fake.served(store, revision="v1").answer(FEW)
    fake.script(None)
    model = fake.served(store, revision="v1")
    model.check(FEW)
    assert model.answer(FEW) == replies
    with pytest.raises(InputError, match="Check that the server is running"):
        model.check(REQUESTS)

    fake.calls.clear()
    fake.peeks.clear()
    fake.served(store, revision="v1", stored_only=True).check(FEW)
    with pytest.raises(NotStored, match="57 of these 60"):
        fake.served(store, revision="v1", stored_only=True).check(REQUESTS)
    assert not fake.calls + fake.peeks


def store_as_the_first_release(fake, store, requests, **reply):
    identity = {"backend": "server", "url": fake.url, "asking": 1, "source": "tiny", "revision": "v1"}
    stored = store.model(identity, {})
    rows = {request_key(one): {"text": "D", "logprobs": None, "note": "", **reply} for one in requests}
    write_document(
        stored.path / f"replies/{digest(sorted(rows))}.json", {"shelf": stored.path.name, "replies": rows}
    )


def test_the_first_releases_replies_are_reused(fake, store):
    store_as_the_first_release(fake, store, FEW, logprobs=[-4.0, -3.0, -2.0, -1.0])
    model = fake.served(store, revision="v1")
    count, replies = asked(fake, model, REQUESTS[:4])
    assert (count, [reply.text for reply in replies]) == (1, ["D", "D", "D", "B"])
    assert replies[0].logprobs == (-4, -3, -2, -1)
    assert "An earlier Miqyas stored 3 answers" in model.record()["notes"][0]


@pytest.mark.parametrize(
    "reply",
    [
        {"text": ""},
        {"text": "[THINK]A or", "logprobs": [-9.0] * 4},
        {"note": "the server refuses requests for logprobs"},
    ],
    ids=["filtered", "cut inside a thought", "logprobs given up"],
)
def test_those_that_would_now_differ_still_open_and_are_asked_again(fake, store, reply):
    store_as_the_first_release(fake, store, FEW, **reply)
    opened = fake.served(store, revision="v1", stored_only=True).answer(FEW)
    assert {(one.text, one.logprobs) for one in opened} == {(reply.get("text", "D"), None)}
    fake.respond = capable
    count, replies = asked(fake, fake.served(store, revision="v1"), FEW)
    assert (count, all(one.logprobs for one in replies)) == (3, True)


def test_those_of_a_server_that_still_refuses_logprobs_cost_one_answer(fake, store):
    store_as_the_first_release(fake, store, FEW, note="the server refuses requests for logprobs")
    fake.respond = refusing(lambda call: "logprobs" in call.body, error(400, "no logprobs"))
    assert [reply.text for reply in fake.served(store, revision="v1").answer(FEW)] == ["B", "D", "D"]
    assert asked(fake, fake.served(store, revision="v1"), FEW)[0] == 0


def test_those_of_ollamas_v1_are_asked_again(fake, store):
    plain = [request(chat=False)]
    store_as_the_first_release(fake, store, plain)
    providers.Ollama(fake)
    assert fake.served(store, revision="v1").answer(plain)[0].text == " C"
