"""Tokens per word, and whether errors follow them, for the summary and the report."""

from collections.abc import Iterator, Sequence

from harness.core.records import Row
from harness.core.text import percent
from harness.probing.report.sentences import headline_interface
from harness.report.evidence import Evidence
from harness.report.parts import Part, score
from harness.report.presentation import Takeaway, Weight
from harness.report.tables import Cells, Maker, labels_of

TOKENS = "test_errors_follow_the_number_of_tokens"


def takeaways(part: Part) -> Iterator[Takeaway]:
    interface = headline_interface(part)
    for cost in part.rows("probing_tokens_per_word", prompt=part.record["interfaces"][interface]["prompt"]):
        spent = f"It spends {cost['tokens_per_word']:.1f} tokens on a word"
        verdicts = {claim.case: claim.outcome for claim in part.claims if claim.name == TOKENS}
        rows = part.rows("probing_token_errors", interface=interface)
        outcomes = [verdicts.get(f"{interface} {row['task']}") for row in rows]
        if shown := [row for row, outcome in zip(rows, outcomes, strict=True) if outcome == "supported"]:
            worst = max(shown, key=lambda row: row["excess"])
            yield Takeaway(f"{spent}, and errors follow: {_errors(worst)}.", Weight.MAJOR, TOKENS)
        elif any(outcomes):
            how = "do not" if set(outcomes) == {"refuted"} else "are not shown to"
            yield Takeaway(f"{spent}; errors {how} rise with their number.", Weight.MINOR, TOKENS)
        else:
            yield Takeaway(f"{spent}.", Weight.MINOR)


def _errors(row: Row) -> str:
    return (
        f"{row['task']} is wrong for {percent(row['error_many'])} of words in {row['cut'] + 1:.0f} or more "
        f"tokens, and {percent(row['error_few'])} of the others"
    )


def _per_word(part: Part) -> Iterator[Cells]:
    for row in part.rows("probing_tokens_per_word"):
        yield labels_of(row, ("prompt",)) | {
            "tokens per word": f"{row['tokens_per_word']:.2f}",
            "characters per token": f"{row['characters_per_token']:.2f}",
            "in one token": f"{row['one_token_share']:.0%}",
            "unknown": f"{row['unknown_rows']:,.0f}",
        }


def _of_all(parts: Sequence[Part]) -> Iterator[Cells]:
    return ({"model": part.record["model"]} | cells for part in parts for cells in _per_word(part))


def _by_errors(part: Part) -> Iterator[Cells]:
    for row in part.rows("probing_token_errors"):
        yield labels_of(row, ("task", "interface")) | {
            "many is": f"{row['cut'] + 1:.0f}+",
            "few tokens": score(row, "error_few"),
            "many tokens": score(row, "error_many"),
            "excess": score(row, "excess", "+"),
        }


_ERROR_RATES = "Error rates on held-out words in few and in many tokens, with the classes mixed alike."
TABLES: dict[str, tuple[str, Maker]] = {
    "probing_tokens_per_word": ("The tokens that the model spends on a word.", _per_word),
    "probing_token_errors": (_ERROR_RATES, _by_errors),
}
TABLES_OF_ALL = {"tokens_per_word": ("The tokens that each model spends on a word.", _of_all)}
EVIDENCE = {"token-errors": Evidence("Errors by the number of tokens", _by_errors, _ERROR_RATES, (TOKENS,))}
