"""An OpenAI-compatible server on loopback that answers as a test tells it to."""

import json
import math
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.data.requests import Request
from harness.models.options import ModelEntry, ModelOptions
from harness.models.server.client import Server
from harness.models.server.model import ServedModel

LABELS = tuple((label, f" {label}") for label in "ABCD")


@dataclass
class Response:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    path: str
    headers: dict
    body: dict | None

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"] if "messages" in self.body else self.body["prompt"]


def chat(content="B", top=None, *, finish="stop", **message):
    """A chat completion. `top` gives the probabilities of first tokens, the chosen one first."""
    rivals = [{"token": token, "logprob": math.log(p)} for token, p in (top or {}).items()]
    choice = {
        "message": {"role": "assistant", "content": content, **message},
        "logprobs": {"content": [{**rivals[0], "top_logprobs": rivals}]} if top else None,
        "finish_reason": finish,
    }
    return Response({"model": "served-name", "choices": [choice]})


def error(status, message, **headers):
    return Response({"error": {"message": message}}, status, headers)


def request(text="q", **fields):
    return Request(**{"id": f"id-{text}", "text": text, "labels": LABELS, **fields})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.peeks.append(Call(self.path, dict(self.headers), None))
        self.send(self.server.pages.get(self.path, error(404, "File Not Found")))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call(self.path, dict(self.headers), body)
        self.server.calls.append(call)
        self.send(self.server.respond(call))

    def send(self, response):
        if response is None:  # Cut the connection.
            return
        body = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {"Content-Length": len(body), **response.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class FakeServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls = []
        self.peeks = []
        self.pages = {}
        self.respond = lambda call: chat()
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def hang(self, call):
        self.closing.wait()

    def script(self, *steps):
        """Answer with each step in turn, and with the last one from then on."""
        steps = list(steps)

        def respond(call):
            step = steps.pop(0) if len(steps) > 1 else steps[0]
            return step(call) if callable(step) else step

        self.respond = respond

    def model(self, concurrency=4, **entry):
        entry = ModelEntry(**{"source": "tiny", "base_url": self.url, **entry})
        return Server(entry, ModelOptions(concurrency=concurrency))

    def served(self, store, *, stored_only=False, **entry):
        entry = ModelEntry(**{"id": "tiny", "source": "tiny", "base_url": self.url, **entry})
        return ServedModel(entry, ModelOptions(concurrency=1, stored_only=stored_only), store)

    def ask(self, *steps, model=None, **fields):
        """The reply to one request."""
        self.script(*steps)
        [group] = (model or self.model()).replies({0: request(**fields)})
        return group[0]
