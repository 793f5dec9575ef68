"""The output of OpenAI's Batch API. It has no keys, so the caller joins it to its questions."""

from functools import partial
from pathlib import Path

from harness.data.cells import Shorten
from harness.data.formats import streams
from harness.data.logs.records import Contents, Json, Log, LogRow, log_row, message_text

TOOL = "OpenAI batch"


def recognise(path: Path, head: Json, encoding: str) -> Log | None:
    if "custom_id" not in head or "response" not in head or isinstance(head["response"], str):
        return None
    models = (_body(line).get("model") for line in streams.json_records(path, encoding))
    return Log(
        path=path, tool=TOOL, model=next(filter(None, models), ""), read=partial(_read, path, encoding)
    )


def _body(line: Json) -> Json:
    return (line.get("response") or {}).get("body") or {}


def _read(path: Path, encoding: str, shorten: Shorten) -> Contents:
    lines = enumerate(streams.json_records(path, encoding), 1)
    return Contents([row for number, line in lines for row in _rows(f"row {number}", line, shorten)])


def _rows(where: str, line: Json, shorten: Shorten) -> list[LogRow]:
    row, body = partial(log_row, where, id=line["custom_id"]), _body(line)
    status = (line.get("response") or {}).get("status_code", 200)
    if (error := line.get("error") or body.get("error")) or status != 200:
        return [row(error=(error.get("message") if isinstance(error, dict) else error) or f"HTTP {status}")]
    if "output" in body:  # /v1/responses
        text = "\n".join(message_text(one["content"]) for one in body["output"] if one["type"] == "message")
        return [row(response=shorten(text), cut_off=body.get("status") == "incomplete")]
    return [
        row(
            sample=repeat,
            response=shorten(
                message_text(one["message"].get("content")) if "message" in one else one["text"]
            ),
            cut_off=one.get("finish_reason") == "length",
        )
        for repeat, one in enumerate(body["choices"])
    ] or [row(error="no choices")]
