"""Where an audit's responses come from: a model asked now, or files."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from harness.choice.options import ChoiceOptions
from harness.choice.plan import Plan, plan, tokens_to_generate
from harness.choice.prompts import wordings
from harness.choice.recorded import read_transcripts
from harness.choice.records import Response, Transcript
from harness.choice.variants import SEED
from harness.core.digests import digest, file_digest
from harness.core.errors import InputError, NotApplicable
from harness.core.evaluation import Answerer
from harness.core.text import slug
from harness.data.downloads import locate
from harness.data.messages import counted, some
from harness.data.options import DataEntry
from harness.data.records import DataSet, Question
from harness.data.requests import Reply
from harness.data.review import review

REPLAY = "arabicmmlu-pilots"
_RECORDING = re.compile(r"(.+?)(?:\.option_bias)?\.responses\.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    transcript: Transcript
    identity: dict[str, Any]
    """Everything that decides the responses."""
    record: dict[str, Any]
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """What is known of the questions themselves."""
    live: bool = False
    replays_note: bool = False


def live(questions: DataSet[Question], answerer: Answerer, options: ChoiceOptions) -> Source:
    planned = plan(questions.rows, options)
    if not planned.prompts:
        raise NotApplicable(" ".join(["Every question is left out.", *_left_out_notes(planned)]))
    replies = answerer.answer(planned.requests)
    answered = [_answered(prompt, reply) for prompt, reply in zip(planned.prompts, replies, strict=True)]
    responses = tuple(one for one, reply in zip(answered, replies, strict=True) if not reply.unsupported)
    model = dict(answerer.record())
    tables, notes = _reviewed(questions.rows)
    tables["choice_left_out"] = [
        {"variant": variant, "reason": reason, "count": len(ids), "ids": ", ".join(ids)}
        for (variant, reason), ids in planned.left_out.items()
    ]
    tables["choice_unanswered"] = _unanswered_rows(answered)
    if questions.limit:
        notes.append(f"These are a seeded sample of {counted(questions.limit, 'question')}.")
    if options.thinking:
        notes.append("With --thinking only text is scored; the official prompt still uses likelihoods.")
    notes = [*questions.warnings, *notes, *_left_out_notes(planned)]
    notes += [*_unanswered_notes(answered, replies), *model.pop("notes", [])]
    asking = {
        "data_checksum": questions.checksum,
        "limit": questions.limit,
        "max_tokens": tokens_to_generate(options),
        "thinking": options.thinking,
        "prompts": digest([(r.text, r.system, r.shots, r.chat) for r in planned.requests]),
    }
    as_run = model.pop("as_run", {})
    shots = [(shot.context, shot.text, shot.options, shot.gold) for shot in planned.shots]
    shown = {
        "source": "live",
        "n_in_data": len(questions.rows),
        "weights": model,
        "chat_template": None if options.no_chat_template else model.get("chat_template"),
        "system": options.system,
        "shots": [shot.id for shot in planned.shots],
        "shots_checksum": digest(shots) if shots else None,
        "shots_from": options.shots_from and options.shots_from.name,
        "question_template": planned.layout.text,
        "wordings": wordings()["wordings"],
        "shuffle_seed": SEED,
    }
    return Source(
        transcript=Transcript(responses=responses, asked=tuple(r.key for r in responses), notes=tuple(notes)),
        identity=answerer.identity() | asking,
        record=shown | asking | as_run,
        tables=tables,
        live=True,
    )


def _answered(prompt: Response, reply: Reply) -> Response:
    return replace(
        prompt,
        text=reply.text,
        logprobs=reply.logprobs or None,
        note=reply.note,
        cut_off=reply.cut_off,
        error=reply.error,
    )


def _unanswered_rows(responses: Sequence[Response]) -> list[dict[str, Any]]:
    found = defaultdict(list)
    for response in responses:
        if response.error:
            found[response.variant, response.error].append(response.id)
    return [
        {"variant": variant, "reason": reason, "count": len(ids), "ids": ", ".join(ids)}
        for (variant, reason), ids in found.items()
    ]


def _unanswered_notes(responses: Sequence[Response], replies: Sequence[Reply]) -> Iterator[str]:
    """One sentence for each cause. What follows an error's first colon is the server's, and varies."""
    causes: dict[tuple[bool, str], list[Response]] = defaultdict(list)
    for response, reply in zip(responses, replies, strict=True):
        if reply.error:
            causes[reply.unsupported, reply.error.partition(":")[0]].append(response)
    for (unsupported, _), found in causes.items():
        if unsupported:
            yield f"Left out {', '.join(dict.fromkeys(r.audit for r in found))}, as {found[0].error}."
        else:
            ids = list(dict.fromkeys(response.id for response in found))
            yield (
                f"Unanswered: {counted(len(found), 'prompt')} of {counted(len(ids), 'question')} "
                f"({some(ids, 20)}), as {found[0].error}. choice_unanswered lists each."
            )


def _reviewed(questions: Sequence[Question]) -> tuple[dict[str, list[dict[str, Any]]], list[str]]:
    found = review(questions)
    keys = [
        {"label": label, "count": count, "expected": found.expected_counts[label]}
        for label, count in found.key_counts.items()
    ]
    problems = [
        {"problem": p.kind, "ids": ", ".join(p.ids), "where": p.where, "detail": p.detail}
        for p in found.problems
    ]
    balance = ", ".join(f"{key['label']} {key['count']} ({key['expected']:.0f})" for key in keys)
    notes = [f"Keys by label, and what even keys would give: {balance}."]
    if kinds := Counter(problem.kind for problem in found.problems):
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
        notes.append(f"The review of the questions found {listed}; choice_review lists the rows.")
    return {"choice_keys": keys, "choice_review": problems}, notes


def _left_out_notes(planned: Plan) -> list[str]:
    """One sentence for each set of questions and reason, however many variants leave them out."""
    variants: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for (variant, reason), ids in planned.left_out.items():
        variants.setdefault((reason, tuple(ids)), []).append(variant)
    return [
        f"Left out of {', '.join(names)}: {counted(len(ids), 'question')} where {reason} ({some(ids)})."
        for (reason, ids), names in variants.items()
    ]


def data_name(entry: DataEntry) -> str:
    return entry.id or Path(entry.path or "recorded").stem


def recording_names(entry: DataEntry, options: ChoiceOptions) -> list[str]:
    """The models whose responses an entry holds. The registered replay's are known without its files."""
    if entry.id == REPLAY:
        return sorted({found[1] for name in entry.files if (found := _RECORDING.match(Path(name).name))})
    return list(_recordings(entry, options))


