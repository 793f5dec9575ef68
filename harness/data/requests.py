"""A request to a model and its reply, whether from local weights or a server."""

from dataclasses import dataclass
from typing import Self

from harness.core.digests import digest

Mode = tuple[bool, bool, bool]
"""Whether a request is a chat, thinks, and scores continuations. A server may treat each differently."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """A prompt, and what is wanted for it: text, labels' likelihoods or continuations' likelihoods."""

    id: str
    """The prompt's name in messages. It does not affect the reply."""
    text: str
    labels: tuple[tuple[str, ...], ...] = ()
    """For each option, the continuations whose probabilities add up to its label's: ("B", " B")."""
    max_tokens: int = 4
    """Tokens to generate; 0 asks for likelihoods alone."""
    chat: bool = True
    """Wrap `text` in the model's chat template, where it has one."""
    thinking: bool = False
    system: str = ""
    shots: tuple[tuple[str, str], ...] = ()
    """Solved examples, each a prompt and its answer, shown before `text`."""
    continuations: tuple[str, ...] = ()
    """Texts to score after the prompt, which may be empty. They take the place of labels and generation."""
    temperature: float = 0
    """Above 0, tokens are drawn from the model's whole distribution at this temperature."""
    seed: int = 0

    @classmethod
    def likelihood_of(cls, continuations: tuple[str, ...], *, after: str = "", id: str) -> Self:
        """A request for the summed log-probability of each continuation of some plain text."""
        return cls(id=id, text=after, continuations=continuations, max_tokens=0, chat=False)

    @property
    def mode(self) -> Mode:
        return self.chat, self.thinking, bool(self.continuations)

    @property
    def own_seed(self) -> int:
        """The seed of this prompt's draws. With one seed for all, every question would get the same luck."""
        return int(digest([self.seed, self.messages()])[:8], 16) >> 1

    def messages(self) -> list[dict[str, str]]:
        turns = [("system", self.system)] if self.system else []
        for prompt, answer in self.shots:
            turns += [("user", prompt), ("assistant", answer)]
        return [{"role": role, "content": content} for role, content in [*turns, ("user", self.text)]]

    def plain(self) -> str:
        """The whole prompt for a model that is not given a chat template."""
        solved = [f"{prompt} {answer}" for prompt, answer in self.shots]
        return "\n\n".join([*filter(None, [self.system]), *solved, self.text])


@dataclass(frozen=True, slots=True, kw_only=True)
class Sent:
    """How a server was asked for one reply. It is stored with the reply, so a rerun's record is as true."""

    endpoint: str
    parameters: str
    """The request's JSON, without the model's name and the prompt."""
    max_tokens: int
    top_logprobs: int
    temperature: float | None
    """None where it was left to the server."""
    refused: tuple[tuple[str, str], ...] = ()
    """Each parameter that was changed or left out, and the server's reason."""
    answered_as: str = ""
    thought: bool = False
    """The model reasoned before it answered."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """What a model gave for one `Request`."""

    text: str | None = None
    """None when no text was asked for."""
    logprobs: tuple[float | None, ...] | None = None
    """Natural log of each label's or continuation's raw probability. None is unknown, not zero."""
    note: str = ""
    """Why likelihoods are absent, when they were asked for."""
    cut_off: bool = False
    """The text ended at the token limit, not where the model would have stopped."""
    error: str = ""
    """Why the prompt is unanswered, as when a content filter refuses it."""
    unsupported: bool = False
    """The server answers no prompt of this kind, as when it has no completions endpoint. `error` says why."""
    sent: Sent | None = None
    """None for local weights and for a prompt that the server refused."""

    @property
    def answered_as(self) -> str:
        return self.sent.answered_as if self.sent else ""

    @property
    def answers(self) -> bool:
        """Whether there is anything to score."""
        return self.text is not None or self.logprobs is not None
