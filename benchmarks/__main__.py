"""`python -m benchmarks [NAME ...]` prints each ratio and adds it to results/benchmarks.json."""

import argparse
import json
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, lru_cache
from pathlib import Path

import torch
from transformers import Qwen3Config

from benchmarks import choice, encoders, generation, pairs, probes, verdicts
from benchmarks.common import THREADS, Timing, processor, public
from benchmarks.extraction import Extraction
from benchmarks.simulated import save_untrained
from harness.core.errors import InputError
from harness.runtime.allocator import keep_freed_memory
from harness.runtime.files import write_atomically

OUTPUT = Path("results/benchmarks.json")
float32 = cache(Extraction)
probing = lru_cache(1)(probes.Protocol)


def qwen_shape() -> Timing:
    """Qwen3-0.6B's shape with random weights, and SmolLM2's tokenizer."""
    config = Qwen3Config(
        hidden_size=1024,
        intermediate_size=3072,
        num_hidden_layers=28,
        num_attention_heads=16,
        num_key_value_heads=8,
        head_dim=128,
        tie_word_embeddings=True,
    )
    with tempfile.TemporaryDirectory() as parent:
        save_untrained(config, folder := Path(parent, "qwen3-shape"))
        return Extraction(str(folder), data=["starter-words"], limit=120).against_peer(16)


def treebank() -> Timing:
    """The first 60 sentences: a sample of words would share few of them."""
    sentences = Path(public("treebanks/ar_pud-ud-test.conllu")).read_text("utf-8").split("\n\n")
    with tempfile.TemporaryDirectory() as parent:
        path = Path(parent, "ar_pud.conllu")
        path.write_text("\n\n".join(sentences[:60]) + "\n\n", "utf-8")
        return Extraction(data=[str(path)], prompt=["sentence"]).against_peer(16, (1, 4))


BENCHMARKS: dict[str, tuple[float | None, Callable[[], Timing]]] = {
    "verdict-gate": (10, verdicts.gate),
    "extract-float32": (12, lambda: float32().against_recipe(48)),
    "extract-peer": (3, lambda: float32().against_peer(192)),
    "extract-bfloat16": (8, lambda: Extraction(dtype="bfloat16").against_recipe(32)),
    "encoder-sentences": (1, encoders.sentences),
    "probe-576": (30, lambda: probing(576, 30).against_recipe([("random", 0), ("lemma-heldout", 1)])),
    "probe-576-script": (1, lambda: probing(576, 30).against_script()),
    "probe-4096": (35, lambda: probing(4096, 8).against_recipe([("lemma-heldout", 1)])),
    "probe-4096-script": (1, lambda: probing(4096, 8).against_script()),
    "choice-both": (5, lambda: choice.position_audit(choice.EGYPT, 50, text=True, sample=32)),
    "choice-likelihood": (3, lambda: choice.position_audit(choice.EGYPT, 50, text=False, sample=32)),
    "choice-cloze": (3, lambda: choice.cloze(120)),
    "choice-5-shot": (5, lambda: choice.five_shot(150)),
    "choice-official": (None, lambda: choice.official(300)),
    "generate-long": (1, lambda: generation.long_replies(160)),
    "pairs-blimp": (2, pairs.blimp),
    "unseen-smollm2-360m": (
        2,
        lambda: Extraction("smollm2-360m", data=["starter-words"], limit=150).against_peer(32),
    ),
    "unseen-qwen3-shape": (2, qwen_shape),
    "unseen-treebank": (2, treebank),
    "unseen-exams": (2, lambda: choice.position_audit(choice.EXAMS, 20, text=True, sample=16)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no benchmark {', '.join(unknown)}")
    keep_freed_memory()  # As under pytest. The baselines gain from it too.
    torch.set_num_threads(THREADS)
    results = json.loads(OUTPUT.read_text()) if OUTPUT.exists() and len(names) < len(BENCHMARKS) else {}
    for name in names:
        target, run = BENCHMARKS[name]
        try:
            timing = run()
        except InputError as error:
            print(f"{name}: not run. {error}", flush=True)
            continue
        ratio, share = timing.baseline_s / timing.ours_s, timing.floor_s / timing.ours_s
        results[name] = {
            "ratio": ratio,
            "target": target,
            "share_of_floor": share,
            "processor": processor(),
            "threads": THREADS,
            **asdict(timing),
        }
        write_atomically(OUTPUT, json.dumps(results, indent=1).encode())
        verdict = "" if target is None else f" (target {target}x: {'met' if ratio >= target else 'MISSED'})"
        print(
            f"{name}: {ratio:.1f}x{verdict}, on {THREADS} threads of {processor()}\n  {timing.ours_s:.1f} s, "
            f"at {share:.0%} of the floor's speed: {timing.work}\n"
            f"  {timing.baseline_s:.1f} s: {timing.baseline}\n  {timing.agreement}",
            flush=True,
        )


if __name__ == "__main__":
    main()
