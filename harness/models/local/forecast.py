"""What a job will cost, from the model's configuration and tokenizer alone."""

import math
import timeit

import numpy as np
from huggingface_hub import HfApi

from harness.core.errors import InputError
from harness.core.text import rounded, size
from harness.data.messages import counted
from harness.data.requests import Request
from harness.models.local.checkpoints import Checkpoint
from harness.models.local.layouts import trie_size
from harness.models.local.model import LocalModel
from harness.models.local.placement import memory_needed
from harness.store.bundles import Targets

_REPLY_BYTES = 250


def forecast(model: LocalModel, work: Targets | list[Request]) -> dict[str, str]:
    loader, facts = model.loader, model.loader.facts
    if isinstance(work, list):
        done = model.stored_answers(work) is not None
        prompts, disk = _prompts(model, work), _REPLY_BYTES * len(work)
    else:
        done = model.stored_bundle(work) is not None
        targets = {target for rows in model.as_read(work).values() for target in rows}
        examples = loader.tokenizer.examples(list(targets))
        prompts = {example.encoding.ids for example in examples}
        states = len(
            {
                hash((example.encoding.ids[: None if loader.is_encoder else site + 1], site))
                for example in examples
                for site in example.sites
            }
        )
        disk = states * (1 + facts["blocks"]) * facts["width"] * (2 if loader.dtype == "bfloat16" else 4)
    tokens = sum(map(len, prompts))
    return {
        "tokens": (
            f"{tokens:,} in {len(prompts):,} distinct prompts; "
            f"{trie_size(prompts) if facts['batching'] == 'trie' else tokens:,} to compute"
        ),
        "download": size(sum(map(_download_bytes, {loader.checkpoint, loader.weights}))),
        "memory": f"about {size(memory_needed(loader.weight_bytes()))} on {loader.device}, in {loader.dtype}",
        "disk": "already stored" if done else f"about {size(disk)}, less what is already stored",
    }


def effort(model: LocalModel, sample: list[Request], count: int) -> str:
    """The tokens that `count` requests like these take, and on a CPU about how long."""
    loader, prompts = model.loader, _prompts(model, sample)
    read = trie_size(prompts) if loader.facts["batching"] == "trie" else sum(map(len, prompts))
    read, written = (round(n * count / len(sample)) for n in (read, sum(one.max_tokens for one in sample)))
    tokens = f"about {rounded(read)} tokens to read" + f" and up to {rounded(written)} to write" * bool(
        written
    )
    if loader.device != "cpu":
        return tokens
    parameters = loader.weight_bytes() / (4 if loader.dtype == "float32" else 2)
    minutes = 2 * parameters * (read + written) / _matrix_rate() / 60
    return (
        f"{tokens}, or roughly "
        + (f"{minutes / 60:,.0f} hours" if minutes > 120 else counted(math.ceil(minutes), "minute"))
        + " on this processor"
    )


def _prompts(model: LocalModel, requests: list[Request]) -> set[tuple[int, ...]]:
    queries = model.loader.tokenizer.queries(requests)
    return {t for q in queries for t in [one.tokens[:-1] for one in q.continuations] or [q.prompt]}


def _matrix_rate() -> float:
    """The operations a second of a matrix product, as measured now."""
    matrix = np.ones((1024, 1024), np.float32)
    return 2 * len(matrix) ** 3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=4))


def _download_bytes(checkpoint: Checkpoint) -> int:
    if checkpoint.local or checkpoint.has_weights_at_hand():
        return 0
    try:
        files = (
            HfApi().model_info(checkpoint.source, revision=checkpoint.revision, files_metadata=True).siblings
        )
    except Exception as error:  # The client lets its transport's errors through, and they share no base.
        raise InputError(
            f"The hub did not list the files of {checkpoint.source} ({type(error).__name__})."
        ) from None
    sizes = {file.rfilename: file.size or 0 for file in files or [] if "/" not in file.rfilename}
    in_format = [
        sum(count for name, count in sizes.items() if name.endswith(suffix) and "model" in name)
        for suffix in (".safetensors", ".bin")
    ]
    return in_format[0] or in_format[1]
