"""Methods paragraphs, written from the record alone. Models that were measured alike share one."""

from collections.abc import Iterator, Sequence

from harness.core.kinds import kinds
from harness.core.looks import method
from harness.core.records import Row
from harness.report.compare_tables import KIND
from harness.report.parts import WARNINGS, Part
from harness.report.presentation import presentation_of


def methods(parts: Sequence[Part]) -> list[str]:
    alike: dict[tuple[str, str], list[Part]] = {}
    for part in parts:
        own = presentation_of(part.record["kind"])
        verb, describe = ("compared", _comparison) if part.record["kind"] == KIND else (own.verb, own.methods)
        if describe:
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


def _comparison(record: Row) -> Iterator[str]:
    items = kinds()[record["of"]].items if record["of"] in kinds() else "items"
    yield f"on {record['data']}, paired on the same {items}."
    yield from method(record["records"]["new"].get("until_decided"), items)
    yield presentation_of(record["of"]).comparison_methods(record["records"]["new"])
    yield "P-values were Holm-corrected among the headline scores, and among the others; intervals were not."
    if gate := record["gate"]:
        yield (
            f"Non-inferiority at a margin of {gate['max_drop']:g} needed the intervals of the headlines, "
            f"overall and on the {items} as given, to lie above −{gate['max_drop']:g}, and no other score's "
            "to lie below it."
        )
    yield from record["mismatches"]


def _software(part: Part) -> str:
    libraries = part.run["libraries"] | part.record.get("weights", {}).get("libraries", {})
    return f"Software: {', '.join(f'{name} {version}' for name, version in libraries.items())}."


def _caveats(parts: Sequence[Part]) -> Iterator[str]:
    for weights in (part.record.get("weights", {}) for part in parts):
        yield from filter(None, map(weights.get, ("stand_in", "older")))
    for status, reason in WARNINGS.items():
        if names := [part.record["model"] for part in parts if part.status == status]:
            yield f"Scores of {', '.join(names)} are marked {status}: {reason}."
