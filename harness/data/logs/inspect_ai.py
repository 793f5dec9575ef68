"""Inspect's logs: `.eval`, which is a zip with a member for each sample, and JSON."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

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
    message_text,
)
from harness.data.messages import counted, some

TOOL = "Inspect"
_VALUES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_ATTACHMENT = "attachment://"


def recognise(path: Path, head: Json, encoding: str) -> Log | None:
    if path.suffix.lower() == ".eval":
        with streams.archive(path) as packed:
            ended = "header.json" in packed.namelist()
            head = streams.packed_json(packed, "header.json" if ended else "_journal/start.json")
    elif not (isinstance(head.get("eval"), dict) and {"task", "model"} <= head["eval"].keys()):
        return None
    read = partial(_read, path, head, encoding)
    return Log(path=path, tool=TOOL, model=head["eval"]["model"], task=head["eval"]["task"], read=read)


def _samples(path: Path, encoding: str) -> Iterator[Json]:
    if path.suffix.lower() != ".eval":
        yield from (part.value for part in streams.members(path, encoding) if part.name == "samples")
        return
    with streams.archive(path) as packed:
        # A sample that was run again is in the zip twice, and its name gives the later one.
        for name in dict.fromkeys(packed.namelist()):
            if name.startswith("samples/") and name.endswith(".json"):
                yield streams.packed_json(packed, name)


def _read(path: Path, head: Json, encoding: str, shorten: Shorten) -> Contents:
    config = head["eval"].get("config", {})
    settings = _settings(head)
    rows = {
        (str(s["id"]), s["epoch"]): _row(path, s, settings, shorten) for s in _samples(path, encoding) if s
    }
    ids = list(map(str, head["eval"]["dataset"].get("sample_ids") or dict.fromkeys(id for id, _ in rows)))
    planned = [(id, epoch + 1) for id in ids for epoch in range(config.get("epochs") or 1)]
    missing = [id for id, epoch in planned if (id, epoch) not in rows]
    status, unfinished = head.get("status", "started"), ""
    if missing:
        unfinished = (
            f"lacks {len(missing):,} of its {len(planned):,} samples ({some(dict.fromkeys(missing))})"
        )
    elif status != "success":
        unfinished = f"has the status {status!r}"
    return Contents(
        [*(rows.pop(key) for key in planned if key in rows), *rows.values()],
        list(_notes(head, len(ids))),
        unfinished and f"{path.name} {unfinished}. Finish it with `inspect eval-retry`",
    )


def _settings(head: Json) -> Json:
    """How the model generated. The task's settings override the model's, and a solver's override both."""
    plan = head.get("plan") or {}
    steps = (step.get("params") for step in plan.get("steps", []))
    layers = (head["eval"].get("model_generate_config"), plan.get("config"), *steps)
    return {name: value for layer in layers for name, value in (layer or {}).items() if value is not None}


def _notes(head: Json, asked: int) -> Iterable[str]:
    config = head["eval"].get("config", {})
    if asked < (size := head["eval"]["dataset"].get("samples") or 0):
        yield f"Inspect asked {counted(asked, 'question')} of the {size:,} in {head['eval']['task']}."
    if any(step.get("params", {}).get("shuffle") for step in head.get("plan", {}).get("steps", [])):
        yield (
            "Inspect's solver shuffled the options, and logged the replies that it could read as if it had "
            "not. Accuracy stands, but the labels are not those that the model saw."
        )
    if (config.get("epochs") or 1) > 1:
        for score in (head.get("results") or {}).get("scores", []):
            if score.get("reducer") not in (None, "mean") and "accuracy" in score["metrics"]:
                yield (
                    f"With epochs reduced by {score['reducer']}, Inspect reports "
                    f"{score['metrics']['accuracy']['value']:.3f}. The scores here are means over epochs."
                )


def _row(path: Path, sample: Json, settings: Json, shorten: Shorten) -> LogRow:
    def text(message: Json) -> str:
        content = message["content"]
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
        attached = sample.get("attachments") or {}
        texts = (message_text([part]) for part in parts)
        return "\n".join(attached.get(one.removeprefix(_ATTACHMENT), one) for one in texts if one)

    def user_turns(messages: list[Json]) -> list[str]:
        return [text(message) for message in messages if message["role"] == "user"] or [""]

    given, target = sample["input"], sample["target"]
    question = text({"content": given}) if isinstance(given, str) else user_turns(given)[-1]
    turns = user_turns(messages := sample.get("messages") or [])
    # Earlier turns are solved examples, and later ones may be a critique.
    prompt = next((turn for turn in reversed(turns) if question in turn), turns[-1])
    if isinstance(target, list):
        if len(target) != 1:
            raise NotMultipleChoice(path, TOOL, f"sample {sample['id']} has {len(target)} targets")
        target = target[0]
    choices = sample.get("choices") or []
    if (shown := _as_shown(choices, prompt)) != choices and label_in(target):
        target = letter(shown.index(choices[ord(label_in(target)) - ord("A")]))
    output = sample.get("output") or {}
    reply = (output.get("choices") or [{"message": {"content": ""}}])[0]
    error = (sample.get("error") or {}).get("message") or output.get("error")
    completion = text({"content": output["completion"]} if output.get("completion") else reply["message"])
    asking = {
        "temperature": settings.get("temperature", DEFAULT),
        "max_tokens": settings.get("max_tokens", DEFAULT),
        "thinking": settings.get("reasoning_effort") or settings.get("reasoning_tokens") or "",
    }
    if messages and not error:  # A sample may have failed before its messages were put together.
        said = [(message["role"], text(message)) for message in messages]
        before = said[: said.index(("user", prompt))] if ("user", prompt) in said else []
        examples = [turn for turn in before if turn[0] != "system"]
        system = [settings.get("system_message"), *(own for role, own in said if role == "system")]
        asking |= {
            "system": "\n".join(filter(None, system)),
            "shots": sum(role == "assistant" for role, _ in examples),
            "shots_checksum": content_hash(examples),
        }
    return log_row(
        f"sample {sample['id']}, epoch {sample['epoch']}",
        [
            ToolReading(TOOL, name, float(value), answer and (label_in(answer) or None))
            for name, score in (sample.get("scores") or {}).items()
            for value, answer in [(_VALUES.get(str(score["value"]), score["value"]), score.get("answer"))]
            if isinstance(value, int | float) and 0 <= value <= 1
        ],
        sample.get("metadata"),
        id=sample["id"],
        sample=sample["epoch"] - 1,
        question=question,
        prompt=prompt,
        options=shown or None,
        answer=target,
        response=None if error else shorten(completion),
        error=error,
        cut_off=reply.get("stop_reason") in ("max_tokens", "model_length"),
        content_hash=content_hash([question, sorted(choices)]),
        **asking,
    )


def _as_shown(choices: list[str], prompt: str) -> list[str]:
    """The choices in the prompt's order. A solver that shuffles leaves its own where it reads no answer."""
    listed = f"\n{prompt}\n"
    if all(f"\n{letter(place)}) {choice}\n" in listed for place, choice in enumerate(choices)):
        return choices
    labels = map(letter, range(len(choices)))
    shown = [next((one for one in choices if f"\n{label}) {one}\n" in listed), "") for label in labels]
    return shown if sorted(shown) == sorted(choices) else choices
