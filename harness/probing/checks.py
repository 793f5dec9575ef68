"""The work behind the invariants. Each method lists faults, recomputed from what the run saved."""

from collections import Counter
from itertools import combinations

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.probing import baselines, controls
from harness.probing.analysis import Analysis
from harness.probing.bundle_checks import departures
from harness.probing.design import labelled
from harness.probing.fits import REAL, SHUFFLED
from harness.probing.options import RANDOM
from harness.probing.probes import Cell, Prober, choose_layer
from harness.probing.ridge import Problem, Ridge
from harness.probing.splits import N_FOLDS, column_of

_SCORE_TOLERANCE = 1e-5


class Checks:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._design = analysis, analysis.design

    def bundle(self) -> list[str]:
        return self._analysis.bundle_faults

    def alignment(self, prompt: str) -> list[str]:
        self._design.require(prompt=prompt)
        found = []
        for word, example in zip(self._design.words, self._analysis.bundle.examples(prompt), strict=True):
            if example.target.text != word.fields["surface"]:
                found.append(
                    f"row {word.id}: the span holds {example.target.text!r}, not {word.fields['surface']!r}"
                )
            elif problem := example.misalignment():
                found.append(f"row {word.id}: the alignment {problem}")
        return found

    def target_states(self, prompt: str) -> list[str]:
        self._design.require(prompt=prompt)
        return departures(self._analysis.bundle, self._design.targets, prompt, slice(None, -1))

    def final_states(self, prompt: str) -> list[str]:
        self._design.require(prompt=prompt)
        return departures(self._analysis.bundle, self._design.targets, prompt, slice(-1, None))

    def shared_keys(self, split: str) -> list[str]:
        """Under the random split, a row is its own key."""
        self._design.require(split=split)
        column = "row" if split == RANDOM else column_of(split)
        keys = [""] * len(self._design.words) if split == RANDOM else self._design.keys(column)
        keys = [key or f"id {word.id}" for key, word in zip(keys, self._design.words, strict=True)]
        found = []
        for number, fold in enumerate(self._design.splits[split]):
            held = {part: {keys[row] for row in rows} for part, rows in fold.parts.items()}
            for one, other in combinations(held, 2):
                if shared := held[one] & held[other]:
                    found.append(
                        f"fold {number}: {one} and {other} share {len(shared)} {column} keys (first: "
                        f"{min(shared)!r})"
                    )
        return found

    def coverage(self, split: str) -> list[str]:
        self._design.require(split=split)
        tested = Counter(row for fold in self._design.splits[split] for row in fold.test.tolist())
        return [
            f"row {word.id} is tested {tested[row]} times"
            for row, word in enumerate(self._design.words)
            if tested[row] != 1
        ]

    def majority(self, task: str, split: str) -> list[str]:
        _, predicted = self._analysis.outcome("majority", task, split)
        labels, classes = self._design.tasks[task].labels, self._design.tasks[task].classes
        found = []
        for number, fold in enumerate(self._design.splits[split]):
            seen = Counter(labels[labelled(np.append(fold.train, fold.development), labels)].tolist())
            commonest = min(seen, key=lambda label: (-seen[label], label))
            test, altered = labelled(fold.test, labels), labels.copy()
            altered[test] = (commonest + 1) % len(classes)
            if (predicted[test] != commonest).any():
                found.append(
                    f"fold {number}: it does not predict training's commonest class, {classes[commonest]}"
                )
            elif (baselines.majority(altered, fold) != commonest).any():
                found.append(f"fold {number}: its prediction changes with the test labels")
        return found

    def layer_choice(self) -> list[str]:
        """Every choice follows from development scores; one fold's are refitted with false test labels."""
        analysis, design = self._analysis, self._design
        found = [
            f"{interface}, {task}, {split}: layers {fit.layers.tolist()} are not the best on development"
            for interface, task, split in design.cells()
            for fit in (analysis.fit(interface, task, split, kind) for kind in (REAL, SHUFFLED))
            if fit.layers.tolist() != [choose_layer(curve) for curve in fit.curves]
        ]
        interface, task, split, number = self._sampled(list(design.interfaces))
        fold, labels = design.splits[split][number], design.tasks[task].labels.copy()
        test = labelled(fold.test, labels)
        labels[test] = (labels[test] + 1) % len(design.tasks[task].classes)
        states = analysis.states(interface)
        with analysis.machine.turn(["cpu"]):
            (curve,) = Prober(states, analysis.machine.cores()).curves([Cell(fold=fold, labels=labels)])
        if not np.allclose(curve, analysis.fit(interface, task, split).curves[number], rtol=0, atol=1e-9):
            found.append(
                f"{interface}, {task}, {split}, fold {number}: "
                "false test labels change the scores that choose the layer"
            )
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

    def ridge(self, interface: str) -> list[str]:
        """Both the saved predictions and a fresh fit's scores, against scikit-learn on every row."""
        states = self._analysis.states(interface)
        _, task, split, number = self._sampled([interface])
        fit, labels = self._analysis.fit(interface, task, split), self._design.tasks[task].labels
        fold, layer = self._design.splits[split][number], int(fit.layers[number])
        train, test = labelled(np.append(fold.train, fold.development), labels), labelled(fold.test, labels)
        distinct = states.at(layer)
        pipeline = make_pipeline(StandardScaler(), RidgeClassifier(alpha=1.0)).fit(
            distinct[states.of_row[train]], labels[train]
        )
        expected = pipeline.decision_function(distinct[states.of_row[test]])
        if len(pipeline.classes_) <= 2:
            expected = np.stack([-expected, expected], axis=1)[:, : len(pipeline.classes_)]
        problem = Problem(states.of_row, [labels], fold.fitted, fold.test)
        (scores,) = problem.by_label_set(Ridge(distinct, states.of_row).scores(problem))
        where = f"{task}, {split}, fold {number}, layer {layer}"
        if scores.shape != expected.shape or not np.allclose(
            scores, expected, rtol=_SCORE_TOLERANCE, atol=_SCORE_TOLERANCE
        ):
            return [f"{where}: its scores are not those of a scaler and ridge fitted on training rows only"]
        best = expected >= expected.max(axis=1, keepdims=True) - _SCORE_TOLERANCE
        differ = ~(best & (pipeline.classes_ == fit.predicted[test, None])).any(axis=1)
        return [f"{where}: {differ.sum()} of {len(test)} saved predictions differ"] if differ.any() else []

    def _sampled(self, interfaces: list[str]) -> tuple[str, str, str, int]:
        """An interface, task, split and fold, drawn with the data as the seed."""
        cells = [cell for cell in self._design.cells() if cell[0] in interfaces]
        rng = np.random.default_rng([int(self._design.folds_checksum[:8], 16), *"".join(interfaces).encode()])
        return (*cells[rng.integers(len(cells))], int(rng.integers(N_FOLDS)))
