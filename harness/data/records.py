"""What a data set is once read. Text is kept as given; keys and labels compare under NFC."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar


@dataclass(frozen=True, slots=True, kw_only=True)
class Word:
    id: str
    """Unique in its data set, the same under any --limit, and enough to find the row in its file."""
    fields: Mapping[str, str]
    """Every column, by lower-case name. A missing value is absent or empty.

    Always `surface` and `surface_dediac`. Often `lemma`, `root`, `pattern`, `pos`, `gender`, `number`.
    A word from running text has `before` and `after`: its sentence is `before + surface + after`.
    """

    def key(self, column: str) -> str:
        """The column as a label or group key; empty when missing."""
        return unicodedata.normalize("NFC", self.fields.get(column, ""))


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    id: str
    """Unique in its data set, and the same under any --limit."""
    where: str
    """Its place in its file, for messages: "row 12"."""
    text: str
    options: tuple[str, ...]
    gold: int
    """Index into `options`."""
    context: str = ""
    cluster: str = ""
    """Shared by translations of one question. Empty when the question stands alone."""
    extra: Mapping[str, str] = field(default_factory=dict)
    """The other columns, by lower-case name, such as `subject` or `sheet`."""


Item = TypeVar("Item")


@dataclass(frozen=True, slots=True, kw_only=True)
class DataSet(Generic[Item]):
    name: str
    rows: tuple[Item, ...]
    checksum: str
    """Of all rows' content before any --limit, so the same table saved another way has the same one."""
    limit: int | None = None
    """The number of `rows`, when they are a seeded sample."""
    examples: tuple[Item, ...] = ()
    """For questions: the rows that the file marks as solved examples. They are not among `rows`."""
    exact_keys: bool = False
    """For words: each spelling of a lemma, root or surface is a group of its own."""
    warnings: tuple[str, ...] = ()
    """What a reader of the results should know about this data, each a sentence."""
