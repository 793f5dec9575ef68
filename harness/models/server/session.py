"""Getting one completion from a server: parameters that it refuses are changed, and faults are retried."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from harness.data.requests import Request
from harness.models.server import ollama
from harness.models.server.errors import Cause, Refused, Unanswered, Unavailable
from harness.models.server.formats import Completion
from harness.models.server.http import Connection, Retry
from harness.models.server.parameters import Parameters

if TYPE_CHECKING:
    from harness.models.server.client import Server

_MEASURING = ("logprobs", "temperature")
"""Parameters that stay fixed once one prompt is answered with them, so that all are measured alike."""


def short_question(request: Request) -> Request:
    """A request in the same mode that any working server answers."""
    return replace(request, text="What is 1 + 1? Answer with one digit.", shots=(), max_tokens=1)


@dataclass(frozen=True, slots=True)
class Session:
    """An open connection to a server. It tells the failure of one prompt from the failure of all."""

    server: "Server"
    connection: Connection

    def complete(self, request: Request, parameters: Parameters) -> tuple[Completion, Parameters]:
        """The completion, and the parameters that the server accepted for it."""
        first, strikes = parameters, Counter[str | None]()
        while True:
            try:
                completion = self._post_or_give_up(request, parameters)
                break
            except Refused as refusal:
                parameters = self._after_refusal(request, parameters, refusal, strikes)
        if request.mode not in self.server.accepted or parameters != first:
            self.server.accepted[request.mode] = parameters
        return completion, parameters

    def _after_refusal(
        self, request: Request, parameters: Parameters, refusal: Refused, strikes: Counter[str | None]
    ) -> Parameters:
        """The parameters to try next. A refusal may pass, so one is changed only at its second strike."""
        cause = refusal.cause
        if cause in (Cause.TOO_LONG, Cause.FILTERED):
            raise Unanswered(f"{cause.value}: {refusal}") from None
        unexplained = cause in (Cause.UNKNOWN, Cause.FORBIDDEN)
        name = parameters.blamed(request, refusal.message) if unexplained else None
        if not name and cause not in (Cause.UNKNOWN, Cause.NO_ENDPOINT):
            raise refusal
        fixed = name in _MEASURING and request.mode in self.server.accepted
        strikes[name] += 1
        if strikes[name] < (4 if fixed else 2):
            if not self.connection.pause(strikes[name]):
                raise refusal
            return parameters
        if name and not fixed and (changed := parameters.relaxed(name, refusal.message)):
            strikes[name] = 0
            return changed
        proven = request.mode in self.server.answered
        if cause is not Cause.UNKNOWN or (proven and not self._answers_another(request, parameters)):
            raise refusal
        raise Unanswered(f"{cause.value}: {refusal}") from None

    def _post_or_give_up(self, request: Request, parameters: Parameters) -> Completion:
        """Post a request. If it fails while another prompt is answered, it alone is at fault."""
        for retry in (Retry.AT_ONCE, Retry.PATIENTLY):
            try:
                return self.post(request, parameters, retry)
            except Unavailable as failure:
                suspect = failure.status in (200, 500, 502, 504)
                if suspect and self._answers_another(request, parameters, Retry.NEVER):
                    break
                if retry is Retry.PATIENTLY or not failure.needs_no_pause:
                    raise
        try:  # The server may have only just recovered.
            return self.post(request, parameters, Retry.NEVER)
        except Unavailable as failure:
            raise Unanswered(f"the server fails on the prompt: {failure.last}") from None

    def _answers_another(
        self, request: Request, parameters: Parameters, retry: Retry = Retry.PATIENTLY
    ) -> bool:
        """Whether the server now answers a prompt that it has answered before, or else a short question."""
        known = self.server.answered.get(request.mode, request)
        with suppress(Refused, Unavailable):
            self.post(short_question(request) if known == request else known, parameters, retry)
            return True
        return False

    def post(self, request: Request, parameters: Parameters, retry: Retry = Retry.PATIENTLY) -> Completion:
        path, fields = self.endpoint(request, parameters)
        prompt = {"messages": request.messages()} if request.chat else {"prompt": request.plain()}
        parse = ollama.completion if self.server.ollama.has_api else Completion.model_validate_json
        return self.connection.post(
            path, {"model": self.server.entry.source, **prompt, **fields}, parse, retry
        )

    def endpoint(self, request: Request, parameters: Parameters) -> tuple[str, dict[str, object]]:
        """The path to post to, and the JSON for it without the model's name and the prompt."""
        fields = parameters.fields(request)
        if self.server.ollama.has_api:
            return ollama.endpoint(fields, chat=request.chat)
        return "chat/completions" if request.chat else "completions", fields
