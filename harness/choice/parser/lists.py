"""Finds the lines that go through the options one by one, and so choose none of them."""

import re
from itertools import pairwise

from harness.choice.parser.records import Reference
from harness.choice.parser.references import is_complete, single_reference_at
from harness.choice.parser.reply import Reply

_LINE_START = re.compile(r"(?m)^(?=.)")
_INLINE = re.compile(r"(?i)\(?[aأ][.)] .{1,200}?[ (][bب][.)] ")


def listed(reply: Reply) -> dict[int, int]:
    """For the start of each reference that heads an item of a list, the option of a neighbouring item."""
    neighbours = {}
    if _INLINE.match(reply.text):
        neighbours[int(reply.text[0] == "(")] = 1
    if "\n" not in reply.text:
        return neighbours
    heads = (single_reference_at(reply, line.start()) for line in _LINE_START.finditer(reply.text))
    items = [head for head in heads if head and _heads_an_item(reply, head)]
    for one, other in pairwise(items):
        between = reply.text[one.end : other.start]
        in_order = other.options[0] == one.options[0] + 1
        if one.options == other.options or not (in_order or between.count("\n") == 1):
            continue
        if one.letter.isascii() != other.letter.isascii():
            continue
        neighbours[other.start] = one.options[0]
        answer_then_review = (
            one is items[0]
            and reply.ends_line(one.end)
            and not reply.ends_line(other.end)
            and (
                not one.marked or (between.count("\n") > 1 and len(reply.line_from(other.start).split()) > 2)
            )
        )
        if not answer_then_review:
            neighbours[one.start] = other.options[0]
    return neighbours


def _heads_an_item(reply: Reply, head: Reference) -> bool:
    return head.options[0] < reply.n_options and (head.marked or is_complete(reply, head))
