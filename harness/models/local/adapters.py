"""PEFT adapters, applied in place so that the engine sees an ordinary model."""

import warnings
from typing import Any

import torch
from peft import PeftConfig, PeftModel

from harness.core.errors import InputError
from harness.models.local.checkpoints import Checkpoint


def adapt(base: Any, adapter: Checkpoint, vocabulary: int) -> Any:
    config = PeftConfig.from_pretrained(adapter.source, **adapter.pinned)
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise InputError(
            f"{adapter.source} is a {config.peft_type} adapter that acts on the prompt, "
            "not only on the weights. Miqyas runs adapters that change weights, such as LoRA."
        )
    added = range(base.get_input_embeddings().num_embeddings, vocabulary)
    if added:
        _make_room(base, added)
    with warnings.catch_warnings():
        # Otherwise an adapter whose names do not fit its base is measured in part, or not at all.
        warnings.filterwarnings("error", message="(?s).*(missing|unexpected) adapter keys")
        try:
            model = PeftModel.from_pretrained(base, adapter.source, **adapter.pinned)
        except (RuntimeError, UserWarning) as error:
            raise InputError(
                f"The adapter {adapter.source} does not fit its base: "
                f"{str(error)[:300]} Name the right one with --base-model."
            ) from None
    if added and not _filled(model.get_base_model(), added):
        raise InputError(
            f"The tokenizer of {adapter.source} has {len(added):,} more tokens than its base, and the "
            "adapter holds no embeddings for them. Save it with save_embedding_layers=True, or name the "
            "base that has them with --base-model."
        )
    return model.get_base_model()


@torch.no_grad()
def _make_room(base: Any, added: range) -> None:
    """Add embeddings of NaN, not random ones, so that any which the adapter does not fill is noticed."""
    base.resize_token_embeddings(added.stop, mean_resizing=False)
    for layer in (base.get_input_embeddings(), base.get_output_embeddings()):
        layer.weight[added.start :] = torch.nan


@torch.no_grad()
def _filled(model: Any, added: range) -> bool:
    tokens = torch.tensor([added[:1]], device=model.device)
    rows = model.get_input_embeddings()(torch.tensor(added, device=model.device))
    return not (rows.isnan().any() or model(tokens).logits.isnan().any())
