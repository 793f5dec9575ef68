"""Audits of recorded responses, from one file or from an entry of the data registry."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import cast

from harness.choice.audit import Audit, AuditRecord, Source
from harness.choice.checks import CHECKS, unmatched
from harness.choice.options import ChoiceOptions, ScoreOptions
from harness.choice.recorded.reading import read_transcripts
from harness.choice.recorded.recordings import Recording, files_at, recordings_at
from harness.choice.records import Transcript
from harness.core.claims import Claim
from harness.core.digests import digest, file_digest
from harness.core.errors import InputError, NotApplicable
from harness.core.text import slug
from harness.data.cells import switch
from harness.data.files.downloads import locate
from harness.data.formats.runs import Run
from harness.data.messages import some
from harness.data.options import DataEntry
from harness.runtime.files import cached_by_file

REPLAY = "arabicmmlu-pilots"
UNNAMED_DATA = "responses"
_RECORDING = re.compile(r"(.+?)(?:\.option_bias)?\.responses\.")
_STATED_IN_COLUMNS = ("chat_template", "question_template", "template", "system", "parser", "shots_checksum")
_SETTINGS_IN_COLUMNS = ("shots", "temperature", "max_tokens", "greedy", "thinking")
"""Those that a run records as numbers or switches."""
_MOST_LISTED = 5
_checksum = cached_by_file(file_digest)


def audit_of(recording: Recording, options: ChoiceOptions) -> Audit:
    """The audit of one run in a file, with what the file and its record say of the asking."""
    path, run = recording.path, recording.run
    beside = _beside(path, run)

    def source() -> Source:
        if faults := unmatched(transcript := recording.read()):
            raise InputError(
                f"{path}: {some(faults, 3)}. Every prompt needs exactly one response: remove repeats or tell "
                'them apart with a `variant` column, and write an empty response as "".'
            )
        _check_one_stop(transcript, path)
        record = AuditRecord(source=path.name) | _in_columns(transcript) | beside
        record |= {"from_file": True, "model_named": bool(run[0])}
        if "parser" in record:
            record["recorded_parser"] = record["parser"]
        return Source(transcript=transcript, identity={}, record=record)

    return Audit(
        run[0] or path.stem, run[1] or UNNAMED_DATA, source, options, beside.get("parse_tolerance", 0)
    )


def audits_in_file(path: Path, options: ChoiceOptions) -> list[Audit]:
    """The audits of every model in a file or folder, each read when it is first needed.

    They are whole and unsliced: a --by column may be in another model's file alone.
    """
    options = options.model_copy(update={"limit": None, "by": ()})
    return [audit_of(one, options) for one in recordings_at(path, options, excerpts=True)]


def _check_one_stop(transcript: Transcript, where: object) -> None:
    """A stopped run is a seeded sample, which a gate holds to lack nothing. With other rows it is not."""
    if len({response.error_share < 1 for response in transcript.responses}) > 1:
        raise InputError(
            f"{where}: only some rows have an `error_share`, so a run that --until-decided stopped is mixed "
            "with other answers. Use each run's rows apart, or run again without the option: the store has "
            "what was asked."
        )


def _in_columns(transcript: Transcript) -> AuditRecord:
    """How the model was asked, where the file's own columns say."""
    extras = [response.extra for response in transcript.responses]
    record: dict[str, object] = {}
    for name in (*_STATED_IN_COLUMNS, *_SETTINGS_IN_COLUMNS):
        texts = {extra[name] for extra in extras if name in extra}
        values = sorted(set(map(_setting, texts)) if name in _SETTINGS_IN_COLUMNS else texts, key=str)
        if len(values) > _MOST_LISTED:
            record[name] = f"{len(values):,} different ones ({digest(values)[:8]})"
        elif values:
            record[name] = ", ".join(map(str, values)) if values[1:] else values[0]
    return cast(AuditRecord, record)


def _setting(text: str) -> float | str:
    """A cell as a run would record it, so that `0`, `0.0` and a run's 0 are one temperature."""
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return int(number) if number.is_integer() else number
    return text if (on := switch(text)) is None else on


