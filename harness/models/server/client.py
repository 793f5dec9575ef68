"""A model behind an OpenAI-compatible server: llama.cpp, vLLM, Ollama or a hosted API."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from harness.core.errors import InputError
from harness.data.requests import Reply, Request, Sent
from harness.models.options import ModelEntry, ModelOptions
from harness.models.server import formats, ollama, thoughts
from harness.models.server.errors import Cause, Refused, Unavailable
from harness.models.server.fitting import Fitter, Kind, Unanswered, kind, short_question
from harness.models.server.formats import Completion
from harness.models.server.http import Connection, public_url
from harness.models.server.parameters import THINKING_ROOM, Parameters
from harness.models.server.pool import in_groups
from harness.runtime.progress import say

_ADVICE = {
    Cause.QUOTA: "Add credit, or wait for the quota to be renewed.",
    Cause.MOVED: "Give the final address as --base-url.",
    Cause.NO_ENDPOINT: "Check the model's name and the URL, which usually ends in /v1.",
}
_LACKS = {
    True: "the server takes no chat: {}. --no-chat-template sends every prompt as plain text",
    False: "the server takes no plain prompt: {}",
}


class NoEndpoint(InputError):
    """The server takes no request of this kind. It may still take others."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


class Server:
    """Constructing one touches neither the network nor the key."""

    def __init__(self, entry: ModelEntry, options: ModelOptions) -> None:
        self._entry = entry
        self._concurrency = options.concurrency
        self.where = f"{entry.source} at {public_url(entry)}"
        self.answered: dict[Kind, Request] = {}
        """A request of each kind that it is known to answer."""
        self.answers_as = ""
        """The model name in its first answer. A reply under another name is stored as unanswered."""
        self._whole_replies: dict[Kind, str] = {}
        self._others: set[str] = set()
        self._finding_out = threading.Lock()

    def fingerprint(self) -> str | None:
        """What pins the weights: the user's revision, else the server's digest. None if nothing does."""
        return self._entry.revision or self._digest

    def replies(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        """Replies by index, in groups as they finish. What has finished comes before any error."""
        if requests:
            _ = self._fitter  # Made once, before the threads start.
            with Connection(self._entry, self._concurrency) as connection:
                ask = partial(self._ask, connection)
                yield from in_groups(ask, requests, self._concurrency, connection.stop)

    @cached_property
    def is_ollama(self) -> bool:
        with Connection(self._entry, 1) as connection:
            return ollama.is_running(connection)

    @cached_property
    def has_ollama_api(self) -> bool:
        if not self.is_ollama:
            return False
        with Connection(self._entry, 1) as connection:
            return ollama.has_own_api(connection)

    @cached_property
    def _fitter(self) -> Fitter:
        return Fitter(self._entry.source, self.answered, ollama_api=self.has_ollama_api)

    @cached_property
    def _digest(self) -> str | None:
        if not self.is_ollama:
            return None
        with Connection(self._entry, 1) as connection:
            return ollama.model_digest(connection, self._entry.source)

    def _ask(self, connection: Connection, request: Request) -> Reply:
        try:
            return self._reply(connection, request)
        except Unanswered as reason:
            return Reply(text=None, logprobs=None, error=str(reason))
        except (Refused, Unavailable) as failure:
            raise self._explained(request, failure) from None

    def _reply(self, connection: Connection, request: Request) -> Reply:
        taken = self._fitter.parameters.get(kind(request))
        completion, parameters = self._fitter.complete(connection, request, taken)
        text = self._text(connection, request, completion)
        cut_short = completion.cut_off and (thoughts.is_unfinished(text) or not text)
        if cut_short and request.max_tokens and not (request.thinking or parameters.thinking_room):
            roomy = replace(parameters, thinking_room=THINKING_ROOM)
            if taken is None:  # It thinks from the first, so it will for all.
                self._fitter.parameters[kind(request)] = roomy
                say(f"{self.where} thinks unasked, so each answer may take {THINKING_ROOM} more tokens.")
            completion, parameters = self._fitter.complete(connection, request, roomy)
            text = self._text(connection, request, completion)
        if not self.has_ollama_api and (
            self.is_ollama or completion.system_fingerprint == ollama.FINGERPRINT
        ):
            self._check_ollama_saw_the_prompt(connection, request, parameters, completion.prompt_tokens)
        refused_logprobs = "logprobs" in parameters.dropped
        reply = formats.reply(request, completion, connection.hide(text), refused_logprobs=refused_logprobs)
        if reply.error:
            raise Unanswered(connection.hide(reply.error)[:300])
        path, fields = self._fitter.addressed(request, parameters)
        sent = Sent(
            endpoint=path,
            parameters=json.dumps(fields),
            max_tokens=parameters.max_tokens(request),
            top_logprobs=parameters.top_logprobs if "logprobs" in fields else 0,
            temperature=None if "temperature" in parameters.dropped else parameters.temperature,
            refused=parameters.refused,
            answered_as=connection.hide(completion.model or ""),
            thought=thoughts.is_marked(text),
        )
        self.answers_as = self.answers_as or sent.answered_as
        if not formats.is_same_model(self.answers_as, sent.answered_as):
            error = f"another model answered: {sent.answered_as!r} in place of {self.answers_as!r}"
            if sent.answered_as not in self._others:
                say(f"{self.where}: {error}. To score that one instead, give a new --revision.")
            self._others.add(sent.answered_as)
            return Reply(text=None, logprobs=None, error=error, sent=sent)
        self.answered[kind(request)] = request
        return replace(reply, sent=sent)

    def _text(self, connection: Connection, request: Request, completion: Completion) -> str:
        """With an opening tag where it starts inside reasoning, as when the chat template wrote that tag."""
        text = completion.text()
        inside = thoughts.was_opened_by_template(text)
        if request.chat and completion.cut_off and not thoughts.is_marked(text):
            whole = self._whole_reply(connection, request)
            # One token is too few to show a tag that takes several.
            inside = (
                thoughts.was_opened_by_template(whole) if request.max_tokens else thoughts.is_marked(whole)
            )
        return f"<think>{text}" if inside else text

    def _whole_reply(self, connection: Connection, request: Request) -> str:
        """To a short question of this kind, asked once. It shows whether the model thinks first."""
        with self._finding_out:
            if kind(request) not in self._whole_replies:
                roomy = replace(self._fitter.parameters[kind(request)], thinking_room=THINKING_ROOM)
                text = ""
                with suppress(Unanswered):  # As when the context has no such room.
                    text = self._fitter.complete(connection, short_question(request), roomy)[0].text()
                self._whole_replies[kind(request)] = text
            return self._whole_replies[kind(request)]

    def _check_ollama_saw_the_prompt(
        self, connection: Connection, request: Request, parameters: Parameters, tokens: int
    ) -> None:
        """Its /v1 cuts a long prompt from the front. Words added there then add no tokens."""
        if not request.chat:
            reason = "Ollama's /v1/completions applies the chat template to a plain prompt"
            advice = "Give the address of Ollama itself, version 0.12.11 or later, or keep the template on."
            raise NoEndpoint(f"{self.where}: {reason}. {advice}", reason)
        if ollama.may_be_cut(request, tokens):
            longer = self._fitter.post(connection, ollama.lengthened(request), parameters)
            if longer.prompt_tokens <= tokens:
                raise Unanswered(f"{Cause.TOO_LONG.value}: Ollama cut it to {tokens} tokens")

    def _explained(self, request: Request, failure: Refused | Unavailable) -> InputError:
        where = f"{self.where}, prompt {request.id}"
        if isinstance(failure, Unavailable):
            remedy = "the account's quota" if failure.status == 429 else "that the server is running"
            return InputError(
                f"{where}: {failure}. Check {remedy}, or lower --concurrency if it is overloaded."
            )
        cause, remedy = failure.cause, f"Put a valid key in ${self._entry.api_key_env}"
        if cause is Cause.BAD_KEY:  # Its message is left out: it often quotes part of the key.
            message = f"{where}: {cause.value} (HTTP {failure.status}). {remedy}."
        elif cause is Cause.FORBIDDEN:
            message = f"{where}: {cause.value}: {failure}. {remedy}, one that may use this model."
        elif cause is Cause.UNKNOWN:
            message = f"{where}: the server now refuses prompts that it has answered: {failure}."
        else:
            message = f"{where}: {cause.value}: {failure}. {_ADVICE.get(cause, '')}".strip()
        if cause in (Cause.NO_ENDPOINT, Cause.FORBIDDEN):
            return NoEndpoint(message, _LACKS[request.chat].format(failure))
        return InputError(message)
