"""The likelihood of continuations, from a server that gives a plain prompt back with its logprobs."""

import json
from collections.abc import Collection
from dataclasses import replace
from os.path import commonprefix
from typing import NamedTuple

from harness.core.errors import InputError
from harness.data.requests import Reply, Request, Sent
from harness.models.server.errors import Cause, Refused, Unanswered, Unavailable
from harness.models.server.formats import UNRANKED, Completion
from harness.models.server.parameters import Parameters
from harness.models.server.session import Session

_NO_ECHO = "the server does not give the likelihood of a prompt's own tokens"


def require_echo(session: Session, requests: Collection[Request]) -> None:
    """Refuse continuations that this server cannot score. A run asks about two short texts at most."""
    server = session.server
    if any(request.chat for request in requests):
        raise InputError(
            f"{server.where}: a server cannot score text after its chat template, as the leaderboard does. "
            "Run the weights here, or give --no-chat-template for a base model. For the same prompt with "
            "the labels read from the reply, give --audit=as-asked --question-template=TASK."
        )
    probe = replace(next(iter(requests)), system="", shots=())

    def tokens_of(text: str) -> list[str]:
        if text not in server.echoes:
            server.echoes[text] = _echoed(session, probe, text)[0].tokens
        return server.echoes[text]

    try:
        if server.ollama.has_api:
            raise Unanswered(_NO_ECHO)
        tokens_of("One and one make two.")
        if not all(request.plain().strip() for request in requests):
            tokens = tokens_of("a")
            if len(tokens) < 2 or not tokens[0].strip(" ▁"):
                raise Unanswered("it puts no start token before a text, so the first word has no likelihood")
    except Refused as refusal:
        if refusal.cause not in (Cause.UNKNOWN, Cause.NO_ENDPOINT):
            raise refusal.explained(server.where, server.entry.api_key_env, chat=False) from None
        raise _refusal(server.where, f"{_NO_ECHO}: {refusal}") from None
    except Unanswered as reason:
        raise _refusal(server.where, str(reason)) from None
    except Unavailable as failure:
        raise failure.explained(server.where) from None


def score(session: Session, request: Request) -> Reply:
    """The sum for each continuation, from the first token that the prompt alone lacks."""
    prompt, sums = request.plain(), []
    before = _echoed(session, request, prompt.rstrip())[0].tokens if prompt.strip() else []
    for continuation in request.continuations:
        echo, sent = _echoed(session, request, prompt + continuation)
        start = len(commonprefix([before, echo.tokens])) if before else 1  # noqa: RUF071 (not paths)
        known = [p for p in echo.logprobs[start:] if p is not None and p > UNRANKED]
        if not known or len(known) < len(echo.tokens) - start:
            raise Unanswered("the server left out the likelihood of a token")
        sums.append(sum(known))
    return Reply(logprobs=tuple(sums), sent=sent)


class _Echo(NamedTuple):
    tokens: list[str]
    logprobs: list[float | None]


def _echoed(session: Session, request: Request, text: str) -> tuple[_Echo, Sent]:
    """A text's tokens and their logprobs, and how they were asked for."""
    asked = replace(request, text=text, system="", shots=())
    completion, parameters = session.complete(asked, session.server.accepted.get(asked.mode, Parameters()))
    path, fields = session.endpoint(asked, parameters)
    sent = Sent(
        endpoint=path,
        parameters=json.dumps(fields),
        max_tokens=parameters.max_tokens(asked),
        top_logprobs=0,
        temperature=0,
        answered_as=session.connection.hide(completion.model or ""),
    )
    return _prompt_part(completion), sent


def _prompt_part(completion: Completion) -> _Echo:
    """What is listed for the prompt. The server's own counts must show that it is all of the prompt."""
    listed, usage, count = completion.choices[0].logprobs, completion.usage, completion.prompt_tokens
    tokens, logprobs = (listed and listed.tokens) or [], (listed and listed.token_logprobs) or []
    written = usage.completion_tokens if usage and usage.completion_tokens is not None else 1
    if not count or not len(tokens) == len(logprobs) == count + written:
        raise Unanswered(_NO_ECHO)
    return _Echo(tokens[:count], logprobs[:count])


def _refusal(where: str, why: str) -> InputError:
    return InputError(
        f"{where} cannot score cloze, the leaderboard or whole sentences: {why}. Serve the model with "
        "vLLM, or run its weights here. --audit=as-asked works on any server."
    )
