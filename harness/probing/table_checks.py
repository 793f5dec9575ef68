"""The printed scores against the saved predictions, with none of the arithmetic that made them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from statistics import fmean
from typing import TYPE_CHECKING

from harness.probing.analysis import Analysis
from harness.probing.options import RANDOM
from harness.probing.splits import column_of

if TYPE_CHECKING:
    from pandas import DataFrame


def miscounted(analysis: Analysis, tables: Mapping[str, "DataFrame"]) -> Iterator[str]:
    design = analysis.design
    keys = cache(design.keys)

    @cache
    def scores(subject: str, task: str, split: str) -> dict[str, float]:
        """Gold labels are read from the data again."""
        gold, classes = keys(task), design.tasks[task].classes
        predicted = analysis.outcome(subject, task, split)[1].tolist()
        folds = [
            Counter((gold[row], classes[predicted[row]]) for row in fold.test.tolist() if gold[row])
            for fold in design.splits[split]
        ]
        return {"macro_f1": fmean(map(_macro_f1, folds)), "accuracy": fmean(map(_accuracy, folds))}

    for table, subject in {"probing": "interface", "baselines": "baseline", "deltas": "interface"}.items():
        for row in tables[table].to_dict("records"):
            key = [row[name] for name in (subject, "task", "split") if name in row]
            if table == "deltas":
                random = scores(*key, RANDOM)["macro_f1"]
                gaps = {split: random - scores(*key, split)["macro_f1"] for split in design.lexical_splits}
                expected = {f"delta_{column_of(split)}": gap for split, gap in gaps.items()}
            else:
                expected = dict(scores(*key))
            if table == "probing":
                expected["majority_accuracy"] = scores("majority", *key[1:])["accuracy"]
            for name, value in expected.items():
                if not abs(row[name] - value) <= 1e-6:
                    yield (
                        f"{table}, {', '.join(key)}: {name} is {row[name]:.4f}, "
                        f"and the saved predictions give {value:.4f} as a mean over folds"
                    )


def _accuracy(pairs: Counter[tuple[str, str]]) -> float:
    return sum(count for (gold, predicted), count in pairs.items() if gold == predicted) / pairs.total()


def _macro_f1(pairs: Counter[tuple[str, str]]) -> float:
    mentions: Counter[str] = Counter()
    for pair, count in pairs.items():
        for label in pair:
            mentions[label] += count
    return fmean(2 * pairs[label, label] / count for label, count in mentions.items())
