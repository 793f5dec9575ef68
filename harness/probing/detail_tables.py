"""The tables that explain scores: leakage, layers, classes, tokens and errors. They pool the five folds."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd

from harness.core.errors import NotApplicable
from harness.core.records import Row
from harness.probing import metrics
from harness.probing.analysis import Analysis
from harness.probing.design import Case
from harness.probing.score_tables import Table, by_case
from harness.probing.token_counts import token_counts, token_errors
from harness.stats.estimates import cells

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
            unknown = np.mean(own[design.fold_of(split) >= 0] == "")
            row |= {f"{column}_seen": np.concatenate(seen).mean(), f"{column}_unknown": unknown}
        yield row


def probing_coverage(analysis: Analysis) -> Table:
    """How many words each task labels, of all and of each part of speech, and with how many classes."""
    design = analysis.model_free.design
    pos = np.array(design.keys("pos"))
    parts = {"all": np.full(len(pos), True)} | {one: pos == one for one in sorted(set(pos.tolist()) - {""})}
    for (name, task), (part, rows) in product(design.tasks.items(), parts.items()):
        own = task.labels[rows & (task.labels >= 0)]
        yield {
            "task": name,
            "pos": part,
            "words": int(rows.sum()),
            "labelled": len(own),
            "covered": len(own) / rows.sum(),
            "classes": len(np.unique(own)),
            "commonest": task.classes[np.bincount(own).argmax()] if len(own) else "",
            "commonest_share": np.bincount(own).max() / len(own) if len(own) else np.nan,
        }


@by_case
def probing_layers(analysis: Analysis, case: Case) -> Table:
    """Development scores, as means over folds. Test rows are scored only at the chosen layer."""
    fit = analysis.fit(*case)
    for layer, (accuracy, f1) in enumerate(fit.curves.mean(axis=0).tolist(), start=1):
        yield {
            "layer": layer,
            "development_accuracy": accuracy,
            "development_macro_f1": f1,
            "times_chosen": int((fit.layers == layer).sum()),
        }


@by_case
def probing_embedding(analysis: Analysis, case: Case) -> Table:
    """The same for the embedding layer, before any block has run. It is never chosen."""
    accuracy, f1 = analysis.fit(*case).embedding.mean(axis=0).tolist()
    yield {"layer": 0, "development_accuracy": accuracy, "development_macro_f1": f1}


@by_case
def probing_layer_stability(analysis: Analysis, case: Case) -> Table:
    fit = analysis.fit(*case)
    accuracy = fit.curves[:, :, 0].mean(axis=0)
    yield {
        "layers": " ".join(map(str, fit.layers)),
        "layer_sd": fit.layers.std(ddof=1) if len(fit.layers) > 1 else np.nan,
        "best_mean_layer": int(accuracy.argmax()) + 1,
        "layers_within_0.01": int((accuracy >= accuracy.max() - 0.01).sum()),
    }


@by_case
def probing_classes(analysis: Analysis, case: Case) -> Table:
    counts, classes = analysis.fold_counts(*case).sum(axis=0), analysis.design.tasks[case.task].classes
    for label, (hits, gold, predicted), f1 in zip(classes, counts.T, metrics.f1(counts), strict=True):
        precision, recall = (hits / rows if rows else np.nan for rows in (predicted, gold))
        yield {"label": label, "rows": int(gold), "precision": precision, "recall": recall, "f1": f1}


@by_case
def probing_confusions(analysis: Analysis, case: Case) -> Table:
    gold, predicted = analysis.outcome(*case)
    pairs = Counter(zip(gold.tolist(), predicted.tolist(), strict=True))
    for (one, right), (other, said) in product(enumerate(analysis.design.tasks[case.task].classes), repeat=2):
        yield {"gold": right, "predicted": said, "rows": pairs[one, other]}


@by_case
def probing_token_counts(analysis: Analysis, case: Case) -> Table:
    gold, predicted = analysis.outcome(*case)
    lengths = token_counts(analysis, analysis.design.interfaces[case.interface].prompt).clip(max=MANY_TOKENS)
    for length in np.unique(lengths[gold >= 0]):
        rows = (lengths == length) & (gold >= 0)
        counts = metrics.count(gold[rows], predicted[rows], len(analysis.design.tasks[case.task].classes))
        yield {
            "tokens": f"{length}+" if length == MANY_TOKENS else str(length),
            "rows": int(rows.sum()),
            "macro_f1": metrics.macro_f1(counts) if counts[1].all() else np.nan,
            "accuracy": metrics.accuracy(counts),
        }


def probing_tokens_per_word(analysis: Analysis) -> Table:
    """Over the rows that the tokenizer can read: an unknown token would make a word look cheap."""
    design = analysis.design
    known = np.array([row not in design.unknown for row in range(len(design.words))])
    letters = np.array([len(word.fields["surface"]) for word in design.words])[known]
    for prompt in design.targets:
        tokens = token_counts(analysis, prompt)[known]
        yield {
            "prompt": prompt,
            "rows": len(tokens),
            "tokens_per_word": tokens.mean(),
            "characters_per_token": letters.sum() / tokens.sum(),
            "one_token_share": np.mean(tokens == 1),
            "unknown_rows": len(design.unknown),
        }


def probing_token_errors(analysis: Analysis) -> Table:
    for interface, task in dict.fromkeys(case[:2] for case in analysis.design.cases()):
        try:
            found = token_errors(analysis, interface, task)
        except NotApplicable:
            continue
        yield {
            "interface": interface,
            "task": task,
            "split": found.split,
            "cut": found.cut,
            "error_few": found.few,
            "error_many": found.many,
            **cells("excess", found.excess),
            **cells("excess_beyond_guessing", found.beyond_guessing),
        }


@by_case
def probing_errors(analysis: Analysis, case: Case) -> Table:
    gold, predicted = analysis.outcome(*case)
    words, classes = analysis.design.words, analysis.design.tasks[case.task].classes
    wrong = (gold != predicted).nonzero()[0]
    errors = Counter((words[row].key("surface"), gold[row], predicted[row]) for row in wrong)
    for (surface, right, said), rows in errors.most_common(ERRORS_SHOWN):
        yield {"surface": surface, "gold": classes[right], "predicted": classes[said], "rows": rows}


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
    for case in design.cases():
        gold, predicted = analysis.outcome(*case)
        classes = pd.array(design.tasks[case.task].classes)
        answers = {"gold": classes[gold], "predicted": classes[predicted]}
        columns = {**case._asdict(), "fold": design.fold_of(case.split), **words, **answers}
        parts.append(pd.DataFrame(columns)[gold >= 0])
    return pd.concat(parts, ignore_index=True)


ALL = (
    probing_leakage,
    probing_coverage,
    probing_layers,
    probing_layer_stability,
    probing_classes,
    probing_confusions,
    probing_token_counts,
    probing_tokens_per_word,
    probing_token_errors,
    probing_errors,
    probing_alignment,
    probing_predictions,
    probing_embedding,
)
