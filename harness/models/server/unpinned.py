"""Answers of a server whose weights nothing pins. Each run is stored apart, under a made-up revision.

Until its command has all its answers, a run has a marker file in `unfinished/` for each set of requests. It
lists their keys, since another process may be the one that finishes the command.
"""

import math
import secrets
import shutil
from pathlib import Path

from harness.core.digests import digest
from harness.core.errors import InputError
from harness.data.messages import counted
from harness.data.requests import Reply
from harness.models.server.answers import Answers, Requests
from harness.models.server.client import Server
from harness.models.server.formats import is_same_model
from harness.models.server.preflight import all_replies, spread
from harness.runtime.files import write_atomically
from harness.runtime.progress import say
from harness.store.models import Store, StoredModel
from harness.store.replies import read_replies, write_replies

RECHECKED_LIKELIHOODS = 8
RECHECKED_TEXTS = 32
"""Answers that must come out the same before a run is resumed. One letter says less than its likelihoods."""
TOLERANCE = 0.05
"""The most that a log-probability may differ. Noise beyond it costs requests, and gives no wrong result."""
_FACTS = {"unpinned": True}


class UnpinnedAnswers(Answers):
    """The answers of one run. It resumes an unfinished run, if the server still gives that one's answers."""

    def __init__(self, server: Server, store: Store) -> None:
        super().__init__(server, store)
        self._run: StoredModel | None = None
        self._repeated: list[StoredModel] = []
        """Finished runs whose answers this one got again, and which so stand in its place."""
        self._unstored: dict[str, Reply] = {}
        """Replies that this run has got while it has no place of its own in the store."""
        self._resumed = ""

    def runs(self) -> list[StoredModel]:
        unpinned = (one for one in self._store.models() if one.facts == _FACTS)
        return [run for run in unpinned if self._identity.items() <= run.identity.items()]

    def check(self, requests: Requests) -> None:
        for replies in self._preflight(requests, self._unstored):
            self._unstored |= replies

    def answer(self, requests: Requests) -> dict[str, Reply]:
        new = self._identity | {"revision": f"run-{secrets.token_hex(4)}"}
        run = self._run = self._resumable(requests) or self._run or self._store.model(new, _FACTS)
        run.name(self._name)
        _mark(run, requests)
        if self._unstored:
            with run.locked():
                write_replies(run, self._unstored)
            self._unstored = {}
        self._learn_from(requests, read_replies(run))
        try:
            replies = self._fill(run, requests)
        except InputError:
            if not read_replies(run):
                self._discard(run)
            raise
        if not self._resumed and len(_markers(run)) == 1 and (same := self._duplicate_of(run)):
            _mark(same, requests)
            self._repeated.append(same)
            self._unstored = read_replies(run)  # For the next call, whose answers `same` may not have.
            self._discard(run)
            run = same
        self.stored_as = run.identity["revision"]
        stored = f"The answers are in the store: @{self.stored_as} after the model's name scores them again."
        self.notes = [self._resumed, stored] if self._resumed else [stored]
        return replies

    def finish(self, requests: Requests) -> None:
        """Remove the markers of these requests, and of any part of them, that a run has every reply to."""
        for run in self.runs():
            answered = requests.keys() & read_replies(run).keys() if _markers(run) else set()
            for marker in _markers(run):
                keys = requests.keys() if marker == _marker(run, requests) else marker.read_text().split()
                if keys and answered.issuperset(keys):
                    marker.unlink(missing_ok=True)

    def _discard(self, run: StoredModel) -> None:
        shutil.rmtree(run.path, ignore_errors=True)
        self._run = None

    def _duplicate_of(self, run: StoredModel) -> StoredModel | None:
        """A finished run that holds every reply of this one."""
        own = read_replies(run).items()
        finished = (other for other in self.runs() if other in self._repeated or not _markers(other))
        return next((other for other in finished if own <= read_replies(other).items()), None)

    def _resumable(self, requests: Requests) -> StoredModel | None:
        """The latest unfinished run that has answers to these requests, unless they have changed since."""
        unfinished = [run for run in self.runs() if _markers(run) and run not in self._repeated]
        for run in sorted(unfinished, key=lambda run: (run != self._run, -_last_begun(run))):
            held = read_replies(run)
            if stored := {key: held[key] for key in requests if key in held and held[key].answers}:
                return run if run == self._run or self._still_gives(run, stored, requests) else None
        return None

    def _still_gives(self, run: StoredModel, stored: dict[str, Reply], requests: Requests) -> bool:
        """Whether a sample of the stored answers comes out the same when asked again."""
        telling = [key for key in stored if sum(p is not None for p in stored[key].logprobs or ()) > 1]
        enough = len(telling) >= RECHECKED_LIKELIHOODS
        sample = spread(telling, RECHECKED_LIKELIHOODS) if enough else spread(list(stored), RECHECKED_TEXTS)
        for group in all_replies(self._server, {k: requests[k] for k in sample if k not in self._unstored}):
            self._unstored |= group
        rechecked = self._unstored.keys() & stored.keys()
        found = f"{counted(len(stored), 'answer')} of {self._name}"
        if not all(_agree(stored[key], self._unstored[key]) for key in rechecked):
            revision = run.identity["revision"]
            say(
                f"An unfinished run holds {found}, but the server now gives others, so all is asked again. "
                f"If the weights are unchanged, stop, and write @{revision} after the model's name."
            )
            for marker in _markers(run):  # Its answers stay, for a run that names its revision.
                marker.unlink(missing_ok=True)
            return False
        self._unstored = {key: reply for key, reply in self._unstored.items() if key not in stored}
        self._resumed = (
            f"Resumed an unfinished run, with its {found}: {len(rechecked)} were asked again, and agreed."
        )
        say(self._resumed)
        return True


def _marker(run: StoredModel, requests: Requests) -> Path:
    return run.path / "unfinished" / digest(sorted(requests))


def _mark(run: StoredModel, requests: Requests) -> None:
    write_atomically(_marker(run, requests), "\n".join(requests).encode())


def _markers(run: StoredModel) -> list[Path]:
    return list(run.path.glob("unfinished/[!.]*"))


def _last_begun(run: StoredModel) -> float:
    return max((marker.stat().st_mtime for marker in _markers(run)), default=0)


def _agree(stored: Reply, fresh: Reply) -> bool:
    """Whether two replies to one request are as the same weights would give them."""
    old, new = ([-math.inf if p is None else p for p in reply.logprobs or ()] for reply in (stored, fresh))
    return (
        is_same_model(stored.answered_as, fresh.answered_as)
        and stored.text == fresh.text
        and len(old) == len(new)
        and all(math.isclose(a, b, abs_tol=TOLERANCE) for a, b in zip(old, new, strict=True))
    )
