"""PEFT adapters, applied in place so that the engine sees an ordinary model."""

import warnings
from typing import Any

from peft import PeftConfig, PeftModel

from harness.errors import InputError
from harness.models.checkpoints import Checkpoint


def adapt(base: Any, adapter: Checkpoint, vocabulary: int) -> Any:
    config = PeftConfig.from_pretrained(adapter.source, **adapter.pinned)
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise InputError(
            f"{adapter.source} is a {config.peft_type} adapter that acts on the prompt, "
            "not only on the weights. "
            "Miqyas runs adapters that change weights, such as LoRA."
        )
    if vocabulary > base.get_input_embeddings().num_embeddings:
        base.resize_token_embeddings(vocabulary, mean_resizing=False)
    with warnings.catch_warnings():
        # Otherwise an adapter whose names do not fit its base is measured as the base alone.
        warnings.filterwarnings("error", message=".*missing adapter keys")
        try:
            model = PeftModel.from_pretrained(base, adapter.source, **adapter.pinned)
        except (RuntimeError, UserWarning) as error:
            raise InputError(
                f"The adapter {adapter.source} does not fit its base: "
                f"{str(error)[:300]} Name the right one with --base-model."
            ) from None
    return model.get_base_model()
