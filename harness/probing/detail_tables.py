"""The tables that explain scores: leakage, layers, classes, tokens and errors. They pool the five folds."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd

from harness.core.records import Row
from harness.probing import metrics
from harness.probing.analysis import Analysis
from harness.probing.score_tables import Table

ERRORS_SHOWN = 10
MANY_TOKENS = 10
"""Targets of this many tokens or more are counted together."""


def probing_leakage(analysis: Analysis) -> Table:
    """The shares of test rows whose key occurs in train or development, and that have no key."""
    design = analysis.model_free.design
    keys = {column: np.array(design.keys(column)) for column in design.key_columns}
    for split, folds in design.splits.items():
        row: Row = {"split": split}
        for column, own in keys.items():
            seen = [np.isin(own[fold.test], own[fold.fitted]) & (own[fold.test] != "") for fold in folds]
            row |= {f"{column}_seen": np.concatenate(seen).mean(), f"{column}_unknown": np.mean(own == "")}
        yield row


def probing_layers(analysis: Analysis) -> Table:
    """Development scores, as means over folds. Test rows are scored only at the chosen layer."""
    for interface, task, split in analysis.design.cells():
        fit = analysis.fit(interface, task, split)
        for layer, (accuracy, f1) in enumerate(fit.curves.mean(axis=0).tolist(), start=1):
            scores = {
                "development_accuracy": accuracy,
                "development_macro_f1": f1,
                "times_chosen": int((fit.layers == layer).sum()),
            }
            yield {"interface": interface, "task": task, "split": split, "layer": layer} | scores


def probing_layer_stability(analysis: Analysis) -> Table:
    for interface, task, split in analysis.design.cells():
        fit = analysis.fit(interface, task, split)
        accuracy = fit.curves[:, :, 0].mean(axis=0)
        yield {
            "interface": interface,
            "task": task,
            "split": split,
            "layers": " ".join(map(str, fit.layers)),
            "layer_sd": fit.layers.std(ddof=1),
            "best_mean_layer": int(accuracy.argmax()) + 1,
            "layers_within_0.01": int((accuracy >= accuracy.max() - 0.01).sum()),
        }


def probing_classes(analysis: Analysis) -> Table:
    for interface, task, split in analysis.design.cells():
        counts = analysis.fold_counts(interface, task, split).sum(axis=0)
        for label, (hits, gold, predicted), f1 in zip(
            analysis.design.tasks[task].classes, counts.T, metrics.f1(counts), strict=True
        ):
            scores = {
                "rows": int(gold),
                "precision": hits / predicted if predicted else np.nan,
                "recall": hits / gold,
                "f1": f1,
            }
            yield {"interface": interface, "task": task, "split": split, "label": label} | scores


def probing_confusions(analysis: Analysis) -> Table:
    for interface, task, split in analysis.design.cells():
        gold, predicted = analysis.outcome(interface, task, split)
        pairs, classes = (
            Counter(zip(gold.tolist(), predicted.tolist(), strict=True)),
            analysis.design.tasks[task].classes,
        )
        for one, other in product(range(len(classes)), repeat=2):
            yield {
                "interface": interface,
                "task": task,
                "split": split,
                "gold": classes[one],
                "predicted": classes[other],
                "rows": pairs[one, other],
            }


def probing_token_counts(analysis: Analysis) -> Table:
    design = analysis.design
    lengths = {
        prompt: np.array(
            [min(len(example.tokens), MANY_TOKENS) for example in analysis.bundle.examples(prompt)]
        )
        for prompt in design.targets
    }
    for interface, task, split in design.cells():
        (gold, predicted), own = (
            analysis.outcome(interface, task, split),
            lengths[design.interfaces[interface].prompt],
        )
        for length in np.unique(own[gold >= 0]):
            rows = (own == length) & (gold >= 0)
            counts = metrics.count(gold[rows], predicted[rows], len(design.tasks[task].classes))
            scores = {
                "rows": int(rows.sum()),
                "macro_f1": metrics.macro_f1(counts) if counts[1].all() else np.nan,
                "accuracy": metrics.accuracy(counts),
            }
            tokens = f"{length}+" if length == MANY_TOKENS else str(length)
            yield {"interface": interface, "task": task, "split": split, "tokens": tokens} | scores


def probing_errors(analysis: Analysis) -> Table:
    surfaces = analysis.design.keys("surface")
    for interface, task, split in analysis.design.cells():
        (gold, predicted), classes = (
            analysis.outcome(interface, task, split),
            analysis.design.tasks[task].classes,
        )
        errors = Counter(
            (surfaces[row], classes[gold[row]], classes[predicted[row]])
            for row in (gold != predicted).nonzero()[0]
        )
        for (surface, right, wrong), rows in errors.most_common(ERRORS_SHOWN):
            yield {
                "interface": interface,
                "task": task,
                "split": split,
                "surface": surface,
                "gold": right,
                "predicted": wrong,
                "rows": rows,
            }


def probing_alignment(analysis: Analysis) -> Table:
    for prompt in analysis.design.targets:
        for word, example in zip(analysis.design.words, analysis.bundle.examples(prompt), strict=True):
            target, offsets = example.target, [example.encoding.offsets[index] for index in example.tokens]
            yield {
                "prompt": prompt,
                "id": word.id,
                "surface": target.text,
                "start": target.start,
                "end": target.end,
                "tokens": len(example.tokens),
                "first_token": example.tokens[0],
                "last_token": example.tokens[-1],
                "pieces": " ".join(example.pieces),
                "offsets": " ".join(f"{start - target.start}:{end - target.start}" for start, end in offsets),
            }


def probing_predictions(analysis: Analysis) -> pd.DataFrame:
    design = analysis.design
    words = pd.DataFrame({"id": [word.id for word in design.words], "surface": design.keys("surface")})
    parts = []
    for interface, task, split in design.cells():
        (gold, predicted), classes = (
            analysis.outcome(interface, task, split),
            pd.array(design.tasks[task].classes),
        )
        columns = {
            "interface": interface,
            "task": task,
            "split": split,
            "fold": design.fold_of(split),
            **words,
            "gold": classes[gold],
            "predicted": classes[predicted],
        }
        parts.append(pd.DataFrame(columns)[gold >= 0])
    return pd.concat(parts, ignore_index=True)


ALL = (
    probing_leakage,
    probing_layers,
    probing_layer_stability,
    probing_classes,
    probing_confusions,
    probing_token_counts,
    probing_errors,
    probing_alignment,
    probing_predictions,
)
