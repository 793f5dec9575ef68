"""Rows into prompts. The target's span is where the template put it, never the result of a search."""

from collections.abc import Sequence

from harness.data.examples import Target
from harness.data.records import Word
from harness.errors import NotApplicable
from harness.templates import Template

_CONTEXT = frozenset({"before", "after"})
"""Rightly empty at either end of a sentence."""


def targets(template: Template, words: Sequence[Word]) -> list[Target]:
    empty = {name for name, count in blanks(template, words).items() if count == len(words)}
    if _CONTEXT & set(template.fields) and not any(word.key(name) for word in words for name in _CONTEXT):
        empty.add("sentence")
    if empty:
        raise NotApplicable(f"the data has no {' and no '.join(sorted(empty))}")
    return [_target(template, word) for word in words]


def blanks(template: Template, words: Sequence[Word]) -> dict[str, int]:
    """How many rows leave each field of the template empty, where any do."""
    names = sorted(set(template.fields) - _CONTEXT - {"target"})
    return {name: count for name in names if (count := sum(not word.fields.get(name) for word in words))}


def shown_before(template: Template, *, whole: bool) -> list[str]:
    """The fields that a state can see: all at the prompt's end, and those up to the target at the target."""
    return list(template.fields if whole else template.fields[: template.fields.index("target") + 1])


def _target(template: Template, word: Word) -> Target:
    values = {name: word.fields.get(name, "") for name in template.fields} | {
        "target": word.fields["surface"]
    }
    start = template.start_of("target", values)
    return Target(prompt=template.render(values), start=start, end=start + len(values["target"]), id=word.id)
