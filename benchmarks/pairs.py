"""Scoring minimal pairs: Miqyas against lm-evaluation-harness and minicons, on BLiMP, in float32."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

from minicons.scorer import IncrementalLMScorer

from benchmarks.choice import likelihoods, peer_of
from benchmarks.common import Timing, agree, batched, forward_floor, fresh_suite, public, timed
from harness.data.requests import Request
from harness.models.local.layouts import trie_size


def blimp() -> Timing:
    """Miqyas scores every pair, and its time includes loading the model and storing the scores."""
    with fresh_suite(data=[str(Path(public("blimp/wh_island.jsonl")).parent)]) as suite:
        (pair,) = suite.pairs
        local, requests = suite.local(pair.model), [row.request() for row in suite.load(pair.data).rows]
        lm_eval = peer_of(local)
        replies, seconds = timed(lambda: local.answer(requests))
        queries = local.loader.tokenizer.queries(requests)
    texts = [text for request in requests for text in request.continuations]
    ours = dict(zip(texts, (logprob for reply in replies for logprob in reply.logprobs or ()), strict=True))
    inputs = dict(zip(texts, (one.tokens[:-1] for q in queries for one in q.continuations), strict=True))
    lengths = {text: len(tokens) for text, tokens in inputs.items()}
    minicons = IncrementalLMScorer(lm_eval.model, "cpu", tokenizer=lm_eval.tokenizer)

    def by_lm_eval(batch: list[str]) -> list[float]:
        return likelihoods(lm_eval, [("", text) for text in batch], len(batch))

    def by_minicons(batch: list[str]) -> list[float]:
        return minicons.sequence_score(batch, reduction=lambda own: own.sum().item(), bos_token=True)

    peers = {
        name: batched(score, lengths, (16, 48, 96), 192)
        for name, score in (("lm-eval", by_lm_eval), ("minicons", by_minicons))
    }
    agreement = [
        _agreement(name, [abs(ours[text] - own) for text, own in peer.results.items()])
        for name, peer in peers.items()
    ]
    faster, nodes = min(peers, key=lambda name: peers[name].seconds), trie_size(inputs.values())
    return Timing(
        ours_s=seconds,
        baseline_s=peers[faster].seconds,
        floor_s=forward_floor(lm_eval.model, nodes, nodes),
        work=f"{pair.model}, {len(requests):,} pairs of BLiMP",
        baseline=f"{faster}, distinct sentences sorted by length, in batches of {peers[faster].size}",
        agreement="; ".join([_exactness(list(peers[faster].results)), *agreement]),
        more=peers["lm-eval"].details("lm-eval") | peers["minicons"].details("minicons"),
    )


def _agreement(peer: str, gaps: Sequence[float]) -> str:
    """How far the timed model's log-probabilities are from a peer's.

    After a few first words, SmolLM2 magnifies float32's rounding until transformers differs from itself by
    0.01, with and without batching. So its largest difference is reported, and `_exactness` holds the limit.
    """
    missed = f"{sum(gap > 1e-3 for gap in gaps)} of {len(gaps)} above 1e-3, largest {max(gaps):.2g}"
    return f"{agree(f'median difference from {peer}', median(gaps), 1e-3)}, {missed}"


def _exactness(texts: Sequence[str]) -> str:
    """Every sentence's log-probability is within 1e-3 of lm-eval's, on a model that rounds tamely."""
    with fresh_suite(model=["distilgpt2"]) as suite:
        local = suite.local("distilgpt2")
        replies = local.answer([Request.likelihood_of((text,), id=text) for text in texts])
        peer = peer_of(local)
    theirs = likelihoods(peer, [("", text) for text in texts], 48)
    ours = (logprob for reply in replies for logprob in reply.logprobs or ())
    gap = max(abs(own - score) for own, score in zip(ours, theirs, strict=True))
    return agree("distilgpt2's largest difference from lm-eval", gap, 1e-3)
