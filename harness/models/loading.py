"""From a checkpoint to a tokenizer and, only when there is work for it, an engine."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from harness.errors import InputError
from harness.machine import Machine
from harness.models.checkpoints import ADAPTER_CONFIG, Checkpoint, fetch_config
from harness.models.engine import Engine, can_pack
from harness.models.kernels import speed_up
from harness.models.options import ModelEntry, ModelOptions, default_dtype, needs_trust
from harness.models.placement import device_kind, placed
from harness.models.tokenization import Tokenizer
from harness.progress import say


class Loader:
    """Making one downloads only the configuration and the tokenizer."""

    def __init__(self, entry: ModelEntry, checkpoint: Checkpoint, options: ModelOptions) -> None:
        self._entry, self.checkpoint, self._options = entry, checkpoint, options
        _ensure_config(checkpoint)
        self.base = checkpoint.base(entry.base_model, offline=False)
        self._adapter: Checkpoint | None = checkpoint if self.base else None
        self.weights: Checkpoint = self.base or checkpoint
        _ensure_config(self.weights)
        self.device = device_kind(options.device)
        self.dtype = default_dtype(self.device) if options.dtype == "auto" else options.dtype
        transformers.logging.disable_progress_bar()
        with self._explained():
            self._config = self._read_config()
            source = self._adapter if self._adapter and _has_tokenizer(self._adapter) else self.weights
            raw = AutoTokenizer.from_pretrained(source.source, **source.pinned, **self._trust)
        if raw.vocab_size < 2 * len(raw.all_special_ids) + 2:
            raise InputError(
                f"{source.source} holds no tokenizer. Save the model's tokenizer into that folder."
            )
        text = self._config.get_text_config()
        context = getattr(text, "max_position_embeddings", None) or getattr(text, "max_seq_len", None)
        self.tokenizer = Tokenizer(raw, entry.id, context)
        remote = options.trust_remote_code and bool(getattr(self._config, "auto_map", None))
        self._packed = can_pack(self._config, remote_code=remote)

    @property
    def facts(self) -> dict[str, Any]:
        text = self._config.get_text_config()
        return {
            "architecture": self._config.model_type,
            "blocks": text.num_hidden_layers,
            "width": text.hidden_size,
            "batching": "trie" if self._packed else "padded",
            "chat_template": self.tokenizer.chat_template,
            "checkpoint_quantization": (getattr(self._config, "quantization_config", None) or {}).get(
                "quant_method"
            ),
        }

    def parameters(self) -> int:
        with torch.device("meta"), self._explained():
            return AutoModelForCausalLM.from_config(self._config, **self._trust).num_parameters()

    def weight_bytes(self) -> int:
        bits = {"4bit": 5, "8bit": 9}.get(
            self._options.quantize, torch.finfo(getattr(torch, self.dtype)).bits
        )
        if stated := getattr(self._config, "quantization_config", None):
            bits = stated.get("bits") or 5
        return self.parameters() * bits // 8

    @contextmanager
    def engine(self, machine: Machine) -> Iterator[Engine]:
        """The weights are in memory only while this process has its turn on the device."""
        with placed(self._entry.id, self.weight_bytes(), self._options.device, machine) as device_map:
            with self._explained():
                engine = Engine(
                    self._model(device_map),
                    packed=self._packed,
                    threads=machine.cores(),
                    budget=self._options.batch_tokens,
                )
            try:
                yield engine
            except torch.OutOfMemoryError:
                raise InputError(
                    f"{self._entry.id} ran out of GPU memory. Run again with --batch-tokens=1024: "
                    "finished work is kept."
                ) from None
            finally:
                vars(engine).clear()
                gc.collect()
                torch.cuda.empty_cache()

    @property
    def _trust(self) -> dict[str, bool]:
        return {"trust_remote_code": self._options.trust_remote_code}

    def _read_config(self) -> Any:
        raw, _ = transformers.PreTrainedConfig.get_config_dict(self.weights.source, **self.weights.pinned)
        kind, has_code = raw.get("model_type"), "AutoModelForCausalLM" in raw.get("auto_map", {})
        if has_code and kind not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and not self._options.trust_remote_code:
            raise needs_trust(self._entry)
        config = AutoConfig.from_pretrained(self.weights.source, **self.weights.pinned, **self._trust)
        encoder = kind in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False)
        if (
            config.is_encoder_decoder
            or encoder
            or not (has_code or kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
        ):
            what = (
                "an encoder-decoder"
                if config.is_encoder_decoder
                else "an encoder"
                if encoder
                else "another kind of model"
            )
            raise InputError(
                f"{self._entry.id} is {what} ({kind}). Miqyas measures decoder-only language models."
            )
        return config

    def _model(self, device_map: str) -> Any:
        dtype = getattr(torch, self.dtype)
        if self._entry.random_weights:
            with torch.random.fork_rng():
                torch.manual_seed(0)
                model = AutoModelForCausalLM.from_config(self._config, dtype=dtype, **self._trust)
            model = model.to(self.device if device_map == "auto" else device_map)
        else:
            model = self._pretrained(dtype, device_map)
        speed_up(model)
        return model.eval()

    def _pretrained(self, dtype: torch.dtype, device_map: str) -> Any:
        if not self.weights.has_weights_at_hand() and not self.weights.local:
            say(f"Downloading {self.weights.source}")
        quantized = {}
        if self._options.quantize != "none":
            _require("bitsandbytes", "--quantize")
            quantized["quantization_config"] = transformers.BitsAndBytesConfig(
                **{f"load_in_{self._options.quantize}": True}, bnb_4bit_compute_dtype=dtype
            )
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            self.weights.source,
            dtype=dtype,
            device_map=device_map,
            output_loading_info=True,
            **self.weights.pinned,
            **self._trust,
            **quantized,
        )
        model, info = loaded
        if missing := sorted(info["missing_keys"]):
            raise InputError(
                f"{self.weights.source} lacks {len(missing)} of its architecture's weights (first: "
                f"{missing[0]}), "
                "which would be left random. Save the whole causal language model."
            )
        if self._adapter:
            _require("peft", f"The adapter {self._adapter.source}")
            from harness.models.adapters import adapt

            return adapt(model, self._adapter, len(self.tokenizer.raw))
        return model

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, ImportError, SafetensorError, UnpicklingError) as error:
            raise InputError(f"{self._entry.id} cannot be loaded: {error}") from error


def _ensure_config(checkpoint: Checkpoint) -> None:
    if not (checkpoint.at_hand("config.json") or checkpoint.at_hand(ADAPTER_CONFIG)):
        fetch_config(checkpoint.source, checkpoint.revision)


def _has_tokenizer(adapter: Checkpoint) -> bool:
    name = "tokenizer_config.json"
    return bool(
        transformers.utils.cached_file(
            adapter.source, name, _raise_exceptions_for_missing_entries=False, **adapter.pinned
        )
    )


def _require(package: str, needed_by: str) -> None:
    if find_spec(package) is None:
        raise InputError(f"{needed_by} needs {package}: `pip install {package}`.")
