"""Score recorded multiple-choice responses, with intervals and verdicts. No model is loaded."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.choice.options import ChoiceOptions, ScoreOptions
from harness.core.errors import InputError
from harness.core.options import add_options, given, parse
from harness.core.records import Row

if TYPE_CHECKING:
    from harness.choice.audit import Audit

_FOR_OTHER_DATA = ("--skip-invalid", "--analyzer", "--camel-db")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add(flag: str, **settings: Any) -> None:
        if flag not in _FOR_OTHER_DATA:
            parser.add_argument(flag, **settings)

    parser.add_argument(
        "responses",
        type=Path,
        help="Rows of id, answer and response; a run's responses.jsonl; or lm-eval's --log_samples file.",
    )
    parser.add_argument(
        "--prompts", type=Path, help="The prompts, joined to the responses by id and variant."
    )
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    add_options(ScoreOptions, add)


def run(args: argparse.Namespace) -> int:
    from harness.choice.audit import audit_of
    from harness.choice.recorded import read_transcripts
    from harness.choice.score_text import describe
    from harness.data.tables import collector_paused

    options, scores = parse(ChoiceOptions, given(ScoreOptions, args)), []
    with collector_paused():
        for (model, data), transcript in read_transcripts(args.responses, options, args.prompts).items():
            audit = audit_of(args.responses, (model, data), transcript, options)
            scores.append(
                {"model": model or None, "data": data or None} | _score(audit, args.responses, options)
            )
    if args.json:
        print(json.dumps(scores[0] if len(scores) == 1 else {"runs": scores}, indent=2, allow_nan=False))
    else:
        print("\n\n".join(map(describe, scores)))
    return 0


def _score(audit: "Audit", path: Path, options: ChoiceOptions) -> Row:
    """Its first keys are the first row of the table `choice`. pandas would double the time."""
    from harness.choice.tables import predictions

    analysis = audit.analysis
    if not analysis.answers:
        raise InputError(f"{path}: nothing can be scored. {' '.join(analysis.notes())}")
    failed = [claim for claim in audit.check_all() if claim.outcome == "failed"]
    unusable = [answers for answers in analysis.scored_by("likelihood") if answers.why_no_evidence]
    return audit.rows["choice"][0] | {
        "predictions": predictions(analysis.answers[0]),
        "parser": audit.parser,
        "parse_tolerance": audit.parse_tolerance,
        "margin": options.margin,
        "invalid": [
            *({"scoring": claim.scoring or None, "why": " ".join(claim.detail.split())} for claim in failed),
            *(
                answers.name | {"why": f"In {answers.audit}, {answers.why_no_evidence}"}
                for answers in unusable
            ),
        ],
        "notes": [*audit.transcript.notes, *analysis.notes()],
        "tables": audit.rows,
    }
