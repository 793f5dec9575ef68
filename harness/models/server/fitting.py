"""Getting one completion from a server, changing the parameters that it refuses."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from harness.data.requests import Request
from harness.models.server import ollama
from harness.models.server.errors import Cause, Refused, Unavailable
from harness.models.server.formats import Completion
from harness.models.server.http import Connection, Retry
from harness.models.server.parameters import Parameters

Kind = tuple[bool, bool]
"""Whether a request is a chat, and whether it thinks. A server may treat each kind differently."""

_MEASURING = ("logprobs", "temperature")
"""Once one prompt is answered with these, no other is measured without them."""
_SHORT_QUESTION = "What is 1 + 1? Answer with one digit."


class Unanswered(Exception):
    """This prompt gets no answer, and the others may."""


def kind(request: Request) -> Kind:
    return request.chat, request.thinking


def short_question(request: Request) -> Request:
    """A request of the same kind that any working server answers."""
    return replace(request, text=_SHORT_QUESTION, shots=(), max_tokens=1)


class Fitter:
    """Learns what one server takes, and tells the refusal of one prompt from that of all."""

    def __init__(self, model: str, answered: dict[Kind, Request], *, ollama_api: bool) -> None:
        self._model, self._ollama_api = model, ollama_api
        self.answered = answered
        self.parameters: dict[Kind, Parameters] = {}
        """What the server has taken."""

    def complete(
        self, connection: Connection, request: Request, parameters: Parameters | None
    ) -> tuple[Completion, Parameters]:
        """A refusal may be a passing one, so a parameter gives way only when it is refused twice."""
        first = parameters = parameters or Parameters()
        strikes = Counter[str | None]()
        while True:
            try:
                completion = self._post_or_give_up(connection, request, parameters)
                break
            except Refused as refusal:
                parameters = self._after_refusal(connection, request, parameters, refusal, strikes)
        if kind(request) not in self.parameters or parameters != first:
            self.parameters[kind(request)] = parameters
        return completion, parameters

    def _after_refusal(
        self,
        connection: Connection,
        request: Request,
        parameters: Parameters,
        refusal: Refused,
        strikes: Counter[str | None],
    ) -> Parameters:
        """The parameters to try next, if there is to be a next try. `strikes` counts refusals of each."""
        cause = refusal.cause
        if cause in (Cause.TOO_LONG, Cause.FILTERED):
            raise Unanswered(f"{cause.value}: {refusal}") from None
        unexplained = cause in (Cause.UNKNOWN, Cause.FORBIDDEN)
        name = parameters.blamed(request, refusal.message) if unexplained else None
        if not name and cause not in (Cause.UNKNOWN, Cause.NO_ENDPOINT):
            raise refusal
        fixed = name in _MEASURING and kind(request) in self.parameters
        strikes[name] += 1
        if strikes[name] < (4 if fixed else 2):
            if not connection.pause(strikes[name]):
                raise refusal
            return parameters
        if name and not fixed and (changed := parameters.giving_way(name, refusal.message)):
            strikes[name] = 0
            return changed
        if cause is not Cause.UNKNOWN or (
            kind(request) in self.answered and not self._answers_another(connection, request, parameters)
        ):
            raise refusal
        raise Unanswered(f"{cause.value}: {refusal}") from None

    def _post_or_give_up(
        self, connection: Connection, request: Request, parameters: Parameters
    ) -> Completion:
        """Post a request. If it fails while another prompt is answered, it alone is at fault."""
        retries: tuple[Retry, ...] = ("at once", "patiently")
        for retry in retries:
            try:
                return self.post(connection, request, parameters, retry)
            except Unavailable as failure:
                suspect = failure.status in (200, 500, 502, 504)
                if suspect and self._answers_another(connection, request, parameters, "never"):
                    break
                if retry == "patiently" or not failure.hurried:
                    raise
        try:  # The server may have only just recovered.
            return self.post(connection, request, parameters, "never")
        except Unavailable as failure:
            raise Unanswered(f"the server fails on the prompt: {failure.last}") from None

    def _answers_another(
        self, connection: Connection, request: Request, parameters: Parameters, retry: Retry = "patiently"
    ) -> bool:
        """Whether the server now answers a prompt that it has answered before, or else a short question."""
        known = self.answered.get(kind(request), request)
        with suppress(Refused, Unavailable):
            self.post(connection, short_question(request) if known == request else known, parameters, retry)
            return True
        return False

    def post(
        self, connection: Connection, request: Request, parameters: Parameters, retry: Retry = "patiently"
    ) -> Completion:
        path, fields = self.addressed(request, parameters)
        prompt = {"messages": request.messages()} if request.chat else {"prompt": request.plain()}
        parse = ollama.completion if self._ollama_api else Completion.model_validate_json
        return connection.post(path, {"model": self._model, **prompt, **fields}, parse, retry)

    def addressed(self, request: Request, parameters: Parameters) -> tuple[str, dict[str, object]]:
        """The endpoint, and the JSON for it without the model's name and the prompt."""
        fields = parameters.fields(request)
        if self._ollama_api:
            return "/api/chat" if request.chat else "/api/generate", ollama.translated(
                fields, chat=request.chat
            )
        return "chat/completions" if request.chat else "completions", fields
