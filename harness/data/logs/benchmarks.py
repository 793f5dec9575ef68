"""The output of benchmarks' own scripts: MMLU, MMLU-Pro, ArabicMMLU and AceGPT."""

import ast
import csv
import math
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from harness.data import limits
from harness.data.cells import Shorten
from harness.data.formats import streams
from harness.data.logs.records import Contents, Json, Log, ToolReading, label_in, letter, log_row
from harness.data.messages import counted, some
from harness.data.options import ReadOptions
from harness.data.tables import read_table

_MMLU_PRO_NAME = re.compile(r"model_outputs_(.+?)(?:_\d+_?shots?)?(?:\.json)?")
_MMLU_PRO_TEXTS = ("model_outputs", "generated_text")
_NO_OTHER = "(no other option)"
"""An early version has questions with one option. They are kept, so that the total is the published one."""
_ARABICMMLU_NAME = re.compile(r"result_prompt_[a-z]+_alpa_[a-z]+_(.+)")
_ARABICMMLU_COLUMNS = {"input", "golds", "options", "preds"}
_LABELLED = re.compile(r"^\w[.)-] ")


def mmlu(path: Path, head: Json, encoding: str) -> Log | None:
    names = list(head)
    if len(names) != 11 or names[:6] != list("012345") or not names[7].endswith("_choicea_probs"):
        return None
    model, read = names[6].removesuffix("_correct"), partial(_mmlu, path, encoding)
    return Log(path=path, tool="MMLU", model=model, task=path.stem, task_is_guessed=True, read=read)


def _mmlu(path: Path, encoding: str, shorten: Shorten) -> Contents:
    """MMLU's rows: a question, four options, the key, whether it was right, and four probabilities."""
    with streams.readable(path), path.open(encoding=encoding, newline="") as file:
        limits.BYTES.check(path.stat().st_size, path)
        lines = [line for line in csv.reader(file) if any(line)][1:]
    return Contents(
        [
            log_row(
                f"row {number}",
                [ToolReading("MMLU", "correct", float(line[6].lower() == "true"))],
                id=number,
                question=line[0],
                options=line[1:5],
                answer=line[5],
                logprobs=_logs(map(float, line[7:])),
                logprobs_of="logits",
            )
            for number, line in enumerate(lines, 1)
        ]
    )


def _logs(shares: Iterable[float]) -> list[float]:
    return [math.log(share) if share else -math.inf for share in shares]


def mmlu_pro(path: Path, head: Json, encoding: str) -> Log | None:
    if not {"question_id", "options", "answer", "pred"} <= head.keys() or "response" in head:
        return None
    name = _MMLU_PRO_NAME.fullmatch(path.stem)
    read = partial(_mmlu_pro, path, encoding)
    return Log(path=path, tool="MMLU-Pro", model=name[1] if name else "", read=read)


def _mmlu_pro(path: Path, encoding: str, shorten: Shorten) -> Contents:
    """MMLU-Pro's list. Its script resumes by adding to it, which leaves repeats and the names of subjects."""
    rows, strays, repeats = {}, 0, []
    for number, item in enumerate(streams.json_records(path, encoding), 1):
        if not isinstance(item, dict):
            strays += 1
        elif (id := str(item["question_id"])) in rows:
            repeats.append(id)
        else:
            pred, key = label_in(item["pred"]), item["answer"]
            text = next((item[name] for name in _MMLU_PRO_TEXTS if name in item), pred)
            rows[id] = log_row(
                f"item {number}",
                [ToolReading("MMLU-Pro", "pred", float(pred == key), pred)],
                id=id,
                question=item["question"],
                options=item["options"] + [_NO_OTHER] * (len(item["options"]) == 1),
                answer=key,
                response=shorten(text or ""),
                subject=item.get("category"),
                src=item.get("src"),
            )
    unread = sum(not row.readings[0].answer for row in rows.values())
    lone = [id for id, row in rows.items() if _NO_OTHER in row.cells["options"]]
    notes = {
        f"Scored as one option of two, though they offer no other: questions {some(lone)}.": lone,
        f"Left out, as they are no answers: {counted(strays, 'stray string')} in the list.": strays,
        f"Left out as later answers to a question ({len(repeats):,}): {some(repeats)}.": repeats,
        f"`pred` is empty for {counted(unread, 'question')}. They count as wrong here; MMLU-Pro's script "
        "guesses at them, so its published score is higher.": unread,
    }
    return Contents(list(rows.values()), [note for note, applies in notes.items() if applies])


def arabicmmlu(path: Path, head: Json, encoding: str) -> Log | None:
    if not head.keys() >= _ARABICMMLU_COLUMNS:
        return None
    name = _ARABICMMLU_NAME.fullmatch(path.stem)
    read = partial(_arabicmmlu, path, encoding)
    return Log(path=path, tool="ArabicMMLU", model=name[1] if name else "", read=read)


def _arabicmmlu(path: Path, encoding: str, shorten: Shorten) -> Contents:
    """ArabicMMLU's rows. Keys count from 0. Options and probabilities are as Python and numpy print them."""
    table, rows = read_table(path, ReadOptions(encoding=encoding), _ARABICMMLU_COLUMNS.issubset), []
    for number, row in enumerate(table.rows, 1):
        options = [_LABELLED.sub("", str(option)) for option in ast.literal_eval(row.text("options"))]
        gold, pred = letter(int(float(row.text("golds")))), row.text("preds")
        shares = [float(share) for share in re.findall(r"[^\s\[\],]+", row.text("probs"))]
        scored = len(shares) == len(options)
        rows.append(
            log_row(
                row.where,
                [ToolReading("ArabicMMLU", "preds", float(label_in(pred) == gold), label_in(pred))],
                {
                    name: cell
                    for name, cell in row.cells.items()
                    if name not in (*_ARABICMMLU_COLUMNS, "probs")
                },
                id=number,
                prompt=row.text("input"),
                options=options,
                answer=gold,
                response=None if scored else shorten(pred),
                logprobs=_logs(shares) if scored else None,
                logprobs_of="logits" if scored else None,
            )
        )
    return Contents(rows, table.warnings)


def acegpt(path: Path, head: Json, encoding: str) -> Log | None:
    if not {"query_id", "query", "answer", "response"} <= head.keys() or path.suffix.lower() == ".csv":
        return None
    return Log(path=path, tool="AceGPT", read=partial(_acegpt, path, encoding))


def _acegpt(path: Path, encoding: str, shorten: Shorten) -> Contents:
    rows = []
    for number, item in enumerate(streams.json_records(path, encoding), 1):
        read_as = item.get("response_answer")
        reading = ToolReading(
            "AceGPT", "response_answer", float(read_as == item["answer"]), label_in(read_as)
        )
        rows.append(
            log_row(
                f"row {number}",
                [reading] if "response_answer" in item else [],
                id=item["query_id"],
                question=item["query"].partition("\nA. ")[0],
                prompt=item.get("prompted_query") or item["query"],
                answer=item["answer"],
                response=shorten(item["response"] or ""),
            )
        )
    return Contents(rows)
