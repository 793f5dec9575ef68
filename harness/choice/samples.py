"""The files of lm-evaluation-harness's --log_samples, as rows of a plain responses file."""

from statistics import fmean
from typing import Any

from harness.choice.labels import LATIN
from harness.core.errors import InputError
from harness.data.cells import FileCell, FileRow, column_name
from harness.data.keys import label_of
from harness.data.messages import quoted
from harness.data.tables import Table


def is_samples_file(table: Table) -> bool:
    return "resps" in table.columns and "response" not in table.columns


def plain_rows(table: Table) -> tuple[list[FileRow], list[str]]:
    """The rows, and notes. A task writes its raw responses once for each filter; one copy is read."""
    samples = [row for row in table.rows if row.text("filter") == table.rows[0].text("filter")]
    rows = []
    for sample in samples:
        try:
            rows.append(FileRow(sample.where, _cells(sample.cells)))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            problem = (
                error if type(error) is ValueError else "it is not laid out as lm-eval 0.4 writes samples"
            )
            raise InputError(
                f"{table.path}, {sample.where}: {problem}. Give the samples of a multiple-choice task, "
                'or rewrite them as {"id": ..., "answer": ..., "response": ...}.'
            ) from None
    scored = [
        f"lm-eval's own {metric} on these samples is {fmean(float(s.text(metric)) for s in samples):.3f}."
        for metric in ("acc", "acc_norm", "exact_match")
        if all(sample.text(metric) in ("0", "1", "0.0", "1.0") for sample in samples)
    ]
    return rows, scored


def _cells(sample: dict[str, Any]) -> dict[str, FileCell]:
    arguments = sample["arguments"]
    asked = [list(a.values()) for a in arguments.values()] if isinstance(arguments, dict) else arguments
    prompt, replies = asked[0][0], [reply[0] for reply in sample["resps"]]
    doc = {column_name(name): value for name, value in sample.get("doc", {}).items()}
    unshown = ("options", "choices", "question", "order", "answer_text", "cluster")
    cells = {
        "id": sample["doc_id"],
        "prompt": prompt,
        "metadata": {name: value for name, value in doc.items() if name not in unshown},
    }
    if isinstance(replies[0], str):
        return cells | {"answer": sample["target"], "response": replies[0]}
    # Some metrics also score each continuation with no prompt at all.
    scored = [
        (ending.strip(), reply[0]) for (text, ending), reply in zip(asked, replies, strict=True) if text
    ]
    if [label_of(ending) for ending, _ in scored] != list(range(len(scored))):
        cells["logprobs_of"] = "options"
    gold = _gold(sample["target"].strip(), [ending for ending, _ in scored])
    return cells | {"answer": LATIN[gold], "logprobs": [logprob for _, logprob in scored]}


def _gold(target: str, endings: list[str]) -> int:
    """The index of the correct continuation. A target may be its text or its index."""
    meant = {i for i, ending in enumerate(endings) if target in (ending, str(i))}
    if len(meant) != 1:
        raise ValueError(f"the target {quoted(target)} fits {len(meant)} of the {len(endings)} continuations")
    return meant.pop()
