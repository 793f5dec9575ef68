"""Inputs of any size, made from public files, and simulated models' answers to them."""

import csv
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from harness.choice.labels import LATIN
from harness.choice.plan import plan_of
from harness.core.digests import digest
from harness.data.requests import Reply, Request
from harness.models.local.lookup import EXTRACTION
from harness.runtime.jobs import jobs
from harness.runtime.settings import configure
from harness.runtime.suite import Suite
from harness.store.models import Store
from harness.store.replies import request_key, write_replies

if TYPE_CHECKING:
    from transformers import PretrainedConfig

Item = TypeVar("Item")
DATA = Path(os.environ.get("MIQYAS_DATA", ""))
_SUBJECTS = 40
_GROUP = 64
"""Replies in one file of the store."""
_FORMS = ("{}", "{}", "{}", "{}.", "{}. {}", "الإجابة: {}")


def copies(items: Sequence[Item], count: int) -> Iterator[tuple[int, Item, str]]:
    """The items over again, numbered, each with a made-up word that sets it apart from its earlier copies."""
    for number, item in enumerate(islice(cycle(items), count)):
        letters = "".join("بتثجحخدرزس"[int(digit)] for digit in str(number // len(items)))
        yield number, item, f" ال{letters}ون" if number >= len(items) else ""


def questions(count: int) -> list[dict[str, str]]:
    """Distinct questions in 40 subjects, from ArabicMMLU's Egyptian rows."""
    with (DATA / "arabicmmlu-egypt/ArabicMMLUs.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    return [
        row
        | {name: text + word for name, text in row.items() if "Option" in name and text.count(" ") > 2}
        | {"ID": str(number), "Question": row["Question"] + word, "is_few_shot": "0"}
        | {"Subject": f"Subject {number * _SUBJECTS // count}"}
        for number, row, word in copies(rows, count)
    ]


def words(count: int) -> Iterator[dict[str, str]]:
    """The rows of `padt-4701` over again. Each copy has its own words, lemmas and roots."""
    lines = (DATA / "padt-4701/probes.jsonl").read_text("utf-8").splitlines()
    for _, row, word in copies(list(map(json.loads, lines)), count):
        own = {
            name: word.removeprefix(" ال").removesuffix("ون") + row[name]
            for name in ("surface", "lemma", "root")
        }
        labels = {name: row["features"].get(name, "") for name in ("gender", "number")}
        yield own | labels | {"pattern": row["abstract_pattern"], "pos": row["pos"]}


def save_untrained(config: "PretrainedConfig", folder: Path) -> None:
    """A model with random weights, and SmolLM2's tokenizer."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    small = configure({}, Path())[1].models["smollm2-135m"]
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(small.source, revision=small.revision).save_pretrained(folder)


def plain_responses(count: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """The rows of a plain responses file, by a model that knows about half of the answers."""
    rng = np.random.default_rng(seed)
    for row in questions(count):
        options = [text for name, text in row.items() if "Option" in name and text]
        key = LATIN[min(LATIN.index(row["Answer Key"].strip().upper()), len(options) - 1)]
        response = key if rng.random() < 0.5 + seed / 200 else LATIN[rng.integers(len(options))]
        asked = {"id": row["ID"], "question": row["Question"], "options": options, "subject": row["Subject"]}
        yield asked | {"answer": key, "response": response}


def write_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return path


def answer_questions(store: Path, data: Path, skills: Mapping[str, float], **options: Any) -> None:
    """Store the replies of models that know some answers, lean towards A, and write them in several forms."""
    suite = _suite(store, data, options)
    planned = plan_of(suite.load(next(iter(suite.data))), suite.settings)
    for seed, (name, skill) in enumerate(skills.items()):
        noise = np.random.default_rng(seed).normal(size=(len(planned.prompts), 5))
        replies = []
        for number, (prompt, request) in enumerate(zip(planned.prompts, planned.requests, strict=True)):
            scores = noise[number, : prompt.n_options] + 0.3 * (np.arange(prompt.n_options) == 0)
            scores[prompt.gold] += skill * (int(prompt.id) % 3)
            label = int(scores.argmax())
            written = request.labels[label][0] if request.labels else LATIN[label]
            text = _FORMS[number % len(_FORMS)].format(written, prompt.options[label].partition(" ")[0])
            logprobs = tuple((scores - np.logaddexp.reduce(scores) - 0.1).tolist())
            replies.append(
                Reply(
                    text=text if request.max_tokens else None,
                    logprobs=logprobs if request.labels or request.continuations else None,
                    cut_off=bool(request.max_tokens) and len(text) > len(written) + 9,
                )
            )
        _store(store, name, planned.requests, replies)


def score_pairs(store: Path, data: Path, name: str) -> None:
    """Store the likelihoods of a model that mostly prefers the first sentence of a pair."""
    (job,), rng = jobs(_suite(store, data, {})), np.random.default_rng(0)
    means = (-30 - np.arange(len(request.continuations)) for request in job.work)
    _store(store, name, job.work, [Reply(logprobs=tuple(rng.normal(mean).tolist())) for mean in means])


def _suite(store: Path, data: Path, options: Mapping[str, Any]) -> Suite:
    return Suite(*configure({"data": [str(data)], "store": str(store), **options}, data.parent))


def _store(store: Path, name: str, requests: Sequence[Request], replies: Sequence[Reply]) -> None:
    """Store replies as a local model's, which --stored-only then finds by its name."""
    identity = {
        "backend": "transformers",
        "random_weights": False,
        "quantize": None,
        "revision": digest(name),
        "base": None,
        "dtype": "float32",
        "device": "cpu",
        "extraction": EXTRACTION,
    }
    stored = Store(store).model(identity, {"architecture": "simulated", "chat_template": None})
    stored.name(name)
    keyed = zip(map(request_key, requests), replies, strict=True)
    while group := dict(islice(keyed, _GROUP)):
        write_replies(stored, group)
