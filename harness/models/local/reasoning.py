"""The markers that models put around their reasoning. In a reply they all become <think> and </think>."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

THINK, END_THINK = "<think>", "</think>"


@dataclass(frozen=True, slots=True)
class Markers:
    start: str
    end: str
    """What the answer follows."""
    channel: str = ""
    """The name that follows `start`."""

    @property
    def pattern(self) -> str:
        return f"{re.escape(self.start)}(?:{re.escape(self.channel)})?"


_KNOWN = (
    Markers(THINK, END_THINK),
    Markers("[THINK]", "[/THINK]"),  # Mistral
    Markers("<|channel>", "<channel|>", "thought"),  # Gemma 4
    Markers("<|channel|>", "<|channel|>final<|message|>", "analysis<|message|>"),  # gpt-oss
    Markers("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
)
_NAMES_THINKING = re.compile(r"think|thought|reason", re.IGNORECASE)
_END_TO_START = (("/", ""), ("END", "START"), ("END", "BEGIN"), ("end", "start"), ("end", "begin"))


class Reasoning:
    """One tokenizer's markers: the known ones, and those that its own files state."""

    def __init__(self, tokenizer: Any) -> None:
        self._raw, added = tokenizer, tokenizer.added_tokens_decoder
        texts = {token.content for token in added.values()}
        own = [*_paired(texts), *_declared(getattr(tokenizer, "response_template", None) or {})]
        self._markers = [*_KNOWN, *(one for one in own if not any(k.start in one.start for k in _KNOWN))]
        self.has_tokens = any(markers.start in texts for markers in self._markers)
        self._special = {number for number, token in added.items() if token.special}
        parts = [part for one in self._markers for part in (one.start + one.channel, one.end)]
        self._marking = {
            number: added[number].content
            for number in self._special
            if any(added[number].content in part for part in parts)
        }

    def has_markers(self, text: str) -> bool:
        return any(markers.start in text or markers.end in text for markers in self._markers)

    def split_at(self, tokens: Sequence[int], header: str) -> str:
        """The text of a reply without known markers: whatever precedes the answer's `header` is reasoning."""
        text = self._raw.decode(list(tokens), clean_up_tokenization_spaces=False)
        before, found, after = text.rpartition(header)
        text = f"{THINK}{before}{END_THINK if found else ''}{after}"
        for number in self._special.intersection(tokens):
            text = text.replace(self._raw.decode([number]), "")
        return text

    def decode(self, tokens: Sequence[int]) -> str:
        """The text without special tokens, but for the markers."""
        kept = [token for token in tokens if token in self._marking or token not in self._special]
        text = self._raw.decode(kept, clean_up_tokenization_spaces=False)
        for markers in self._markers:
            text = re.sub(markers.pattern, THINK, text.replace(markers.end, END_THINK))
        for unused in set(self._marking.values()) - {THINK, END_THINK}:
            text = text.replace(unused, "")
        return text

    def closing(self, prompt: str) -> str:
        """What ends the reasoning that a prompt has just opened. Empty if it has opened none."""
        for markers in self._markers:
            if opened := re.search(rf"{markers.pattern}(\s*)\Z", prompt[-100:]):
                # Models that reason on lines of their own leave a blank line before the answer.
                on_lines = "\n" in opened[1] and markers.end.startswith("</")
                return f"\n{markers.end}\n\n" if on_lines else markers.end
        return ""


def _paired(tokens: set[str]) -> Iterator[Markers]:
    """Tokens that are named as a pair, such as <seed:think> and </seed:think>."""
    for end in sorted(filter(_NAMES_THINKING.search, tokens)):
        for old, new in _END_TO_START:
            if old in end and (start := end.replace(old, new)) in tokens:
                yield Markers(start, end)


def _declared(response_template: dict[str, Any]) -> Iterator[Markers]:
    for name, field in response_template.get("fields", {}).items():
        start, end = field.get("open"), field.get("close")
        if _NAMES_THINKING.search(name) and isinstance(start, str) and isinstance(end, str):
            yield Markers(start.strip() or start, end.strip() or end)
