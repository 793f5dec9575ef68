"""Requests in, replies out: by a decoder's next tokens, or by an encoder's masked ones."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial

from harness.data.minimal_pairs import TOO_LONG
from harness.data.requests import Reply, Request
from harness.models.local import masking, reference
from harness.models.local.answering import answer
from harness.models.local.loading import Loader
from harness.runtime.machine import Machine
from harness.runtime.progress import say

Keep = Callable[[Request, Sequence[float]], None]
"""Takes a request and its likelihoods by the reference forward."""


def ask(
    loader: Loader, machine: Machine, keep: Keep | None, requests: Sequence[Request]
) -> Generator[dict[int, Reply], None, None]:
    """Replies by index, a group at a time. With `keep`, a few requests are first run alone."""
    tokenizer = loader.tokenizer
    too_long = list(map(tokenizer.is_counted_out, requests))
    if any(too_long):
        yield {index: Reply(note=TOO_LONG) for index, is_long in enumerate(too_long) if is_long}
    if not (places := [index for index, is_long in enumerate(too_long) if not is_long]):
        return
    asked = [requests[index] for index in places]
    if loader.is_encoder:
        tasks = masking.tasks(tokenizer, asked)
        alone, together = partial(reference.masked_logprobs, tasks=tasks), partial(masking.score, asked=tasks)
    else:
        queries = tokenizer.queries(asked)
        alone = partial(reference.logprobs, queries=queries)
        together = partial(answer, tokenizer=tokenizer, queries=queries)
        if start := tokenizer.start_left_out(asked):
            say(
                f"{loader.name} was trained with {start} first. The official audit leaves it out, as "
                "lm-eval does, so it may score lower there."
            )
    with loader.engine(machine) as engine:
        if keep:
            for index, logprobs in alone(engine).items():
                keep(asked[index], logprobs)
        with closing(together(engine)) as groups:  # Passes under way end before the model is unloaded.
            yield from ({places[at]: reply for at, reply in group.items()} for group in groups)
