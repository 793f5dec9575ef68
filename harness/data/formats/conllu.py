"""CoNLL-U sentences. The unit is the syntactic word: `للبيت` is the two words `ل` and `البيت`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from pathlib import Path

from conllu.exceptions import ParseException
from conllu.parser import parse_dict_value, parse_id_value

from harness.core.errors import InputError
from harness.data import limits
from harness.data.formats.textfiles import lines
from harness.data.messages import quoted

_SENTENCE_ID = re.compile(r"#\s*sent_id\s*[= ]\s*(\S.*)")


@dataclass(frozen=True, slots=True, kw_only=True)
class Token:
    """A syntactic word: one line of a sentence."""

    line: int
    number: int
    """Its ID in the sentence, from 1."""
    form: str
    lemma: str
    upos: str
    features: dict[str, str]
    misc: dict[str, str]
    head: int
    """The ID of the word that it depends on; 0 for the root, and where the file has no trees."""
    relation: str


@dataclass(frozen=True, slots=True)
class Written:
    """What stands between two spaces or punctuation marks: one word, or a multiword token."""

    form: str
    space: str
    words: list[Token]

    def around(self, index: int) -> tuple[str, str]:
        """The text on each side of one of its words. Where fusing respelt the word, the words stand apart."""
        forms = [word.form for word in self.words]
        form, head, tail = forms[index], forms[:index], forms[index + 1 :]
        if self.form.startswith("".join([*head, form])):
            return "".join(head), self.form.removeprefix("".join([*head, form]))
        if self.form.endswith("".join([form, *tail])):
            return self.form.removesuffix("".join([form, *tail])), "".join(tail)
        return " ".join([*head, ""]), " ".join(["", *tail])


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence as it is written, piece by piece."""

    id: str
    written: list[Written]
    empty_nodes: int

    def words(self) -> list[Token]:
        return [word for unit in self.written for word in unit.words]

    def contexts(self) -> Iterator[tuple[str, str]]:
        """For each word, the sentence before it and after it."""
        pieces = [unit.form + unit.space for unit in self.written]
        text = "".join(pieces).removesuffix(" ")
        for unit, start in zip(self.written, accumulate(map(len, pieces), initial=0), strict=False):
            for index in range(len(unit.words)):
                head, tail = unit.around(index)
                yield text[:start] + head, tail + text[start + len(unit.form) :]


def read_sentences(path: Path, encoding: str) -> Iterator[Sentence]:
    """A file's sentences. One whose id was used before has its place added: `s1#212`."""
    seen = set()
    blocks = groupby(enumerate(lines(path, encoding), 1), key=lambda numbered: bool(numbered[1].strip()))
    for count, block in enumerate((block for filled, block in blocks if filled), 1):
        sentence = _sentence(block, str(count), path)
        yield replace(sentence, id=f"{sentence.id}#{count}") if sentence.id in seen else sentence
        seen.add(sentence.id)


def _sentence(block: Iterator[tuple[int, str]], name: str, path: Path) -> Sentence:
    written: list[Written] = []
    empty_nodes = fused_until = last = size = 0
    for line, text in block:
        if text.startswith("#"):
            name = match[1].strip() if (match := _SENTENCE_ID.match(text)) else name
            continue
        where = f"{path}, line {line}"
        number, columns = _split(text, where)
        size += len(text)
        limits.SENTENCE.check(size, where)
        form, lemma, upos = columns[1:4]
        features, misc = _pairs(columns[5]), _pairs(columns[9])
        space = "" if misc.get("SpaceAfter") == "No" else " "
        if isinstance(number, tuple) and number[1] == ".":
            empty_nodes += 1
            continue
        if (number[0] if isinstance(number, tuple) else number) != last + 1:
            raise InputError(
                f"{where}: expected word {last + 1}, found {columns[0]}. Number each sentence from 1, "
                "and end it with a blank line."
            )
        if isinstance(number, tuple):
            fused_until = number[2]
            written.append(Written(form, space, []))
            continue
        last = number
        if number <= fused_until:
            form = form.strip("_") or form  # The Hebrew treebank marks where a clitic was cut off.
        else:
            written.append(Written(form, space, []))
        word = Token(
            line=line,
            number=last,
            form=form,
            lemma=lemma,
            upos=upos,
            features=features,
            misc=misc,
            head=int(columns[6]) if columns[6].isdecimal() else 0,
            relation=columns[7],
        )
        written[-1].words.append(word)
    return Sentence(name, written, empty_nodes)


def _split(text: str, where: str) -> tuple[int | tuple[int, str, int], list[str]]:
    """A line's ID and columns. An ID is a number, a range (1, "-", 2) or an empty node (1, ".", 1)."""
    columns = text.rstrip().split("\t")
    if len(columns) != 10:
        raise InputError(
            f"{where}: {len(columns)} columns. CoNLL-U has 10, separated by tabs; mend the line."
        )
    try:
        number = parse_id_value(columns[0])
    except (ParseException, ValueError):
        number = None
    if number is None:
        raise InputError(f"{where}: {quoted(columns[0])} is not an ID. Write one such as 3, 3-4 or 3.1.")
    return number, columns


def _pairs(column: str) -> dict[str, str]:
    return {name: value for name, value in (parse_dict_value(column) or {}).items() if value}
