"""The JSON that is sent to a server, and what its JSON means. Nothing here touches the network."""

import math
import re
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from harness.data.requests import Reply, Request

TOP = 20
"""The most alternatives to a token that OpenAI, vLLM and Ollama give."""
GREEDY = {
    "temperature": 0,
    # A server may take these from the model's own files, and they change which token is the best.
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "repeat_penalty": 1,  # llama.cpp
    "repetition_penalty": 1,  # vLLM
}
OPTIONAL = {
    **{name: name for name in GREEDY if name != "temperature"},
    "chat_template_kwargs": "chat_template_kwargs|enable_thinking",
    "reasoning_effort": "reasoning|thinking",
    "logprobs": "logprobs",
    "max_tokens": "max_completion_tokens",
}
"""The parameters that a request can do without, and the words by which a server's error blames each."""
UNRANKED = -9999
"""OpenAI's stand-in for a log-probability that it does not give."""


def thinking_switches(on: bool) -> dict[str, Any]:
    """llama.cpp and vLLM read the first; Ollama and hosted APIs read the second."""
    return {"chat_template_kwargs": {"enable_thinking": on}, "reasoning_effort": "medium" if on else "none"}


def body(model: str, request: Request, refused: frozenset[str]) -> dict[str, Any]:
    length = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
    fields: dict[str, Any] = {"model": model, length: max(1, request.max_tokens), **GREEDY}
    if request.chat:
        fields |= {"messages": request.messages(), **thinking_switches(request.thinking)}
    else:
        fields["prompt"] = request.plain()
    if request.labels and "logprobs" not in refused:
        fields |= {"logprobs": True, "top_logprobs": TOP} if request.chat else {"logprobs": TOP}
    return {name: value for name, value in fields.items() if name not in refused}


def blamed(message: str, sent: dict[str, Any]) -> str | None:
    """The optional parameter that an error mentions first; some errors go on to quote the request."""
    found = {
        name: re.search(words, message, re.IGNORECASE) for name, words in OPTIONAL.items() if name in sent
    }
    places = {name: match.start() for name, match in found.items() if match}
    return min(places, key=places.__getitem__, default=None)


class _Json(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


Logprob = Annotated[float, Field(le=1e-3)] | None
"""Rounding can put a certain token just above zero. JSON has no minus infinity, so that arrives as null."""


class _Token(_Json):
    token: str
    logprob: Logprob
    id: int | None = None
    utf8: list[Annotated[int, Field(ge=0, le=255)]] | None = Field(None, alias="bytes")
    top_logprobs: list["_Token"] | None = None

    def spelling(self) -> str:
        """From the bytes, as `token` may leave out half a character at its end."""
        return bytes(self.utf8).decode(errors="replace") if self.utf8 else self.token


class _Logprobs(_Json):
    content: list[_Token] | None = None
    top_logprobs: list[dict[str, Logprob] | None] | None = None
    """The completions endpoint's older form."""


class _Message(_Json):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(_Json):
    message: _Message | None = None
    text: str | None = None
    logprobs: _Logprobs | None = None
    finish_reason: str | None = None
    error: None = None

    @model_validator(mode="after")
    def _is_an_answer(self) -> Self:
        ended = self.message is not None and self.finish_reason in ("stop", "length", "content_filter")
        failed = self.finish_reason in ("error", "abort", "insufficient_system_resource")
        if failed or not (ended or self.text is not None or self.answer() or self.thought()):
            raise ValueError("the generation did not finish")
        return self

    def answer(self) -> str:
        return (self.message.content or self.message.refusal if self.message else self.text) or ""

    def thought(self) -> str:
        return (self.message.reasoning or self.message.reasoning_content or "") if self.message else ""


class _Details(_Json):
    reasoning_tokens: int | None = None


class _Usage(_Json):
    completion_tokens_details: _Details | None = None


class Completion(_Json):
    """A response from either endpoint. One that holds an error, or no answer, fails to validate."""

    choices: Annotated[list[_Choice], Field(min_length=1, max_length=1)]
    model: str | None = None
    usage: _Usage | None = None
    error: None = None

    def text(self) -> str:
        """As the model wrote it: reasoning that the server took out goes back between its tags."""
        choice = self.choices[0]
        details = self.usage.completion_tokens_details if self.usage else None
        if not choice.thought() and not (details and details.reasoning_tokens):
            return choice.answer()
        if not choice.answer() and choice.finish_reason != "stop":
            return f"<think>{choice.thought()}"
        return f"<think>{choice.thought()}</think>{choice.answer()}"


def reply(request: Request, completion: Completion, refused: frozenset[str]) -> Reply:
    text = completion.text() if request.max_tokens else None
    if not request.labels:
        return Reply(text=text, logprobs=None)
    if "logprobs" in refused:
        return Reply(text=text, logprobs=None, note="the server refuses requests for logprobs")
    top = _first_token(request, completion)
    if isinstance(top, str):
        return Reply(text=text, logprobs=None, note=top)
    return Reply(text=text, logprobs=tuple(_label_logprob(label, top) for label in request.labels))


def _first_token(request: Request, completion: Completion) -> list[tuple[str, Logprob]] | str:
    """The likeliest first tokens of the answer, or why they are not known."""
    logprobs = completion.choices[0].logprobs or _Logprobs()
    first = logprobs.content[0] if logprobs.content else None
    thought = re.search("</?think>", completion.text() + (first.token if first else ""))
    if thought or (request.thinking and request.chat):  # A template may open the thought unseen.
        return "the model thinks first, so its first token is not its answer"
    if first and first.top_logprobs:
        # llama.cpp skips a token that ends inside a character, and lists the next one's rivals instead.
        if not any((rival.id, rival.token) == (first.id, first.token) for rival in first.top_logprobs):
            return "the server's first logprobs are not those of the first token"
        return [(rival.spelling(), rival.logprob) for rival in first.top_logprobs]
    if logprobs.top_logprobs and logprobs.top_logprobs[0]:
        return list(logprobs.top_logprobs[0].items())
    return "the server returned no logprobs"


def _label_logprob(spellings: tuple[str, ...], top: list[tuple[str, Logprob]]) -> float | None:
    """Only a token that is a whole spelling counts, so a prefix never stands in for a label."""
    known = [value for token, value in top if token in spellings and value is not None and value > UNRANKED]
    if not known:
        return None
    best = max(known)
    return min(0.0, best + math.log(sum(math.exp(value - best) for value in known)))


class _OllamaModel(_Json):
    name: str
    digest: str
    remote_host: str | None = None


class _OllamaTags(_Json):
    models: list[_OllamaModel]


def ollama_digest(tags: bytes, name: str) -> str | None:
    """Of the manifest, which pins weights, template and parameters. A cloud model's pins only a pointer."""
    with suppress(ValidationError):
        for model in _OllamaTags.model_validate_json(tags).models:
            named = model.name.lower() in (name.lower(), f"{name.lower()}:latest")
            if named and not model.remote_host and re.fullmatch("[0-9a-f]{64}", model.digest):
                return f"sha256:{model.digest}"
    return None
