"""How a data set is named, and how its files are read."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from harness.core.options import Strict
from harness.data.cells import column_name
from harness.paths import FIXTURES

AnswerStyle = Literal["letters", "text", "from-0", "from-1"]


def _pairs(value: object) -> object:
    """Pairs of names from a TOML table, or from "ours=theirs,ours=theirs" given once or repeatedly."""
    if isinstance(value, Mapping):
        return tuple(value.items())
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        return value
    pairs = [pair.partition("=") for item in items for pair in item.split(",")]
    if not all(ours.strip() and theirs.strip() for ours, _, theirs in pairs):
        raise ValueError("write each as OURS=YOURS, as in question=Stem,answer=Key")
    return [(ours, theirs) for ours, _, theirs in pairs]


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("name a text encoding, such as utf-8, utf-16 or cp1256") from None
    return name


def _inside(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or ":" in name:
        raise ValueError("a file's name must stay inside its data set's folder")
    return name


FileName = Annotated[str, AfterValidator(_inside)]


class ReadOptions(Strict):
    columns: Annotated[tuple[tuple[str, str], ...], BeforeValidator(_pairs)] = ()
    """Your names for our columns, as OURS=YOURS: question=Stem,A=First,answer=Key."""
    header: str | None = None
    """The column names of a file that has no header row: question,A,B,C,D,answer."""
    sheet: str | None = None
    """Read only this sheet of a workbook. Default: all, with the sheet as a column."""
    encoding: Annotated[str, AfterValidator(_text_encoding)] = "utf-8"
    """The encoding of text files, such as cp1256 or utf-16 (default utf-8)."""
    answers: AnswerStyle | None = None
    """How the answer column names an option, where the file leaves doubt: letters, text, from-0 or from-1."""
    skip_invalid: bool = False
    """Leave out questions that cannot be scored, naming each, instead of refusing their file."""
    analyzer: Literal["treebank", "camel"] = "treebank"
    """Where a CoNLL-U file's labels come from: treebank (default) or camel."""
    camel_db: str | None = None
    """With --analyzer=camel: a CAMeL morphology database to use instead of the calima-msa-r13 model."""

    @property
    def renames(self) -> dict[str, str]:
        """Our name for each column that --columns maps, both as `column_name` spells them."""
        return {column_name(theirs): column_name(ours) for ours, theirs in self.columns}


class DataOptions(ReadOptions):
    limit: Annotated[int, Field(ge=1)] | None = None
    """Use a seeded sample of this many words or questions. Clusters stay whole."""
    where: tuple[Annotated[str, Field(pattern=r"^[^=]+=")], ...] = ()
    """Only the rows with this value, as COLUMN=VALUE. Repeatable: a column's values are alternatives."""
    longest_sentence: Annotated[int, Field(ge=1)] | None = None
    """Leave out the words of sentences with more characters than this, as too long for a model."""


class HubFile(Strict):
    """One file of a Hugging Face data set, at one commit."""

    repo: str
    revision: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    file: FileName
    examples: FileName | None = None
    """The file of its dev split."""


class HubData(Strict):
    """A Hugging Face data set, or a folder laid out as one: `ORG/NAME[:CONFIG[:SPLIT]][@REVISION]`."""

    repo: Annotated[str, Field(min_length=1)]
    configs: tuple[str, ...] = ()
    """Names, or patterns such as `*`. Default: the data set's own."""
    split: str = ""
    revision: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        name, _, revision = value.partition("@")
        repo, configs, split = [*name.split(":", 2), "", ""][:3]
        named = [config.strip() for config in configs.split(",") if config.strip()]
        return {"repo": repo, "configs": named, "split": split, "revision": revision}


class DataEntry(ReadOptions):
    """A `[data.ID]` table, or a file that --data names. Its reading options override the run's."""

    id: str = ""
    kind: str | None = None
    path: str | None = None
    """A file, a folder or a glob."""
    url: str | None = None
    """The address that each name in `files` is appended to."""
    files: dict[FileName, Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]] = Field(default_factory=dict)
    """The SHA-256 of each pinned file, by name."""
    hub: HubFile | None = None
    hf: HubData | None = None
    leaderboard: str = ""
    """For questions: the task of the Open Arabic LLM Leaderboard that they are, by lighteval's name."""
    rows: int | None = None
    """Any other number of rows is refused."""
    keep: tuple[str, ...] = ()
    """For words: the only columns to offer. Default: all."""
    labels: dict[str, dict[str, str]] = Field(default_factory=dict)
    """For words: by column, labels to replace and their replacements."""
    keep_placeholders: bool = False
    """For words: roots such as NTWS stay group keys."""
    exact_keys: bool = False
    """For words: an unvowelled lemma, root or surface is not held out with its vowelled spellings."""
    notes: tuple[str, ...] = ()
    """Shown with every result."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [bool(self.path), bool(self.url), bool(self.hub), bool(self.hf)].count(True) != 1:
            raise ValueError("give exactly one of path, url, hub and hf")
        if bool(self.url) != bool(self.files):
            raise ValueError("url and files go together")
        return self

    def reading(self, options: ReadOptions) -> ReadOptions:
        """The options to read it with. Those meant for a user's file never reach pinned or shipped data."""
        shipped = self.path and Path(self.path).resolve().is_relative_to(FIXTURES.resolve())
        fixed = shipped or self.url or self.hub or (self.hf and self.kind)
        own = {name: getattr(self, name) for name in self.model_fields_set & set(ReadOptions.model_fields)}
        return (ReadOptions() if fixed else options).model_copy(update=own)
