"""A model with local weights, behind the store. What is stored needs no weights, no network and no torch."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from functools import cached_property, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeVar, cast

from harness.core.errors import InputError, NotStored
from harness.core.records import Weights
from harness.data.erasures import Erased, Erasure
from harness.data.examples import Target
from harness.data.minimal_pairs import TOO_LONG
from harness.data.requests import Reply, Request
from harness.models.local.checkpoints import Checkpoint, Unreachable, is_decoder_folder, resolve
from harness.models.local.garbage import no_collections
from harness.models.local.stand_ins import description, stand_ins
from harness.models.options import Family, ModelEntry, ModelOptions, default_dtype, needs_trust
from harness.models.replying import collect, stored_replies
from harness.runtime.machine import Machine
from harness.runtime.progress import progress, say
from harness.store.bundles import Bundle, Targets, open_bundle, usable_shards, write_bundle
from harness.store.erasures import stored_erasures, write_erasure
from harness.store.models import Source, Store, StoredModel, damaged
from harness.store.replies import read_references, write_reference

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

_FROZEN = ("revision", "base", "dtype", "quantize", "random_weights")

Found = TypeVar("Found")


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
        self._entry, self._options, self._store, self._machine = entry, options, store, machine
        self._variant = {
            "backend": "transformers",
            "random_weights": entry.random_weights,
            "quantize": None if options.quantize == "none" else options.quantize,
        }
        self._used: StoredModel | None = None
        self._is_outdated = False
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
            if self._candidates:
                return self._candidates[0].facts.get("family", "decoder")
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
        if not self._candidates:
            if self._options.stored_only:
                raise self._lacking("states or replies")
            self.loader.tokenizer.check(requests)
            self.loader.check()
        elif not self._options.stored_only:
            # What was stored without a system prompt or solved examples does not show that they get through.
            longer = [request for request in requests if request.chat and (request.system or request.shots)]
            if longer and not any(stored_replies(stored, longer) for stored in self._candidates):
                self.loader.tokenizer.check(longer)

    def bundle(self, targets: Targets) -> Bundle:
        if found := self.stored_bundle(targets):
            self._keep_facts()
            return found
        targets = self.as_read(targets)
        wanted = list(dict.fromkeys(target for rows in targets.values() for target in rows))
        stored = self._model_to_fill(f"states of these {len(wanted):,} prompts")
        with stored.locked():
            return open_bundle(stored, targets) or self._extract(stored, targets, wanted)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        if replies := self.stored_answers(requests):
            self._keep_facts()
        else:
            stored = self._model_to_fill(f"replies to these {len(requests):,} prompts")
            check = _sorts(requests) != _sorts(self._checked.intersection(requests))
            replies = collect(self._entry.id, requests, partial(self._replies, check=check), stored)
        self._alone = read_references(self._stored_model(), requests)
        return replies

    def erase(self, erasures: Sequence[Erasure]) -> list[Erased]:
        """The result of each erasure. Each is stored as soon as it is finished."""
        if found := self._stored("likelihoods", lambda stored: stored_erasures(stored, erasures)):
            return found
        stored = self._model_to_fill(f"results of these {len(erasures):,} erasures")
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
        own, base = self._checkpoints
        asked = {
            **self._variant,
            "dtype": self._options.dtype,
            "revision": own.revision if own else "auto",
            "base": base.revision if base else "auto",
        }
        found = {
            "source": self._entry.source,
            **stored.identity,
            **{key: value for key, value in stored.facts.items() if key != "same_as_extraction"},
            **self._remarks(stored),
            "asked_for": {key: value for key, value in asked.items() if value != "auto"},
            "run_alone": self._alone,
        }
        return cast("LocalWeights", found)  # The store holds the identity and facts as JSON.

    def stored_bundle(self, targets: Targets) -> Bundle | None:
        return self._stored("states", lambda stored: open_bundle(stored, self.as_read(targets)))

    def stored_answers(self, requests: Sequence[Request]) -> list[Reply] | None:
        kind = "text" if any(request.max_tokens for request in requests) else "likelihoods"
        return self._stored(kind, lambda stored: stored_replies(stored, requests))

    def _stored(self, kind: str, find: Callable[[StoredModel], Found | None]) -> Found | None:
        """What `find` gives for the first stored model that is this one and has all it looks for."""
        passed_over = False
        for stored in self._candidates:
            if (found := find(stored)) is None:
                continue
            outdated = not self._is_current(stored, kind)
            if outdated and not self._options.stored_only:
                passed_over = True
                continue
            self._used, self._is_outdated = stored, outdated
            remarks = self._remarks(stored)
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
                facts = self.loader.facts
        same = facts.get("same_as_extraction", {}).get(str(stored.identity["extraction"]), ())
        return kind in same and facts["batching"] == stored.facts["batching"]

    def _keep_facts(self) -> None:
        """If the tokenizer was loaded to vouch for an earlier stored model, spare the next run that."""
        if "loader" in vars(self):
            with suppress(InputError):  # A read-only store.
                self._own_model()

    @cached_property
    def loader(self) -> "Loader":
        own, _ = self._checkpoints
        if own is None:
            raise InputError(f"{self._entry.source} is not at hand, and --stored-only downloads nothing.")
        if self._entry.cannot_run:
            raise InputError(f"{self._entry.id} does not run. {self._entry.cannot_run}")
        if self._entry.remote_code and not self._options.trust_remote_code:
            raise needs_trust(self._entry)
        with no_collections():
            from harness.models.local.loading import Loader

            return Loader(self._entry.model_copy(update={"family": self._stated_family}), own, self._options)

    @property
    def _stated_family(self) -> Family | None:
        return self._entry.family or ("decoder" if is_decoder_folder(self._entry.source) else None)

    @cached_property
    def _checkpoints(self) -> tuple[Checkpoint | None, Checkpoint | None]:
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
    def _candidates(self) -> list[StoredModel]:
        """Stored models that agree with all that the user has stated, best first."""
        options, (own, base) = self._options, self._checkpoints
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

    def _remarks(self, stored: StoredModel) -> dict[str, str | bool]:
        """How the stored model differs from what a run with the weights would make now."""
        remarks = {} if self._checkpoints[0] else description(self._entry, stored)
        return remarks | ({"older": _OLDER} if self._is_outdated else {})

    def _stored_model(self) -> StoredModel:
        return self._used or next(iter(self._candidates), None) or self._model_to_fill("states or replies")

    def _lacking(self, missing: str) -> InputError:
        """Why --stored-only cannot go on."""
        own = {stored.path for stored in self._candidates}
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

    def _model_to_fill(self, missing: str) -> StoredModel:
        if self._options.stored_only:
            raise self._lacking(missing)
        self._used, self._is_outdated = self._own_model(), False
        return self._used

    def _own_model(self) -> StoredModel:
        loader = self.loader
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

    def _extract(self, stored: StoredModel, targets: Targets, wanted: list[Target]) -> Bundle:
        from harness.models.local.extraction import extract, reference_forward, sample

        examples = dict(zip(wanted, self.loader.tokenizer.examples(wanted), strict=True))
        shards = usable_shards(stored, wanted)
        done = {example.target for shard in shards for example in shard.examples}
        missing = [example for target, example in examples.items() if target not in done]
        with self.loader.engine(self._machine) as engine:
            with progress(f"{self._entry.id}: reading states", len(missing), "prompts") as bar:
                for shard in extract(engine, missing, stored.path):
                    shards.append(shard)
                    bar.update(len(shard.examples))
            padded = shards if engine.is_encoder else ()
            checked = [
                example
                for rows in targets.values()
                for example in sample([examples[row] for row in rows], padded)
            ]
            return write_bundle(stored, targets, shards, reference_forward(engine, checked, stored.path))

    def _replies(
        self, requests: Sequence[Request], *, check: bool
    ) -> Generator[dict[int, Reply], None, None]:
        too_long = list(map(self.loader.tokenizer.is_counted_out, requests))
        if any(too_long):
            yield {index: Reply(note=TOO_LONG) for index, is_long in enumerate(too_long) if is_long}
        if kept := [index for index, is_long in enumerate(too_long) if not is_long]:
            replies = self._masked_replies if self.loader.is_encoder else self._decoded_replies
            with closing(replies([requests[index] for index in kept], check)) as groups:
                yield from ({kept[at]: reply for at, reply in group.items()} for group in groups)

    def _decoded_replies(
        self, requests: Sequence[Request], check: bool
    ) -> Generator[dict[int, Reply], None, None]:
        from harness.models.local.answering import answer, reference_logprobs

        queries = self.loader.tokenizer.queries(requests)
        if start := self.loader.tokenizer.start_left_out(requests):
            say(
                f"{self._entry.id} was trained with {start} first. The official audit leaves it out, as "
                "lm-eval does, so it may score lower there."
            )
        with self.loader.engine(self._machine) as engine:
            for index, logprobs in reference_logprobs(engine, queries) if check else ():
                write_reference(self._stored_model(), requests[index], logprobs)
                self._checked.add(requests[index])
            yield from answer(engine, self.loader.tokenizer, queries)

    def _masked_replies(
        self, requests: Sequence[Request], check: bool
    ) -> Generator[dict[int, Reply], None, None]:
        from harness.models.local import masking

        tasks = masking.tasks(self.loader.tokenizer, requests)
        with self.loader.engine(self._machine) as engine:
            for index, logprobs in masking.reference_logprobs(engine, tasks) if check else ():
                write_reference(self._stored_model(), requests[index], logprobs)
                self._checked.add(requests[index])
            yield from masking.score(engine, tasks)
