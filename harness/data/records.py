"""What a data set is once read. Text is kept as given; keys and labels compare under NFC."""

import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar


@dataclass(frozen=True, slots=True, kw_only=True)
class Word:
    """A word, with its labels and any sentence around it."""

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
    """A multiple-choice question, with the key as an index."""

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
    subset: str = ""
    """The benchmark's part that it belongs to: a hub configuration, a file, or one that its columns name."""
    stem: str = ""
    """Where the options complete a sentence, as in HellaSwag and COPA: all the text before them."""
    endings: tuple[str, ...] = ()
    """With `stem`: each option as it continues it."""
    written: tuple[str, ...] = ()
    """The options as the file has them, where it has labels in them or empty ones between them."""

    @property
    def continues(self) -> bool:
        return bool(self.stem)

    @property
    def as_written(self) -> tuple[str, ...]:
        """The options with any labels that they carried. `options` are those that are not empty."""
        return self.written or self.options


Item = TypeVar("Item")


@dataclass(frozen=True, slots=True, kw_only=True)
class DataSet(Generic[Item]):
    """The words, questions or minimal pairs that a run uses, with their checksum and warnings."""

    name: str
    rows: tuple[Item, ...]
    checksum: str
    """Of all rows' content before any --limit, so the same table saved another way has the same one."""
    limit: int | None = None
    """The number of `rows`, when they are a seeded sample."""
    read_examples: Callable[[], tuple[Item, ...]] = field(default=tuple, compare=False)
    shape: str = ""
    """For questions: the benchmark or layout that the columns were recognised as, if any."""
    leaderboard: str = ""
    """For questions: the task of the Open Arabic LLM Leaderboard that the registry says they are."""
    where: tuple[str, ...] = ()
    """The conditions of --where that chose the rows."""
    revision: str = ""
    """The commit of a hub data set."""
    exact_keys: bool = False
    """For words: each spelling of a lemma, root or surface is a group of its own."""
    warnings: tuple[str, ...] = ()
    """What a reader of the results should know about this data, each a sentence."""
    routine: tuple[str, ...] = ()
    """Those of the warnings that only say what was read."""

    @property
    def examples(self) -> tuple[Item, ...]:
        """Solved examples, which are not among `rows`. A dev split is read when first asked for."""
        return self.read_examples()
