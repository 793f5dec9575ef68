"""OpenCompass's predictions/MODEL/DATA.json, and the details in its results/MODEL/DATA.json."""

import re
from collections.abc import Iterator
from functools import partial
from glob import escape
from pathlib import Path
from typing import Any

from harness.core.errors import InputError
from harness.data.cells import Shorten
from harness.data.formats import streams
from harness.data.logs.opencompass_config import settings_of
from harness.data.logs.records import (
    Contents,
    Json,
    Log,
    LogRow,
    ToolReading,
    content_hash,
    label_in,
    letter,
    log_row,
)

TOOL = "OpenCompass"
_SHARD = re.compile(r"_\d+$")
_LABEL = "label: "
_READ_AS = ("predictions", "pred")
_KEYS = ("references", "refr", "answer", "gold")


def recognise(path: Path, head: Json, encoding: str) -> Log | None:
    """The log in a file. Predictions give way to results that have details, so that neither counts twice."""
    folder = path.absolute().parent
    task = path.stem
    if isinstance(first := head.get("0"), dict) and _is_prediction(first):
        whole = path.with_stem(_SHARD.sub("", task))
        if whole != path and whole.with_stem(f"{whole.stem}_0").is_file():
            task, path = whole.stem, _files(whole)[0]
        scored = folder.parent.parent / "results" / folder.name / f"{task}.json"
        path = scored if scored.is_file() and any(_details(scored, encoding)) else path
    elif "details" not in head or not any(_details(path, encoding)):
        return None
    model = folder.name if folder.parent.name in ("predictions", "results") else ""
    return Log(
        path=path, tool=TOOL, model=model, task=model and task, read=partial(_read, path, task, encoding)
    )


def _is_prediction(item: Json) -> bool:
    return "prediction" in item and any(name == "origin_prompt" or name.startswith(_LABEL) for name in item)


def _details(path: Path, encoding: str) -> Iterator[Json]:
    for part in streams.members(path, encoding, ["details"]):
        if part.name == "details" and isinstance(detail := part.value, dict):
            if detail.keys().isdisjoint(_READ_AS) or detail.keys().isdisjoint(_KEYS):
                return
            yield detail


def _files(whole: Path) -> list[Path]:
    """A task's predictions, in one file or in numbered shards; none if they are gone."""
    if whole.is_file():
        return [whole]
    shards = whole.parent.glob(f"{escape(whole.stem)}_*{whole.suffix}")
    count = sum(_SHARD.sub("", shard.stem) == whole.stem for shard in shards)
    return [whole.with_stem(f"{whole.stem}_{number}") for number in range(count)]


def _predictions(whole: Path, encoding: str) -> Iterator[Json]:
    """A task's predictions in order. Each shard counts from 0 again, so a gap among them is refused."""
    files = _files(whole)
    if gone := [file.name for file in files if not file.is_file()]:
        raise InputError(
            f"{whole.parent}: the shard {gone[0]} is missing, so the later ones cannot be numbered. Finish "
            "the run with OpenCompass's --reuse."
        )
    return (part.value for file in files for part in streams.members(file, encoding))


def _read(path: Path, task: str, encoding: str, shorten: Shorten) -> Contents:
    found, folder = _contents(path, task, encoding, shorten), path.absolute().parent
    if not (generated := [row for row in found.rows if "response" in row.cells]):
        return found
    if not (settings := settings_of(folder.parent.parent, folder.name, task)):
        note = (
            "The temperature and token limit are not known. Keep OpenCompass's configs/ beside predictions/."
        )
        return Contents(found.rows, [*found.notes, note])
    for row in generated:
        row.cells.update(settings)
    return found


def _contents(path: Path, task: str, encoding: str, shorten: Shorten) -> Contents:
    if not any(_details(path, encoding)):
        if path.stem == task:
            return Contents([_row(one.name, one.value, shorten) for one in streams.members(path, encoding)])
        joined = enumerate(_predictions(path.with_stem(task), encoding))
        note = "OpenCompass's numbered shards of a task are read as one file."
        return Contents([_row(str(index), one, shorten) for index, one in joined], [note])
    folder = path.absolute().parent
    raw = _predictions(folder.parent.parent / "predictions" / folder.name / path.name, encoding)
    rows, bare = [], False
    for index, detail in enumerate(_details(path, encoding)):
        given, read_as, key = detail.get("origin_prediction"), _one(detail, _READ_AS), _one(detail, _KEYS)
        own = {"origin_prompt": detail.get("prompt"), "prediction": read_as if given is None else given}
        if isinstance(given, dict):
            own = {f"{_LABEL}{label}": one for label, one in given.items() if isinstance(one, dict)}
        prediction = next(raw, own)
        bare |= prediction is own and given is None
        rows.append(row := _row(str(index), prediction | {"gold": key}, shorten))
        stated = _one(detail, ("correct", "is_correct"))
        right = str(read_as) == str(key) if stated is None else stated
        answer = label_in(read_as) if label_in(key) else None
        row.readings.append(ToolReading(TOOL, "accuracy", float(right), answer))
    note = f"{path.name} has only the labels that OpenCompass read. Keep predictions/ beside results/."
    return Contents(rows, [note] if bare else [])


def _one(detail: Json, names: tuple[str, ...]) -> Any:
    """The first of these fields, as of the first run where it lists several."""
    value = next((detail[name] for name in names if name in detail), None)
    return value[0] if isinstance(value, list) else value


def _row(id: str, prediction: Json, shorten: Shorten) -> LogRow:
    where = f"item {id}"
    if scored := {
        name.removeprefix(_LABEL): one for name, one in prediction.items() if name.startswith(_LABEL)
    }:
        examples = prediction.get("in-context examples")
        # PPL is the mean loss of the whole prompt, so it orders the options and is no label's likelihood.
        return log_row(
            where,
            id=id,
            answer=letter(list(scored).index(str(prediction["gold"]))),
            logprobs=[
                one["Loglikelihood"] if "Loglikelihood" in one else -one["PPL"] for one in scored.values()
            ],
            logprobs_of="options",
            prompt=_text(next(iter(scored.values())).get("prompt")),
            shots_checksum=None if examples is None else content_hash(examples),
        )
    prompt, text = _text(prediction["origin_prompt"]), shorten(_one(prediction, ("prediction",)) or "")
    return log_row(where, id=id, prompt=prompt, answer=prediction.get("gold", ""), response=text)


def _text(prompt: str | list[Json | str] | None) -> str | None:
    if not isinstance(prompt, list):
        return prompt
    return "\n".join(
        turn if isinstance(turn, str) else turn.get("prompt") or turn.get("content") or "" for turn in prompt
    )
