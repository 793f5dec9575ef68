"""Which of the store's models are the one that was asked for. Finding out needs no weights and no torch."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeVar

from harness.core.errors import InputError, NotStored
from harness.models.local.checkpoints import Checkpoint, Unreachable, resolve
from harness.models.local.stand_ins import description, stand_ins
from harness.models.options import ModelEntry, ModelOptions, default_dtype
from harness.runtime.progress import say
from harness.store.models import Source, Store, StoredModel, damaged

if TYPE_CHECKING:
    from harness.models.local.loading import Loader

EXTRACTION = 2
"""The version of the extraction logic. Raise it when the same prompt gets other states or another reply.

An earlier stored model is then reused only for what the fact `same_as_extraction` lists.
"""

_OLDER = (
    "These results were stored by an earlier version. It gave no BOS that only the chat template states, "
    "dropped the markers of thinking, and did not note which replies were cut off. "
    "Run with the weights, and without --stored-only, to bring them up to date."
)

Found = TypeVar("Found")


class Lookup:
    """One model's place in the store. `loader` is called only where the model's own files must be read."""

    def __init__(
        self, entry: ModelEntry, options: ModelOptions, store: Store, loader: Callable[[], "Loader"]
    ) -> None:
        self._entry, self._options, self._store, self._loader = entry, options, store, loader
        self._variant = {
            "backend": "transformers",
            "random_weights": entry.random_weights,
            "quantize": None if options.quantize == "none" else options.quantize,
        }
        self.used: StoredModel | None = None
        """The one that the latest results came from."""
        self._is_outdated = False

    def find(self, kind: str, find: Callable[[StoredModel], Found | None]) -> Found | None:
        """What `find` gives for the first stored model that is this one and has all it looks for."""
        passed_over = False
        for stored in self.candidates:
            if (found := find(stored)) is None:
                continue
            outdated = not self._is_current(stored, kind)
            if outdated and not self._options.stored_only:
                passed_over = True
                continue
            self.used, self._is_outdated = stored, outdated
            remarks = self.remarks(stored)
            for name in filter(remarks.get, ("stand_in", "older")):
                say(f"{self._entry.id}: {remarks[name]}")
            return found
        if passed_over:
            say(
                f"{self._entry.id}: what an earlier version stored ({kind}) is not known to be what this one "
                "computes, so it is made again. --stored-only opens it as it is."
            )
        return None

    def _is_current(self, stored: StoredModel, kind: str) -> bool:
        """Whether today's logic would give what is stored of states, likelihoods or text."""
        if stored.identity["extraction"] == EXTRACTION:
            return True
        today = {key: stored.identity[key] for key in ("revision", "base")} | {"extraction": EXTRACTION}
        facts = next((one.facts for one in self._store.models() if today.items() <= one.identity.items()), {})
        if not (facts or self._options.stored_only):
            with suppress(InputError):
                facts = self._loader().facts
        same = facts.get("same_as_extraction", {}).get(str(stored.identity["extraction"]), ())
        return kind in same and facts["batching"] == stored.facts["batching"]

    @cached_property
    def checkpoints(self) -> tuple[Checkpoint | None, Checkpoint | None]:
        """The model's checkpoint and an adapter's base. Only under --stored-only may they be unknown."""
        entry, offline, own = self._entry, self._options.stored_only, None
        try:
            own = resolve(entry.source, entry.revision, offline=offline)
            return own, own.base(entry.base_model, offline=offline)
        except Unreachable as error:
            if not offline:
                raise Unreachable(
                    f"{error} To analyse stored work without its model, pass --stored-only."
                ) from None
            if own and entry.base_model:
                raise
            return own, None

    @cached_property
    def candidates(self) -> list[StoredModel]:
        """Stored models that agree with all that the user has stated, best first."""
        options, (own, base) = self._options, self.checkpoints
        stated = {**self._variant, "dtype": options.dtype, "device": options.device.partition(":")[0]}
        models = [
            stored
            for stored in self._store.models()
            if all(value in ("auto", stored.identity.get(key)) for key, value in stated.items())
        ]
        if own is None:
            models = stand_ins(self._entry, models)
        else:
            models = [stored for stored in models if stored.identity["revision"] == own.revision]
            if base or self._entry.base_model:
                models = [stored for stored in models if stored.identity["base"] == (base and base.revision)]
            if len({stored.identity["base"] for stored in models}) > 1:
                raise InputError(
                    f"The store holds the adapter {self._entry.id} on several bases. "
                    "Choose one with --base-model."
                )
        if own and not options.stored_only and own.has_weights_at_hand():
            # Another dtype stands in only where this machine cannot make its own.
            models = [stored for stored in models if not self._has_other_dtype(stored)]
        return sorted(
            models,
            key=lambda stored: (
                stored.identity["extraction"] != EXTRACTION,
                self._has_other_dtype(stored),
                stored.identity["dtype"] != "float32",
            ),
        )

    def _has_other_dtype(self, stored: StoredModel) -> bool:
        usual = default_dtype(stored.identity["device"])
        return self._options.dtype == "auto" and stored.identity["dtype"] != usual

    def remarks(self, stored: StoredModel) -> dict[str, str | bool]:
        """How the stored model differs from what a run with the weights would make now."""
        remarks = {} if self.checkpoints[0] else description(self._entry, stored)
        return remarks | ({"older": _OLDER} if self._is_outdated else {})

    def lacking(self, missing: str) -> InputError:
        """Why --stored-only cannot go on."""
        own = {stored.path for stored in self.candidates}
        for folder in self._store.folders():
            for path in damaged(folder, contents=folder in own):
                return InputError(
                    f"{path} is damaged, and the {missing} cannot be made here without the weights of "
                    f"{self._entry.source}. Copy that file again, or run where the weights are."
                )
        return NotStored(
            f"--stored-only: {self._store.path} does not hold {missing} for {self._entry.id}. "
            "Run `miqyas extract` with the same data and options where the weights are, "
            "and copy its store here."
        )

    def to_fill(self, missing: str) -> StoredModel:
        """Where to store what is missing, unless --stored-only forbids making it."""
        if self._options.stored_only:
            raise self.lacking(missing)
        self.used, self._is_outdated = self.own(), False
        return self.used

    def own(self) -> StoredModel:
        """The stored model that a run with the weights makes here."""
        loader = self._loader()
        identity = {
            **self._variant,
            "revision": loader.checkpoint.revision,
            "base": loader.base and loader.base.revision,
            "dtype": loader.dtype,
            "device": loader.device,
            "extraction": EXTRACTION,
            "libraries": {name: version(name) for name in ("torch", "transformers", "tokenizers")},
        }
        stored = self._store.model(identity, loader.facts)
        stored.name(self._entry.id)
        stored.add_source(Source.of(self._entry.source))
        return stored

    def asked_for(self) -> dict[str, Any]:
        """The parts of a stored model's identity that the user's options and files decide."""
        own, base = self.checkpoints
        asked = {
            **self._variant,
            "dtype": self._options.dtype,
            "revision": own.revision if own else "auto",
            "base": base.revision if base else "auto",
        }
        return {key: value for key, value in asked.items() if value != "auto"}
