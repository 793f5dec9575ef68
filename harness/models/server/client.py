"""A client for one model on an OpenAI-compatible server: llama.cpp, vLLM, Ollama or a hosted API."""

import json
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from harness.data.requests import Mode, Reply, Request, Sent
from harness.models.options import ModelEntry, ModelOptions
from harness.models.server import echo, formats, ollama, reasoning
from harness.models.server.errors import Cause, NoEndpoint, Refused, Unanswered, Unavailable
from harness.models.server.http import Connection, public_url
from harness.models.server.parameters import THINKING_ROOM, Parameters
from harness.models.server.pool import Key, ReplyGroups, in_groups
from harness.models.server.session import Session, short_question
from harness.runtime.progress import say


class Server:
    """A served model, and what this run has learned about it. Making one reads no key and sends nothing."""

    def __init__(self, entry: ModelEntry, options: ModelOptions) -> None:
        self.entry, self._concurrency = entry, options.concurrency
        self.where = f"{entry.source} at {public_url(entry)}"
        self.answered: dict[Mode, Request] = {}
        """A request in each mode that it is known to answer."""
        self.accepted: dict[Mode, Parameters] = {}
        self.answers_as = ""
        """The model name in its first answer. A reply under another name is stored as unanswered."""
        self.lacking: dict[tuple[Mode, bool], NoEndpoint] = {}
        """Why it answers nothing in a mode, by the mode and whether text was asked for."""
        self.echoes: dict[str, list[str]] = {}
        """The tokens of each trial text that it has given back with their likelihoods."""
        self._unanswered: dict[Request, Reply] = {}
        self._other_names: set[str] = set()
        self._whole_replies: dict[Mode, str] = {}
        self._whole_replies_lock = threading.Lock()

    def fingerprint(self) -> str | None:
        """What pins the weights: the user's revision, else the server's digest. None if nothing does."""
        return self.entry.revision or self.ollama.digest

    def replies(self, requests: Mapping[Key, Request]) -> ReplyGroups[Key]:
        """Replies in groups, as they finish. What has finished comes before any error."""
        if requests:
            _ = self.ollama  # Detected once, before the threads start.
            with Connection(self.entry, self._concurrency) as connection:
                ask = partial(self._ask, Session(self, connection))
                yield from in_groups(ask, requests, self._concurrency, connection.stop)

    def require_echo(self, requests: Collection[Request]) -> None:
        """Raise InputError unless it can score the continuations of these requests."""
        if scored := [request for request in requests if request.continuations]:
            _ = self.ollama
            with Connection(self.entry, 1) as connection:
                echo.require_echo(Session(self, connection), scored)

    def _ask(self, session: Session, request: Request) -> Reply:
        """The reply. A prompt that goes unanswered is left to the next run, however often this one asks."""
        if request in self._unanswered:
            return self._unanswered[request]
        where = f"{self.where}, prompt {request.id}"
        try:
            ask = echo.score if request.continuations else self._reply
            reply = self._of_one_model(request, ask(session, request))
        except Unanswered as reason:
            reply = Reply(error=str(reason))
        except Refused as refusal:
            raise refusal.explained(where, self.entry.api_key_env, chat=request.chat) from None
        except Unavailable as failure:
            raise failure.explained(where) from None
        if reply.error:
            self._unanswered[request] = reply
        return reply

    def _reply(self, session: Session, request: Request) -> Reply:
        accepted, hide = self.accepted.get(request.mode), session.connection.hide
        completion, parameters = session.complete(request, accepted or Parameters())
        text = self._text(session, request, completion)
        cut_short = completion.cut_off and (reasoning.is_unfinished(text) or not text)
        if cut_short and request.max_tokens and not (request.thinking or parameters.thinking_room):
            roomy = replace(parameters, thinking_room=THINKING_ROOM)
            if accepted is None:  # It thinks from the first, so it will for all.
                self.accepted[request.mode] = roomy
                say(f"{self.where} thinks unasked, so each answer may take {THINKING_ROOM} more tokens.")
            completion, parameters = session.complete(request, roomy)
            text = self._text(session, request, completion)
        is_ollama = self.ollama.is_running or completion.system_fingerprint == ollama.FINGERPRINT
        if is_ollama and not self.ollama.has_api:
            self._check_ollama_saw_the_prompt(session, request, parameters, completion.prompt_tokens)
        if refusal := completion.choices[0].refusal():
            raise Unanswered(hide(refusal)[:300])
        path, fields = session.endpoint(request, parameters)
        sent = Sent(
            endpoint=path,
            parameters=json.dumps(fields | ({"seed": "each prompt's own"} if "seed" in fields else {})),
            max_tokens=parameters.max_tokens(request),
            top_logprobs=parameters.top_logprobs if "logprobs" in fields else 0,
            temperature=None
            if "temperature" in parameters.dropped
            else request.temperature or parameters.temperature,
            refused=parameters.refused,
            answered_as=hide(completion.model or ""),
            thought=reasoning.is_marked(text),
        )
        reply = formats.reply(
            request, completion, hide(text), refused_logprobs="logprobs" in parameters.dropped
        )
        return replace(reply, sent=sent)

    def _of_one_model(self, request: Request, reply: Reply) -> Reply:
        """The reply, or an error in its place if it names another model than the first answer did."""
        name = reply.answered_as
        self.answers_as = self.answers_as or name
        if formats.is_same_model(self.answers_as, name):
            self.answered[request.mode] = request
            return reply
        error = f"another model answered: {name!r} in place of {self.answers_as!r}"
        if name not in self._other_names:
            self._other_names.add(name)
            say(f"{self.where}: {error}. To score that one instead, give a new --revision.")
        return Reply(error=error, sent=reply.sent)

    def _text(self, session: Session, request: Request, completion: formats.Completion) -> str:
        """The completion's text, with an opening tag added if the chat template opened its reasoning."""
        text = completion.text()
        inside = reasoning.was_opened_by_template(text)
        if request.chat and completion.cut_off and not reasoning.is_marked(text):
            # One token is too few to show a tag that takes several.
            shows = reasoning.was_opened_by_template if request.max_tokens else reasoning.is_marked
            inside = shows(self._whole_reply(session, request))
        return f"<think>{text}" if inside else text

    def _whole_reply(self, session: Session, request: Request) -> str:
        """The uncut reply to a short question, asked once a mode. It shows whether the model thinks first."""
        with self._whole_replies_lock:
            if request.mode not in self._whole_replies:
                roomy, text = replace(self.accepted[request.mode], thinking_room=THINKING_ROOM), ""
                with suppress(Unanswered):  # As when the context has no such room.
                    text = session.complete(short_question(request), roomy)[0].text()
                self._whole_replies[request.mode] = text
            return self._whole_replies[request.mode]

    def _check_ollama_saw_the_prompt(
        self, session: Session, request: Request, parameters: Parameters, tokens: int
    ) -> None:
        """Refuse what Ollama's /v1 alters. It cuts a long prompt's front, where more words add no tokens."""
        if not request.chat:
            reason = "Ollama's /v1/completions applies the chat template to a plain prompt"
            advice = "Give the address of Ollama itself, version 0.12.11 or later, or keep the template on."
            raise NoEndpoint(f"{self.where}: {reason}. {advice}", reason)
        may_be_cut = tokens >= 250 or (tokens and request.shots)  # Solved examples are dropped whole.
        if may_be_cut and session.post(ollama.lengthened(request), parameters).prompt_tokens <= tokens:
            raise Unanswered(f"{Cause.TOO_LONG.value}: Ollama cut it to {tokens} tokens")

    @cached_property
    def ollama(self) -> ollama.Ollama:
        return ollama.detect(self.entry)
