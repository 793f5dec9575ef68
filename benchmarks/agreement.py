"""`python -m benchmarks.agreement [NAME ...]` checks real scores against lighteval and lm-eval."""

import csv
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import lm_eval
import numpy as np
import yaml
from datasets import Dataset, DatasetDict
from lighteval.metrics.metrics_sample import LoglikelihoodAcc
from lighteval.metrics.normalizations import LogProbCharNorm
from lighteval.models.model_output import ModelResponse
from lighteval.tasks.multilingual.tasks import arabic
from lighteval.tasks.prompt_manager import PromptManager
from lm_eval.api.task import ConfigurableTask
from lm_eval.models.huggingface import HFLM

from benchmarks.choice import EGYPT, EXAMS, instance, peer_of
from benchmarks.common import agree, fresh_suite, public
from harness.choice.audit import Audit
from harness.choice.leaderboard import put_as_leaderboard
from harness.choice.options import ChoiceOptions
from harness.choice.plan import plan_of
from harness.data.options import DataEntry
from harness.data.records import Question
from harness.data.sources import load_questions

TOLERANCE = 1e-3
Line = dict[str, Any]


@contextmanager
def audited(data: str, audit: str, limit: int) -> Iterator[tuple[Audit, HFLM]]:
    with fresh_suite(data=[public(data)], audit=[audit], limit=limit) as suite:
        (pair,) = suite.pairs
        found = suite.evaluation(pair)
        assert isinstance(found, Audit)
        yield found, peer_of(suite.local(pair.model))


def lines_of(data: str) -> dict[str, Line]:
    """A file's rows by id, as the hub would give them."""
    with Path(public(data)).open(encoding="utf-8-sig", newline="") as file:
        if data == EGYPT:
            return {row["ID"]: {k: v or None for k, v in row.items()} for row in csv.DictReader(file)}
        return {row["id"]: row | {"subject": row["id"].rpartition("-")[0]} for row in map(json.loads, file)}


def prompts() -> str:
    """Every question of both files; and the tasks whose files are not at hand, on those questions."""
    pairs = []
    for data, function in ((EGYPT, arabic.arabic_mmlu_pfn), (EXAMS, arabic.arabic_exams_pfn)):
        lines, questions = lines_of(data), load_questions(DataEntry(path=public(data)), ChoiceOptions())
        planned = plan_of(questions, ChoiceOptions(audit=("leaderboard",)))
        pairs += [(prompt, function(lines[prompt.id])) for prompt in planned.prompts]
        for question in questions.rows:
            if data == EGYPT:
                pairs.append(
                    (put_as_leaderboard(question, "madinah_qa"), arabic.madinah_qa_pfn(lines[question.id]))
                )
            pairs += [(put_as_leaderboard(q, task), doc) for task, q, doc in _as_other_tasks(question)]
    differing = sum(
        (ours.prompt, list(ours.option_labels), ours.gold) != (doc.query, doc.choices, doc.gold_index)
        for ours, doc in pairs
    )
    return agree(f"of {len(pairs):,} prompts, those that differ in text, labels or key", differing, 0)


def _as_other_tasks(question: Question) -> Iterator[tuple[str, Question, Any]]:
    text, options, gold = question.text, question.as_written, question.gold
    if not all(options):
        return
    solutions = {f"sol{n}": option for n, option in enumerate(options, 1)}
    yield "alghafa", question, arabic.alghafa_pfn({"query": text, "label": gold, **solutions})
    yield (
        "arabic_mmlu_ht",
        question,
        arabic.arabic_mmlu_ht_pfn({"question": text, "choices": options, "answer": gold}),
    )
    if len(options) == 3:
        line = {"Question": text, "Answer": "أبج"[gold], **dict(zip("ABC", options, strict=True))}
        yield "aratrust", question, arabic.aratrust_pfn(line)


