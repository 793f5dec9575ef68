"""What can be wrong with what an encoder read."""

from collections.abc import Iterator

from harness.data.messages import counted
from harness.probing.design import Design
from harness.store.bundles import Bundle

MOST_UNREACHABLE = 0.05
"""The share of a vocabulary that its own normalizer may rewrite. A few stray tokens are common."""
_SPACES = "Ġ▁"


def partly_read(design: Design, bundle: Bundle, prompt: str) -> Iterator[str]:
    """Rows whose tokens are not those of their whole prompt, between the model's own special tokens."""
    template, facts = design.axes.prompts[prompt], bundle.model.facts
    for word, example in zip(design.words, bundle.examples(prompt), strict=True):
        values = {name: word.fields.get(name, "") for name in template.fields}
        whole, encoding = template.render(values | {"target": word.fields["surface"]}), example.encoding
        first = next(index for index, (start, end) in enumerate(encoding.offsets) if end)
        added = (
            "".join(encoding.pieces[:first]).rstrip(_SPACES),
            "".join(encoding.pieces[encoding.last + 1 :]),
        )
        unread = whole[encoding.offsets[encoding.last][1] :]
        if any(letter.isalnum() for letter in unread.replace("\u0640", "")):
            yield f"row {word.id}: the last {counted(len(unread), 'character')} of its prompt got no tokens"
        elif added != (facts["start"], facts["end"]):
            yield (
                f"row {word.id}: its text stands between {added[0]!r} and {added[1]!r}, and the model "
                f"expects {facts['start']!r} and {facts['end']!r}"
            )


def wrongly_normalized(bundle: Bundle) -> Iterator[str]:
    """A tokenizer that removes distinctions which its vocabulary makes is not the one of training."""
    facts = bundle.model.facts
    if facts["folds"] and facts["unreachable_vocabulary"] > MOST_UNREACHABLE:
        yield (
            f"it removes {', '.join(facts['folds'])}, so no text can give "
            f"{facts['unreachable_vocabulary']:.0%} of its own vocabulary. Check `do_lower_case` and "
            "`strip_accents` in the model's tokenizer_config.json"
        )
