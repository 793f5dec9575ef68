"""Text to tokens: probing prompts with their offsets, and multiple-choice prompts with their labels."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateError

from harness.data.examples import Encoding, Example, Target
from harness.data.requests import Request
from harness.digests import digest
from harness.errors import InputError
from harness.models.alignment import align

Tokens = tuple[int, ...]

_FIXED_DATE = "26 Jul 2024"
"""Llama 3.2's template writes the date of the run unless given one; this is the one Llama 3.1 writes."""

_TEMPLATE_TOKENS = 1024
"""More than a chat template adds. The text itself has at most one token for each byte."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """A request as tokens."""

    prompt: Tokens
    labels: tuple[tuple[Tokens, ...], ...]
    """For each option, the continuations that spell its label; no one begins another."""
    max_tokens: int
    opening: str
    """`<think>` when the chat template has already opened the model's thinking."""
    preamble: Hashable
    """Equal for queries that begin alike."""


class Tokenizer:
    def __init__(self, tokenizer: Any, name: str, context: int | None) -> None:
        self.raw, self._name, self._context = tokenizer, name, context
        self._spellings: dict[tuple[Tokens, tuple[str, ...]], tuple[Tokens, ...]] = {}

    @property
    def chat_template(self) -> str | None:
        return digest(self.raw.chat_template)[:16] if self.raw.chat_template else None

    def examples(self, targets: Sequence[Target]) -> list[Example]:
        if not self.raw.is_fast:
            raise InputError(
                f"The tokenizer of {self._name} ({type(self.raw).__name__}) gives no character offsets, so "
                "targets cannot be aligned. Probing needs a fast tokenizer (tokenizer.json)."
            )
        prompts = list(dict.fromkeys(target.prompt for target in targets))
        batch = self.raw(prompts, split_special_tokens=True, verbose=False).encodings if prompts else []
        encodings = dict(zip(prompts, map(_encoding, batch), strict=True))
        for target in targets:
            self._fits(f"Row {target.id}", len(encodings[target.prompt].ids))
        return [align(target, encodings[target.prompt], self._name) for target in targets]

    def queries(self, requests: Sequence[Request]) -> list[Query]:
        chats = [request.chat and bool(self.raw.chat_template) for request in requests]
        texts = [self._chat(r) if chat else r.plain() for r, chat in zip(requests, chats, strict=True)]
        # A chat template writes its own BOS, so only plain prompts take the tokenizer's.
        opening = self._opening_tokens()
        queries = []
        for request, chat, text, ids in zip(requests, chats, texts, self._encode(texts), strict=True):
            prompt = ids if chat or ids[: len(opening)] == opening else opening + ids
            labels = tuple(self._spell(prompt[-4:], spellings) for spellings in request.labels)
            longest = max([request.max_tokens, 1, *(len(tokens) for label in labels for tokens in label)])
            self._fits(f"Prompt {request.id}", len(prompt) + longest - 1)
            think = "<think>" if chat and text.rstrip().endswith("<think>") else ""
            queries.append(
                Query(
                    prompt=prompt,
                    labels=labels,
                    max_tokens=request.max_tokens,
                    opening=think,
                    preamble=(chat, request.system, request.shots),
                )
            )
        return queries

    def check(self, requests: Sequence[Request]) -> None:
        """Refuses what `queries` would. Only the first, and those that may be too long, are tokenized."""
        room = (self._context or math.inf) - _TEMPLATE_TOKENS
        if suspects := [
            *requests[:1],
            *(r for r in requests[1:] if len(r.plain().encode()) + r.max_tokens > room),
        ]:
            self.queries(suspects)

    def decode(self, tokens: Sequence[int]) -> str:
        return self.raw.decode(list(tokens), skip_special_tokens=True, clean_up_tokenization_spaces=False)

    def _encode(self, texts: Sequence[str]) -> list[Tokens]:
        return [
            tuple(ids) for ids in self.raw(list(texts), add_special_tokens=False, verbose=False)["input_ids"]
        ]

    def _opening_tokens(self) -> Tokens:
        marked = self.raw("a", return_special_tokens_mask=True)
        return tuple(marked["input_ids"][: marked["special_tokens_mask"].index(0)])

    def _chat(self, request: Request) -> str:
        try:
            return self.raw.apply_chat_template(
                request.messages(),
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=request.thinking,
                date_string=_FIXED_DATE,
            )
        except TemplateError as error:
            raise InputError(
                f"The chat template of {self._name} refuses prompt {request.id}: {error}. "
                "Leave out --system, or run without the chat template."
            ) from None

    def _spell(self, tail: Tokens, spellings: tuple[str, ...]) -> tuple[Tokens, ...]:
        """A label's tokens as they are after the prompt's last tokens, `tail`."""
        if (tail, spellings) not in self._spellings:
            text = self.raw.decode(list(tail), clean_up_tokenization_spaces=False)
            before, *after = self._encode([text, *(text + spelling for spelling in spellings)])
            # Where a spelling would merge into the prompt's last token, the model can only write it apart.
            found = {
                joined[len(before) :] if joined[: len(before)] == before and joined != before else alone
                for joined, alone in zip(after, self._encode(spellings), strict=True)
            }
            self._spellings[tail, spellings] = tuple(
                sorted(one for one in found if not any(one[:n] in found for n in range(1, len(one))))
            )
        return self._spellings[tail, spellings]

    def _fits(self, what: str, length: int) -> None:
        if self._context and length > self._context:
            raise InputError(
                f"{what} needs {length:,} tokens, and {self._name} has a context of {self._context:,}. "
                "Prompts are never cut: shorten it, remove it, or choose another model."
            )


def _encoding(raw: Any) -> Encoding:
    """Without an end-of-text token that the tokenizer appends: the prompt's last token is its own."""
    mask = raw.special_tokens_mask
    end = len(mask) - mask[::-1].index(0) if 0 in mask else len(mask)
    return Encoding(
        ids=tuple(raw.ids[:end]), pieces=tuple(raw.tokens[:end]), offsets=tuple(raw.offsets[:end])
    )
