"""Cuts a model's thinking, and any later turn, away from its answer."""

import re

_TAG = r"(?:\w{1,12}:)?(?:think|thinking|thoughts?|reasoning|analysis|scratchpad|reflection|تفكير)"
_OPENS = (
    rf"<{_TAG}>|\[THINK\]|◁think▷|<\|channel>|<\|channel\|> ?(?:analysis|commentary)"
    r"|<\|(?:begin_of_thought|start_thinking)\|>|\AThinking\.\.\.\n"
    r"|\A(?-i:(?:assistant)?analysis(?![a-z :]))"  # Harmony, once its special tokens are stripped.
)
_CLOSES = (
    rf"</{_TAG}>|\[/THINK\]|◁/think▷|<channel\|>|<\|channel\|> ?final(?:[^\n]{{0,40}}?<\|message\|>)?"
    r"|<\|(?:end_of_thought|end_thinking)\|>|\.\.\.done thinking\.|assistant ?final|\[BEGIN FINAL RESPONSE\]"
    r"|\A(?-i:final(?=[A-Z*\u0621-\u064a]))"
)
_MARKER = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)
_TURN_ENDS = re.compile(
    r"<\|(?:im_end|eot_id|endoftext|end_of_text|return|user|end_of_turn_token)\|>|</s>|<eos>|<end_of_turn>"
    r"|<turn\|>|<｜end▁of▁sentence｜>|\[INST\]",
    re.IGNORECASE,
)
_UNMARKED = "thought\n"
"""All that is left of Gemma's <|channel>thought … <channel|> once special tokens are stripped."""
_SEAM = re.compile(r"\n|(?<=[^\W\d][^\W\d][.!?])(?=[^\W\d]|\*)")


def final_part(text: str, *, cut_off: bool) -> str | None:
    """The text outside the thinking, or None if the thinking never ends."""
    text = _TURN_ENDS.split(text, maxsplit=1)[0].lstrip()
    if text.startswith(_UNMARKED):
        # The answer is joined to the thought's last sentence, so only what follows the last seam is safe.
        return None if cut_off else _SEAM.split(text.rstrip())[-1]
    kept, start, thinking = [], 0, False
    for marker in _MARKER.finditer(text):
        if marker["opens"] and not thinking:
            kept.append(text[start : marker.start()])
        elif not marker["opens"] and not thinking:
            kept.clear()  # The chat template opened this thought.
        start, thinking = marker.end(), bool(marker["opens"])
    return None if thinking else "".join([*kept, text[start:]])
