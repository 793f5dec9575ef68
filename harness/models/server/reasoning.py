"""Reasoning in a server's text, in whichever convention the model writes it."""

import re

_OPENS = re.compile(
    r"<(?:seed:)?(?:think|thinking|thought)>|\[THINK\]|◁think▷|<\|START_THINKING\|>|<\|begin_of_thought\|>"
    r"|<\|channel\|>(?!final)(?:analysis(?:<\|message\|>)?)?|<\|channel>(?:thought)?|<\|inner_prefix\|>"
    # What is left of gpt-oss's and Gemma's markers once special tokens are stripped.
    r"|\Aanalysis(?![ a-z:.,])|\Athought\n"
)
_CLOSES = re.compile(
    r"</(?:seed:)?(?:think|thinking|thought)>|\[/THINK\]|◁/think▷|<\|END_THINKING\|>|<\|end_of_thought\|>"
    r"|(?:<\|end\|><\|start\|>assistant)?<\|channel\|>final(?:<\|message\|>)?|<channel\|>|assistantfinal"
    r"|<\|inner_suffix\|>"
)
_ENDS_TURN = re.compile(r"(?:<\|?\w+\|>|</s>)\Z")


def retagged(text: str) -> str:
    """The text with its reasoning between <think> and </think>, as local replies have it."""
    if not is_marked(text):
        return text
    return _ENDS_TURN.sub("", _CLOSES.sub("</think>", _OPENS.sub("<think>", text)))


def is_marked(text: str) -> bool:
    return bool(_OPENS.search(text) or _CLOSES.search(text))


def has_tags(text: str) -> bool:
    """Whether its markers are whole, and not the words that are left of stripped ones."""
    return any(not marker[0].isalpha() for marker in _OPENS.findall(text) + _CLOSES.findall(text))


def is_unfinished(text: str) -> bool:
    """Whether the text ends before the answer that follows its reasoning has begun."""
    answer = retagged(text).rpartition("</think>")[2]
    return is_marked(text) and ("<think>" in answer or not answer.strip())


def was_opened_by_template(text: str) -> bool:
    """Whether the text closes reasoning that it never opened."""
    before, closing, _ = retagged(text).partition("</think>")
    return bool(closing) and "<think>" not in before
