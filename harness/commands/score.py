"""Score recorded multiple-choice responses, with intervals and verdicts. No model is loaded."""

import argparse

from harness.choice.options import ChoiceOptions, ScoreOptions
from harness.commands import as_json, user_path
from harness.core.options import add_options, given, parse

_FOR_OTHER_DATA = ("--skip-invalid", "--analyzer", "--camel-db")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "responses",
        type=user_path,
        help="Rows of id, answer and response; a run's responses.jsonl; another tool's log; or a folder "
        "of them.",
    )
    parser.add_argument(
        "--prompts",
        type=user_path,
        help="The prompts, joined to the responses by id and variant; or a batch's questions.",
    )
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    add_options(ScoreOptions, parser.add_argument, without=_FOR_OTHER_DATA)


def run(args: argparse.Namespace) -> int:
    from harness.choice.score import describe, score_file

    scores = score_file(args.responses, args.prompts, parse(ChoiceOptions, given(ScoreOptions, args)))
    if args.json:
        print(as_json(scores))
    else:
        print("\n\n".join(map(describe, scores)))
    return 0
