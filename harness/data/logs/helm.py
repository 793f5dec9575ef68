"""HELM's scenario_state.json. It holds no scores, so HELM's own are worked out by its rules."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from harness.core.text import slug
from harness.data.cells import Shorten
from harness.data.formats import streams
from harness.data.logs.records import (
    Contents,
    Json,
    Log,
    LogRow,
    NotMultipleChoice,
    ToolReading,
    content_hash,
    letter,
    likeliest,
    log_row,
)
from harness.data.messages import counted

TOOL = "HELM"
_MODEL_IN_NAME = re.compile(r",?model(?:_deployment)?=[^,]*")


def recognise(path: Path, head: Json, encoding: str) -> Log | None:
    if "adapter_spec" not in head or "request_states" not in head:
        return None
    spec, place = head["adapter_spec"], path.absolute()
    names = [*[place.stem] * (place.stem != "scenario_state"), place.parent.name, place.parent.parent.name]
    of_model = (slug(spec["model"]), slug(spec["model"].rpartition("/")[2]))
    name = next((name for name in names if slug(name) not in of_model), "")
    return Log(
        path=path,
        tool=TOOL,
        model=spec["model"],
        task=_MODEL_IN_NAME.sub("", name),
        task_is_guessed=not _MODEL_IN_NAME.search(name),
        read=partial(_read, path, spec, encoding),
    )


def _read(path: Path, spec: Json, encoding: str, shorten: Shorten) -> Contents:
    if not spec["method"].startswith("multiple_choice"):
        raise NotMultipleChoice(path, TOOL, f"its method is {spec['method']}")
    rows, perturbed = [], 0
    for requests in _instances(path, encoding):
        instance = requests[0]["instance"]
        if instance.get("perturbation"):
            perturbed += 1
            continue
        correct = [one["output"]["text"] for one in instance["references"] if "correct" in one["tags"]]
        if len(correct) != 1:
            raise NotMultipleChoice(path, TOOL, f"{instance['id']} has {len(correct)} correct answers")
        if "separate" in spec["method"]:
            rows.append(_separate(requests, correct[0], spec))
        else:
            rows += [_joint(request, correct[0], spec, shorten) for request in requests]
    note = f"Left out, as from HELM's own exact_match: {counted(perturbed, 'perturbed question')}."
    return Contents(rows, [note] if perturbed else [])


def _instances(path: Path, encoding: str) -> Iterator[list[Json]]:
    """The requests of each question in each trial."""
    states = (part.value for part in streams.members(path, encoding) if part.name == "request_states")
    return (list(own) for _, own in groupby(states, lambda s: (s["instance"], s["train_trial_index"])))


def _row(state: Json, spec: Json, readings: list[ToolReading], **cells: object) -> LogRow:
    instance = state["instance"]
    options = [one["output"]["text"] for one in instance["references"]]
    return log_row(
        f"instance {instance['id']}",
        readings,
        {"split": instance.get("split")},
        id=instance["id"],
        sample=state["train_trial_index"],
        question=instance["input"]["text"],
        content_hash=content_hash([instance["input"]["text"], sorted(options)]),
        shots=spec.get("max_train_instances"),
        **cells,
    )


def _failure(state: Json) -> str | None:
    result = state.get("result") or {}
    return None if result.get("success") and result["completions"] else result.get("error") or "no result"


def _joint(state: Json, correct: str, spec: Json, shorten: Shorten) -> LogRow:
    mapping = state["output_mapping"]
    options = list(mapping.values())
    decoding = {name: state["request"].get(name, spec.get(name)) for name in ("temperature", "max_tokens")}
    row = partial(
        _row,
        state,
        spec,
        prompt=state["request"]["prompt"],
        options=options,
        answer=letter(options.index(correct)),
        **decoding,
    )
    if error := _failure(state):
        return row(readings=[], error=error)
    text = max(state["result"]["completions"], key=lambda completion: completion["logprob"])["text"]
    said = text.strip()
    if pattern := spec.get("output_mapping_pattern"):
        found = re.search(pattern, said)
        said = found[1 if found.groups() else 0] if found else ""
    answer = letter(list(mapping).index(said)) if said in mapping else ""
    reading = ToolReading(TOOL, "exact_match", float(mapping.get(said) == correct), answer)
    # A chain of thought is scored by a metric that each scenario chooses.
    readings = [] if "chain_of_thought" in spec["method"] else [reading]
    return row(readings=readings, response=shorten(text))


def _separate(states: list[Json], correct: str, spec: Json) -> LogRow:
    """A question whose options were each scored as a prompt's end. HELM divides by tokens, or calibrates."""
    options = [one["output"]["text"] for one in states[0]["instance"]["references"]]
    gold = letter(options.index(correct))
    # There is no one prompt to compare, so what comes before the examples stands for a system prompt.
    system = spec.get("global_prefix", "") + spec["instructions"] if "instructions" in spec else None
    row = partial(_row, states[0], spec, options=options, answer=gold, system=system)
    if error := next(filter(None, map(_failure, states)), None):
        return row([], error=error)
    tokens = {
        (s["request_mode"], s["reference_index"]): _ending(s, options[s["reference_index"]]) for s in states
    }
    logprobs = [sum(tokens["original", i]) for i in range(len(options))]
    theirs = likeliest(
        [
            logprob - sum(tokens["calibration", i])
            if ("calibration", i) in tokens
            else logprob / len(tokens["original", i])
            for i, logprob in enumerate(logprobs)
        ]
    )
    reading = ToolReading(TOOL, "exact_match", float(theirs == gold), theirs)
    return row([reading], logprobs=logprobs, logprobs_of="options")


def _ending(state: Json, option: str) -> list[float]:
    """The log-probabilities of the last tokens, which spell the option."""
    logprobs, spelt = [], ""
    for token in reversed(state["result"]["completions"][0]["tokens"]):
        logprobs.append(token["logprob"])
        if (spelt := token["text"] + spelt).rstrip().endswith(option.strip()):
            return logprobs
    raise ValueError(f"the tokens of {state['instance']['id']} do not spell its options")
