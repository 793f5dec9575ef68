"""JSON files and zips of any size, read one record at a time."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from harness.core.errors import InputError
from harness.data import limits

_CHUNK = 2**18
_SPACE = re.compile(r"[\s\ufeff]*")
_ZSTANDARD = 93
"""The zip method of Inspect's newer logs, which `zipfile` has only from Python 3.14."""
_MOST_PACKED = 100
"""How many times its own size a large file may unpack to. Text packs to about a fifth."""


class Member(NamedTuple):
    """A part of a JSON document."""

    name: str
    """Its key in the document; empty where the document is a list."""
    key: int | str | None
    """Its place in that key's list or object, or None if `value` is all of it."""
    value: Any


class _Scanner:
    """A position in a JSON text, of which only a window is in memory."""

    def __init__(self, file: TextIO, path: Path, decoder: json.JSONDecoder) -> None:
        self._file, self._path, self._decode = file, path, decoder.raw_decode
        self._text, self._at = "", 0

    def _read_on(self) -> bool:
        self._text, self._at = self._text[self._at :], 0
        limits.RECORD.check(len(self._text), self._path)
        more = self._file.read(max(_CHUNK, len(self._text)))
        self._text += more
        return bool(more)

    def peek(self) -> str:
        """The next character that is not space; empty at the end."""
        while True:
            at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if at < len(self._text) or not self._read_on():
                self._at = at
                return self._text[at : at + 1]

    def take(self, marks: str) -> str:
        if not (mark := self.peek()) or mark not in marks:
            raise json.JSONDecodeError(f"Expecting {' or '.join(marks)}", self._text, self._at)
        self._at += 1
        return mark

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError:
                if not self._read_on():
                    raise
                continue
            if len(self._text) - end < 32:  # A number may go on past the window.
                length = end - self._at
                if self._read_on():
                    continue
                end = length
            self._at = end
            return value

    def places(self) -> Iterator[int | str]:
        """Each place in the list or object that starts here. The caller reads the value at it."""
        close = "]" if self.take("[{") == "[" else "}"
        if self.peek() == close:
            self.take(close)
            return
        for index in range(limits.ROWS.most):
            key = index if close == "]" else self.value()
            if close == "}":
                self.take(":")
            yield key
            if self.take("," + close) == close:
                return
        limits.ROWS.check(limits.ROWS.most + 1, self._path)


_PLAIN = json.JSONDecoder()


def members(path: Path, encoding: str, opened: Sequence[str] = ()) -> Iterator[Member]:
    """A JSON document's parts. Its lists come an item at a time, as do the objects named in `opened`."""
    with _scanning(path, encoding, _PLAIN) as scanner:
        is_list = scanner.peek() == "["
        for name in scanner.places():
            if is_list:
                yield Member("", name, scanner.value())
            elif scanner.peek() == "[" or (scanner.peek() == "{" and name in opened):
                yield from (Member(str(name), key, scanner.value()) for key in scanner.places())
            else:
                yield Member(str(name), None, scanner.value())


def json_records(path: Path, encoding: str, decoder: json.JSONDecoder = _PLAIN) -> Iterator[Any]:
    """The items of a JSON list, or the values of JSON Lines."""
    with _scanning(path, encoding, decoder) as scanner:
        count = 0
        try:
            while first := scanner.peek():
                for _ in scanner.places() if first == "[" else [0]:
                    limits.ROWS.check(count := count + 1, path)
                    yield scanner.value()
        except json.JSONDecodeError as error:
            error.msg += f", at record {count:,}"
            raise


@contextmanager
def _scanning(path: Path, encoding: str, decoder: json.JSONDecoder) -> Iterator[_Scanner]:
    """A scanner of a file, or of the one JSON file in a zip."""
    with readable(path):
        if path.suffix.lower() != ".zip":
            limits.LOG.check(path.stat().st_size, path)
            with path.open(encoding=encoding) as file:
                yield _Scanner(file, path, decoder)
            return
        with archive(path) as packed:
            names = [name for name in packed.namelist() if name.lower().endswith((".json", ".jsonl"))]
            if len(own := [name for name in names if not name.startswith("__MACOSX/")]) != 1:
                raise InputError(
                    f"{path}: the zip holds {len(own)} JSON files, not one. Unpack it, and name the folder."
                )
            with io.TextIOWrapper(packed.open(own[0]), encoding) as file:
                yield _Scanner(file, path, decoder)


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn the errors of a damaged file into one that says what to do."""
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path}: the text is in another encoding. Name it with --encoding.") from None
    except (json.JSONDecodeError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        problem = f"not valid JSON: {error.msg}" if isinstance(error, json.JSONDecodeError) else error
        raise InputError(
            f"{path}: the file cannot be read to its end ({problem}). Copy or download it again."
        ) from None


@contextmanager
def archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """A zip whose stated sizes are within the limits. No member is ever unpacked past its stated size."""
    with readable(path), zipfile.ZipFile(path) as packed:
        check_unpacked(sum(member.file_size for member in packed.infolist()), path)
        yield packed


def check_unpacked(size: int, path: Path) -> None:
    """Refuse a log that unpacks past its limit, or to far more than text of its size would."""
    limits.LOG.check(size, path)
    if size > _MOST_PACKED * path.stat().st_size:
        limits.BYTES.check(size, path)


def packed_json(packed: zipfile.ZipFile, name: str) -> Any:
    """One member of a zip, parsed."""
    member = packed.getinfo(name)
    limits.RECORD.check(member.file_size, f"{packed.filename}, {name}")
    if member.compress_type != _ZSTANDARD:
        with packed.open(member) as file:
            return json.loads(file.read(member.file_size + 1))
    import pyarrow as pa

    raw = copy(member)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, member.compress_size
    del raw.CRC  # It is that of the unpacked bytes.
    with packed.open(raw) as file:
        content = pa.CompressedInputStream(pa.BufferReader(file.read()), "zstd").read(member.file_size)
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"bad checksum for {name}")
    return json.loads(content)
