"""Answering questions: Miqyas against lm-evaluation-harness, on the same prompts, in float32."""

import csv
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks.arabicmmlu import utils as task

from benchmarks.common import Batched, Timing, agree, batched, forward_floor, fresh_suite, public, timed
from harness.choice.plan import plan
from harness.core.grouping import by_key
from harness.data.requests import Request
from harness.models.local.layouts import trie_size
from harness.models.local.model import LocalModel

EGYPT, EXAMS = "arabicmmlu-egypt/ArabicMMLUs.csv", "exams-arabic/exam_test.jsonl"

Scored = tuple[str, str]
"""A prompt, and a text to score after it."""


def peer_of(model: LocalModel) -> HFLM:
    weights = model.loader.weights
    return HFLM(weights.source, device="cpu", dtype="float32", logits_cache=True, **weights.pinned)


def instance(kind: str, *arguments: Any) -> Instance:
    return Instance(request_type=kind, doc={}, arguments=arguments, idx=0)


def likelihoods(peer: HFLM, pairs: Sequence[Scored], batch_size: int) -> list[float]:
    peer.batch_size_per_gpu = batch_size
    asked = [instance("loglikelihood", *pair) for pair in pairs]
    return [score for score, _ in peer.loglikelihood(asked, disable_tqdm=True)]


def peer_likelihoods(peer: HFLM, pairs: Iterable[Scored], sizes: Sequence[int], sample: int) -> Batched:
    """Texts that differ only in their last token go together, so that lm-eval runs them once."""
    by_input = by_key((tuple(chain(*peer._encode_pair(*pair)))[:-1], pair) for pair in dict.fromkeys(pairs))

    def score(inputs: list[tuple[int, ...]]) -> list[dict[Scored, float]]:
        asked = [pair for tokens in inputs for pair in by_input[tokens]]
        found = dict(zip(asked, likelihoods(peer, asked, len(inputs)), strict=True))
        return [{pair: found[pair] for pair in by_input[tokens]} for tokens in inputs]

    return batched(score, {tokens: len(tokens) for tokens in by_input}, sizes, sample)


