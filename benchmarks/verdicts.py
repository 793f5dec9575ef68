"""A release gate under --until-decided, against lm-evaluation-harness scoring both models on everything."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from lm_eval.models.huggingface import HFLM
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.choice import likelihoods, peer_likelihoods, peer_of
from benchmarks.common import THREADS, Timing, agree, forward_floor, fresh_suite, public, timed
from harness.choice.plan import plan_of
from harness.models.local.layouts import trie_size
from harness.models.options import ModelEntry

BASE, ACVA = "smollm2-135m", "benchmarks/acva_test.jsonl"
_COMPARED = 16


def train_lora(base: ModelEntry, folder: Path) -> None:
    """A light adapter: peft's defaults, and one pass over 32 starter questions with their answers."""
    with fresh_suite(data=["starter-questions"], limit=32) as suite:
        texts = [f"{one.text} {one.options[one.gold]}" for one in suite.load("starter-questions").rows]
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(base.source, revision=base.revision)
    weights = AutoModelForCausalLM.from_pretrained(base.source, revision=base.revision, dtype=torch.float32)
    model = get_peft_model(weights, LoraConfig(task_type="CAUSAL_LM", revision=base.revision))
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=5e-5)
    for text in texts:
        tokens = tokenizer(text, return_tensors="pt").input_ids
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)


def gate() -> Timing:
    """Miqyas's time is that of the whole pytest command, from an empty store to the report."""
    data = public(ACVA)
    with tempfile.TemporaryDirectory() as parent, fresh_suite(data=[data], audit=["cloze"]) as suite:
        adapter, results = Path(parent, "lora"), Path(parent, "results")
        train_lora(suite.models[BASE], adapter)
        options = {"model": adapter, "baseline": BASE, "data": data, "audit": "cloze", "max-drop": 0.02}
        options |= {"store": Path(parent, "store"), "results": results, "device": "cpu", "threads": THREADS}
        command = [sys.executable, "-m", "pytest", "--until-decided"]
        command += [f"--{name}={value}" for name, value in options.items()]
        _, seconds = timed(lambda: subprocess.run(command, capture_output=True, check=False))
        evaluations = json.loads((results / "record.json").read_bytes())["evaluations"]
        (verdict,) = (one["gate"] for one in evaluations if one.get("gate"))
        answered = [json.loads(line) for line in (results / "responses.jsonl").read_bytes().splitlines()]

        local = suite.local(BASE)
        requests, peer = plan_of(suite.load(suite.pairs[0].data), suite.settings).requests, peer_of(local)
        pairs = [(request.plain(), text) for request in requests for text in request.continuations]
        scored = peer_likelihoods(peer, pairs, (4, 16, 64), 256)
        tuned = HFLM(peer.model, tokenizer=peer.tokenizer, device="cpu")
        tuned.model.load_adapter(adapter)
        sample = answered[:: len(answered) // _COMPARED]
        theirs = likelihoods(
            tuned, [(row["prompt"], f" {one}") for row in sample for one in row["options"]], 1
        )
        ours = [logprob for row in sample for logprob in row["logprobs"]]
        asked = {f"{row['id']}/cloze" for row in answered}
        queries = local.loader.tokenizer.queries([request for request in requests if request.id in asked])
    tokens = trie_size({one.tokens[:-1] for query in queries for one in query.continuations})
    return Timing(
        ours_s=seconds,
        baseline_s=2 * scored.seconds,
        floor_s=2 * forward_floor(peer.model, tokens),
        work=f"{BASE} against a LoRA of it, by cloze: {verdict['verdict']} after "
        f"{verdict['questions_used']:,} of {len(requests):,} questions of ACVA",
        baseline=f"lm-eval on the distinct questions, in batches of {scored.size}, twice",
        agreement=agree(
            "largest difference in the adapter's log-likelihoods",
            max(abs(a - b) for a, b in zip(ours, theirs, strict=True)),
            1e-3,
        ),
        more=scored.details("one model"),
    )
