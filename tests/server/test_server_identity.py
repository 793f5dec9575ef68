"""A fingerprint lets stored answers be reused, so only something that pins the weights is one."""

import json

import pytest
from fake_server import Response, error, request

DIGEST = "ab" * 32


def pose_as_ollama(fake, **model):
    models = [{"name": "tiny:70b", "digest": "cd" * 32}, {"name": "tiny:latest", "digest": DIGEST, **model}]
    fake.pages = {"/": Response("Ollama is running"), "/api/tags": Response({"models": models})}


def test_a_stated_revision_needs_no_network(fake, store):
    pose_as_ollama(fake)
    model = fake.served(store, revision="v1")
    assert (model.identity()["revision"], model.record()["fingerprint"], fake.peeks) == ("v1", "v1", [])


@pytest.mark.parametrize("name", ["tiny", "tiny:latest"])
def test_ollamas_digest_is_a_fingerprint_and_follows_the_weights(fake, name):
    pose_as_ollama(fake)
    assert fake.model(source=name).fingerprint() == f"sha256:{DIGEST}"
    pose_as_ollama(fake, digest="ef" * 32)
    assert fake.model(source=name).fingerprint() == f"sha256:{'ef' * 32}"


@pytest.mark.parametrize(
    "model", [{"digest": ""}, {"digest": None}, {"name": "tinier:latest"}, {"remote_host": "cloud"}]
)
def test_no_digest_of_these_weights_is_no_fingerprint(fake, model):
    pose_as_ollama(fake, **model)
    assert fake.model().fingerprint() is None


@pytest.mark.parametrize("front_page", [Response("<html>"), error(404, "no"), error(500, "oops"), None])
def test_another_servers_digest_is_not_trusted(fake, front_page):
    pose_as_ollama(fake)
    fake.pages["/"] = front_page
    assert fake.model().fingerprint() is None


def test_the_record_says_what_was_asked_and_who_answered(fake, store):
    model = fake.served(store)
    model.answer([request()])
    record = json.loads(json.dumps(model.record()))
    assert (record["base_url"], record["model"], record["fingerprint"]) == (fake.url, "tiny", None)
    assert record["answered_as"] == ["served-name"]
    assert fake.calls[0].body.items() >= (record["thinking_off"] | record["decoding"]).items()
    [sent] = record["sent"]
    assert sent["parameters"] == {
        k: v for k, v in fake.calls[0].body.items() if k not in ("model", "messages")
    }
