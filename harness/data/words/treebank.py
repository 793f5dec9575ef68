"""A CoNLL-U treebank as a table of words, with an account of what was kept and dropped."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.core.errors import InputError
from harness.data import limits
from harness.data.cells import FileRow
from harness.data.formats.conllu import Token, read_sentences
from harness.data.messages import counted, some
from harness.data.options import ReadOptions
from harness.data.spelling import without_diacritics
from harness.data.tables import Table, check_file

Labels = dict[str, str]
Analyse = Callable[[list[str]], list[Labels | str]]
"""For each word of a sentence, its labels, or the reason to drop it."""

KEPT_TAGS = ("NOUN", "VERB", "ADJ")
_COMPARED = ("pos", "gender", "number")
_FIXED = {"id", "surface", "before", "after"}
_NUMBERS = {"sing": "sg", "dual": "du", "plur": "pl"}


def read_treebank(path: Path, options: ReadOptions, first: int | None = None) -> Table:
    """A treebank's nouns, verbs and adjectives; with `first`, only that many are considered."""
    check_file(path)
    rows: list[FileRow] = []
    dropped: Counter[str] = Counter()
    undecided: Counter[str] = Counter()
    size = values = 0
    for name, word, (before, after), analysis in _candidates(path, options, dropped):
        if isinstance(analysis, str):
            dropped[analysis] += 1
        else:
            labels = _treebank_labels(word, undecided)
            if analysis is not None:
                labels = analysis | {f"treebank_{key}": labels[key] for key in _COMPARED if key in labels}
            own = {"id": f"{name}:{word.number}", "surface": word.form}
            context = {"sentence_id": name, "before": before, "after": after}
            rows.append(FileRow(f"line {word.line}", {**own, **labels, **own, **context}))
            size, values = size + len(before) + len(after), values + len(rows[-1].cells)
            limits.ROWS.check(len(rows), path)
            limits.BYTES.check(2 * size, path)
            limits.VALUES.check(values, path)
        if first and (first := first - 1) == 0:
            break
    account = f"Kept {counted(len(rows), 'word')}; the unit is the syntactic word."
    if +dropped:
        account += f" Dropped {some((f'{n:,} {reason}' for reason, n in (+dropped).most_common()), 30)}."
    if not rows:
        raise InputError(f"{path}: {account} Give a CoNLL-U file with UPOS tags {', '.join(KEPT_TAGS)}.")
    columns = tuple(dict.fromkeys(column for row in rows for column in row.cells))
    table = Table(path, columns, rows, (account, *_notes(rows, columns, undecided), *_agreement(rows)))
    return _renamed(table, options) if options.columns else table


def _renamed(table: Table, options: ReadOptions) -> Table:
    """The table with --columns applied to the columns that `miqyas data check` lists."""
    ours = options.renames
    if fixed := sorted(_FIXED & {*ours, *ours.values()}):
        raise InputError(
            f"{table.path}: --columns cannot change `{fixed[0]}`, which a treebank's text decides. "
            "Build a words file with `miqyas data build`, and map its columns."
        )
    names = {name: f"{name}_original" for theirs, name in ours.items() if theirs in table.columns} | ours
    unused = [
        f"--columns maps {theirs!r}, but the treebank has no such column."
        for theirs in ours
        if theirs not in table.columns
    ]
    rows = [
        FileRow(row.where, {names.get(k, k): cell for k, cell in row.cells.items()}) for row in table.rows
    ]
    columns = tuple(names.get(name, name) for name in table.columns)
    return Table(table.path, columns, rows, (*unused, *table.warnings))


def _candidates(
    path: Path, options: ReadOptions, dropped: Counter[str]
) -> Iterator[tuple[str, Token, tuple[str, str], Labels | str | None]]:
    """Each word with a kept tag: its sentence's id, itself, its context, and any analyser's verdict."""
    analyse = _analyser(options)
    for sentence in read_sentences(path, options.encoding):
        dropped["empty nodes"] += sentence.empty_nodes
        words = sentence.words()
        analyses = analyse([word.form for word in words]) if analyse else [None] * len(words)
        for word, context, analysis in zip(words, sentence.contexts(), analyses, strict=True):
            if word.upos not in KEPT_TAGS:
                dropped[f"tagged {word.upos}"] += 1
            elif not word.form.strip("_ "):
                dropped["without a form"] += 1
            else:
                yield sentence.id, word, context, analysis


def _analyser(options: ReadOptions) -> Analyse | None:
    if options.analyzer == "camel":
        from harness.data.words.camel import camel_analyser

        return camel_analyser(options.camel_db)
    if options.camel_db:
        raise InputError("--camel-db has no effect without --analyzer=camel. Give both, or neither.")
    return None


def _treebank_labels(word: Token, undecided: Counter[str]) -> Labels:
    """A word's labels. `Number[psor]` is `number_psor`; `Gender=Fem,Masc` is undecided, so no label."""
    labels = {}
    for feature, value in word.features.items():
        column = re.sub(r"\W+", "_", feature.lower()).strip("_")
        if "," in value:
            undecided[column] += 1
        else:
            label = value.lower()
            labels[column] = _NUMBERS.get(label, label) if "number" in column else label
    root = {"root": word.misc["Root"]} if "Root" in word.misc else {}
    return {"lemma": word.lemma, **root, "pos": word.upos, **labels}


def _notes(rows: list[FileRow], columns: tuple[str, ...], undecided: Counter[str]) -> Iterator[str]:
    if undecided:
        counts = (f"{column} ({count:,})" for column, count in undecided.most_common())
        yield f"A feature with several values, such as Fem,Masc, is read as missing: {some(counts)}."
    if absent := [f"{column}s" for column in ("root", "pattern") if column not in columns]:
        yield f"The treebank has no {' or '.join(absent)}."
    surfaces = [row.text("surface") for row in rows]
    if 2 * sum(surface != without_diacritics(surface) for surface in surfaces) > len(surfaces):
        yield "Most forms are vocalised, and their vowel marks can give labels such as case away."


def _agreement(rows: list[FileRow]) -> Iterator[str]:
    for column in _COMPARED:
        pairs = [(row.text(column), row.text(f"treebank_{column}")) for row in rows]
        if same := [ours == theirs for ours, theirs in pairs if ours and theirs]:
            yield (
                f"CAMeL and the treebank agree on {column} for {sum(same):,} of the {len(same):,} words "
                f"that both label ({sum(same) / len(same):.1%})."
            )
