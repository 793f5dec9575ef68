"""Simulated models. They read the prompt as a model would, so a wrong prompt gives a wrong score."""

import math
import random
import re
import runpy

import pytest

from harness.choice.live import LiveAudit
from harness.choice.options import ChoiceOptions
from harness.data.records import DataSet, Question
from harness.data.requests import Reply
from harness.paths import EVALS


class Simulated:
    """`choose(k, gold, request, rng)` gives a label's index, some text, or a whole Reply."""

    def __init__(self, choose, seed):
        self.choose, self.rng, self.calls = choose, random.Random(seed), []

    def answer(self, requests):
        self.calls.append(list(requests))
        return [self._reply(request) for request in requests]

    def _reply(self, request):
        labels, options = zip(*re.findall(r"^(\w|هـ)\. (.*)$", request.text, re.MULTILINE), strict=True)
        gold = next((i for i, option in enumerate(options) if option.startswith("right")), 0)
        choice = self.choose(len(options), gold, request, self.rng)
        if isinstance(choice, Reply):
            return choice
        text, likeliest = (choice, gold) if isinstance(choice, str) else (labels[choice] + ".", choice)
        logprobs = tuple(math.log(0.5 if i == likeliest else 0.05) for i in range(len(request.labels)))
        return Reply(text=text if request.max_tokens else None, logprobs=logprobs or None)

    def identity(self):
        return {"revision": "simulated"}

    def record(self):
        return self.identity() | {"chat_template": "digest"}


def make_questions(n, sizes=(4,), **fields):
    """The correct option is the one that starts with "right"."""
    questions = []
    for i in range(n):
        k = sizes[i % len(sizes)]
        gold = i // len(sizes) % k
        options = tuple(f"right {i}" if j == gold else f"wrong {i} {j}" for j in range(k))
        own = {"extra": {"subject": ("History", "Maths")[i % 2]}} | {key: f(i) for key, f in fields.items()}
        questions.append(
            Question(id=f"q{i}", where=f"row {i + 2}", text=f"أين {i}؟", options=options, gold=gold, **own)
        )
    return questions


@pytest.fixture(scope="session")
def questions():
    return make_questions


@pytest.fixture(scope="session")
def simulate():
    def run(choose, rows, seed=0, tolerance=0, **options):
        model = Simulated(choose, seed)
        data = DataSet(name="made", rows=tuple(rows), checksum="made")
        audit = LiveAudit("simulated", "made", lambda: data, model, ChoiceOptions(**options), tolerance)
        audit.simulated = model
        return audit

    return run


@pytest.fixture(scope="session")
def row():
    def find(audit, table="choice", /, scoring="text", **cells):
        rows = audit.tables[table].to_dict("records")
        (found,) = [r for r in rows if all(r[k] == v for k, v in (cells | {"scoring": scoring}).items())]
        return found

    return find


@pytest.fixture(scope="session")
def needs_weights():
    """The claims that do not apply to a simulated or recorded model."""
    return {"test_replies_come_from_the_weights_asked_for", "test_likelihoods_equal_a_plain_forward"}


@pytest.fixture(scope="session")
def claims(pytestconfig):
    """The functions of evals/, by name, to be called with no plugin."""
    for kind in ("invariant", "finding", "frozen"):
        pytestconfig.addinivalue_line("markers", kind)
    found = {}
    for path in EVALS.glob("test_choice_*.py"):
        found |= runpy.run_path(str(path))
    return found
