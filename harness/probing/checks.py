"""The checks of probing. Each lists faults, recomputed from what the run saved."""

from collections import Counter
from collections.abc import Callable, Iterable
from inspect import signature

import numpy as np

from harness.core.checks import Check
from harness.core.errors import NotApplicable
from harness.probing import controls, encoder_checks, fit_checks, rivals
from harness.probing.bundle_checks import departures, mispooled, strays
from harness.probing.design import Design, labelled
from harness.probing.evaluation import Probing
from harness.probing.fits import SHUFFLED
from harness.probing.options import RANDOM, SURFACE
from harness.probing.split_checks import leaks, misplaced, rows_to_test, shared_keys
from harness.probing.splits import N_FOLDS, column_of
from harness.probing.table_checks import miscounted

_TOO_MANY_KEPT = 13
"""A random permutation of any size leaves this many in place with probability below 1/13!, or 2e-10."""
CHECKS: list[Check] = []
Faults = Callable[..., Iterable[str]]


def check(consequence: str) -> Callable[[Faults], Faults]:
    """Register a check under its function's name, to run over the axes that its other arguments name."""

    def register(faults: Faults) -> Faults:
        CHECKS.append(Check(faults.__name__, consequence, faults, tuple(signature(faults).parameters)[1:]))
        return faults

    return register


@check("A probe could score by memorizing words")
def no_group_key_is_shared_across_folds(probing: Probing, split: str) -> list[str]:
    design = probing.analysis.model_free.design
    design.require(split=split)
    if split in design.axes.transfers:
        return misplaced(design, split)
    return [*shared_keys(design, split), *leaks(design, split)]


@check("The folds do not partition the data")
def every_row_is_tested_exactly_once(probing: Probing, split: str) -> list[str]:
    design = probing.analysis.model_free.design
    design.require(split=split)
    tested = Counter(row for fold in design.splits[split] for row in fold.test.tolist())
    due = rows_to_test(design, split)
    return [
        f"row {word.id} is tested {tested[row]} times"
        + ("" if row in due else f", and {split} is not for it")
        for row, word in enumerate(design.words)
        if tested[row] != (row in due)
    ]


@check("The majority baseline is not training's")
def majority_baseline_uses_training_labels_only(probing: Probing, task: str, split: str) -> list[str]:
    design = probing.analysis.design
    _, predicted = probing.analysis.outcome("majority", task, split)
    labels, classes = design.tasks[task].labels, design.tasks[task].classes
    found = []
    for number, fold in enumerate(design.splits[split]):
        train = fit_checks.learnt_from(fold, labels)
        commonest = fit_checks.commonest(labels[train].tolist())
        test, altered = labelled(fold.test, labels), labels.copy()
        altered[test] = (commonest + 1) % len(classes)
        if (predicted[test] != commonest).any():
            found.append(
                f"fold {number}: it does not predict training's commonest class, {classes[commonest]}"
            )
        elif (rivals.majority(altered, fold) != commonest).any():
            found.append(f"fold {number}: its prediction changes with the test labels")
    return found


@check("A baseline is not the one that it is called")
def rival_baselines_learn_from_training_rows_only(probing: Probing) -> Iterable[str]:
    return fit_checks.rivals(probing.analysis)


@check("The intervals are too narrow")
def intervals_resample_whole_groups(probing: Probing, split: str) -> list[str]:
    """An interval cannot have more independent units than the data has words and held-out groups."""
    design = probing.analysis.design
    design.require(split=split)
    column = "lemma" if split in (RANDOM, SURFACE) else column_of(split)
    task = next(task for task in design.tasks if design.has(task=task, split=split))
    if split in design.axes.transfers:
        column = "root" if probing.analysis.unit(split) == "root" else "lemma"
        column = "sentence" if task in design.sentence_tasks else column
    keys, lemmas, surfaces, labels = map(design.keys, (column, "lemma", "surface", task))
    groups = len(
        {keys[row] or (lemmas[row], surfaces[row]) for row in rows_to_test(design, split) if labels[row]}
    )
    units = probing.analysis.score("majority", task, split).n_clusters
    return [f"{units:,} units are resampled, for {groups:,} values of {column}"] if units > groups else []


