"""The `responses.jsonl` that Miqyas writes, which can be of any size and is read a run at a time."""

import codecs
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from harness.data import limits
from harness.data.options import ReadOptions
from harness.runtime.files import cached_by_file

Run = tuple[str, str]
"""A model and a data set."""
Value = TypeVar("Value")

_BUFFER = 2**16
_TEXT = rb'("[^"\\]*+(?:\\.[^"\\]*+)*+")'
_START = re.compile(rb'\{"model": ?' + _TEXT + rb', ?"data": ?' + _TEXT + rb', ?"audit":')
"""How every line starts, also after another program has filtered the file and written it again."""


@dataclass(slots=True, order=True)
class _Block:
    """Consecutive lines of one run."""

    offset: int
    first: int
    count: int = 0


def runs_in(path: Path, options: ReadOptions) -> Collection[Run]:
    """The runs in a file that Miqyas wrote, or in several such files joined. Any other file has none."""
    renamed = {*options.renames, *options.renames.values()}
    is_plain = path.suffix.lower() == ".jsonl" and renamed.isdisjoint(("model", "data"))
    return _blocks(path).keys() if is_plain and path.is_file() else ()


def lines_of(path: Path, runs: Collection[Run]) -> Iterator[tuple[int, bytes]]:
    """The number and content of each line of these runs, in the file's order."""
    blocks = _blocks(path)
    with path.open("rb", _BUFFER) as file:
        for block in sorted(block for run in runs for block in blocks[run]):
            file.seek(block.offset)
            numbers = range(block.first, block.first + block.count)
            yield from (
                (n, line.removeprefix(codecs.BOM_UTF8)) for n, line in zip(numbers, file, strict=False)
            )


@dataclass(frozen=True)
class OnDemand(Mapping[Run, Value], Generic[Value]):
    """A mapping whose values are read whenever they are asked for, so that few are in memory at once."""

    runs: Collection[Run]
    read: Callable[[Run], Value]

    def __getitem__(self, run: Run) -> Value:
        if run not in self.runs:
            raise KeyError(run)
        return self.read(run)

    def __iter__(self) -> Iterator[Run]:
        return iter(self.runs)

    def __len__(self) -> int:
        return len(self.runs)


def _scan(path: Path) -> dict[Run, list[_Block]]:
    """Where each run's lines are; empty if any line is not a run's. It parses none, for speed."""
    blocks: dict[Run, list[_Block]] = {}
    start, offset, blank = b"\n", 0, 0
    block = _Block(0, 0)
    with path.open("rb", _BUFFER) as file:
        for number, whole in enumerate(iter(lambda: file.readline(limits.RESPONSE.most + 1), b""), 1):
            line = whole.removeprefix(codecs.BOM_UTF8)
            if line.isspace():
                limits.LINES.check(blank := blank + 1, path)
            elif not line.startswith(start):
                if not (found := _START.match(line)) or not (run := _run(found)):
                    return {}
                start, block = found[0], _Block(offset, number)
                blocks.setdefault(run, []).append(block)
            if len(whole) > limits.RESPONSE.most:
                limits.RESPONSE.check(len(whole), f"{path}, line {number}")
            block.count += 1
            offset += len(whole)
    return blocks


_blocks = cached_by_file(_scan, most=8)


def _run(start: re.Match[bytes]) -> Run | None:
    try:
        return json.loads(start[1]), json.loads(start[2])
    except ValueError:
        return None
