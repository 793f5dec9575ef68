"""A model with local weights, behind the store. What is stored needs no weights, no network and no torch."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

from harness.core.errors import InputError
from harness.core.records import Weights
from harness.data.erasures import Erased, Erasure
from harness.data.requests import Reply, Request
from harness.models.local.checkpoints import is_decoder_folder
from harness.models.local.lookup import Lookup
from harness.models.options import Family, ModelEntry, ModelOptions, needs_trust
from harness.models.replying import collect, stored_replies
from harness.runtime.garbage import importing
from harness.runtime.machine import Machine
from harness.runtime.progress import progress
from harness.store.bundles import Bundle, Targets, open_bundle
from harness.store.erasures import stored_erasures, write_erasure
from harness.store.models import Store, StoredModel
from harness.store.replies import read_references, write_reference

if TYPE_CHECKING:
    from harness.models.local.loading import Loader

_FROZEN = ("revision", "base", "dtype", "quantize", "random_weights")


class LocalWeights(Weights, total=False):
    device: str
    extraction: int
    architecture: str
    family: Family
    """Absent for a decoder."""
    blocks: int
    width: int
    batching: str
    gguf: str
    start: str
    end: str
    folds: Sequence[str]
    unreachable_vocabulary: float
    official_start: str
    before_answer: str


def _sorts(requests: Iterable[Request]) -> set[bool]:
    """Which likelihoods they ask for: of continuations (True), or of labels."""
    return {bool(request.continuations) for request in requests if request.labels or request.continuations}


class LocalModel:
    def __init__(self, entry: ModelEntry, options: ModelOptions, store: Store, machine: Machine) -> None:
        self._entry, self._options, self._machine = entry, options, machine
        self._lookup = Lookup(entry, options, store, lambda: self.loader)
        self._alone: dict[str, list[float]] = {}
        self._checked: set[Request] = set()
        """The requests that this object has also run alone."""

    @cached_property
    def family(self) -> Family:
        """The model's family, from its entry, the store or its configuration, whichever is cheapest.

        One that cannot be found counts as a decoder, so that it meets its error where it is checked or run.
        """
        if self._stated_family:
            return self._stated_family
        with suppress(InputError):
            if self._lookup.candidates:
                return self._lookup.candidates[0].facts.get("family", "decoder")
            if not self._options.stored_only:
                return self.loader.family
        return "decoder"

    def as_read(self, targets: Targets) -> Targets:
        """The targets as this model must be given them: an encoder's states see a prompt's tail too."""
        if self.family == "decoder":
            return targets
        return {prompt: [row.whole for row in rows] for prompt, rows in targets.items()}

    def check(self, requests: Sequence[Request] = ()) -> None:
        """Raise InputError for whatever can be known to be wrong without the weights.

        A model that the store has needs no torch. Any other needs its configuration and tokenizer.
        """
        if not self._lookup.candidates:
            if self._options.stored_only:
                raise self._lookup.lacking("states or replies")
            self.loader.tokenizer.check(requests)
            self.loader.check()
        elif not self._options.stored_only:
            # What was stored without a system prompt or solved examples does not show that they get through.
            longer = [request for request in requests if request.chat and (request.system or request.shots)]
            if longer and not any(stored_replies(stored, longer) for stored in self._lookup.candidates):
                self.loader.tokenizer.check(longer)

    def bundle(self, targets: Targets) -> Bundle:
        if found := self.stored_bundle(targets):
            self._keep_facts()
            return found
        targets = self.as_read(targets)
        wanted = {target for rows in targets.values() for target in rows}
        stored = self._lookup.to_fill(f"states of these {len(wanted):,} prompts")
        from harness.models.local.extraction import extract

        with stored.locked():
            return open_bundle(stored, targets) or extract(self.loader, self._machine, stored, targets)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        if replies := self.stored_answers(requests):
            self._keep_facts()
        else:
            stored = self._lookup.to_fill(f"replies to these {len(requests):,} prompts")
            from harness.models.local.asking import ask

            is_checked = _sorts(requests) == _sorts(self._checked.intersection(requests))
            keep = None if is_checked else self._keep_reference
            replies = collect(
                self._entry.id, requests, partial(ask, self.loader, self._machine, keep), stored
            )
        self._alone = read_references(self._stored_model(), requests)
        return replies

    def erase(self, erasures: Sequence[Erasure]) -> list[Erased]:
        """The result of each erasure. Each is stored as soon as it is finished."""
        if found := self._lookup.find("likelihoods", lambda stored: stored_erasures(stored, erasures)):
            return found
        stored = self._lookup.to_fill(f"results of these {len(erasures):,} erasures")
        with stored.locked():
            if missing := [one for one in erasures if not stored_erasures(stored, [one])]:
                from harness.models.local.erasing import erase

                with (
                    self.loader.engine(self._machine) as engine,
                    progress(f"{self._entry.id}: erasing", len(missing), "erasures") as bar,
                ):
                    for erasure in missing:
                        write_erasure(stored, erasure, *erase(engine, self.loader.tokenizer, erasure))
                        bar.update()
        return stored_erasures(stored, erasures) or []

    def identity(self) -> dict[str, Any]:
        """A snapshot's identity. It has no device or library versions: a snapshot shows if they matter."""
        identity = self._stored_model().identity
        return {key: value for key, value in identity.items() if key in _FROZEN and value}

    def record(self) -> LocalWeights:
        stored = self._stored_model()
        found = {
            "source": self._entry.source,
            **stored.identity,
            **{key: value for key, value in stored.facts.items() if key != "same_as_extraction"},
            **self._lookup.remarks(stored),
            "asked_for": self._lookup.asked_for(),
            "run_alone": self._alone,
        }
        return cast("LocalWeights", found)  # The store holds the identity and facts as JSON.

    def stored_bundle(self, targets: Targets) -> Bundle | None:
        return self._lookup.find("states", lambda stored: open_bundle(stored, self.as_read(targets)))

    def stored_answers(self, requests: Sequence[Request]) -> list[Reply] | None:
        kind = "text" if any(request.max_tokens for request in requests) else "likelihoods"
        return self._lookup.find(kind, lambda stored: stored_replies(stored, requests))

    def _keep_reference(self, request: Request, logprobs: Sequence[float]) -> None:
        write_reference(self._stored_model(), request, logprobs)
        self._checked.add(request)

    def _keep_facts(self) -> None:
        """If the tokenizer was loaded to vouch for an earlier stored model, spare the next run that."""
        if "loader" in vars(self):
            with suppress(InputError):  # A read-only store.
                self._lookup.own()

    @cached_property
    def loader(self) -> "Loader":
        own, _ = self._lookup.checkpoints
        if own is None:
            raise InputError(f"{self._entry.source} is not at hand, and --stored-only downloads nothing.")
        if self._entry.cannot_run:
            raise InputError(f"{self._entry.id} does not run. {self._entry.cannot_run}")
        if self._entry.remote_code and not self._options.trust_remote_code:
            raise needs_trust(self._entry)
        with importing():
            from harness.models.local.loading import Loader

            return Loader(self._entry.model_copy(update={"family": self._stated_family}), own, self._options)

    @property
    def _stated_family(self) -> Family | None:
        return self._entry.family or ("decoder" if is_decoder_folder(self._entry.source) else None)

    def _stored_model(self) -> StoredModel:
        lookup = self._lookup
        return lookup.used or next(iter(lookup.candidates), None) or lookup.to_fill("states or replies")
