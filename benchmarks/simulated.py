"""Large inputs made from public files, and a store of simulated models' replies to them."""

import csv
import os
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from harness.choice.labels import LATIN
from harness.choice.plan import plan_of
from harness.core.digests import digest
from harness.data.requests import Reply, Request
from harness.models.local.model import EXTRACTION
from harness.runtime.settings import configure
from harness.runtime.suite import Suite
from harness.store.models import Store
from harness.store.replies import request_key, write_replies

_SUBJECTS = 40
_GROUP = 64
"""Replies in one file of the store."""
_FORMS = ("{}", "{}", "{}", "{}.", "{}. {}", "الإجابة: {}")


def public(name: str) -> Path:
    return Path(os.environ["MIQYAS_DATA"], name)


def tag(copy: int) -> str:
    """A made-up word that sets one copy of a text apart. The first copy is left as it is."""
    return f" ال{''.join('بتثجحخدرزس'[int(digit)] for digit in str(copy))}ون" if copy else ""


def questions(count: int) -> Iterator[dict[str, str]]:
    """ArabicMMLU's Egyptian rows, over again until there are enough, each distinct and in 40 subjects."""
    with public("arabicmmlu-egypt/ArabicMMLUs.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for number, row in enumerate(islice(cycle(rows), count)):
        own = tag(number // len(rows))
        longer = {n: text + own for n, text in row.items() if n.startswith("Option") and text.count(" ") > 2}
        subject = f"{rows[0]['Subject']} {number * _SUBJECTS // count}"
        yield (
            row
            | longer
            | {"ID": str(number), "Question": row["Question"] + own, "Subject": subject, "is_few_shot": "0"}
        )


def write_csv(path: Path, rows: Sequence[dict[str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def answer_questions(store: Path, data: Path, skills: dict[str, float], **options: Any) -> None:
    """Store the replies of models that know some answers, lean towards A, and write them in several forms."""
    suite = Suite(*configure({"data": [str(data)], "store": str(store)} | options, data.parent))
    planned = plan_of(suite.load(next(iter(suite.data))), suite.settings)
    for seed, (name, skill) in enumerate(skills.items()):
        noise = np.random.default_rng(seed).normal(size=(len(planned.prompts), 5))
        replies = []
        for number, (prompt, request) in enumerate(zip(planned.prompts, planned.requests, strict=True)):
            scores = noise[number, : prompt.n_options] + 0.3 * (np.arange(prompt.n_options) == 0)
            scores[prompt.gold] += skill * (int(prompt.id) % 3)
            label = int(scores.argmax())
            written = request.labels[label][0] if request.labels else LATIN[label]
            text = _FORMS[number % len(_FORMS)].format(written, prompt.options[label].split()[0])
            logprobs = tuple((scores - np.logaddexp.reduce(scores) - 0.1).tolist())
            replies.append(
                Reply(
                    text=text if request.max_tokens else None,
                    logprobs=logprobs if request.labels or request.continuations else None,
                    cut_off=bool(request.max_tokens) and len(text) > len(written) + 9,
                )
            )
        store_replies(store, name, planned.requests, replies)


def store_replies(store: Path, name: str, requests: Sequence[Request], replies: Sequence[Reply]) -> None:
    """Store them as a local model's, which --stored-only then finds by its name."""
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
