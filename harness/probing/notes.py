"""What a reader of probe scores must know about the data, the splits and the tokenizer."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from harness.core.grouping import by_key
from harness.data.messages import counted, some
from harness.probing.design import Design
from harness.probing.groups import keyless
from harness.probing.prompts import blanks
from harness.probing.splits import column_of
from harness.probing.transfers import own_splits
from harness.store.bundles import Bundle


def design_notes(design: Design) -> Iterator[str]:
    """What was left out, and where the data falls short of what the method assumes."""
    words = design.words
    yield from design.data.warnings
    yield from (f"{reason[0].upper()}{reason[1:]}." for reason in dict.fromkeys(design.left_out.values()))
    if design.unknown:
        named = (f"{words[row].id} ({words[row].fields['surface']})" for row in sorted(design.unknown))
        yield (
            f"The tokenizer has no token for all or part of {counted(len(design.unknown), 'word')}. They "
            f"are left out of every task; the folds are unchanged: {some(named)}."
        )
    for name, task in design.tasks.items():
        if task.rare:
            yield f"The task {name} {task.coverage(design.keys(name))}."
    if not design.axes.transfers and (column := own_splits(words)):
        yield (
            "The data's own train and test rows are pooled and split anew. To use its own split too, add "
            f"--transfer={column}:train:test."
        )
    for split in design.lexical_splits:
        if count := keyless(words, column := column_of(split)):
            yield (
                f"Under {split}, {counted(count, 'row')} without a {column} are grouped by "
                f"{'lemma or else ' * (column == 'root')}surface, so some may share one with training."
            )
    for prompt in design.targets:
        for field, count in blanks(design.axes.prompts[prompt], words).items():
            yield f"The prompt {prompt} shows an empty {field} for {count:,} rows."
    yield from _unlearnt_classes(design)


def _unlearnt_classes(design: Design) -> Iterator[str]:
    for (split, folds), (name, task) in product(design.splits.items(), design.tasks.items()):
        lacking = (np.setdiff1d(task.labels[fold.test], task.labels[fold.fitted]) for fold in folds)
        classes = ", ".join(sorted({task.classes[label] for own in lacking for label in own if label >= 0}))
        if classes and design.has(task=name, split=split):
            yield f"Under {split}, {name} {classes} is tested in a fold whose training rows lack it."


def tokenizer_notes(design: Design, bundle: Bundle) -> Iterator[str]:
    """What the tokenizer keeps from the model: unknown tokens around a word, and marks that it removes."""
    for prompt in design.targets if design.axes.encoder else ():
        examples = bundle.examples(prompt)
        unread = sum(e.unknown_elsewhere for row, e in enumerate(examples) if row not in design.unknown)
        if unread:
            yield (
                f"Under the prompt {prompt}, {counted(unread, 'row')} have an unknown token in the text "
                "around the word."
            )
    if folds := bundle.model.facts.get("folds"):
        examples = bundle.examples(next(iter(design.targets)))
        read_as = by_key((tuple(e.pieces), e.target.text) for e in examples if not e.unknown)
        merged = [spellings for texts in read_as.values() if len(spellings := sorted(set(texts))) > 1]
        yield f"The tokenizer removes {', '.join(folds)} before the model reads a word." + (
            f" So {counted(sum(map(len, merged)), 'spelling')} of this data become {len(merged):,}, such as "
            f"{' and '.join(merged[0][:2])}. The splits and the spelling rivals still tell them apart."
            if merged
            else ""
        )
