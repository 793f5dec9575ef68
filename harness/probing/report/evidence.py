"""The words behind a probe's findings: its errors, its confusions, and their tokens."""

from collections.abc import Iterator

from harness.probing.report import claims
from harness.probing.report.sentences import case_of, headline_interface, leading_rows, spelling_rivals
from harness.probing.report.tables import TABLES
from harness.probing.report.token_texts import token_texts
from harness.probing.report.tokens import TOKENS
from harness.report.evidence import MOST_ROWS, Evidence
from harness.report.parts import Part, grouped, score
from harness.report.tables import Cells

_ERRORS, _CONFUSIONS, _WORDS = 6, 3, 6


def _errors(part: Part) -> Iterator[Cells]:
    for lead in leading_rows(part):
        for row in part.rows("probing_errors", **case_of(lead))[: _each_task(part, _ERRORS)]:
            yield {
                "task": row["task"],
                "word": row["surface"],
                "correct": row["gold"],
                "predicted": row["predicted"],
                "rows": f"{row['rows']:,}",
            }


def _confusions(part: Part) -> Iterator[Cells]:
    for lead in leading_rows(part):
        rows = part.rows("probing_confusions", **case_of(lead))
        sizes = {gold: sum(row["rows"] for row in own) for (gold,), own in grouped(rows, "gold").items()}
        wrong = [row for row in rows if row["gold"] != row["predicted"] and row["rows"]]
        for row in sorted(wrong, key=lambda row: -row["rows"])[: _each_task(part, _CONFUSIONS)]:
            yield {
                "task": row["task"],
                "correct": row["gold"],
                "predicted": row["predicted"],
                "rows": f"{row['rows']:,}",
                "of the class": f"{row['rows'] / sizes[row['gold']]:.0%}",
            }


def _each_task(part: Part, most: int) -> int:
    return max(1, min(most, MOST_ROWS // len(part.record["tasks"])))


def _over_rivals(part: Part) -> Iterator[Cells]:
    """Each interface's least gain over a spelling rival, under each task's leading split."""
    for lead in leading_rows(part):
        rows = part.rows("probing_differences", task=lead["task"], split=lead["split"])
        for (interface,), own in grouped(rows, "interface").items():
            if gains := [row for row in own if row["minus"] in spelling_rivals(part, interface)]:
                least = min(gains, key=lambda row: row["difference"])
                (probe,) = part.rows("probing", **case_of(least))
                yield {
                    "task": lead["task"],
                    "interface": interface,
                    "macro-F1": f"{probe['macro_f1']:.3f}",
                    "spelling": f"{probe['macro_f1'] - least['difference']:.3f}",
                    "gain": score(least, "difference", "+"),
                    "rival": least["minus"],
                }


def _tokens(part: Part) -> Iterator[Cells]:
    frame = part.frame("probing_alignment")
    if frame.empty:
        return
    prompt = part.record["interfaces"][headline_interface(part)]["prompt"]
    words = frame[frame.prompt == prompt].drop_duplicates("surface").sort_values("tokens", kind="stable")
    picked = sorted({round(index * (len(words) - 1) / (_WORDS - 1)) for index in range(_WORDS)})
    for row in words.iloc[picked].to_dict("records"):
        texts = token_texts(row["pieces"].split(" "), row["surface"])
        yield {"word": row["surface"], "count": str(row["tokens"]), "tokens": " | ".join(filter(None, texts))}


_LEAKAGE, _leakage = TABLES["probing_leakage"]
_LEADING = "under each task's headline interface and split"
EVIDENCE = {
    "confusions": Evidence(
        "Classes that it confuses",
        _confusions,
        f"The commonest confusions, {_LEADING}. probing_confusions.csv has them all.",
        (claims.SPELLING, claims.MAJORITY, claims.OPTIMISM),
    ),
    "errors": Evidence(
        "Words that the probe gets wrong",
        _errors,
        f"The commonest errors, {_LEADING}. probing_predictions.csv has every word.",
        (claims.SPELLING, claims.MAJORITY, claims.OPTIMISM),
    ),
    "rivals": Evidence(
        "Each interface against spelling",
        _over_rivals,
        "Macro-F1 under each task's headline split, beside the best spelling rival that has seen the same.",
        (claims.SPELLING, claims.PATTERN_LINE),
    ),
    "leakage": Evidence("What each split lets through", _leakage, _LEAKAGE, (claims.OPTIMISM,)),
    "tokens": Evidence(
        "How the tokenizer cuts words",
        _tokens,
        "Words from the fewest tokens to the most. ␣ is a space. A letter that is split into bytes appears "
        "in each of its tokens, numbered ¹ and ².",
        (TOKENS,),
    ),
}