def recorded(name: str, entry: DataEntry, options: ChoiceOptions) -> Source:
    paths = locate(entry)
    if entry.id == REPLAY:
        parts = _replay(name, paths, options)
    else:
        parts = [read() for read in _recordings(entry, options)[name]]
    wanted = {key[0] for part in parts for key in part.asked if not options.audit or key[0] in options.audit}
    transcript = Transcript(
        responses=tuple(r for part in parts for r in part.responses if r.audit in wanted),
        asked=tuple(key for part in parts for key in part.asked if key[0] in wanted),
        notes=(*entry.notes, *dict.fromkeys(note for part in parts for note in part.notes)),
    )
    if not transcript.responses:
        raise NotApplicable(f"{name} has no recorded responses of {', '.join(options.audit)}")
    identity = {
        "source": "recorded",
        "data_checksum": digest([file_digest(path) for path in paths]),
        "limit": options.limit,
    }
    whole_replay = entry.id == REPLAY and not options.limit  # A sample has no published figures.
    return Source(transcript=transcript, identity=identity, record=identity, replays_note=whole_replay)


def _replay(name: str, paths: Sequence[Path], options: ChoiceOptions) -> list[Transcript]:
    """Each of the note's audits has one prompts file, which all its models answered."""
    named = {path: found[1] if (found := _RECORDING.match(path.name)) else None for path in paths}
    prompts = {"option_bias" in path.name: path for path, model in named.items() if not model}
    pinned = ChoiceOptions(parser=options.parser, limit=options.limit)
    return [
        transcript
        for path, model in named.items()
        if model == name
        for transcript in read_transcripts(path, pinned, prompts["option_bias" in path.name]).values()
    ]


def _recordings(entry: DataEntry, options: ChoiceOptions) -> dict[str, list[Callable[[], Transcript]]]:
    """Named after the `model` column, with `data` where that differs too, or else after the file."""
    reading = options.model_copy(update=dict(entry.reading(options)))
    files = {path: read_transcripts(path, reading) for path in locate(entry)}
    runs = [(path, run) for path, transcripts in files.items() for run in transcripts]
    several_data = len({data for _, (_, data) in runs}) > 1
    recordings: dict[str, list[Callable[[], Transcript]]] = {}
    full_names: dict[str, str] = {}
    for path, (model, data) in runs:
        full = (model or path.stem) + (f"+{data}" if several_data else "")
        if full_names.setdefault(slug(full), full) != full:
            raise InputError(
                f"{path}: {full!r} and {full_names[slug(full)]!r} would share an id. Rename one."
            )
        recordings.setdefault(slug(full), []).append(partial(files[path].__getitem__, (model, data)))
    return recordings
