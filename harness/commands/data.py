"""Check what is read from a data file, or build a file of words or minimal pairs from a treebank."""

import argparse
import hashlib
import json
import os
from functools import partial
from pathlib import Path
from typing import cast

from harness.choice.options import ChoiceOptions
from harness.commands import user_path
from harness.core.errors import InputError
from harness.core.options import add_options, flag, given, parse
from harness.core.text import printable
from harness.data.options import DataEntry, DataOptions, ReadOptions
from harness.runtime.files import check_writable, write_atomically, write_new
from harness.runtime.settings import configure

_SHAPE_THE_PROMPT = ("--audit", "--question-template", "--system", "--shots", "--shots-from")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")
    check = actions.add_parser("check", help="Show what is read from a file of words, questions or pairs.")
    check.add_argument("file", metavar="DATA", help="Whatever --data takes: a file, folder, glob or name.")
    check.add_argument("--json", action="store_true", help="Print one JSON object.")
    add_options(DataOptions, check.add_argument)
    add_options(
        ChoiceOptions, lambda name, **how: name in _SHAPE_THE_PROMPT and check.add_argument(name, **how)
    )
    build = actions.add_parser(
        "build", help="Write a treebank's nouns, verbs and adjectives as a words file, or minimal pairs."
    )
    build.add_argument("file", type=user_path, metavar="FILE.conllu")
    build.add_argument("-o", "--output", type=user_path, required=True, metavar="OUT.jsonl")
    build.add_argument("--pairs", action="store_true", help="Write minimal pairs of agreement, not words.")
    build.add_argument("--first", type=int, metavar="N", help="Only the first N such words, or pairs.")
    for name in ("encoding", "analyzer", "camel_db"):
        build.add_argument(flag(name), help=ReadOptions.model_fields[name].description)


def run(args: argparse.Namespace) -> int:
    options = parse(DataOptions, given(DataOptions, args))
    if args.action == "build":
        text = _build(DataEntry(id=args.file.stem, path=str(args.file)), options, args)
    else:
        text = _check(args)
    print(printable(text))
    return 0


def _check(args: argparse.Namespace) -> str:
    """The data as a run in this folder would read and show it, but whole, unless --limit is given here."""
    from harness.choice.preview import preview
    from harness.data.summary import describe, summarise
    from harness.runtime.entries import data_named

    settings, registry = configure({"limit": None, "by": ()} | given(ChoiceOptions, args), Path.cwd())
    options = cast(ChoiceOptions, settings)
    summary = summarise(data_named(args.file, registry), options, partial(preview, options=options))
    return json.dumps(summary, indent=2) if args.json else describe(summary)


def _build(entry: DataEntry, options: ReadOptions, args: argparse.Namespace) -> str:
    items = "pairs" if args.pairs else "words"
    if args.output.suffix.lower() != ".jsonl":
        raise InputError(f"{args.output}: the {items} are written as JSON Lines. End the name with .jsonl.")
    if args.first is not None and args.first < 1:
        raise InputError(f"--first: give a number of {items}, 1 or more (found {args.first}).")
    check_writable(args.output.parent)
    content, account = _built_pairs(options, args) if args.pairs else _built_words(entry, options, args)
    kept = _write(args.output, content)
    return "\n".join([*account, *kept, f"Wrote {args.output}."])


def _built_words(entry: DataEntry, options: ReadOptions, args: argparse.Namespace) -> tuple[bytes, list[str]]:
    from harness.data.words.reading import as_json_lines, words_from
    from harness.data.words.treebank import read_treebank

    table = read_treebank(args.file, options, args.first)
    words, warnings = words_from(table, entry)
    return as_json_lines(words), [*table.warnings, *warnings]


def _built_pairs(options: ReadOptions, args: argparse.Namespace) -> tuple[bytes, list[str]]:
    from harness.data.pairs.swaps import build_pairs

    if options.analyzer != "treebank" or options.camel_db:
        raise InputError("--pairs uses the treebank's own labels. Leave out --analyzer and --camel-db.")
    built = build_pairs(args.file, options.encoding, args.first)
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in built.rows).encode(), built.account


def _write(path: Path, content: bytes) -> list[str]:
    """Replace only an unedited earlier build, and keep that. Returns a sentence on where it went."""
    built = path.with_name(f".{path.name}.sha256")
    known = set(built.read_bytes().split()) if built.is_file() else set()
    earlier = path.read_bytes() if path.is_file() else None
    if earlier == content:
        return []
    if os.path.lexists(path) and (path.is_symlink() or earlier is None or _checksum(earlier) not in known):
        raise InputError(
            f"{path} exists, and Miqyas did not write it or you have edited it, so it was left as it is. "
            "Name another file with -o, or delete that one."
        )
    notes = []
    if earlier is not None:
        kept = path.with_name(f"{path.name}.earlier-{_checksum(earlier)[:8].decode()}")
        write_new(kept, earlier)
        notes.append(f"The earlier build is kept as {kept}.")
    write_atomically(built, b"\n".join(sorted({*known, _checksum(content)})))
    write_atomically(path, content)
    return notes


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
