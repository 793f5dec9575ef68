"""From a checkpoint to a tokenizer and, only when there is work for it, an engine."""

import gc
import json
import struct
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, NamedTuple

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer
from transformers.utils.logging import ERROR, EmptyTqdm, get_verbosity, set_tqdm_hook, set_verbosity

from harness.core.errors import InputError
from harness.models.local.architectures import (
    can_pack,
    encoder_of,
    family_and_class,
    is_proven,
    needs_own_code,
    skipped_positions,
)
from harness.models.local.checkpoints import Checkpoint, fetch_config
from harness.models.local.engine import Engine
from harness.models.local.gguf_files import GgufFile
from harness.models.local.kernels import speed_up
from harness.models.local.placement import SMALLER, device_kind, has_room, placed, weight_bytes
from harness.models.local.tokenization import Tokenizer
from harness.models.options import ModelEntry, ModelOptions, default_dtype, needs_trust
from harness.runtime import residence
from harness.runtime.garbage import only_new_objects
from harness.runtime.machine import Machine
from harness.runtime.progress import say

_BAD_FILES = (OSError, ValueError, KeyError, struct.error, SafetensorError, UnpicklingError)


class _Kept(NamedTuple):
    engine: Engine
    device: str


class Loader:
    """A checkpoint's configuration and tokenizer. Its weights are downloaded only for an engine."""

    def __init__(self, entry: ModelEntry, checkpoint: Checkpoint, options: ModelOptions) -> None:
        self._entry, self.checkpoint, self._options = entry, checkpoint, options
        self.name = entry.id
        _ensure_config(checkpoint)
        self.base = checkpoint.base(entry.base_model, offline=False)
        self._adapter = checkpoint if self.base else None
        self.weights = self.base or checkpoint
        _ensure_config(self.weights)
        self.device = device_kind(options.device)
        self.dtype = default_dtype(self.device) if options.dtype == "auto" else options.dtype
        self._kept: _Kept | None = None
        self._own_code = self._template_from_processor = False
        with self._loading():
            self._gguf = GgufFile(self.weights.source) if self.weights.gguf else None
            self._config = self._read_config()
            self.family, self._class = family_and_class(entry.id, self._config, own_code=self._own_code)
            self.is_encoder = self.family != "decoder"
            self.tokenizer = self._read_tokenizer()
        self._packed = can_pack(self._config, remote_code=self._own_code)
        if entry.family not in (None, self.family):
            raise InputError(
                f"{entry.id} is said to be of the family {entry.family}, and its config.json describes the "
                f"family {self.family}. Correct `family` in miqyas.toml, or `architectures` in config.json."
            )
        if options.quantize != "none" and self._gguf:
            raise InputError(
                f"{entry.id} is a GGUF file, which cannot be quantized again. Leave out --quantize."
            )

    @property
    def facts(self) -> dict[str, Any]:
        """What the store keeps of the model, as JSON."""
        text = self._text_config
        return {
            "architecture": self._config.model_type,
            **({"family": self.family} if self.is_encoder else {}),
            "blocks": text.num_hidden_layers,
            "width": text.hidden_size,
            "batching": "trie" if self._packed else "padded",
            **self.tokenizer.facts,
            "checkpoint_quantization": self._stated_quantization.get("quant_method"),
            **({"gguf": self._gguf.file_type} if self._gguf else {}),
            "same_as_extraction": {"1": self._unchanged()},
        }

    def check(self) -> None:
        """Refuse what loading would, as far as that shows without reading the weights."""
        if not self._entry.random_weights:
            for checkpoint in (self.checkpoint, self.weights):
                if checkpoint.local and not checkpoint.has_weights_at_hand():
                    raise InputError(f"{checkpoint.source} holds no weights. Save the whole model there.")
            self._require_libraries()
        if self._own_code:
            self.weight_bytes()  # It imports that code.

    def weight_bytes(self) -> int:
        asked = {"quant_method": "bitsandbytes", f"load_in_{self._options.quantize}": True}
        quantization = self._stated_quantization or ({} if self._options.quantize == "none" else asked)
        return weight_bytes(self._skeleton, self.dtype, quantization, self.device)

    @contextmanager
    def engine(self, machine: Machine) -> Iterator[Engine]:
        """The loaded model, during this process's turn on its device. Only `kept_loaded` keeps it longer."""
        if not (self._kept or has_room(self.weight_bytes(), self._options.device)):
            residence.unload_all()
        with only_new_objects():
            try:
                if self._kept:
                    with machine.turn([self._kept.device]):
                        yield self._kept.engine
                else:
                    yield from self._new_engine(machine)
            except torch.OutOfMemoryError:
                raise InputError(
                    f"{self.name} ran out of GPU memory. Run again with --batch-tokens=1024: "
                    "finished work is kept."
                ) from None

    def _new_engine(self, machine: Machine) -> Iterator[Engine]:
        size = self.weight_bytes()
        with placed(self.name, size, self._options.device, machine) as device:
            with self._loading():
                engine = Engine(
                    self._model(device),
                    packed=self._packed,
                    encoder=self.is_encoder,
                    threads=machine.cores(),
                    budget=self._options.batch_tokens,
                )
            unload = partial(self._unload, engine)
            # Another worker may want a GPU after this turn, and cannot have this process free it.
            is_ours = device == "cpu" or (device != "auto" and machine.locks is None)
            if is_ours and has_room(size, device) and residence.keep(unload):
                self._kept = _Kept(engine, device)
            try:
                yield engine
            finally:
                if not self._kept:
                    unload()

    def _unload(self, engine: Engine) -> None:
        self._kept = None
        model = weakref.ref(engine.model)
        vars(engine).clear()
        if model():  # It is part of a cycle of references.
            gc.collect()
        torch.cuda.empty_cache()

    @cached_property
    def _skeleton(self) -> Any:
        """The model without its weights."""
        with torch.device("meta"), self._loading():
            return self._class.from_config(self._config, trust_remote_code=self._own_code)

    @property
    def _text_config(self) -> Any:
        """The configuration of the blocks whose states are read."""
        return (encoder_of(self._skeleton).config if self.is_encoder else self._config).get_text_config()

    @property
    def _stated_quantization(self) -> dict[str, Any]:
        configs = self._config, self._config.get_text_config()
        return next(filter(None, (getattr(config, "quantization_config", None) for config in configs)), {})

    def _unchanged(self) -> list[str]:
        # Extraction 1 ran any trusted code that came with a model. Only packing shows that it did not.
        maybe_other_code = getattr(self._config, "auto_map", None) and not (self._own_code or self._packed)
        return [] if maybe_other_code or self._template_from_processor else self.tokenizer.unchanged

    def _files(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """The arguments that make a `from_pretrained` read it."""
        if self._gguf and checkpoint.gguf:
            return {
                "pretrained_model_name_or_path": self._gguf.folder.name,
                "gguf_file": self._gguf.path.name,
            }
        return {"pretrained_model_name_or_path": checkpoint.source, **checkpoint.pinned}

    def _read_config(self) -> Any:
        files = self._files(self.weights)
        if not self._gguf:
            self._own_code = needs_own_code(transformers.PreTrainedConfig.get_config_dict(**files)[0])
        if self._own_code and not self._options.trust_remote_code:
            raise needs_trust(self._entry)
        config = AutoConfig.from_pretrained(**files, trust_remote_code=self._own_code)
        if self._gguf:
            self._gguf.scale_positions(config)
        return config

    def _read_tokenizer(self) -> Tokenizer:
        own = self._adapter and _fetch(self._adapter, "tokenizer_config.json")
        source = self.checkpoint if own else self.weights
        raw = AutoTokenizer.from_pretrained(
            **self._files(source), config=self._config, trust_remote_code=self._options.trust_remote_code
        )
        if raw.vocab_size < 2 * len(raw.all_special_ids) + 2:
            raise InputError(
                f"{source.source} holds no tokenizer. Save the model's tokenizer into that folder."
            )
        text = self._text_config
        # Some models that also take images keep their template with the processor alone.
        if (
            not (raw.chat_template or self.is_encoder)
            and text is not self._config
            and (path := _fetch(source, "chat_template.json"))
        ):
            raw.chat_template = json.loads(path.read_bytes())["chat_template"]
            self._template_from_processor = True
        context = getattr(text, "max_position_embeddings", None) or getattr(text, "max_seq_len", None)
        if context and self.is_encoder:
            context -= skipped_positions(encoder_of(self._skeleton))
        return Tokenizer(raw, self.name, context, encoder=self.is_encoder)

    def _model(self, device_map: str) -> Any:
        """The model that is run. An encoder keeps its masked-LM head, if its checkpoint has one."""
        dtype = getattr(torch, self.dtype)
        if self._entry.random_weights:
            torch.default_generator.manual_seed(0)  # They are drawn on the CPU, whatever the device.
            model = self._class.from_config(self._config, dtype=dtype, trust_remote_code=self._own_code)
            model, is_whole = model.to(self.device if device_map == "auto" else device_map), True
        else:
            model, is_whole = self._pretrained(dtype, device_map)
        if self.family == "encoder-decoder" or not is_whole:
            model = encoder_of(model)
        if self._gguf:
            self._gguf.scale_frequencies(model)
        speed_up(model, repack=is_proven(self._text_config, packed=self._packed, encoder=self.is_encoder))
        return model.eval()

    def _require_libraries(self) -> None:
        if self._options.quantize != "none" and not find_spec("bitsandbytes"):
            raise InputError("--quantize needs bitsandbytes: `pip install bitsandbytes`.")
        if self._adapter and not find_spec("peft"):
            raise InputError(f"The adapter {self._adapter.source} needs peft: `pip install peft`.")

    def _pretrained(self, dtype: torch.dtype, device_map: str) -> tuple[Any, bool]:
        """The model, and whether it has all its weights. Only those outside an encoder may be missing."""
        self._require_libraries()
        if not self.weights.has_weights_at_hand() and not self.weights.local:
            say(f"Downloading {self.weights.source}")
        stated: dict[str, Any] = {}
        if self._gguf:
            stated = {"config": self._config, "quantization_config": transformers.GgufConfig(dequantize=True)}
        if self._options.quantize != "none":
            stated["quantization_config"] = transformers.BitsAndBytesConfig(
                **{f"load_in_{self._options.quantize}": True}, bnb_4bit_compute_dtype=dtype
            )
        with _quietly() if self.is_encoder else nullcontext():
            model, info = self._class.from_pretrained(
                **self._files(self.weights),
                dtype=dtype,
                device_map=device_map,
                output_loading_info=True,
                trust_remote_code=self._own_code,
                **stated,
            )
        needed = encoder_of(model) if self.is_encoder else model
        own, weights = (
            set(map(id, needed.state_dict(keep_vars=True).values())),
            model.state_dict(keep_vars=True),
        )
        if missing := sorted(name for name in info["missing_keys"] if id(weights[name]) in own):
            raise InputError(
                f"{self.weights.source} lacks {len(missing)} of its architecture's weights (first: "
                f"{missing[0]}), which would be left random. Save the whole language model."
            )
        if self._adapter:
            from harness.models.local.adapters import adapt

            model = adapt(model, self._adapter, len(self.tokenizer.raw), encoder=self.is_encoder)
        return model, not info["missing_keys"]

    @contextmanager
    def _loading(self) -> Iterator[None]:
        """Explain failures, hide transformers' progress bars, and leave torch's random state as it was."""
        hook = set_tqdm_hook(lambda _factory, args, options: EmptyTqdm(*args, **options))
        try:
            with torch.random.fork_rng(devices=[]):
                yield
        except (*_BAD_FILES, ImportError, AttributeError, TypeError, RuntimeError, MemoryError) as error:
            if isinstance(error, torch.OutOfMemoryError | MemoryError) or "allocate memory" in str(error):
                raise InputError(
                    f"{self.name} ran out of memory while its weights were loaded. {SMALLER}"
                ) from None
            advice = (
                f" Its own code may not fit transformers {transformers.__version__}. "
                "If so, serve the model and pass --base-url."
            )
            raise InputError(
                f"{self.name} cannot be loaded: {error}{advice if self._own_code else ''}"
            ) from error
        finally:
            set_tqdm_hook(hook)


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide transformers' table of unused weights: nearly every encoder has a pooler or a task's head."""
    before = get_verbosity()
    set_verbosity(ERROR)
    try:
        yield
    finally:
        set_verbosity(before)


def _ensure_config(checkpoint: Checkpoint) -> None:
    if not (checkpoint.local or checkpoint.folder_at_hand()):
        fetch_config(checkpoint.source, checkpoint.revision)


def _fetch(checkpoint: Checkpoint, name: str) -> Path | None:
    found = transformers.utils.cached_file(
        checkpoint.source, name, _raise_exceptions_for_missing_entries=False, **checkpoint.pinned
    )
    return Path(found) if found else None
