"""An encoder's states for every word of a treebank, against a careful batched script."""

from functools import partial

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from benchmarks.common import Timing, agree, batched, best_rate, fresh_suite, public, timed
from harness.core.grouping import by_key
from harness.probing.interfaces import States
from harness.probing.options import Interface
from harness.runtime.jobs import jobs


def sentences(name: str = "mbert") -> Timing:
    """The script runs each sentence once, with no head or pooler, and finds words by their offsets."""
    treebank = public("treebanks/ar_pud-ud-test.conllu")
    with fresh_suite(model=[name], data=[treebank], prompt=["sentence"]) as suite:
        (job,), local = jobs(suite), suite.local(name)
        weights = local.loader.weights
        bundle, seconds = timed(partial(local.bundle, job.work))
        examples = bundle.examples("sentence")
        means = States(bundle, Interface(prompt="sentence", site="target-mean"))
        ours = np.stack([means.at(n)[means.of_row].astype(np.float32) for n in range(1 + bundle.n_blocks)], 1)
    tokenizer = AutoTokenizer.from_pretrained(weights.source, **weights.pinned)
    model = AutoModel.from_pretrained(weights.source, add_pooling_layer=False, **weights.pinned)
    rows = by_key((example.target.prompt, row) for row, example in enumerate(examples))

    def read(texts: list[str]) -> list[torch.Tensor]:
        """For each text, its words' (n_words, layers, width) means over their tokens."""
        inputs = tokenizer(texts, padding=True, return_tensors="pt")
        hidden = torch.stack(model(**inputs, output_hidden_states=True).hidden_states, dim=2)

        def mean(n: int, row: int) -> torch.Tensor:
            target, spans = examples[row].target, enumerate(inputs.encodings[n].offsets)
            own = [i for i, (start, end) in spans if max(start, target.start) < min(end, target.end)]
            return hidden[n, own].mean(dim=0)

        return [torch.stack([mean(n, row) for row in rows[text]]) for n, text in enumerate(texts)]

    lengths = {text: len(examples[own[0]].encoding.ids) for text, own in rows.items()}
    script = batched(read, lengths, (8, 32), 128)
    worst = max(
        (
            np.linalg.norm(own.numpy() - ours[rows[text]], axis=-1)
            / np.linalg.norm(ours[rows[text]], axis=-1)
        ).max()
        for text, own in script.results.items()
    )
    return Timing(
        ours_s=seconds,
        baseline_s=script.seconds,
        floor_s=2
        * sum(lengths.values())
        * model.num_parameters(exclude_embeddings=True)
        / best_rate("float32"),
        work=f"{name}, {len(examples):,} words of Arabic-PUD in their sentences",
        baseline=f"a script that runs each sentence once, sorted by length, in batches of {script.size}",
        agreement=agree("largest relative distance of a word's mean state", float(worst), 1e-3),
        more=script.details("the script"),
    )
