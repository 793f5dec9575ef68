"""What a configuration says of a model: which class runs it, and how its prompts may be batched."""

from collections.abc import Mapping
from typing import Any

from transformers import (
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForMaskedLM,
    AutoModelForSeq2SeqLM,
)
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES,
)

from harness.core.errors import InputError
from harness.models.options import Family

PACKABLE = frozenset({"llama", "qwen2", "qwen3", "phi3", "gpt2", "mistral", "gemma3_text", "gemma4_text"})
"""Architectures whose packed states a float32 test proves equal to a plain forward's."""

_PACKABLE_WRAPPERS = frozenset({"gemma3", "gemma4", "mistral3"})
"""Models that also take images, and leave text to one of those decoders as it is."""

PADDABLE = frozenset(
    {
        "bert",
        "roberta",
        "xlm-roberta",
        "electra",
        "distilbert",
        "deberta-v2",
        "modernbert",
        "t5",
        "mt5",
        "bart",
    }
)
"""Encoders whose padded states a float32 test proves equal to a plain forward's. The others get batches of
one length: a convolution or a Fourier transform reads the padding, whatever the attention mask says."""

_FIXED_ROPE = frozenset({"default", "linear", "llama3", "yarn", "proportional"})
"""The kinds of RoPE under which a position does not depend on the longest sequence in its batch."""

_NATIVE = {
    "AutoModelForCausalLM": MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES | MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    "AutoModelForMaskedLM": MODEL_FOR_MASKED_LM_MAPPING_NAMES,
}


def has_fixed_positions(config: Any) -> bool:
    rope = getattr(config, "rope_parameters", None) or {}
    kinds = [part for part in rope.values() if isinstance(part, dict)] or [rope]
    return all(kind.get("rope_type", "default") in _FIXED_ROPE for kind in kinds)


def can_pack(config: Any, *, remote_code: bool) -> bool:
    text = config.get_text_config()
    known = text.model_type in PACKABLE and config.model_type in PACKABLE | _PACKABLE_WRAPPERS
    return known and has_fixed_positions(text) and not remote_code


def is_proven(config: Any, *, packed: bool, encoder: bool) -> bool:
    """Whether the tests run this architecture through all of the engine's savings."""
    return packed or (encoder and config.model_type in PADDABLE)


def needs_own_code(stated: Mapping[str, Any]) -> bool:
    """Whether config.json names a class that transformers lacks, even if it borrows a native model type."""
    for auto, classes in _NATIVE.items():
        if own := stated.get("auto_map", {}).get(auto, "").rpartition(".")[2]:
            names = {name.lower() for name in (own, *(stated.get("architectures") or ()))}
            return classes.get(stated.get("model_type", ""), "").lower() not in names
    return False


def family_and_class(name: str, config: Any, *, own_code: bool) -> tuple[Family, Any]:
    """A language model's family, and the class that loads it. One that also takes images runs on text."""
    kind = config.model_type
    # T5's encoder, saved alone, no longer says that it is half of an encoder-decoder.
    has_encoder = config.is_encoder_decoder or kind in MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES
    if has_encoder and kind in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES:
        return "encoder-decoder", AutoModelForSeq2SeqLM
    if not config.is_encoder_decoder:
        if own_code and "AutoModelForCausalLM" not in config.auto_map:
            return "encoder", AutoModelForMaskedLM
        if kind in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False):
            return "encoder", AutoModelForMaskedLM
        if own_code or kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
            return "decoder", AutoModelForCausalLM
        if kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
            return "decoder", AutoModelForImageTextToText
    raise InputError(
        f"{name} is another kind of model ({kind}). Miqyas measures decoders, encoders and encoder-decoders "
        "of text."
    )


def encoder_of(model: Any) -> Any:
    """The part of a masked or sequence-to-sequence model that turns tokens into states."""
    is_half = model.config.model_type in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
    return model.get_encoder() if is_half else model.base_model


def skipped_positions(encoder: Any) -> int:
    """The position embeddings that no token can use: RoBERTa's numbering starts after its padding index."""
    table = getattr(getattr(encoder, "embeddings", None), "position_embeddings", None)
    return 0 if (padding := getattr(table, "padding_idx", None)) is None else padding + 1
