"""Methods paragraphs, written from the record alone. Models that were measured alike share one."""

from collections.abc import Iterator, Sequence

from harness.core.looks import method
from harness.core.records import Row
from harness.report.parts import WARNINGS, Part
from harness.report.presentation import presentation_of


def methods(parts: Sequence[Part]) -> list[str]:
    alike: dict[tuple[str, str], list[Part]] = {}
    for part in parts:
        own = presentation_of(part.record["kind"])
        if own.methods:
            text = " ".join([*own.methods(part.record), _software(part)])
            alike.setdefault((own.verb, text), []).append(part)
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
        "random_weights": "one seeded draw of untrained weights",
        "dtype": "{}",
        "quantize": "quantized as {}",
        "backend": "{} back end",
        "answered_as": "answering as {0[0]}",
    }
    known = ", ".join(text.format(weights[key]) for key, text in facts.items() if weights.get(key))
    against = f" with {record['baseline']}" if record.get("baseline") else ""
    return (f"{record['model']} ({known})" if known else record["model"]) + against


def on_data(record: Row, rows: str) -> str:
    """Ends the first sentence of a paragraph. `rows` is such as "84 questions"."""
    sample = "a seeded sample of " if record.get("limit") else ""
    where = f"on {sample}{rows} of {record['data']} (checksum {record['data_checksum'][:12]})."
    stopping = method(record.get("until_decided"), rows.split()[-1])
    return " ".join([where, *stopping, *record.get("data_notes", ())])


def _software(part: Part) -> str:
    libraries = part.run["libraries"] | part.record.get("weights", {}).get("libraries", {})
    return f"Software: {', '.join(f'{name} {version}' for name, version in libraries.items())}."


def _caveats(parts: Sequence[Part]) -> Iterator[str]:
    for weights in (part.record.get("weights", {}) for part in parts):
        yield from filter(None, map(weights.get, ("stand_in", "older")))
    for status, reason in WARNINGS.items():
        if names := [part.record["model"] for part in parts if part.status == status]:
            yield f"Scores of {', '.join(names)} are marked {status}: {reason}."
