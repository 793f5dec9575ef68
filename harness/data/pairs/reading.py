"""Minimal pairs from a table: plain ones, BLiMP's and MultiBLiMP's."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from harness.core.errors import InputError
from harness.data.cells import FileRow, switch, visible
from harness.data.files.ids import row_ids
from harness.data.layouts import renamed
from harness.data.messages import quoted, some
from harness.data.minimal_pairs import MinimalPair, Span, differing_spans, is_in_word, words_of
from harness.data.spelling import comparable
from harness.data.tables import Table

_COLUMNS = {
    "sentence_good": "sen good_sentence good grammatical correct_sentence الجملة_الصحيحة",
    "sentence_bad": "wrong_sen bad_sentence bad ungrammatical incorrect_sentence الجملة_الخاطئة",
    "value_good": "grammatical_feature",
    "value_bad": "ungrammatical_feature",
    "controller": "child",
    "distractor": "num_incongruent_attractors",
}
_MULTIBLIMP = re.compile(r"S[VP]-([#GP])")
_FEATURES = {"#": "number", "G": "gender", "P": "person"}


def pair_columns(names: list[str]) -> list[str]:
    return renamed(names, _COLUMNS)


def has_pairs(names: Collection[str]) -> bool:
    return {"sentence_good", "sentence_bad"} <= set(pair_columns(list(names)))


def pairs_from(table: Table, *, skip_invalid: bool = False) -> tuple[list[MinimalPair], list[str]]:
    """The table's pairs, and warnings that name the rows which were left out or read in part."""
    if not has_pairs(table.columns):
        raise InputError(
            f"{table.path}: pairs need `sentence_good` and `sentence_bad`, and its columns are "
            f"{some(map(quoted, table.columns), 20)}. Map other names with --columns=OURS=YOURS."
        )
    (ids, warnings), pairs, noticed = row_ids(table), [], defaultdict(list)
    for name, row in zip(ids, table.rows, strict=True):
        good, bad = row.text("sentence_good").strip(), row.text("sentence_bad").strip()
        if not (visible(good) and visible(bad)):
            if not skip_invalid:
                raise InputError(
                    f"{table.path}, {row.where}: a sentence is empty. Fill it in, or pass --skip-invalid."
                )
            noticed["Left out, because a sentence is empty"].append(row.where)
        elif comparable(good) == comparable(bad):
            noticed["Left out, because the two sentences are the same"].append(row.where)
        else:
            pairs.append(_pair(name, good, bad, row, f"{table.path}, {row.where}"))
            if row.text("controller").strip() and not pairs[-1].controller:
                what = "Read as having no controller, which must occur once outside the differing words"
                noticed[f"{what} or be placed by `controller_start`"].append(row.where)
    if not pairs:
        raise InputError(f"{table.path}: no row has two different sentences. Check the columns.")
    return _with_frequencies(pairs), [
        *warnings,
        *(f"{what}: {some(rows)}." for what, rows in noticed.items()),
    ]


def _pair(name: str, good: str, bad: str, row: FileRow, where: str) -> MinimalPair:
    def label(column: str) -> str:
        return comparable(row.text(column)).lower()

    phenomenon = comparable(row.text("phenomenon"))
    coded = _MULTIBLIMP.fullmatch(phenomenon)
    with_order = " ".join(filter(None, (phenomenon, comparable(row.text("wo")))))
    named = label("paradigm") or comparable(row.text("uid")) or with_order or row.text("subject") or "all"
    kinds = {"paradigm": named, "feature": label("feature") or (_FEATURES[coded[1]] if coded else "")}
    others = {name: row.text(name) for name in row.cells if name not in ("sentence_good", "sentence_bad")}
    return MinimalPair(
        id=name,
        good=good,
        bad=bad,
        paradigm=kinds["paradigm"],
        feature=kinds["feature"],
        value_good=label("value_good"),
        value_bad=label("value_bad"),
        controller=_controller(good, bad, row),
        controller_value=label("controller_value") or label("value_good"),
        lemma=comparable(row.text("lemma")),
        distractor=_has_distractor(label("distractor"), where),
        lead=" " if row.text("uid") and row.text("linguistics_term") else "",
        extra=others | kinds,
    )


def _has_distractor(cell: str, where: str) -> bool:
    if re.fullmatch(r"\d*(\.0)?", cell):
        return bool(cell.strip("0."))
    if (stated := switch(cell)) is None:
        raise InputError(f"{where}: `distractor` is {quoted(cell)}. Write true or false, or their number.")
    return stated


def _controller(good: str, bad: str, row: FileRow) -> Span | None:
    """Where the controller is: at the stated start, or else at its one occurrence, as a whole word if any."""
    if not (text := row.text("controller").strip()):
        return None
    first, last = differing_spans(good, bad)[0]
    spans = [found.span() for found in re.finditer(re.escape(text), good)]
    spans = [(start, end) for start, end in spans if end <= first or start >= last]
    stated = [
        span for span in spans if str(span[0]) == row.text("controller_start").strip().removesuffix(".0")
    ]
    whole = [
        (start, end) for start, end in spans if not any(map(is_in_word, good[:start][-1:] + good[end:][:1]))
    ]
    found = stated or whole or spans
    return found[0] if len(found) == 1 else None


def _with_frequencies(pairs: list[MinimalPair]) -> list[MinimalPair]:
    own = {text: Counter(words_of(text.casefold())) for text in {pair.good for pair in pairs}}
    counts = Counter(word for words in own.values() for word in words.elements())

    def frequency(form: str, sentence: str) -> int:
        return min((counts[word] - own[sentence][word] for word in words_of(form.casefold())), default=0)

    return [
        replace(pair, frequencies=(frequency(good, pair.good), frequency(bad, pair.good)))
        for pair in pairs
        for good, bad in [pair.forms]
    ]
