"""Long responses, kept on disk until they are parsed, so that memory does not grow with the reasoning."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from io import SEEK_END
from tempfile import TemporaryFile
from typing import IO

from harness.choice.options import ParserName
from harness.choice.parser import read_answer
from harness.choice.parser.trimming import final_part
from harness.choice.records import Response
from harness.choice.score_checks import names_option
from harness.data.cells import FileRow, Shorten

LONGEST = 400
"""Characters of a response that is kept whole."""
_START, _END = 100, 200
_OF_THE_QUESTION = frozenset((
    "id", "cluster", "answer", "answer_text", "question", "prompt", "context", "passage", "options",
    "choices", "logprobs", "metadata", "system", "template", "question_template", "chat_template", "note",
))  # fmt: skip


class Excerpt(str):
    """The two ends of a text, and where the whole of it lies."""

    __slots__ = ("file", "offset", "size")
    file: IO[bytes]
    offset: int
    size: int


@contextmanager
def shortening(wanted: bool) -> Iterator[Shorten]:
    """A function that turns long texts into excerpts, whose `whole` can be had until the block ends."""
    if not wanted:
        yield str
        return
    with TemporaryFile() as file:
        yield partial(_shortened, file)


def _shortened(file: IO[bytes], text: str) -> str:
    if len(text) <= LONGEST:
        return text
    # Cut between words, so that no part of one looks like a label.
    excerpt = Excerpt(f"{text[:_START].rpartition(' ')[0]} … {text[-_END:].partition(' ')[2]}")
    excerpt.file, excerpt.offset = file, file.seek(0, SEEK_END)
    excerpt.size = file.write(text.encode(errors="surrogatepass"))
    return excerpt


def whole(text: str) -> str:
    if not isinstance(text, Excerpt):
        return text
    text.file.seek(text.offset)
    return text.file.read(text.size).decode(errors="surrogatepass")


def restore_question(row: FileRow) -> None:
    """Put back the whole of the cells that say what was asked."""
    for name in _OF_THE_QUESTION & row.cells.keys():
        if isinstance(cell := row.cells[name], Excerpt):
            row.cells[name] = whole(cell)


def _parts(text: str) -> Iterator[str]:
    """Where to look for the answer, the quickest first."""
    yield text[-40:].partition(" ")[2]
    yield final_part(text, cut_off=False) or ""
    yield text


def read_whole(response: Response, parser: ParserName) -> Response:
    """The response with the `reading` of its whole text, if it has only an excerpt."""
    if not isinstance(excerpt := response.text, Excerpt):
        return response
    text, shown = whole(excerpt), (response.options, response.question, response.prompt)
    if response.option_labels:  # Labels of a template's own are read another way.
        return replace(response, text=text)
    reading = read_answer(text, response.n_options, parser, *shown, response.cut_off)
    # A reading that the text does not bear out keeps its text, on which the invariant then fails.
    if isinstance(reading, int) and not any(names_option(one, reading, response) for one in _parts(text)):
        return replace(response, text=text)
    return replace(response, text=str(excerpt), reading=reading)