def _beside(path: Path, run: Run) -> AuditRecord:
    """The measurement record of a run's own responses.jsonl."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads(path.with_name("record.json").read_bytes())
        for one in record["evaluations"] if path.name in record["files"] else []:
            if (one["model"], one["data"], one["kind"]) == (*run, Audit.kind):
                shipped = {f"test_{check.name}" for check in CHECKS}  # These are run again.
                claims = [Claim(**claim) for claim in record["claims"] if claim["name"] not in shipped]
                own = [c for c in claims if c.model in ("", run[0]) and c.data in ("", run[1])]
                kept = [asdict(c) for c in own if c.kind == "invariant" and c.outcome != "not applicable"]
                return one | {"own_invariants": kept}
    return {}


def recorded_audit(name: str, entry: DataEntry, options: ChoiceOptions) -> Audit:
    """The audit of one of `recording_names`."""
    if entry.id == REPLAY and not options.parser:
        options = options.model_copy(update={"parser": "first-label"})
    data = entry.id or Path(entry.path or "recorded").stem
    return Audit(name, data, partial(_recorded, name, entry, options), options)


def recording_names(entry: DataEntry, options: ChoiceOptions) -> list[str]:
    """The models whose responses an entry holds. The registered replay's are known without its files."""
    if entry.id == REPLAY:
        return sorted({found[1] for name in entry.files if (found := _RECORDING.match(Path(name).name))})
    return list(_recordings(entry, options))


def _recorded(name: str, entry: DataEntry, options: ChoiceOptions) -> Source:
    paths, several_data = _files(entry), False
    if entry.id == REPLAY:
        parts, data = _replay(name, paths, options), REPLAY
    else:
        recordings = _recordings(entry, options)
        parts, data = [one.read() for one in recordings[name]], recordings[name][0].run[1] or UNNAMED_DATA
        several_data = len({own[0].run[1] for own in recordings.values()}) > 1
    wanted = {key[0] for part in parts for key in part.asked if not options.audit or key[0] in options.audit}
    transcript = Transcript(
        responses=tuple(r for part in parts for r in part.responses if r.audit in wanted),
        asked=tuple(key for part in parts for key in part.asked if key[0] in wanted),
        notes=(*entry.notes, *dict.fromkeys(note for part in parts for note in part.notes)),
        unfinished=tuple(why for part in parts for why in part.unfinished),
    )
    if not transcript.responses:
        raise NotApplicable(f"{name} has no recorded responses of {', '.join(options.audit)}")
    _check_one_stop(transcript, name)
    identity: AuditRecord = {
        "source": "recorded",
        "data_checksum": digest([*map(_checksum, paths), *options.where]),
        "limit": options.limit,
    }
    if options.where:
        identity["where"] = list(options.where)
    record = identity if entry.id == REPLAY else _in_columns(transcript) | identity
    if several_data:
        record["subset"] = slug(data)
    return Source(
        transcript=transcript,
        identity=identity,
        record=record,
        data=data,
        # A sample has no published figures.
        replays_note=entry.id == REPLAY and not (options.limit or options.where),
    )


def _replay(name: str, paths: Sequence[Path], options: ChoiceOptions) -> list[Transcript]:
    """One model's transcripts in the replay, where each audit has one prompts file for all models."""
    named = {path: found[1] if (found := _RECORDING.match(path.name)) else None for path in paths}
    prompts = {"option_bias" in path.name: path for path, model in named.items() if not model}
    pinned = ChoiceOptions(parser=options.parser, limit=options.limit, where=options.where)
    return [
        transcript
        for path, model in named.items()
        if model == name
        for transcript in read_transcripts(path, pinned, prompts["option_bias" in path.name]).values()
    ]


def _files(entry: DataEntry) -> Sequence[Path]:
    return files_at(Path(entry.path)) if entry.path else locate(entry)


def _recordings(entry: DataEntry, options: ChoiceOptions) -> dict[str, list[Recording]]:
    """An entry's recordings, named after `model` (with `data` if that differs too) or else the file."""
    reading = options.model_copy(update=dict(entry.reading(options)))
    own = ScoreOptions.model_construct(**{name: getattr(reading, name) for name in ScoreOptions.model_fields})
    paths = (Path(entry.path),) if entry.path else tuple(locate(entry))
    return _named(paths, own, tuple((file, _checksum(file)) for file in _files(entry) if file.is_file()))


@lru_cache(maxsize=1)  # Every model of the files asks, and a plain file is read whole to learn whose it is.
def _named(paths: tuple[Path, ...], reading: ScoreOptions, _version: object) -> dict[str, list[Recording]]:
    found = [one for path in paths for one in recordings_at(path, reading)]
    several_data = len({one.run[1] for one in found}) > 1
    recordings: dict[str, list[Recording]] = {}
    full_names: dict[str, str] = {}
    for one in found:
        path, (model, data) = one.path, one.run
        full = (model or path.stem) + (f"+{data}" if several_data else "")
        if full_names.setdefault(slug(full), full) != full:
            raise InputError(
                f"{path}: {full!r} and {full_names[slug(full)]!r} would share an id. Rename one."
            )
        recordings.setdefault(slug(full), []).append(one)
    return recordings
