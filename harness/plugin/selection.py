"""Which registered models a command line names. Naming one starts a download, so the rule is strict."""

import re
from collections.abc import Iterable


def named_models(ids: Iterable[str], keyword: str, args: Iterable[str]) -> list[str]:
    """The ids that stand whole in a node id, or in a term of `-k` under no `not`."""
    texts = [*_affirmed(keyword), *(arg.partition("::")[2] for arg in args)]
    ids, named = list(ids), set()
    for text in map(str.lower, texts):
        # `-k qwen3-8b-tuned` names that model, and not also the qwen3-8b inside it.
        for name in sorted(ids, key=len, reverse=True):
            if name in text:
                named.add(name)
                text = text.replace(name, " ")
    return [name for name in ids if name in named]


def _affirmed(keyword: str) -> Iterable[str]:
    negated, pending = [False], False
    for token in re.findall(r"[()]|[^\s()]+", keyword):
        if token == "not":
            pending = True
            continue
        if token == "(":
            negated.append(negated[-1] or pending)
        elif token == ")":
            negated = negated[:-1] or [False]
        elif token not in ("and", "or") and not (negated[-1] or pending):
            yield token
        pending = False
