"""A failing server costs time, and never a wrong answer or a finished one."""

import math
import signal
import socket
import subprocess
import sys
import threading

import pytest
from fake_server import Response, chat, error, request

from harness.core.errors import InputError
from harness.models.server import http as server_http
from harness.models.server import pool as server_pool

FAULTS = {
    "429": error(429, "slow down"),
    "500": error(500, "oops"),
    "503": Response("<html>Loading</html>", 503),
    "cut before the headers": None,
    "cut inside the body": Response(chat("A").body, headers={"Content-Length": 9999}),
    "not JSON": Response("A"),
    "half of the JSON": Response('{"choices": [{"message": {"content": "A"'),
    "an error": error(200, "upstream failed"),
    "an error beside a choice": Response({**chat("A").body, "error": {"message": "upstream failed"}}),
    "an error in the choice": Response({"choices": [{"message": {"content": "A"}, "error": {"code": 502}}]}),
    "no choices": Response({"choices": []}),
    "an empty choice": Response({"choices": [{"finish_reason": "stop"}]}),
    "an empty message": Response({"choices": [{"message": {}}]}),
    "aborted": chat("A", finish="abort"),
    "a number for text": chat(1),
    "NaN": chat("A", {"A": math.nan}),
    "a probability above one": chat("A", {"A": 2}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_retried_and_then_an_error(fake, fault):
    assert fake.ask(FAULTS[fault], FAULTS[fault], chat("B")).text == "B"
    assert len(fake.calls) == 3
    with pytest.raises(InputError, match="prompt id-q: no answer in 7 attempts"):
        fake.ask(FAULTS[fault])


@pytest.mark.parametrize("fault", ["aborted", "500"])
def test_prompts_that_always_fail_cost_no_pause_even_if_they_come_first(fake, store, monkeypatch, fault):
    monkeypatch.setattr(server_http.Connection, "pause", lambda *_: pytest.fail("paused"))
    fake.respond = lambda call: FAULTS[fault] if call.prompt in ("0", "4", "5") else chat()
    replies = fake.served(store).answer([request(str(n)) for n in range(8)])
    assert [n for n, reply in enumerate(replies) if reply.error] == [0, 4, 5]


def test_a_server_that_aborts_everything_for_a_while_is_waited_for(fake, store):
    fake.script(chat(), *[FAULTS["aborted"]] * 11, chat())
    assert all(reply.answers for reply in fake.served(store).answer([request(str(n)) for n in range(3)]))


def test_a_time_out_is_retried_and_then_an_error(fake, monkeypatch):
    monkeypatch.setattr(server_http, "REPLY_SECONDS", 0.2)
    assert fake.ask(fake.hang, chat("B")).text == "B"
    monkeypatch.setattr(server_http, "REPLY_SECONDS", 0.01)
    with pytest.raises(InputError, match="7 attempts; the last gave ReadTimeout"):
        fake.ask(fake.hang)


def test_pauses_grow_and_honour_retry_after(fake, monkeypatch):
    monkeypatch.setattr(server_http, "PAUSES", (1, 2, 4, 8))
    fake.script(None, None, *(error(429, "", **{"Retry-After": wait}) for wait in (30, 86400)), chat())
    pauses = []
    with server_http.Connection(fake.model().entry, 1) as connection:
        connection.stop.wait = pauses.append
        connection.post("completions", {}, bytes)
    assert pauses == [pytest.approx(1.125, abs=0.125), pytest.approx(2.25, abs=0.25), 30, 120]


def test_an_address_where_nothing_listens_fails_sooner(fake):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        model = fake.model(base_url=f"http://127.0.0.1:{reserved.getsockname()[1]}/v1")
        with pytest.raises(InputError, match=r"3 attempts.*Check that the server is running"):
            list(model.replies({0: request()}))


def test_an_unknown_model_is_asked_for_only_twice(fake):
    with pytest.raises(InputError, match=r"HTTP 404 'no such model\\x1b\[2J'. Check the model's name"):
        fake.ask(error(404, "no such model\x1b[2J"))
    assert len(fake.calls) == 2


def test_concurrency_is_reached_and_bounded_and_replies_keep_their_index(fake):
    together, flying, counts = threading.Barrier(3, timeout=20), set(), []

    def respond(call):
        flying.add(call.prompt)
        counts.append(len(flying))
        together.wait()
        flying.remove(call.prompt)
        return chat(call.prompt)

    fake.respond = respond
    groups = fake.model(concurrency=3).replies({n: request(str(n)) for n in range(30)})
    texts = sorted((index, reply.text) for group in groups for index, reply in group.items())
    assert texts == [(n, str(n)) for n in range(30)]
    assert max(counts) == 3


def test_no_requests_make_no_calls(fake):
    assert (list(fake.model().replies({})), fake.calls) == ([], [])


def until_error(model, count):
    kept = {}
    groups = model.replies({n: request(str(n)) for n in range(count)})
    with pytest.raises(InputError) as caught:
        list(map(kept.update, groups))
    return sorted(kept), str(caught.value)


def test_finished_work_comes_before_the_error_and_nothing_more_is_asked(fake):
    fake.respond = lambda call: error(503, "oops") if call.prompt == "5" else chat()
    kept, message = until_error(fake.model(concurrency=1), 50)
    assert (kept, fake.calls[-1].prompt) == ([0, 1, 2, 3, 4], "5")
    assert "prompt id-5" in message


def test_after_an_error_a_slow_reply_is_kept_and_a_silent_one_is_left(fake, monkeypatch):
    monkeypatch.setattr(server_pool, "GRACE_SECONDS", 1)
    together = threading.Barrier(3, timeout=20)

    def respond(call):
        together.wait()
        fake.closing.wait({"0": 0, "1": 0.4, "2": None}[call.prompt])
        return error(401, "bad") if call.prompt == "0" else chat()

    fake.respond = respond
    assert until_error(fake.model(concurrency=3), 3)[0] == [1]


def test_a_reply_is_handed_over_while_another_is_awaited(fake):
    fake.respond = lambda call: fake.hang(call) if call.prompt == "0" else chat()
    groups = fake.model().replies({0: request("0"), 1: request("1")})
    assert list(next(groups)) == [1]
    groups.close()


INTERRUPTED = """
import signal, sys
from harness.data.requests import Request
from harness.models.server import pool as server_pool
from harness.models.options import ModelEntry, ModelOptions
from harness.models.server.client import Server

signal.signal(signal.SIGINT, signal.default_int_handler)
server_pool.GROUP_SECONDS = 600
server = Server(ModelEntry(source="tiny", base_url=sys.argv[1]), ModelOptions(concurrency=1))
for group in server.replies(dict.fromkeys(range(5), Request(id="q", text="q"))):
    print(*group)
"""


def test_ctrl_c_hands_over_finished_work_and_exits_while_the_server_hangs(fake):
    stuck = threading.Event()
    fake.script(chat(), chat(), lambda call: stuck.set() or fake.hang(call))
    command = [sys.executable, "-c", INTERRUPTED, fake.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert stuck.wait(60)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=30)
        finally:
            process.kill()
    assert out == "0 1\n"
    assert "KeyboardInterrupt" in err