@check("The bundle is stale")
def states_come_from_the_weights_asked_for(probing: Probing) -> list[str]:
    return probing.stale()


@check("The bundle is unsound")
def bundle_has_its_identity_order_shapes_and_finite_values(probing: Probing) -> list[str]:
    return probing.analysis.bundle_faults


@check("Misaligned targets were probed")
def alignment_covers_span_contiguously(probing: Probing, prompt: str) -> list[str]:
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


@check("Target states are not those of the target's own prefix")
def target_states_do_not_depend_on_what_follows(probing: Probing, prompt: str) -> list[str]:
    design = probing.analysis.design
    design.require(prompt=prompt)
    if design.axes.encoder:
        raise NotApplicable("an encoder's states see the whole text")
    return departures(probing.analysis.sound_bundle, design.targets, prompt, slice(None, -1))


@check("Padding or other texts changed the target states")
def target_states_equal_those_of_the_text_alone(probing: Probing, prompt: str) -> list[str]:
    design = _of_encoder(probing)
    design.require(prompt=prompt)
    return departures(probing.analysis.sound_bundle, design.targets, prompt, slice(None, -1))


@check("The encoder was not given the text as it expects it")
def whole_text_is_read_between_its_special_tokens(probing: Probing, prompt: str) -> Iterable[str]:
    design = _of_encoder(probing)
    design.require(prompt=prompt)
    return encoder_checks.partly_read(design, probing.analysis.sound_bundle, prompt)


@check("The tokenizer does not read words as it did in training")
def tokenizer_keeps_what_its_vocabulary_tells_apart(probing: Probing) -> Iterable[str]:
    _of_encoder(probing)
    return encoder_checks.wrongly_normalized(probing.analysis.bundle)


def _of_encoder(probing: Probing) -> Design:
    if not probing.analysis.design.axes.encoder:
        raise NotApplicable("the model is not an encoder")
    return probing.analysis.design


@check("Packing or padding changed the prompt-final states")
def final_states_equal_a_plain_forward(probing: Probing, prompt: str) -> list[str]:
    design = probing.analysis.design
    design.require(prompt=prompt)
    return departures(probing.analysis.sound_bundle, design.targets, prompt, slice(-1, None))


@check("States are stored under other rows or tokens")
def every_state_belongs_to_its_own_token(probing: Probing) -> list[str]:
    return strays(probing.analysis.sound_bundle, probing.analysis.design.targets)


@check("The probe reads other states than its interface names")
def interface_pools_the_tokens_that_it_names(probing: Probing, interface: str) -> list[str]:
    design, states = probing.analysis.design, probing.analysis.states(interface)
    return mispooled(probing.analysis.bundle, design.targets, design.interfaces[interface], states)


@check("A layer was not chosen by its own development scores")
def test_labels_cannot_change_the_selected_layer(probing: Probing) -> Iterable[str]:
    return fit_checks.layer_choice(probing.analysis)


@check("The probe is not scikit-learn's pipeline")
def fast_ridge_predicts_what_scikit_learn_does(probing: Probing, interface: str) -> Iterable[str]:
    return fit_checks.ridge(probing.analysis, interface)


@check("The shuffled control is not shuffled as stated")
def control_labels_are_permuted_inside_each_part(probing: Probing, task: str, split: str) -> list[str]:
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


@check("Real labels leak into the shuffled control")
def shuffled_labels_do_not_beat_the_majority_baseline(
    probing: Probing, interface: str, task: str, split: str
) -> list[str]:
    design = probing.analysis.design
    fit, labels = probing.analysis.fit(interface, task, split, SHUFFLED), design.tasks[task].labels
    level = controls.ALARM_LEVEL / (N_FOLDS * len(design.cases()))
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


@check("A table does not hold the metric that it names")
def scores_follow_from_the_saved_predictions(probing: Probing) -> Iterable[str]:
    return miscounted(probing.analysis, probing.tables)
