"""Runs of a server whose weights nothing pins. Each is stored apart, under a made-up revision."""

import math
import secrets
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harness.core.digests import digest
from harness.core.errors import InputError
from harness.data.messages import counted
from harness.data.requests import Reply
from harness.models.server.asker import Asker, Requests
from harness.models.server.formats import is_same_model
from harness.models.server.trial import spread
from harness.runtime.files import write_atomically
from harness.runtime.progress import say
from harness.store.models import Store, StoredModel
from harness.store.replies import read_replies, write_replies

RECHECKED_LIKELIHOODS = 8
RECHECKED_TEXTS = 32
"""Answers that must come out the same before a run is resumed. One letter says less than its likelihoods."""
TOLERANCE = 0.05
"""Of a log-probability. A noisier server is taken for another model, which costs requests and no truth."""
_FACTS = {"unpinned": True}


@dataclass(frozen=True, slots=True)
class Run:
    stored_model: StoredModel

    @classmethod
    def new(cls, store: Store, model: Mapping[str, Any]) -> Self:
        """`model` is a stored model's identity, but for the revision."""
        return cls(store.model({**model, "revision": f"run-{secrets.token_hex(4)}"}, _FACTS))

    @classmethod
    def stored(cls, store: Store, model: Mapping[str, Any]) -> list[Self]:
        return [
            cls(stored)
            for stored in store.models()
            if stored.facts == _FACTS and model.items() <= stored.identity.items()
        ]

    @property
    def revision(self) -> str:
        return str(self.stored_model.identity["revision"])

    @property
    def unfinished_since(self) -> float:
        """Zero once all that it began is finished."""
        return max((mark.stat().st_mtime for mark in self._marks), default=0)

    def begin(self, keys: Iterable[str]) -> None:
        write_atomically(self._mark(keys), b"")

    def finish(self, keys: Collection[str]) -> None:
        """Mark these requests as done, if this run has a reply to each."""
        if (mark := self._mark(keys)).exists() and set(keys) <= read_replies(self.stored_model).keys():
            mark.unlink(missing_ok=True)

    def abandon(self) -> None:
        """Its answers stay, for a run that names its revision."""
        for mark in self._marks:
            mark.unlink(missing_ok=True)

    def duplicate_among(self, others: Sequence[Self]) -> Self | None:
        """One of `others` that holds every reply of this run, unless this one has other requests open."""
        own = read_replies(self.stored_model).items()
        candidates = (run for run in others if run != self and len(self._marks) == 1)
        return next((run for run in candidates if own <= read_replies(run.stored_model).items()), None)

    def remove(self) -> None:
        shutil.rmtree(self.stored_model.path, ignore_errors=True)

    @property
    def _marks(self) -> list[Path]:
        return list(self.stored_model.path.glob("unfinished/[!.]*"))

    def _mark(self, keys: Iterable[str]) -> Path:
        return self.stored_model.path / "unfinished" / digest(sorted(keys))


class UnpinnedAnswers:
    """The answers of one run. It takes up an unfinished run's, if the server still gives the same."""

    def __init__(self, asker: Asker, store: Store) -> None:
        self._asker, self._store = asker, store
        self._run: Run | None = None
        self._repeated: list[Run] = []
        """Finished runs whose answers this one got again, and so stand in its place."""
        self._unstored: dict[str, Reply] = {}
        """Replies that came before this run had a place in the store."""
        self._resumed = ""
        self.stored_as = ""

    def check(self, requests: Requests) -> None:
        for replies in self._asker.first_replies(requests, self._unstored):
            self._unstored |= replies

    def answer(self, requests: Requests) -> dict[str, Reply]:
        run = self._run = self._resumable(requests) or self._run or Run.new(self._store, self._asker.model)
        run.stored_model.name(self._asker.name)
        run.begin(requests)
        if self._unstored:
            with run.stored_model.locked():
                write_replies(run.stored_model, self._unstored)
            self._unstored = {}
        self._asker.note_answered(requests, read_replies(run.stored_model))
        try:
            replies = self._asker.fill(run.stored_model, requests)
        except InputError:
            if not read_replies(run.stored_model):
                run.remove()
                self._run = None
            raise
        finished = [other for other in self._runs() if other in self._repeated or not other.unfinished_since]
        if not self._resumed and (same := run.duplicate_among(finished)):
            same.begin(requests)
            self._repeated.append(same)
            run.remove()
            run, self._run = same, None
        self.stored_as = run.revision
        return replies

    @property
    def notes(self) -> list[str]:
        stored = f"The answers are in the store: @{self.stored_as} after the model's name scores them again."
        return [note for note in (self._resumed, self.stored_as and stored) if note]

    def _runs(self) -> list[Run]:
        return Run.stored(self._store, self._asker.model)

    def _resumable(self, requests: Requests) -> Run | None:
        """The latest unfinished run that has answers to these requests, unless they have changed since."""
        unfinished = [run for run in self._runs() if run.unfinished_since and run not in self._repeated]
        for run in sorted(unfinished, key=lambda run: (run != self._run, -run.unfinished_since)):
            held = read_replies(run.stored_model)
            if stored := {key: held[key] for key in requests if key in held and held[key].answers}:
                return run if run == self._run or self._still_gives(run, stored, requests) else None
        return None

    def _still_gives(self, run: Run, stored: dict[str, Reply], requests: Requests) -> bool:
        telling = [
            key for key, reply in stored.items() if sum(p is not None for p in reply.logprobs or ()) > 1
        ]
        enough = len(telling) >= RECHECKED_LIKELIHOODS
        sample = spread(telling, RECHECKED_LIKELIHOODS) if enough else spread(list(stored), RECHECKED_TEXTS)
        self._unstored |= self._asker.ask({key: requests[key] for key in sample if key not in self._unstored})
        rechecked = self._unstored.keys() & stored.keys()
        found = f"{counted(len(stored), 'answer')} of {self._asker.name}"
        if not all(_agree(stored[key], self._unstored[key]) for key in rechecked):
            say(
                f"An unfinished run holds {found}, but the server now gives others, so all is asked again. "
                f"If the weights are unchanged, stop, and write @{run.revision} after the model's name."
            )
            run.abandon()
            return False
        self._unstored = {key: reply for key, reply in self._unstored.items() if key not in stored}
        self._resumed = (
            f"Resumed an unfinished run, with its {found}: {len(rechecked)} were asked again, and agreed."
        )
        say(self._resumed)
        return True


def _agree(stored: Reply, fresh: Reply) -> bool:
    """Whether two replies to one request are as the same weights would give them."""
    names = [reply.sent.answered_as if reply.sent else "" for reply in (stored, fresh)]
    old, new = stored.logprobs or (), fresh.logprobs or ()
    return (
        is_same_model(*names)
        and stored.text == fresh.text
        and len(old) == len(new)
        and all(math.isclose(_known(a), _known(b), abs_tol=TOLERANCE) for a, b in zip(old, new, strict=True))
    )


def _known(logprob: float | None) -> float:
    return -math.inf if logprob is None else logprob
