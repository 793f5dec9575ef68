"""The checks of probing. Each lists faults, recomputed from what the run saved."""

from collections import Counter
from itertools import combinations

import numpy as np

from harness.core.checks import Check, stale
from harness.probing import baselines, controls, fit_checks
from harness.probing.bundle_checks import departures, mispooled, strays
from harness.probing.design import labelled
from harness.probing.evaluation import Probing
from harness.probing.fits import SHUFFLED
from harness.probing.options import RANDOM, SURFACE
from harness.probing.split_checks import leaks
from harness.probing.splits import N_FOLDS, column_of
from harness.probing.table_checks import miscounted
from harness.store.bundles import Bundle

_TOO_MANY_KEPT = 13
"""A random permutation of any size leaves this many in place with probability below 1/13!, or 2e-10."""


def alignment(probing: Probing, prompt: str) -> list[str]:
    design = probing.analysis.design
    design.require(prompt=prompt)
    template, found = design.axes.prompts[prompt], []
    for word, example in zip(design.words, probing.analysis.bundle.examples(prompt), strict=True):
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


def target_states(probing: Probing, prompt: str) -> list[str]:
    design = probing.analysis.design
    design.require(prompt=prompt)
    return departures(_sound_bundle(probing), design.targets, prompt, slice(None, -1))


def final_states(probing: Probing, prompt: str) -> list[str]:
    design = probing.analysis.design
    design.require(prompt=prompt)
    return departures(_sound_bundle(probing), design.targets, prompt, slice(-1, None))


def own_tokens(probing: Probing) -> list[str]:
    return strays(_sound_bundle(probing), probing.analysis.design.targets)


def pooling(probing: Probing, interface: str) -> list[str]:
    design = probing.analysis.design
    states, one = probing.analysis.states(interface), design.interfaces[interface]
    return mispooled(probing.analysis.bundle, design.targets, one, states)


def _sound_bundle(probing: Probing) -> Bundle:
    probing.analysis.states(next(iter(probing.analysis.design.interfaces)))  # Refuses an unsound one.
    return probing.analysis.bundle


def shared_keys(probing: Probing, split: str) -> list[str]:
    """Under the random split, a row is its own key."""
    design = probing.analysis.model_free.design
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


def coverage(probing: Probing, split: str) -> list[str]:
    design = probing.analysis.model_free.design
    design.require(split=split)
    tested = Counter(row for fold in design.splits[split] for row in fold.test.tolist())
    return [
        f"row {word.id} is tested {tested[row]} times"
        for row, word in enumerate(design.words)
        if tested[row] != 1
    ]


def majority(probing: Probing, task: str, split: str) -> list[str]:
    design = probing.analysis.design
    _, predicted = probing.analysis.outcome("majority", task, split)
    labels, classes = design.tasks[task].labels, design.tasks[task].classes
    found = []
    for number, fold in enumerate(design.splits[split]):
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


def unshuffled(probing: Probing, task: str, split: str) -> list[str]:
    """The permutation itself: it stays inside each part, and leaves few rows where they were."""
    design = probing.analysis.design
    design.require(task=task, split=split)
    labels, found = design.tasks[task].labels, []
    for number, fold in enumerate(design.splits[split]):
        source = controls.shuffled(np.where(labels >= 0, np.arange(len(labels)), -1), fold)
        for part, rows in fold.parts.items():
            rows = labelled(rows, labels)
            if not np.array_equal(np.sort(source[rows]), np.sort(rows)):
                found.append(f"fold {number}: {part} gets labels from outside it")
            elif (kept := (source[rows] == rows).sum()) >= _TOO_MANY_KEPT:
                found.append(f"fold {number}: {kept} of {len(rows)} {part} rows keep their own label")
    return found


def shuffled(probing: Probing, interface: str, task: str, split: str) -> list[str]:
    design = probing.analysis.design
    fit, labels = probing.analysis.fit(interface, task, split, SHUFFLED), design.tasks[task].labels
    level = controls.ALARM_LEVEL / (N_FOLDS * len(design.cells()))
    _, majority = probing.analysis.outcome("majority", task, split)
    for number, fold in enumerate(design.splits[split]):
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


def resampling(probing: Probing, split: str) -> list[str]:
    """An interval cannot have more independent units than the data has words and held-out groups."""
    design = probing.analysis.design
    design.require(split=split)
    column = "lemma" if split in (RANDOM, SURFACE) else column_of(split)
    task = next(task for task in design.tasks if design.has(task=task, split=split))
    words = [word for word in design.words if word.key(task)]
    groups = len({word.key(column) or (word.key("lemma"), word.key("surface")) for word in words})
    units = probing.analysis.score("majority", task, split).n_clusters
    return [f"{units:,} units are resampled, for {groups:,} values of {column}"] if units > groups else []


CHECKS = (
    Check(
        "no_group_key_is_shared_across_folds",
        "A probe could score by memorizing words",
        shared_keys,
        ("split",),
    ),
    Check("every_row_is_tested_exactly_once", "The folds do not partition the data", coverage, ("split",)),
    Check(
        "majority_baseline_uses_training_labels_only",
        "The majority baseline is not training's",
        majority,
        ("task", "split"),
    ),
    Check(
        "rival_baselines_learn_from_training_rows_only",
        "A baseline is not the one that it is called",
        lambda probing: fit_checks.rivals(probing.analysis),
    ),
    Check("intervals_resample_whole_groups", "The intervals are too narrow", resampling, ("split",)),
    Check(
        "states_come_from_the_weights_asked_for",
        "The bundle is stale",
        lambda probing: stale(probing.weights),
    ),
    Check(
        "bundle_has_its_identity_order_shapes_and_finite_values",
        "The bundle is unsound",
        lambda probing: probing.analysis.bundle_faults,
    ),
    Check("alignment_covers_span_contiguously", "Misaligned targets were probed", alignment, ("prompt",)),
    Check(
        "target_states_do_not_depend_on_what_follows",
        "Target states are not those of the target's own prefix",
        target_states,
        ("prompt",),
    ),
    Check(
        "final_states_equal_a_plain_forward",
        "Packing or padding changed the prompt-final states",
        final_states,
        ("prompt",),
    ),
    Check("every_state_belongs_to_its_own_token", "States are stored under other rows or tokens", own_tokens),
    Check(
        "interface_pools_the_tokens_that_it_names",
        "The probe reads other states than its interface names",
        pooling,
        ("interface",),
    ),
    Check(
        "test_labels_cannot_change_the_selected_layer",
        "A layer was not chosen by its own development scores",
        lambda probing: fit_checks.layer_choice(probing.analysis),
    ),
    Check(
        "fast_ridge_predicts_what_scikit_learn_does",
        "The probe is not scikit-learn's pipeline",
        lambda probing, interface: fit_checks.ridge(probing.analysis, interface),
        ("interface",),
    ),
    Check(
        "control_labels_are_permuted_inside_each_part",
        "The shuffled control is not shuffled as stated",
        unshuffled,
        ("task", "split"),
    ),
    Check(
        "shuffled_labels_do_not_beat_the_majority_baseline",
        "Real labels leak into the shuffled control",
        shuffled,
        ("interface", "task", "split"),
    ),
    Check(
        "scores_follow_from_the_saved_predictions",
        "A table does not hold the metric that it names",
        lambda probing: miscounted(probing.analysis, probing.tables),
    ),
)