def leaderboard(data: str, function: Callable[[Line], Any], limit: int = 300) -> str:
    """lighteval makes the chat prompts and picks the answers; lm-eval gives the log-likelihoods."""
    lines, metric = lines_of(data), LoglikelihoodAcc(LogProbCharNorm())
    with audited(data, "leaderboard", limit) as (audit, peer):
        docs = [function(lines[response.id]) for response in audit.responses]
        chat = PromptManager(use_chat_template=True, tokenizer=peer.tokenizer)
        asked = [
            # With no instruction set apart, 0.13 sends the task's prompt as it is, as 0.7 did.
            instance("loglikelihood", chat.prepare_prompt(replace(doc, instruction=None)), one)
            for doc in docs
            for one in doc.choices
        ]
        scores = iter(peer.loglikelihood(asked, disable_tqdm=True))
        theirs = [[next(scores)[0] for _ in doc.choices] for doc in docs]
        right = [
            metric.compute(doc, ModelResponse(logprobs=own)) for doc, own in zip(docs, theirs, strict=True)
        ]
        return _compared(audit, theirs, {"accuracy_all": right})


def cloze(data: str, task: str, as_doc: Callable[[Line], Line], limit: int = 200) -> str:
    """lm-eval runs its own task, with the sampled rows of the file in place of the hub's."""
    lines = [json.loads(line) for line in Path(public(data)).read_text("utf-8").splitlines()]
    config = yaml.safe_load((Path(lm_eval.__file__).parent / "tasks" / task).read_text("utf-8"))
    with audited(data, "cloze", limit) as (audit, peer):
        questions = load_questions(DataEntry(path=public(data)), ChoiceOptions()).rows
        line_of = {question.id: line for question, line in zip(questions, lines, strict=True)}
        docs = Dataset.from_list([as_doc(line_of[response.id]) for response in audit.responses])
        splits = DatasetDict(dict.fromkeys(("train", "validation", "test"), docs))
        own = ConfigurableTask(config=config | {"custom_dataset": lambda **_: splits, "num_fewshot": 0})
        results = lm_eval.evaluate(peer, {config["task"]: own}, log_samples=True, bootstrap_iters=0)
        samples = sorted(results["samples"][config["task"]], key=lambda sample: sample["doc_id"])
        differing = sum(
            s["arguments"][0][0] != r.prompt for s, r in zip(samples, audit.responses, strict=True)
        )
        theirs = [[logprob for logprob, _ in sample["filtered_resps"]] for sample in samples]
        right = {
            "accuracy_all": [s["acc"] for s in samples],
            "accuracy_norm": [s["acc_norm"] for s in samples],
        }
        return f"{agree('prompts that differ', differing, 0)}; {_compared(audit, theirs, right)}"


def _compared(audit: Audit, theirs: list[list[float]], right: dict[str, list[float]]) -> str:
    (answers,), (row,) = audit.analysis.answers, audit.rows["choice"]
    gaps = (
        np.subtract(response.logprobs, own) for response, own in zip(audit.responses, theirs, strict=True)
    )
    said = [
        agree("largest difference in a log-likelihood", max(np.abs(gap).max() for gap in gaps), TOLERANCE)
    ]
    for name, each in right.items():
        ours = answers.normalized if name == "accuracy_norm" else answers
        differing = agree("answers that differ", np.sum(ours.correct != np.array(each, bool)), 0)
        said.append(f"{name} {row[name]:.4f}, theirs {fmean(each):.4f}, {differing}")
    return f"{len(theirs)} questions; {'; '.join(said)}"


def _question(line: Line) -> str:
    return line["query"].removeprefix("Question: ").removesuffix("\n")


def _arc(line: Line) -> Line:
    labels = list("ABCDE"[: len(line["choices"])])
    choices = {"text": line["choices"], "label": labels}
    return {"question": _question(line), "choices": choices, "answerKey": labels[line["gold"]]}


def _piqa(line: Line) -> Line:
    return {
        "goal": _question(line),
        "sol1": line["choices"][0],
        "sol2": line["choices"][1],
        "label": line["gold"],
    }


CHECKS: dict[str, Callable[[], str]] = {
    "prompts": prompts,
    "arc": partial(cloze, "benchmarks/foundry_arc.jsonl", "arc/arc_easy.yaml", _arc),
    "piqa": partial(cloze, "benchmarks/foundry_piqa.jsonl", "piqa/piqa.yaml", _piqa),
    "arabicmmlu-egypt": partial(leaderboard, EGYPT, arabic.arabic_mmlu_pfn),
    "exams-arabic": partial(leaderboard, EXAMS, arabic.arabic_exams_pfn),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or CHECKS:
        print(f"{name}: {CHECKS[name]()}", flush=True)
