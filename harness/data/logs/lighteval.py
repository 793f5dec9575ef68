"""lighteval's details: a `doc`, a `model_response` and a `metric` a row, or the flat rows of older ones."""

import ast
import re
from functools import partial
from pathlib import Path
from typing import Any

from harness.data.cells import Shorten
from harness.data.formats import streams
from harness.data.logs.records import (
    DEFAULT,
    Contents,
    Json,
    Log,
    LogRow,
    NotMultipleChoice,
    ToolReading,
    content_hash,
    label_in,
    letter,
    log_row,
    scores_of,
)

TOOL = "lighteval"
_NAME = re.compile(r"details_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.:-]+)")
_NESTED = (
    "doc.id",
    "doc.query",
    "doc.choices",
    "doc.gold_index",
    "doc.specific",
    "doc.generation_size",
    "metric",
)
_SHOTS = re.compile(r"\|(\d+)(?:\|\d)?$")
_RESPONSE = ("model_response.text", "model_response.logprobs")
_FLAT = ("example", "full_prompt", "choices", "gold", "gold_index", "predictions", "metrics")


def recognise(path: Path, head: Json, encoding: str) -> Log | None:
    nested = {"doc", "model_response"} <= head.keys()
    if not nested and not {"full_prompt", "gold_index", "predictions"} <= head.keys():
        return None
    name, folders = _NAME.fullmatch(path.stem), path.absolute().parts[:-1]
    model, results = "", None
    if name and folders[-1] == name["date"] and "details" in folders:  # details/ORG/MODEL/DATE/
        model = "/".join(folders[len(folders) - folders[::-1].index("details") : -1])
        top = path.absolute().parents[model.count("/") + 3]
        results = top / "results" / model / f"results_{name['date']}.json"
    read = partial(_read, path, results, encoding, (*_NESTED, *_RESPONSE) if nested else _FLAT)
    return Log(path=path, tool=TOOL, model=model, task=name["task"] if name else "", read=read)


def _read(
    path: Path, results: Path | None, encoding: str, columns: tuple[str, ...], shorten: Shorten
) -> Contents:
    if path.suffix.lower() == ".parquet":
        from harness.data.formats.parquet import log_records

        records = log_records(path, columns)
    else:
        records = streams.json_records(path, encoding)
    details = (record if "doc" in record else _nested(record) for record in records)
    settings = _settings(results, encoding) if results and results.is_file() else {}
    if (name := _NAME.fullmatch(path.stem)) and (shots := _SHOTS.search(name["task"])):
        settings["shots"] = shots[1]
    return Contents(
        [row for n, one in enumerate(details, 1) for row in _rows(path, n, one, settings, shorten)]
    )


def _settings(results: Path, encoding: str) -> Json:
    """What the run's results file says of how the model was asked."""
    general: Json = next(
        (p.value for p in streams.members(results, encoding) if p.name == "config_general"), {}
    )
    config = general.get("model_config") or general
    stated = {"system": config["system_prompt"] or ""} if "system_prompt" in config else {}
    if generation := config.get("generation_parameters"):
        temperature = generation.get("temperature")
        stated["temperature"] = DEFAULT if temperature is None else temperature
        stated["max_tokens"] = generation.get("max_new_tokens")
    return stated


def _nested(flat: Json) -> Json:
    """An older row in the newer layout. Some versions wrote each cell as Python prints it."""

    def value(column: str) -> Any:
        cell = flat.get(column)
        return ast.literal_eval(cell) if isinstance(cell, str) and cell[:1] in ("[", "{", "(") else cell

    predictions = value("predictions")
    written = all(isinstance(one, str) for one in predictions)
    choices, gold = value("choices"), value("gold_index")
    if not choices:  # A generative task has only the correct text.
        choices = value("gold")
        gold = list(range(len(choices)))
    logprobs = [] if written else [one[0] if isinstance(one, list | tuple) else one for one in predictions]
    return {
        "doc": {"query": flat.get("example") or flat["full_prompt"], "choices": choices, "gold_index": gold},
        "model_response": {"text": predictions if written else [], "logprobs": logprobs},
        "metric": value("metrics"),
    }


def _rows(path: Path, number: int, detail: Json, settings: Json, shorten: Shorten) -> list[LogRow]:
    doc, response, where = detail["doc"], detail["model_response"], f"row {number}"
    golds = doc["gold_index"] if isinstance(doc["gold_index"], list) else [doc["gold_index"]]
    if len(golds) != 1:
        raise NotMultipleChoice(path, TOOL, f"{where} has {len(golds)} correct answers")
    choices, gold = [str(choice).strip() for choice in doc["choices"]], int(golds[0])
    readings = [
        ToolReading(TOOL, metric, float(score))
        for metric, score in (detail.get("metric") or {}).items()
        if isinstance(score, int | float) and 0 <= score <= 1
    ]
    id = doc.get("id") or number - 1
    row = partial(
        log_row,
        where,
        about=doc.get("specific"),
        id=id,
        prompt=doc["query"],
        system=settings.get("system"),
        shots=settings.get("shots"),
        content_hash=content_hash(doc["query"], scores_of(choices) and sorted(choices)),
    )
    if not (texts := response.get("text")):
        if len(choices) < 2:
            raise NotMultipleChoice(path, TOOL, f"{where} has no options")
        # After the options' own come their likelihoods with no question, where a metric needs those.
        logprobs = response["logprobs"][: len(choices)]
        cells: Json = {
            "n_options": len(choices),
            "logprobs": logprobs or None,
            "logprobs_of": scores_of(choices),
        }
        return [row(readings, answer=letter(gold), **cells)]
    # Some tasks list every label, whatever the question has, and some only the correct one.
    labelled = len(choices) < 2 or not scores_of(choices)
    answer = (label_in(choices[gold]) or choices[gold]) if labelled else letter(gold)
    return [
        row(
            readings if repeat == 0 else (),
            sample=repeat,
            answer=answer,
            options=None if labelled else choices,
            response=shorten(text or ""),
            temperature=settings.get("temperature"),
            max_tokens=settings.get("max_tokens") or doc.get("generation_size"),
        )
        for repeat, text in enumerate(texts)
    ]
