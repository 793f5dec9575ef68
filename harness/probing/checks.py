"""The work behind the invariants. Each method lists faults, recomputed from what the run saved."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from harness.probing import baselines, controls, fit_checks
from harness.probing.analysis import Analysis
from harness.probing.bundle_checks import departures, mispooled, strays
from harness.probing.design import Design, labelled
from harness.probing.fits import SHUFFLED
from harness.probing.options import RANDOM, SURFACE
from harness.probing.split_checks import leaks
from harness.probing.splits import N_FOLDS, column_of
from harness.probing.table_checks import miscounted
from harness.store.bundles import Bundle

if TYPE_CHECKING:
    from pandas import DataFrame

_TOO_MANY_KEPT = 13
"""A random permutation of any size leaves this many in place with probability below 1/13!, or 2e-10."""


class Checks:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis

    @property
    def _design(self) -> Design:
        return self._analysis.design

    def bundle(self) -> list[str]:
        return self._analysis.bundle_faults

    def alignment(self, prompt: str) -> list[str]:
        self._design.require(prompt=prompt)
        template, found = self._design.axes.prompts[prompt], []
        for word, example in zip(self._design.words, self._analysis.bundle.examples(prompt), strict=True):
            values = {name: word.fields.get(name, "") for name in template.fields}
            # Two prompts that differ only in their targets part where the template puts it.
            one, other = (template.render(values | {"target": letter}) for letter in "ab")
            start = list(map(str.__eq__, one, other)).index(False)
            if example.target.text != word.fields["surface"]:
                found.append(
                    f"row {word.id}: the span holds {example.target.text!r}, not {word.fields['surface']!r}"
                )
            elif example.target.start != start:
                found.append(
                    f"row {word.id}: the span starts at {example.target.start}, "
                    f"and the template put it at {start}"
                )
            elif problem := example.misalignment():
                found.append(f"row {word.id}: the alignment {problem}")
        return found

    def target_states(self, prompt: str) -> list[str]:
        self._design.require(prompt=prompt)
        return departures(self._sound_bundle(), self._design.targets, prompt, slice(None, -1))

    def final_states(self, prompt: str) -> list[str]:
        self._design.require(prompt=prompt)
        return departures(self._sound_bundle(), self._design.targets, prompt, slice(-1, None))

    def own_tokens(self) -> list[str]:
        return strays(self._sound_bundle(), self._design.targets)

    def pooling(self, interface: str) -> list[str]:
        states, one = self._analysis.states(interface), self._design.interfaces[interface]
        return mispooled(self._analysis.bundle, self._design.targets, one, states)

    def _sound_bundle(self) -> Bundle:
        self._analysis.states(next(iter(self._design.interfaces)))  # Refuses an unsound one.
        return self._analysis.bundle

    def shared_keys(self, split: str) -> list[str]:
        """Under the random split, a row is its own key."""
        design = self._analysis.model_free.design
        design.require(split=split)
        column = "row" if split == RANDOM else column_of(split)
        keys = [""] * len(design.words) if split == RANDOM else design.keys(column)
        keys = [key or f"id {word.id}" for key, word in zip(keys, design.words, strict=True)]
        found = []
        for number, fold in enumerate(design.splits[split]):
            held = {part: {keys[row] for row in rows} for part, rows in fold.parts.items()}
            for one, other in combinations(held, 2):
                if shared := held[one] & held[other]:
                    found.append(
                        f"fold {number}: {one} and {other} share {len(shared)} {column} keys (first: "
                        f"{min(shared)!r})"
                    )
        return [*found, *leaks(design, split)]

    def coverage(self, split: str) -> list[str]:
        design = self._analysis.model_free.design
        design.require(split=split)
        tested = Counter(row for fold in design.splits[split] for row in fold.test.tolist())
        return [
            f"row {word.id} is tested {tested[row]} times"
            for row, word in enumerate(design.words)
            if tested[row] != 1
        ]

    def majority(self, task: str, split: str) -> list[str]:
        _, predicted = self._analysis.outcome("majority", task, split)
        labels, classes = self._design.tasks[task].labels, self._design.tasks[task].classes
        found = []
        for number, fold in enumerate(self._design.splits[split]):
            train = labelled(np.append(fold.train, fold.development), labels)
            commonest = fit_checks.commonest(labels[train].tolist())
            test, altered = labelled(fold.test, labels), labels.copy()
            altered[test] = (commonest + 1) % len(classes)
            if (predicted[test] != commonest).any():
                found.append(
                    f"fold {number}: it does not predict training's commonest class, {classes[commonest]}"
                )
            elif (baselines.majority(altered, fold) != commonest).any():
                found.append(f"fold {number}: its prediction changes with the test labels")
        return found

    def rivals(self) -> list[str]:
        return list(fit_checks.rivals(self._analysis))

    def layer_choice(self) -> list[str]:
        return list(fit_checks.layer_choice(self._analysis))

    def ridge(self, interface: str) -> list[str]:
        return list(fit_checks.ridge(self._analysis, interface))

    def unshuffled(self, task: str, split: str) -> list[str]:
        """The permutation itself: it stays inside each part, and leaves few rows where they were."""
        self._design.require(task=task, split=split)
        labels, found = self._design.tasks[task].labels, []
        for number, fold in enumerate(self._design.splits[split]):
            source = controls.shuffled(np.where(labels >= 0, np.arange(len(labels)), -1), fold)
            for part, rows in fold.parts.items():
                rows = labelled(rows, labels)
                if not np.array_equal(np.sort(source[rows]), np.sort(rows)):
                    found.append(f"fold {number}: {part} gets labels from outside it")
                elif (kept := (source[rows] == rows).sum()) >= _TOO_MANY_KEPT:
                    found.append(f"fold {number}: {kept} of {len(rows)} {part} rows keep their own label")
        return found

    def shuffled(self, interface: str, task: str, split: str) -> list[str]:
        fit, labels = self._analysis.fit(interface, task, split, SHUFFLED), self._design.tasks[task].labels
        level = controls.ALARM_LEVEL / (N_FOLDS * len(self._design.cells()))
        _, majority = self._analysis.outcome("majority", task, split)
        for number, fold in enumerate(self._design.splits[split]):
            test = labelled(fold.test, labels)
            gold, predicted = fit.gold[test], fit.predicted[test]
            accuracy, baseline = np.mean(gold == predicted), np.mean(gold == majority[test])
            if sorted(gold) != sorted(labels[test]):
                return [f"fold {number}: the shuffled test labels are not a permutation of the real ones"]
            if accuracy > baseline and (p := controls.permutation_p(gold, predicted, level)) < level:
                return [
                    f"fold {number}: accuracy {accuracy:.3f} against the majority's {baseline:.3f}, "
                    f"with p = {p:.1e} < {level:.1e}"
                ]
        return []

    def table(self, tables: Mapping[str, "DataFrame"]) -> list[str]:
        return list(miscounted(self._analysis, tables))

    def resampling(self, split: str) -> list[str]:
        """An interval cannot have more independent units than the data has words and held-out groups."""
        self._design.require(split=split)
        column = "lemma" if split in (RANDOM, SURFACE) else column_of(split)
        words = self._design.words
        groups = len({word.key(column) or (word.key("lemma"), word.key("surface")) for word in words})
        task = next(task for task in self._design.tasks if self._design.has(task=task, split=split))
        units = self._analysis.score("majority", task, split).n_clusters
        return [f"{units:,} units are resampled, for {groups:,} values of {column}"] if units > groups else []