class Answering:
    """Miqyas's time includes loading the model and storing its replies; lm-eval's does not."""

    def __init__(self, data: str, limit: int, audit: str, *, text: bool, **options: Any) -> None:
        with fresh_suite(
            data=[public(data)], limit=limit, audit=[audit], likelihood_only=not text, **options
        ) as suite:
            (pair,) = suite.pairs
            self.questions, local = suite.load(pair.data).rows, suite.local(pair.model)
            self.requests = plan(self.questions, suite.settings).requests
            self.peer = peer_of(local)
            self.replies, self._seconds = timed(lambda: local.answer(self.requests))
            self._queries = local.loader.tokenizer.queries(self.requests)
        scored = {one for query in self._queries for one in query.continuations}
        prompts = {one.tokens[:-1] for one in scored} or {query.prompt for query in self._queries}
        heads = {one.tokens[:end] for one in scored for end in range(one.start, len(one.tokens))} or prompts
        steps = len(prompts) * (3 if text else 0)
        self._floor = forward_floor(self.peer.model, trie_size(prompts) + steps, len(heads) + steps)
        shots = f", {options['shots']}-shot" if "shots" in options else ""
        self._work = f"{pair.model}, {audit}{shots}, {len(self.requests)} prompts from "
        self._work += f"{limit} questions of {pair.data}"

    @cached_property
    def prompts(self) -> list[str]:
        return [self.peer.apply_chat_template(r.messages()) if r.chat else r.plain() for r in self.requests]

    def peer_likelihoods(self, sizes: Sequence[int], sample: int) -> Batched:
        pairs = (
            (prompt, text)
            for prompt, request in zip(self.prompts, self.requests, strict=True)
            for texts in _options(request)
            for text in texts
        )
        return peer_likelihoods(self.peer, pairs, sizes, sample)

    def peer_texts(self, sizes: Sequence[int], sample: int) -> Batched[str, str]:
        def write(prompts: list[str]) -> list[str]:
            self.peer.batch_size_per_gpu = len(prompts)
            settings = {"until": [], "max_gen_toks": 4, "do_sample": False}
            asked = [instance("generate_until", prompt, settings) for prompt in prompts]
            return self.peer.generate_until(asked, disable_tqdm=True)

        lengths = {prompt: len(q.prompt) for prompt, q in zip(self.prompts, self._queries, strict=True)}
        return batched(write, lengths, sizes, sample)

    def timing(self, scored: Batched, written: Batched[str, str] | None = None) -> Timing:
        seconds, more, agreement = scored.seconds, scored.details("likelihoods"), self._agreement(scored)
        baseline = f"lm-eval, in batches of {scored.size}"
        if written:
            ours = {prompt: reply.text for prompt, reply in zip(self.prompts, self.replies, strict=True)}
            differing = sum(text != ours[prompt] for prompt, text in written.results.items())
            agreement += "; " + agree(f"texts that differ, of {len(written.results)}", differing, 0)
            seconds, more = seconds + written.seconds, more | written.details("texts")
            baseline += f" for likelihoods and {written.size} for text"
        return Timing(
            ours_s=self._seconds,
            baseline_s=seconds,
            floor_s=self._floor,
            work=self._work,
            baseline=baseline,
            agreement=agreement,
            more=more,
        )

    def _agreement(self, scored: Batched) -> str:
        """lm-eval scores the newline that ends a chat prompt with the label, so all labels shift alike."""
        theirs, gaps = {pair: s for own in scored.results.values() for pair, s in own.items()}, []
        for prompt, request, reply in zip(self.prompts, self.requests, self.replies, strict=True):
            if own := [
                ours - np.logaddexp.reduce([theirs[prompt, text] for text in texts])
                for ours, texts in zip(reply.logprobs or (), _options(request), strict=True)
                if all((prompt, text) in theirs for text in texts)
            ]:
                gaps.append(np.ptp(own) if request.chat else np.abs(own).max())
        what = "log-likelihood ratio of labels" if self.requests[0].chat else "log-likelihood"
        return agree(f"largest difference in a {what}, over {len(gaps)} prompts", max(gaps), 1e-3)


def _options(request: Request) -> Sequence[Sequence[str]]:
    """For each option, the texts whose probabilities add up to its own."""
    return request.labels or [(text,) for text in request.continuations]


def position_audit(data: str, limit: int, *, text: bool, sample: int) -> Timing:
    run = Answering(data, limit, "option-position", text=text)
    scored = run.peer_likelihoods((1, 4, 16), sample)
    return run.timing(scored, run.peer_texts((4, 16), sample) if text else None)


def official(limit: int) -> Timing:
    """The prompts are also compared with those that lm-eval makes from the file's rows."""
    run = Answering(EGYPT, limit, "official", text=False)
    with Path(public(EGYPT)).open(encoding="utf-8-sig", newline="") as file:
        rows = {row["ID"]: row for row in csv.DictReader(file)}
    theirs = [
        (task.doc_to_text(doc), tuple((f" {label}",) for label in task.doc_to_choice(doc)))
        for doc in (rows[question.id] for question in run.questions)
    ]
    differing = sum(own != (r.text, r.labels) for own, r in zip(theirs, run.requests, strict=True))
    agree("prompts that differ", differing, 0)
    return run.timing(run.peer_likelihoods((1, 4, 16), 16))


def cloze(limit: int) -> Timing:
    run = Answering(EGYPT, limit, "cloze", text=False)
    return run.timing(run.peer_likelihoods((1, 4, 16), 32))


def five_shot(limit: int) -> Timing:
    """lm-eval's ArabicMMLU prompt."""
    run = Answering(EGYPT, limit, "official", text=False, shots=5, shots_from=public(EGYPT))
    return run.timing(run.peer_likelihoods((1, 4), 4))
