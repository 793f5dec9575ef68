"""Which class runs a configuration: transformers' own wherever it has one, else the model's own code."""

from collections.abc import Mapping
from typing import Any

from transformers import AutoModelForCausalLM, AutoModelForImageTextToText
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from harness.core.errors import InputError

_NATIVE = {**MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES, **MODEL_FOR_CAUSAL_LM_MAPPING_NAMES}


def needs_own_code(stated: Mapping[str, Any]) -> bool:
    """Whether config.json names a class that transformers lacks, even if it borrows a native model type."""
    own = stated.get("auto_map", {}).get("AutoModelForCausalLM", "").rpartition(".")[2]
    native = _NATIVE.get(stated.get("model_type", ""), "")
    names = {name.lower() for name in (own, *(stated.get("architectures") or ()))}
    return bool(own) and native.lower() not in names


def auto_class(name: str, config: Any, *, own_code: bool) -> Any:
    """The class that loads a decoder; all else is refused. One that also takes images runs on text alone."""
    kind = config.model_type
    if config.is_encoder_decoder:
        what = "an encoder-decoder"
    elif kind in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False):
        what = "an encoder"
    elif own_code or kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        return AutoModelForCausalLM
    elif kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        return AutoModelForImageTextToText
    else:
        what = "another kind of model"
    raise InputError(f"{name} is {what} ({kind}). Miqyas measures decoder-only language models.")
