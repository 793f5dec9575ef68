"""The reference forward: one sequence by the model's plain forward pass, with none of the engine's layouts.

Every run stores these results for a few of its own prompts, and its checks compare the engine's with them.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from inspect import signature
from typing import Any

import torch
from torch import Tensor, nn

from harness.models.local.engine import Engine, LastBlockDone, torch_threads
from harness.models.local.masking import Task
from harness.models.local.tokenization import Continuation, Query, Tokens


def states(engine: Engine, tokens: Tokens) -> Tensor:
    """(1 + n_blocks, len(tokens), width): the embedding output, then each block's."""
    found: list[Tensor] = []

    def before(_block: nn.Module, args: tuple, kwargs: dict[str, Any]) -> None:
        found.append((args[0] if args else kwargs["hidden_states"]).to("cpu", copy=True))

    def after(_block: nn.Module, _args: tuple, output: Any) -> None:
        found.append((output if isinstance(output, Tensor) else output[0]).to("cpu", copy=True))
        if len(found) > len(engine.blocks):
            raise LastBlockDone

    with ExitStack() as hooks, suppress(LastBlockDone):
        hooks.enter_context(engine.blocks[0].register_forward_pre_hook(before, with_kwargs=True))
        for block in engine.blocks:
            hooks.enter_context(block.register_forward_hook(after))
        _forward(engine, tokens)
    return torch.cat(found).float()


def logprobs(engine: Engine, queries: Sequence[Query]) -> dict[int, list[float]]:
    """The likelihoods of the shortest and the longest query with labels, and with continuations, by index."""
    after = cache(partial(_table, engine, rows=1))

    def of_label(prompt: Tokens, spellings: Sequence[Tokens]) -> float:
        each = [sum(after(prompt + own[:n])[0, token] for n, token in enumerate(own)) for own in spellings]
        return torch.tensor(each).logsumexp(0).item()

    def of_continuation(one: Continuation) -> float:
        table = _table(engine, one.tokens[:-1], len(one.scored))
        return sum(row[token].item() for row, token in zip(table, one.scored, strict=True))

    labelled = _extremes({i: len(query.prompt) for i, query in enumerate(queries) if query.labels})
    continued = _extremes({i: query.length for i, query in enumerate(queries) if query.continuations})
    return {i: [of_label(queries[i].prompt, label) for label in queries[i].labels] for i in labelled} | {
        i: list(map(of_continuation, queries[i].continuations)) for i in continued
    }


def masked_logprobs(engine: Engine, tasks: Sequence[Task]) -> dict[int, list[float]]:
    """An encoder's scores for the shortest and the longest task, by index."""
    sizes = {i: len(task.encodings[0].ids) for i, task in enumerate(tasks) if not task.unfit}
    return {
        index: [
            sum(
                _forward(engine, one.input.tokens)[one.position].float().log_softmax(0)[one.token].item()
                for one in text
            )
            for text in tasks[index].readings
        ]
        for index in (_extremes(sizes) if engine.has_head else ())
    }


def _extremes(sizes: Mapping[int, int]) -> set[int]:
    order = sorted(sizes, key=sizes.__getitem__)
    return {*order[:1], *order[-1:]}


def _table(engine: Engine, tokens: Tokens, rows: int) -> Tensor:
    """The (rows, vocabulary) log-probabilities after each of a decoder's last tokens."""
    last = {"logits_to_keep": rows} if "logits_to_keep" in signature(engine.model.forward).parameters else {}
    return _forward(engine, tokens, **last)[-rows:].float().log_softmax(-1).cpu()


@torch.inference_mode()
def _forward(engine: Engine, tokens: Tokens, **more: int) -> Tensor:
    ids = torch.tensor([tokens], device=engine.device)
    with torch_threads(engine.threads):
        return engine.model(
            input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False, **more
        ).logits[0]
