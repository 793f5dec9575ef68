"""The measurement record: everything that a probe score belongs to."""

from typing import cast

from pandas import DataFrame

from harness.core.records import Record
from harness.probing import controls, intervals, ridge, rivals, splits
from harness.probing.analysis import Analysis
from harness.probing.design import Design
from harness.probing.notes import design_notes, tokenizer_notes
from harness.probing.options import RANDOM
from harness.stats.bootstrap import RESAMPLES
from harness.stats.estimates import MARGIN


def record_of(analysis: Analysis, folds: DataFrame) -> Record:
    """All of the record but its weights. `folds` is the table `probing_folds`."""
    design, data, bundle = analysis.design, analysis.design.data, analysis.bundle
    pooled = analysis.pooled_tasks
    withheld = dict.fromkeys(
        f"Some scores of {case.task} have no interval, and give no verdict: {reason}."
        for case in design.cases()
        if (reason := analysis.score(*case).withheld)
    )
    pooling = (
        f"A fold lacks a class of {task}, so under every split its macro-F1 pools all folds' predictions."
        for task in pooled
    )
    above_majority = int((folds.shuffled_accuracy > folds.majority_accuracy).sum())
    interfaces = {
        name: {
            "prompt": one.prompt,
            "site": "the prompt's last token" if one.site == "prompt-final" else "the target's tokens",
            "pooling": {"target-mean": "mean", "target-first": "first token"}.get(one.site, "last token"),
            "sees": "the whole prompt" if design.axes.sees_all(one) else "the prompt up to the target",
            "shown_before_site": design.fields_seen(name),
            "spelling_rivals": analysis.spelling_rivals(name),
            "lookups": analysis.lookups(name),
        }
        for name, one in design.interfaces.items()
    }
    record = {
        "data_checksum": data.checksum,
        "n_rows": len(data.rows),
        "limit": data.limit,
        "where": list(data.where),
        "prompts": {name: design.axes.prompts[name].text for name in design.targets},
        "chat_template": None,
        "alignment": {
            "rule": "tokens whose character offsets overlap the template's {target}",
            "aligned": {
                prompt: sum(not example.misalignment() for example in bundle.examples(prompt))
                for prompt in design.targets
            },
        },
        "interfaces": interfaces,
        "tasks": {name: list(task.classes) for name, task in design.tasks.items()},
        "classes_left_out": {name: len(task.rare) for name, task in design.tasks.items() if task.rare},
        "task_rows": {name: int((task.labels >= 0).sum()) for name, task in design.tasks.items()},
        "rows_without": {
            name: count for name in design.key_columns if (count := design.keys(name).count(""))
        },
        "splits": {split: _grouping(design, split) for split in design.splits},
        "folds": {"count": splits.N_FOLDS, "checksum": design.folds_checksum},
        "development": "the first fold of the same splitter over each outer training part",
        "estimator": f"StandardScaler + RidgeClassifier(alpha={ridge.ALPHA})",
        "layer_selection": (
            "among blocks, by development accuracy, then macro-F1, then the lower; "
            "refitted on train and development"
        ),
        "metric": "macro-F1 over the task's classes, as a mean over folds"
        + (
            f" (for {', '.join(pooled)}, where a fold lacks a class, over all folds' predictions together)"
            if pooled
            else ""
        ),
        "pooled_tasks": pooled,
        "spelling_baseline": (
            f"RidgeClassifier(alpha={ridge.ALPHA}) on counts of character 1- to {rivals.LONGEST}-grams "
            "of every field that an interface sees, on those of the surface alone, and on counts of those "
            "fields' single characters"
        ),
        "majority_baseline": "the commonest class of train and development",
        "intervals": (
            f"95% cluster bootstrap ({RESAMPLES} resamples of lemmas or held-out groups) in which each "
            "resample also recalibrates the probe's scores; each side of the percentile interval was "
            f"stretched by {intervals.STRETCH}, a factor set by simulation, and by Student's correction "
            "for unequal clusters, and widened in quadrature by an allowance for rare classes"
        ),
        "has_intervals": any(
            not analysis.score(*case, metric="accuracy").withheld for case in design.cases()
        ),
        "withheld": list(withheld),
        "findings": (
            "A finding was supported when its gain was shown to be above zero, else refuted when it was "
            f"shown to be below {MARGIN:g}, at the 5% level with Holm's correction within its claim"
        ),
        "seeds": {"random_split": splits.SEED, "controls": controls.SEED, "bootstrap": 0},
        "bundle": {"checksum": bundle.checksum, "weights_required": False},
        "shuffled_control": {"above_majority": above_majority, "cells": len(folds)},
        "notes": [*design_notes(design), *tokenizer_notes(design, bundle), *pooling, *withheld],
    }
    return cast(Record, record)


def _grouping(design: Design, split: str) -> str:
    exact = design.data.exact_keys
    if transfer := design.axes.transfers.get(split):
        own = "" if design.splits[split][0].refits else ", with the data's own development rows and no refit"
        return f"one fold, from the {transfer.column} {transfer.source} to {transfer.target}{own}"
    if split == RANDOM:
        return f"KFold(shuffle=True, random_state={splits.SEED})"
    joined = " (unvowelled keys join their vowelled spellings, and rows without a key go by surface)"
    return f"unshuffled GroupKFold on the NFC {splits.column_of(split)}{'' if exact else joined}"
