"""The key goes to the server that it is meant for, and nowhere else."""

import json
import logging
from urllib.parse import quote

import pytest
from fake_server import FakeServer, Response, chat, error, request

from harness.core.errors import InputError
from harness.models.options import ModelEntry
from harness.models.server.http import check_key_has_one_host

KEY = "sk-made/up+0123456789"
CORE = "0123456789"


def everything_shown(caught):
    """The message, each chained exception, and the locals of the product's frames."""
    product = caught.traceback.filter(lambda entry: entry.path.match("models/server/*.py"))
    return str(caught.getrepr(showlocals=True, truncate_locals=False, tbfilter=lambda _: product))


def test_no_openai_variable_is_sent_by_default(fake, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    fake.ask(chat())
    assert "Authorization" not in fake.calls[0].headers
    assert KEY not in str(fake.calls)


@pytest.mark.parametrize("entry", [{}, {"api_key_env": "OPENAI_API_KEY"}])
def test_the_named_variable_is_sent(fake, monkeypatch, entry):
    monkeypatch.setenv(entry.get("api_key_env", "MIQYAS_API_KEY"), KEY + "\n")
    fake.ask(chat(), model=fake.model(**entry))
    assert fake.calls[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("status", [200, 400, 401, 500])
@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": f"bad key {KEY}"}},
        json.dumps({"detail": [KEY]}).replace("/", "\\/"),
        f"<html>{quote(KEY, safe='')}</html>",
        "x" * 280 + KEY,
    ],
    ids=["message", "escaped", "quoted", "at the cut"],
)
def test_an_echoed_key_is_shown_nowhere(fake, store, monkeypatch, caplog, status, body):
    monkeypatch.setenv("MIQYAS_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    model = fake.served(store)
    fake.script(Response(body, status))
    with pytest.raises(InputError) as caught:
        model.answer([request()])
    assert "01234" not in everything_shown(caught) + caplog.text + repr(model) + json.dumps(model.record())


def test_a_key_inside_an_answer_is_hidden_but_a_placeholder_changes_no_answer(fake, monkeypatch):
    monkeypatch.setenv("MIQYAS_API_KEY", KEY)
    assert fake.ask(chat(f"B {KEY}")).text == "B [hidden]"
    monkeypatch.setenv("MIQYAS_API_KEY", "B")
    assert fake.ask(chat("B")).text == "B"


def test_a_short_key_is_hidden_without_garbling_the_error(fake, monkeypatch):
    monkeypatch.setenv("MIQYAS_API_KEY", "x")
    reply = fake.ask(error(400, "key x: context length exceeded"))
    assert reply.error == "the prompt is too long: HTTP 400 'key [hidden]: context length exceeded'"


@pytest.mark.parametrize("quoted", [KEY, "sk-mad*****6789", "sk-made/up...", "...6789", "ending in 6789"])
def test_a_403_shows_its_reason_and_no_part_of_the_key(fake, monkeypatch, quoted):
    monkeypatch.setenv("MIQYAS_API_KEY", KEY)
    with pytest.raises(InputError, match=r"HTTP 403 'Key .*\[hidden\] is barred in your region'") as caught:
        fake.ask(error(403, f"Key {quoted} is barred in your region"))
    assert not any(part in str(caught.value).replace(fake.url, "") for part in ("sk-mad", "6789"))


def test_denied_access_names_the_variable(fake):
    with pytest.raises(InputError, match=r"HTTP 401\). Put a valid key in \$LAB_KEY"):
        fake.ask(error(401, "no"), model=fake.model(api_key_env="LAB_KEY"))


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"{KEY}ب"], ids=["newline", "not ASCII"])
def test_a_key_that_cannot_be_sent_is_refused_unseen(fake, monkeypatch, key):
    monkeypatch.setenv("MIQYAS_API_KEY", key)
    with pytest.raises(InputError, match="MIQYAS_API_KEY") as caught:
        fake.ask(chat())
    assert CORE not in everything_shown(caught)
    assert not fake.calls


def test_secrets_in_the_url_are_sent_and_not_shown(fake, store, caplog):
    caplog.set_level(logging.DEBUG)
    fake.script(lambda call: error(400, f"{call.path} {call.headers}"))
    model = fake.served(store, base_url=fake.url.replace("//", f"//me:pw{CORE}@") + f"/?token=t{CORE}")
    with pytest.raises(InputError, match=fake.url) as caught:
        model.answer([request()])
    login = fake.calls[0].headers["Authorization"].removeprefix("Basic ")
    assert (fake.calls[0].path, login) == (f"/v1/chat/completions?token=t{CORE}", "bWU6cHcwMTIzNDU2Nzg5")
    assert model.record()["base_url"] == fake.url
    assert "HTTP Request" in caplog.text
    assert not any(secret in str(caught.value) + caplog.text for secret in (CORE, login))


def test_a_redirect_is_not_followed(fake):
    with FakeServer() as elsewhere:
        fake.pages["/"] = moved = Response("", 307, {"Location": f"{elsewhere.url}/chat/completions"})
        with pytest.raises(InputError, match="redirects are not followed"):
            fake.ask(moved)
        assert fake.model().fingerprint() is None
        assert not elsewhere.calls + elsewhere.peeks


@pytest.mark.parametrize("url", ["127.0.0.1:8080/v1", "http://", f"http://me:{CORE}", "http://[", None])
def test_a_malformed_url_is_refused_without_being_shown(fake, url):
    with pytest.raises(InputError, match="must look like") as caught:
        fake.model(base_url=url)
    assert CORE not in str(caught.value)


def test_the_default_key_goes_to_one_host_only(monkeypatch):
    def at(host, **entry):
        return ModelEntry(source="tiny", base_url=f"https://{host}/v1", **entry)

    monkeypatch.setenv("MIQYAS_API_KEY", KEY)
    with pytest.raises(InputError, match=r"\$MIQYAS_API_KEY would go to a.invalid and to b.invalid"):
        check_key_has_one_host([at("a.invalid"), at("b.invalid")])
    check_key_has_one_host(
        [at("a.invalid:1"), at("a.invalid:2"), at("me:pw@c.invalid"), ModelEntry(source="x")]
    )
    check_key_has_one_host([at("a.invalid"), at("b.invalid", api_key_env="MIQYAS_API_KEY")])
    monkeypatch.delenv("MIQYAS_API_KEY")
    check_key_has_one_host([at("a.invalid"), at("b.invalid")])
