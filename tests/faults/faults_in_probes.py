"""Faults in pooling, fitting and scoring probes."""

from dataclasses import replace
from importlib import import_module

import numpy as np
from fault_planting import fault, patch

# Pooling

POOLING = "interface_pools_the_tokens_that_it_names"


@fault(POOLING, "target-mean state is not pooled")
def target_mean_includes_the_last_token():
    import_module("harness.probing.interfaces")._SITES["target-mean"] = slice(None)


@fault(POOLING, "target-final state is not pooled")
def target_final_takes_the_first_piece():
    import_module("harness.probing.interfaces")._SITES["target-final"] = slice(1)


@fault(POOLING, "layer 1: its .* state is not pooled")
def layers_counted_from_the_embedding():
    patch("probing.interfaces:States.at")(lambda at, states, layer: at(states, layer - 1))


# Baselines

RIVALS = "rival_baselines_learn_from_training_rows_only"


def _with_test(fold):
    return replace(fold, train=np.append(fold.train, fold.test))


@fault(RIVALS, "not a lookup of training rows", after="extraction")
def lookup_built_from_all_rows():
    patch("probing.rivals:lookup")(lambda lookup, keys, labels, fold: lookup(keys, labels, _with_test(fold)))


@fault(RIVALS, "char-ngram.* not those of a ridge fitted on training rows", after="extraction")
def spelling_baseline_fitted_on_all_rows():
    @patch("probing.rivals:Problem")
    def on_everything(problem, of_row, label_sets, train, test, **options):
        return problem(of_row, label_sets, np.append(train, test), test, **options)


# Probes and controls

LAYER = "test_labels_cannot_change_the_selected_layer"
RIDGE = "fast_ridge_predicts_what_scikit_learn_does"
PERMUTED = "control_labels_are_permuted_inside_each_part"


def _alter_cells(method, alter):
    @patch(f"probing.probes:Prober.{method}")
    def altered(original, prober, cells, *more):
        return original(prober, [alter(cell) for cell in cells], *more)


@fault(LAYER, "false test labels change the scores")
def layer_chosen_on_test():
    _alter_cells("curves", lambda cell: replace(cell, fold=replace(cell.fold, development=cell.fold.test)))


@fault(LAYER, "are not the best on development", after="extraction")
def layer_chosen_from_zero():
    patch("probing.fits:choose_layer")(lambda choose, curve: max(1, choose(curve) - 1))


@fault(RIDGE, "development accuracy is not that of a probe fitted on train alone", after="extraction")
def layer_chosen_on_rows_it_was_fitted_on():
    _alter_cells("curves", lambda cell: replace(cell, fold=replace(cell.fold, train=cell.fold.fitted)))


@fault(RIDGE, "not those of a scaler and ridge fitted on training rows only")
def scaler_fitted_on_test():
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import StandardScaler

    @patch("probing.ridge_solver:Ridge.__init__")
    def scale_once(_, ridge, states, of_row):
        ridge.scaled = StandardScaler().fit(states[of_row]).transform(states)

    def fit(scaled, problem):
        weights = problem.weights[problem.trained]
        means = (problem.targets[:, problem.trained] / weights).T
        fitted = Ridge(alpha=1.0).fit(scaled[problem.trained], means, weights)
        return problem.decisions(np.atleast_2d(fitted.predict(scaled[problem.asked]).T))

    patch("probing.ridge_solver:Ridge.decisions")(
        lambda _, ridge, problems: [fit(ridge.scaled, p) for p in problems]
    )


@fault(RIDGE, "not those of a probe fitted on the real labels", after="extraction")
def refit_includes_test_rows():
    _alter_cells("test", lambda cell: replace(cell, fold=_with_test(cell.fold)))


@fault(RIDGE, "not those of a probe fitted on the .* labels of train and development", after="extraction")
def refit_leaves_out_development():
    _alter_cells("test", lambda cell: replace(cell, fold=replace(cell.fold, development=cell.fold.test[:0])))


@fault(PERMUTED, "test rows keep their own label")
def labels_leaked_into_the_shuffled_control():
    @patch("probing.controls:shuffled")
    def shuffle_a_copy(_, labels, fold):
        permuted = labels.copy()
        for rows in fold.parts.values():
            np.random.default_rng(1729).shuffle(permuted[rows])
        return permuted


@fault(PERMUTED, "train rows keep their own label")
def control_training_labels_left_unshuffled():
    @patch("probing.controls:shuffled")
    def held_out_only(shuffled, labels, fold):
        permuted = shuffled(labels, fold)
        permuted[fold.train] = labels[fold.train]
        return permuted


@fault(PERMUTED, "gets labels from outside it")
def control_shuffled_across_parts():
    patch("probing.controls:shuffled")(
        lambda _, labels, fold: np.random.default_rng(1729).permutation(labels)
    )


@fault(LAYER, "control's layer was not chosen by its own shuffled labels", after="extraction")
def control_skips_layer_selection():
    @patch("probing.analysis:fit_all")
    def reuse_real_layers(fit_all, design, prober):
        def curves(cells):
            real = [replace(cell, labels=design.tasks["pos"].labels) for cell in cells]
            return type(prober).curves(prober, real)

        prober.curves = curves
        return fit_all(design, prober)


@fault("shuffled_labels_do_not_beat_the_majority_baseline", "against the majority's", after="extraction")
def control_scored_on_rows_it_was_fitted_on():
    @patch("probing.analysis:fit_all")
    def leak(fit_all, design, prober):
        def test(cells, layers):
            real = design.tasks["pos"].labels
            leaky = [c if (c.labels == real).all() else replace(c, fold=_with_test(c.fold)) for c in cells]
            return type(prober).test(prober, leaky, layers)

        prober.test = test
        return fit_all(design, prober)


# Probing tables

TABLE = "scores_follow_from_the_saved_predictions"


@fault(TABLE, "macro_f1 is .* and the saved predictions give")
def macro_f1_weighted_by_class_size():
    from harness.probing import metrics

    @patch("probing.metrics:macro_f1")
    def weighted(_, counts):
        return np.nansum(metrics.f1(counts) * counts[..., 1, :], axis=-1) / counts[..., 1, :].sum(axis=-1)


@fault(TABLE, "macro_f1 is .* and the saved predictions give")
def folds_pooled_instead_of_averaged():
    @patch("probing.metrics:macro_f1")
    def pooled(macro_f1, counts):
        return macro_f1(counts.sum(axis=1, keepdims=True) if counts.ndim == 4 else counts)


@fault(TABLE, "delta_lemma is")
def delta_with_the_wrong_sign():
    @patch("probing.analysis:Analysis.difference")
    def swapped(difference, analysis, one, other, *args, **more):
        sides = (one, other) if one[1] == other[1] else (other, one)
        return difference(analysis, *sides, *args, **more)


@fault(TABLE, "accuracy is .* and the saved predictions give")
def labels_one_row_out_of_step():
    @patch("probing.design:Design._task")
    def shifted(task, *args):
        return replace(task(*args), labels=np.roll(task(*args).labels, 1))


@fault("intervals_resample_whole_groups", "100 units are resampled")
def rows_resampled_instead_of_lemmas():
    patch("probing.analysis:Bootstrap")(lambda bootstrap, clusters: bootstrap(range(len(clusters))))
