"""Long replies, as under --thinking: Miqyas against transformers' batched `generate()`, in float32."""

from itertools import product

from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.common import Timing, agree, batched, forward_floor, fresh_suite, timed
from harness.data.requests import Request
from harness.models.local.layouts import trie_size

_TASKS = (
    "Write a long essay about {}.",
    "Explain in detail, step by step, what a student should know about {}.",
    "Write a long story that involves {}.",
    "List twenty facts about {}, and explain each of them.",
    "Plan a course of ten lessons on {}.",
    "Describe the history of {} from its beginnings to the present day.",
)
_TOPICS = (
    "the Nile",
    "algebra",
    "Arabic poetry",
    "astronomy",
    "the silk trade",
    "coffee",
    "maps",
    "medicine",
)


def long_replies(max_tokens: int, name: str = "smollm2-135m") -> Timing:
    """The default model does not think, so it is asked for essays. `generate()` pads on the left."""
    texts = [task.format(topic) for task, topic in product(_TASKS, _TOPICS)]
    requests = [Request(id=text, text=text, max_tokens=max_tokens) for text in texts]
    with fresh_suite(model=[name]) as suite:
        local = suite.local(name)
        weights = local.loader.weights
        replies, seconds = timed(lambda: local.answer(requests))
        prompts = [query.prompt for query in local.loader.tokenizer.queries(requests)]
    model = AutoModelForCausalLM.from_pretrained(weights.source, dtype="float32", **weights.pinned)
    tokenizer = AutoTokenizer.from_pretrained(weights.source, padding_side="left", **weights.pinned)

    def generate(batch: list[int]) -> list[str]:
        inputs = tokenizer.pad({"input_ids": [list(prompts[n]) for n in batch]}, return_tensors="pt")
        written = model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        return tokenizer.batch_decode(written[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)

    lengths = {n: len(prompt) + max_tokens for n, prompt in enumerate(prompts)}
    peer = batched(generate, lengths, (len(texts) // 3, len(texts)), 1)
    steps = sum(len(tokenizer.tokenize(reply.text)) for reply in replies)
    differing = sum(text != replies[n].text for n, text in peer.results.items())
    return Timing(
        ours_s=seconds,
        baseline_s=peer.seconds,
        floor_s=forward_floor(model, trie_size(prompts) + steps, steps),
        work=f"{name}, {len(texts)} replies of up to {max_tokens} tokens, {steps:,} in all",
        baseline=f"generate(), in batches of {peer.size}",
        agreement=agree(f"texts that differ, of {len(peer.results)}", differing, 0),
        more=peer.details("generate()"),
    )
