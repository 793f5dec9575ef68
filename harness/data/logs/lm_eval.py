"""The files of lm-evaluation-harness's --log_samples."""

import json
import re
from collections.abc import Callable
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
    likeliest,
    log_row,
    message_text,
    scores_of,
)
from harness.data.messages import quoted

TOOL = "lm-eval"
_NAME = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.-]+)")
_METRICS = ("acc", "acc_norm", "acc_bytes", "acc_mutual_info", "exact_match")
_TOKEN_LIMITS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
_QUESTIONS = ("question", "query")


def recognise(path: Path, head: Json, encoding: str) -> Log | None:
    if "resps" not in head or "response" in head:
        return None
    model = _results(path, encoding).get("model_name") or ""
    return Log(path=path, tool=TOOL, model=model, task=_task(path), read=partial(_read, path, encoding))


def _read(path: Path, encoding: str, shorten: Shorten) -> Contents:
    """The samples. They are written once for each filter: one copy is read, with every filter's score."""
    rows: list[LogRow] = []
    firsts: dict[str, LogRow] = {}
    scored: list[tuple[LogRow, str, list[str]]] = []
    first_filter, results = None, _results(path, encoding)
    asking: Json = {"shots": (results.get("n-shot") or {}).get(_task(path))}
    if "system_instruction" in results:
        asking["system"] = results["system_instruction"] or ""
    for number, sample in enumerate(streams.json_records(path, encoding), 1):
        where, id, own_filter = f"row {number}", str(sample["doc_id"]), sample.get("filter", "none")
        if own_filter != (first_filter := first_filter or own_filter):
            firsts[id].readings.extend(_readings(sample))
            continue
        arguments = sample["arguments"]
        asked = [list(a.values()) for a in arguments.values()] if isinstance(arguments, dict) else arguments
        row: Callable[..., LogRow] = partial(
            log_row,
            where,
            about=sample.get("doc"),
            id=id,
            prompt=_prompt(asked[0][0]),
            content_hash=_content(sample.get("doc") or {}),
            **asking,
        )
        if isinstance(sample["resps"][0][0], str):
            row = partial(row, **_decoding(asked[0][-1]))
            own = [
                row(sample=repeat, answer=sample["target"], response=shorten(text), n_options=_count(sample))
                for repeat, text in enumerate(sample["resps"][0])
            ]
            own[0].readings.extend(_readings(sample))
        else:
            # Mutual information also scores each continuation with no prompt at all.
            pairs = [(one, reply[0]) for one, reply in zip(asked, sample["resps"], strict=True) if one[0]]
            if len(pairs) < 2 or float(sample.get("acc", 0)) not in (0, 1):
                raise NotMultipleChoice(path, TOOL, f"{where} does not have one correct option among several")
            endings, logprobs = [one[1].strip() for one, _ in pairs], [float(r[0]) for _, r in pairs]
            own = [
                row(
                    readings=_readings(sample, logprobs, endings),
                    logprobs=logprobs,
                    logprobs_of=scores_of(endings),
                )
            ]
            target = str(sample["target"]).strip()
            if len(endings) == 2 and endings[0] == endings[1] and asked[0][0] != asked[1][0]:
                # As in Winogrande, the prompts are the options, and only the score shows which is the key.
                own[0].cells["answer"] = "AB"[(logprobs[1] > logprobs[0]) == bool(float(sample["acc"]))]
            else:
                scored.append((own[0], target, endings))
        rows += own
        firsts[id] = own[0]
    _fill_keys(scored)
    return Contents(rows, unfinished=_unfinished(path, results, len(firsts)))


def _prompt(context: str | list[str]) -> str:
    """A prompt's text. That of a chat API is logged as its messages in JSON, alone in a list."""
    if isinstance(context, str):
        return context
    return "\n".join(message_text(message["content"]) for message in json.loads(context[0]))


def _decoding(settings: object) -> Json:
    """The columns for the settings of a request to generate."""
    if not isinstance(settings, dict):
        return {}
    sampled = settings.get("do_sample", bool(settings.get("temperature")))
    return {
        "greedy": not sampled,
        "temperature": settings.get("temperature", DEFAULT if sampled else 0),
        "max_tokens": next(filter(None, map(settings.get, _TOKEN_LIMITS)), DEFAULT),
    }


def _content(doc: Json) -> str:
    """A question's `content_hash`: of its whole document, and of its text, as tasks may add columns."""
    question = next(filter(None, map(doc.get, _QUESTIONS)), None)
    return content_hash(doc, question and [question, doc.get("options") or doc.get("choices")])


def _count(sample: Json) -> int | None:
    """How many options the question has, where its own columns say. A prompt's lists can mislead."""
    doc = sample.get("doc") or {}
    options = doc.get("options") or doc.get("choices")
    return len(options) if isinstance(options, list) and len(options) > 1 else None


def _fill_keys(scored: list[tuple[LogRow, str, list[str]]]) -> None:
    """Set each key from its target: a continuation's text or its index, as the whole file decides."""
    texts = all(target in endings for _, target, endings in scored)
    indices = all(target in map(str, range(len(endings))) for _, target, endings in scored)
    for row, target, endings in scored:
        meant = {endings.index(target)} if target in endings and (texts or not indices) else set()
        meant |= {i for i in range(len(endings)) if target == str(i) and (indices or not texts)}
        if len(meant) != 1:
            raise ValueError(
                f"in {row.where}, the target {quoted(target)} fits {len(meant)} of the {len(endings)} "
                "continuations"
            )
        row.cells["answer"] = letter(meant.pop())


def _readings(
    sample: Json, logprobs: list[float] | None = None, endings: list[str] | None = None
) -> list[ToolReading]:
    answers: dict[str, str] = {}
    if logprobs and endings and all(endings):
        by_length = [logprob / len(ending) for logprob, ending in zip(logprobs, endings, strict=True)]
        answers = {"acc": likeliest(logprobs), "acc_norm": likeliest(by_length)}
    elif isinstance(filtered := (sample.get("filtered_resps") or [None])[0], str):
        answers = {"exact_match": label_in(filtered)}
    suffix = "" if sample.get("filter", "none") == "none" else f" ({sample['filter']})"
    return [
        ToolReading(TOOL, metric + suffix, float(sample[metric]), answers.get(metric))
        for metric in _METRICS
        if isinstance(sample.get(metric), int | float)
    ]


def _unfinished(path: Path, results: Json, found: int) -> str:
    planned = (results.get("n-samples") or {}).get(_task(path), {}).get("effective", 0)
    return f"{path.name} has {found:,} of the {planned:,} questions that were scored" * (found < planned)


def _task(path: Path) -> str:
    return name["task"] if (name := _NAME.fullmatch(path.stem)) else ""


def _results(path: Path, encoding: str) -> Json:
    """The same run's results file, if that is beside the samples."""
    name = _NAME.fullmatch(path.stem)
    if not name or not (results := path.with_name(f"results_{name['date']}.json")).is_file():
        return {}
    return {part.name: part.value for part in streams.members(results, encoding)}
