"""A table's rows as words."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import replace

from harness.core.errors import InputError
from harness.data.cells import FileRow, as_text, column_name, visible
from harness.data.files.ids import row_ids
from harness.data.messages import counted, quoted, some
from harness.data.options import DataEntry
from harness.data.records import Word
from harness.data.spelling import merge_spellings, without_diacritics
from harness.data.tables import Table
from harness.data.words.positions import Fields, place_words
from harness.data.words.unimorph import features_of, is_unimorph

_CONTEXT = {"before", "after"}
_RUNNING_TEXT = {"sentence", *_CONTEXT}
_SURFACES = {"surface", "surface_dediac"}
_TEXT = {*_RUNNING_TEXT, *_SURFACES, "lemma", "root", "pattern"}
"""Case matters in these, as in Buckwalter transliteration."""
_FEATURES = {"gender", "number", "case", "state", "definite", "definiteness", "person", "aspect", "tense"}
_FEATURES |= {"mood", "voice", "verbform", "polarity", "degree", "animacy"}

_TAG_COLUMNS = ("features", "tags", "tag", "unimorph", "msd")

_EDGE_MARKS = " \u061c\u200b\u200e\u200f\u202a\u202b\u202c\ufeff"
_BLANKS = {"_", "NA", "N/A", "#N/A", "NULL", "NaN"}
_NO_LABEL = {"-", *(blank.lower() for blank in _BLANKS)}
NO_ROOT = {"-", "FOREIGN", "NTWS", "OOV", "DIGIT", "PUNC", *_BLANKS}
_PLACEHOLDERS = {
    "lemma": _BLANKS,
    "pattern": {"-", *_BLANKS},
    "root": NO_ROOT,
    "pos": {blank.upper() for blank in _NO_LABEL},
    **dict.fromkeys(_FEATURES, _NO_LABEL),
}
_NO_WORD = re.compile(
    r"[_\s]+|(?:`{3,}|~{3,}).*|[<\[]\|?(?:unk|unknown|oov|pad|mask|/?s)\|?[>\]]|#(?:N/A|[A-Z/0]+[?!])|.*\ufffd.*",
    re.IGNORECASE | re.DOTALL,
)
"""A treebank's empty form, a Markdown fence, a tokenizer's or a spreadsheet's placeholder, or lost text."""
_NO_WORD_UNLESS_PUNCTUATION = re.compile(r"[?\s]+|[-:|=\s]+")
"""Letters lost in saving as ANSI, or the rule of a Markdown table."""


def words_from(table: Table, entry: DataEntry) -> tuple[list[Word], list[str]]:
    """One word for each row that holds one, and warnings."""
    ids, warnings = row_ids(table)
    kept, left_out = {}, []
    for name, row in zip(ids, table.rows, strict=True):
        if _is_word(row):
            kept[name] = row
        else:
            left_out.append(f"{row.where} ({quoted(row.text('surface'))})")
    if not kept:
        raise InputError(
            f"{table.path}: no `surface` is a word: {some(left_out)}. If its letters were lost in saving, "
            "save the original again as UTF-8."
        )
    if left_out:
        warnings.append(
            f"Left out {counted(len(left_out), 'row')} whose `surface` is no word: {some(left_out)}."
        )
    ids, table = list(kept), replace(table, rows=list(kept.values()))
    rows = [_fields(row, table, entry) for row in table.rows]
    warnings += _unread_tags(table)
    if not entry.keep_placeholders:
        warnings += _clear_placeholders(rows)
    warnings += merge_spellings(rows, _TEXT)
    bare = [row.where for row, fields in zip(table.rows, rows, strict=True) if fields.keys() <= _SURFACES]
    if bare:
        warnings.append(
            f"A word with nothing beside it joins no task: {some(bare)}. Delete any that is a note."
        )
    warnings += place_words(rows, [row.where for row in table.rows])
    return [Word(id=name, fields=fields) for name, fields in zip(ids, rows, strict=True)], warnings


def as_json_lines(words: list[Word]) -> bytes:
    """A file that reads back as the same words."""
    return "".join(json.dumps({"id": w.id, **w.fields}, ensure_ascii=False) + "\n" for w in words).encode()


def _is_word(row: FileRow) -> bool:
    surface = visible(row.text("surface"))
    if _NO_WORD_UNLESS_PUNCTUATION.fullmatch(surface):
        return visible(row.text("pos")).upper().startswith(("PUNC", "SYM"))
    return not _NO_WORD.fullmatch(surface)


def _fields(row: FileRow, table: Table, entry: DataEntry) -> Fields:
    given = {name: as_text(cell) for name, cell in row.cells.items() if name != "id"}
    if features := _features(row):
        del given["features"]
    for name, value in features.items():
        if given.get(name, "").strip().lower() not in ("", value.strip().lower()) and value:
            raise InputError(
                f"{table.path}, {row.where}: {name} is {quoted(given[name])}, but {quoted(value)} "
                "in `features`. Keep one of them."
            )
        given[name] = value or given.get(name, "")
    tagged = features_of(_tags(row))[0]  # A file's own columns win, as they may be in another coding.
    given |= {name: value for name, value in tagged.items() if name not in table.columns}
    fields = {}
    for name, text in given.items():
        value = text if name in _RUNNING_TEXT else _cased(name, text.strip())
        if name in entry.labels:
            renamed = {_cased(name, old): _cased(name, new) for old, new in entry.labels[name].items()}
            value = renamed.get(value, value)
        if (value or name in _CONTEXT) and (not entry.keep or name in entry.keep):
            fields[name] = value
    if not visible(fields.get("surface", "")):
        raise InputError(f"{table.path}, {row.where}: `surface` is empty. Fill it in, or delete the row.")
    fields.setdefault("surface_dediac", without_diacritics(fields["surface"]) or fields["surface"])
    return fields


def _features(row: FileRow) -> Fields:
    """A row's features, from an object or from `Gender=Masc|Number=Sing`."""
    features = row.nested("features")
    if isinstance(features, str) and "=" in features:
        features = dict(pair.partition("=")[::2] for pair in features.split("|"))
    if not isinstance(features, dict):
        return {}
    return {column_name(name): as_text(value) for name, value in features.items()}


def _tags(row: FileRow) -> str:
    """A row's UniMorph tags, if it has any."""
    bundles = (row.text(column) for column in _TAG_COLUMNS if column in row.cells)
    return next((own for own in bundles if ";" in own and "=" not in own and is_unimorph(own)), "")


def _unread_tags(table: Table) -> list[str]:
    unread = Counter(tag for row in table.rows for tag in features_of(_tags(row))[1])
    listed = some((f"{tag} ({count:,})" for tag, count in unread.most_common()), 10)
    return [f"These UniMorph tags give no label: {listed}."] if unread else []


def _cased(column: str, value: str) -> str:
    if column == "pos":
        return visible(value).upper()
    if column in ("lemma", "root"):  # A stray direction mark would put one key in two folds.
        return value.strip(_EDGE_MARKS)
    return visible(value).lower() if column in _FEATURES else value


def _clear_placeholders(rows: list[Fields]) -> list[str]:
    """Delete placeholders, which would become a giant group or a class. Returns warnings."""
    cleared: dict[str, Counter[str]] = defaultdict(Counter)
    for fields in rows:
        for column in [name for name, value in fields.items() if value in _PLACEHOLDERS.get(name, ())]:
            cleared[column][fields.pop(column)] += 1
    return [
        f"Placeholders in `{column}` are read as missing: "
        f"{some(f'{value} ({count:,})' for value, count in counts.most_common())}."
        for column, counts in cleared.items()
    ]
