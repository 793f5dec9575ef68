"""Methods paragraphs, written from the record alone. Models that were measured alike share one."""

from collections.abc import Iterator, Sequence

from harness.data.messages import counted
from harness.report.parts import WARNINGS, Part, Row, of_kind


def methods(parts: Sequence[Part]) -> list[str]:
    alike: dict[tuple[str, str], list[Part]] = {}
    for kind, verb, describe in _KINDS:
        for part in of_kind(parts, kind):
            alike.setdefault((verb, " ".join([*describe(part.record), _software(part)])), []).append(part)
    return [
        " ".join([f"We {verb} {', '.join(_model(part.record) for part in own)}", text, *_caveats(own)])
        for (verb, text), own in alike.items()
    ]


def _model(record: Row) -> str:
    weights = record.get("weights", {})
    facts = {
        "source": "{}",
        "revision": "revision {}",
        "base": "on the base {}",
        "random_weights": "untrained weights",
        "dtype": "{}",
        "quantize": "quantized as {}",
        "backend": "{} back end",
    }
    known = ", ".join(text.format(weights[key]) for key, text in facts.items() if weights.get(key))
    against = f" with {record['baseline']}" if record.get("baseline") else ""
    return (f"{record['model']} ({known})" if known else record["model"]) + against


def _data(record: Row, rows: str) -> str:
    sample = "a seeded sample of " if record.get("limit") else ""
    where = f"on {sample}{rows} of {record['data']} (checksum {record['data_checksum'][:12]})."
    return " ".join([where, *record.get("data_notes", ())])


def _probing(record: Row) -> Iterator[str]:
    yield _data(record, counted(record["n_rows"], "row"))
    tasks = "; ".join(f"{task} ({', '.join(classes)})" for task, classes in record["tasks"].items())
    yield f"Probes read each block's output, with no chat template. The tasks were {tasks}."
    yield f"A word's tokens were the {record['alignment']['rule']}."
    for name, one in record["interfaces"].items():
        yield (
            f"The interface {name} read {one['site']} under the prompt “{one['prompt']}” "
            f"(pooling: {one['pooling']}; fields seen: {', '.join(one['shown_before_site'])})."
        )
    splits = "; ".join(f"{name}, by {rule}" for name, rule in record["splits"].items())
    yield f"Each split had {record['folds']['count']} outer folds: {splits}."
    yield f"Development rows were {record['development']}."
    yield f"The probe was {record['estimator']}, and its layer was chosen {record['layer_selection']}."
    yield f"We report {record['metric']}. The majority baseline predicts {record['majority_baseline']}."
    if rivals := record.get("spelling_baseline"):
        yield f"The spelling rivals were {rivals}."
    yield f"As a control, we repeated all this on shuffled labels (seed {record['seeds']['controls']})."
    yield f"Intervals come from a {record['intervals']}."
    if rule := record.get("findings"):
        yield f"{rule}."


def _choice(record: Row) -> Iterator[str]:
    yield _data(record, counted(record["n_questions"], "question"))
    yield f"There were {counted(record['n_prompts'], 'prompt')}, in {', '.join(record['audits'])}."
    if record["source"] == "live":
        yield from _asking(record)
    else:
        yield "The responses were recorded elsewhere; no model was run."
    if record.get("max_tokens") != 0:
        yield f"Text was read with the {record['parser']} parser, and unparsed answers counted as wrong."
    yield f"Intervals come from a {record['intervals']}."
    if rule := record.get("findings"):
        yield f"{rule}."
    for scores in record.get("unusable", ()):
        yield f"The likelihoods in {scores['audit']} are invalid: the labels are too improbable."


def _comparison(record: Row) -> Iterator[str]:
    yield f"on {record['data']}, paired on the same {'questions' if record['of'] == 'choice' else 'words'}."
    if record["of"] == "choice":
        yield (
            "Differences in accuracy have 95% score intervals (after Tango, 1998), with a question, its "
            "copies and its translations as one cluster. Unparsed answers counted as wrong."
        )
    else:
        yield f"Differences in macro-F1 have intervals from a {record['records']['new']['intervals']}."
    yield "P-values were Holm-corrected among the headline scores, and among the others; intervals were not."
    if gate := record["gate"]:
        yield (
            f"Non-inferiority at a margin of {gate['max_drop']:g} needed the intervals of the headline scores"
            + " and of the questions as asked" * (record["of"] == "choice")
            + f" to lie above −{gate['max_drop']:g}, and no other score's to lie below it."
        )
    yield from record["mismatches"]


def _asking(record: Row) -> Iterator[str]:
    if record["chat_template"]:
        yield f"Prompts used the chat template, with thinking {'on' if record['thinking'] else 'off'}."
        if "official" in record["audits"]:
            yield "The official prompt was the exception: it was sent as plain text."
    else:
        yield "No chat template was used."
    if record["system"]:
        yield f"The system prompt was “{record['system']}”."
    if record["shots"]:
        yield f"Prompts showed {counted(len(record['shots']), 'solved example')} from {record['shots_from']}."
    if record["max_tokens"]:
        how = (
            "generated greedily"
            if record.get("greedy", True)
            else "sampled, as the server refuses temperature 0"
        )
        yield f"Up to {counted(record['max_tokens'], 'token')} were {how}."
    else:
        yield "Nothing was generated: the likeliest label was the answer."


def _software(part: Part) -> str:
    libraries = part.run["libraries"] | part.record.get("weights", {}).get("libraries", {})
    return f"Software: {', '.join(f'{name} {version}' for name, version in libraries.items())}."


def _caveats(parts: Sequence[Part]) -> Iterator[str]:
    for weights in (part.record.get("weights", {}) for part in parts):
        yield from filter(None, map(weights.get, ("stand_in", "older")))
    for status, reason in WARNINGS.items():
        if names := [part.record["model"] for part in parts if part.status == status]:
            yield f"Scores of {', '.join(names)} are marked {status}: {reason}."


_KINDS = (
    ("probing", "probed", _probing),
    ("choice", "audited", _choice),
    ("compare", "compared", _comparison),
)
