"""Mistakes that a probing or multiple-choice pipeline could really have, each patched into a whole run.

Each names the claim that must fail and words that its message must have. docs/claims.md has the same table.
"""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pkgutil import resolve_name

import numpy as np


@dataclass(frozen=True)
class Fault:
    plant: Callable
    claim: str
    message: str
    data: str = "words"
    after: str = "analysis"
    """What a sound run has stored when the fault arrives: "nothing", "extraction" or "analysis" too."""
    args: tuple = ()
    analysed: bool = True
    """False where the run must give no scores at all."""


FAULTS = {}


def fault(claim, message, **fields):
    def register(plant):
        FAULTS[plant.__name__] = Fault(plant, f"test_{claim}", message, **fields)
        return plant

    return register


def patch(place):
    """Replaces "module:name" under harness by the decorated function, which gets the original first."""
    module, _, path = place.partition(":")
    holder, _, name = path.rpartition(".")
    owner = resolve_name(f"harness.{module}:{holder}") if holder else import_module(f"harness.{module}")
    original = getattr(owner, name)
    return lambda faulty: setattr(owner, name, lambda *args, **more: faulty(original, *args, **more))


# Reading states

ALIGNMENT = "alignment_covers_span_contiguously"
BUNDLE = "bundle_has_its_identity_order_shapes_and_finite_values"
TARGET = "target_states_do_not_depend_on_what_follows"
FINAL = "final_states_equal_a_plain_forward"


@fault(ALIGNMENT, "but those that overlap the target are", after="nothing")
def target_index_off_by_one():
    @patch("models.tokenization:align")
    def forget_bos(align, *args):
        example = align(*args)
        return replace(example, tokens=tuple(token - 1 for token in example.tokens))


@fault(ALIGNMENT, "the span holds", after="nothing")
def span_includes_the_space_before():
    patch("templates:Template.start_of")(lambda start_of, *args: start_of(*args) - 1)


@fault(ALIGNMENT, "the template put it at", after="nothing")
def target_found_by_text_search():
    @patch("probing.prompts:_target")
    def search(make, template, word):
        target = make(template, word)
        start = target.prompt.index(target.text)
        return replace(target, start=start, end=start + len(target.text))


@fault(FINAL, "Packing or padding changed", after="nothing")
def last_index_of_a_padded_batch():
    patch("models.loading:can_pack")(lambda *_, **__: False)

    @patch("models.layouts:Padded.index")
    def minus_one(index, layout, sequence, position):
        last = position == len(layout._sequences[sequence]) - 1
        return index(layout, sequence, layout._width - 1 if last else position)


@fault(TARGET, "not those of the target's own prefix", after="nothing")
def packed_positions_run_on():
    @patch("models.layouts:Trie.inputs")
    def default_positions(inputs, *args):
        made = inputs(*args)
        return made | {
            "position_ids": made["position_ids"].new_ones(made["position_ids"].shape).cumsum(1) - 1
        }


@fault(FINAL, "at layer 3", after="nothing")
def states_after_the_final_norm():
    @patch("models.engine:Engine.states")
    def like_hidden_states(states, engine, *args):
        read = states(engine, *args).clone()
        read[-1] = engine.model.get_decoder().norm(read[-1]).detach()
        return read


@fault(BUNDLE, "order: .* hold another row's", after="nothing", analysed=False)
def rows_reordered_in_a_bundle():
    @patch("store.bundles:write_document")
    def in_order_of_extraction(write, path, manifest):
        for places in manifest["places"].values():
            places.sort()
        write(path, manifest)


@fault("every_state_belongs_to_its_own_token", "different embeddings", after="nothing")
def one_pass_stored_in_another_order():
    passes = iter(range(1000))

    @patch("models.engine:Engine.states")
    def second_reversed(states, *args):
        return states(*args).flip(1) if next(passes) == 1 else states(*args)


@fault(BUNDLE, "values: .* NaN", after="nothing", analysed=False)
def nan_in_a_shard():
    @patch("models.extraction:write_shard")
    def spoil(write, shelf, examples, rows, states, **more):
        states = states.copy()
        states[2, -1, 5] = np.nan
        return write(shelf, examples, rows, states, **more)


def _find_by_name():
    from harness.models.local import LocalModel

    LocalModel._candidates = property(lambda model: model._by_name(model._store.shelves()))


@fault("states_come_from_the_weights_asked_for", "stale:\n.* have the revision")
def stale_bundle_from_another_revision():
    _find_by_name()


@fault("states_come_from_the_weights_asked_for", "have the dtype float32", args=("--dtype=bfloat16",))
def stale_bundle_in_another_dtype():
    _find_by_name()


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


# Splits and baselines

SHARED = "no_group_key_is_shared_across_folds"


@fault(SHARED, "train and test share .* lemma keys")
def lemma_in_train_and_test():
    @patch("probing.splits:group_keys")
    def by_form(keys, words, column, *more):
        return keys(words, "surface" if column == "lemma" else column, *more)


@fault(SHARED, "train and development share")
def development_drawn_without_groups():
    @patch("probing.splits:make_folds")
    def redraw(make, *args):
        folds = [(fold, np.random.default_rng(0).permutation(fold.fitted)) for fold in make(*args)]
        return [
            replace(f, train=rows[len(rows) // 5 :], development=rows[: len(rows) // 5]) for f, rows in folds
        ]


@fault("every_row_is_tested_exactly_once", "is tested 0 times")
def folds_cut_to_one_size():
    @patch("probing.splits:make_folds")
    def drop_remainders(make, *args):
        return [replace(fold, test=fold.test[: len(fold.test) // 8 * 8]) for fold in make(*args)]


@fault("majority_baseline_uses_training_labels_only", "changes with the test labels")
def majority_taken_from_test():
    @patch("probing.baselines:majority")
    def of_test(_, labels, fold):
        return np.full(len(fold.test), np.bincount(labels[fold.test]).argmax())


RIVALS = "rival_baselines_learn_from_training_rows_only"


def _with_test(fold):
    return replace(fold, train=np.append(fold.train, fold.test))


@fault(RIVALS, "not a lookup of training rows", after="extraction")
def lookup_built_from_all_rows():
    patch("probing.baselines:lookup")(
        lambda lookup, keys, labels, fold: lookup(keys, labels, _with_test(fold))
    )


@fault(RIVALS, "char-ngram.* not those of a ridge fitted on training rows", after="extraction")
def spelling_baseline_fitted_on_all_rows():
    @patch("probing.baselines:Problem")
    def on_everything(problem, of_row, label_sets, train, test):
        return problem(of_row, label_sets, np.append(train, test), test)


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

    @patch("probing.ridge:Ridge.__init__")
    def scale_once(_, ridge, states, of_row):
        ridge.scaled = StandardScaler().fit(states[of_row]).transform(states)

    @patch("probing.ridge:Ridge.scores")
    def fit(_, ridge, problem):
        used = problem.weights > 0
        weights = problem.weights[used]
        fitted = Ridge(alpha=1.0).fit(ridge.scaled[used], problem.targets[used] / weights[:, None], weights)
        return fitted.predict(ridge.scaled[problem.asked])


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


@fault(TABLE, "macro_f1 is .* as a mean over folds")
def folds_pooled_instead_of_averaged():
    @patch("probing.metrics:macro_f1")
    def pooled(macro_f1, counts):
        return macro_f1(counts.sum(axis=1, keepdims=True) if counts.ndim == 4 else counts)


@fault(TABLE, "delta_lemma is")
def delta_with_the_wrong_sign():
    @patch("probing.analysis:Analysis.difference")
    def swapped(difference, analysis, one, other, *args, **more):
        return difference(analysis, other, one, *args, **more)


@fault(TABLE, "accuracy is .* and the saved predictions give")
def labels_one_row_out_of_step():
    @patch("probing.design:Design._task")
    def shifted(task, *args):
        return replace(task(*args), labels=np.roll(task(*args).labels, 1))


@fault("intervals_resample_whole_groups", "100 units are resampled")
def rows_resampled_instead_of_lemmas():
    patch("probing.analysis:Bootstrap")(lambda bootstrap, clusters: bootstrap(range(len(clusters))))


# Multiple choice


def choice_fault(claim, message, **fields):
    return fault(claim, message, data="questions", **fields)


LIKELIHOODS = "likelihoods_equal_a_plain_forward"
METRICS = "metrics_follow_from_the_responses"


@choice_fault("permutations_keep_the_question_and_its_answer", "maps its answer to another option")
def permutation_loses_the_gold():
    patch("choice.plan:put")(lambda put, question, *more: replace(put(question, *more), gold=question.gold))


@choice_fault("correct_answer_appears_equally_under_every_label", "position is confounded")
def options_shuffled_instead_of_rotated():
    @patch("choice.plan:arrangements")
    def at_random(arrangements, *args):
        orders = arrangements(*args).items()
        return {name: tuple(random.Random(name).sample(order, len(order))) for name, order in orders}


@choice_fault("every_prompt_has_exactly_one_response", "has 0 responses")
def response_dropped():
    @patch("choice.sources:Transcript")
    def without_the_last(transcript, responses, **more):
        return transcript(responses=responses[:-1], **more)


@choice_fault("labels_are_never_read_inside_words", "'Answer: Depends' is read as A")
def parser_takes_letters_from_inside_words():
    patch("choice.parser:_named")(lambda _, text: [ord(x) - ord("A") for x in re.findall("[A-D]", text)[:1]])


@choice_fault("strict_prompts_get_a_readable_label", "got no readable label: ''", after="nothing")
def first_generated_token_cut_off():
    patch("models.tokenization:Tokenizer.decode")(lambda decode, tokenizer, ids: decode(tokenizer, ids[1:]))


@choice_fault(LIKELIHOODS, "when run alone", after="nothing")
def likelihoods_read_one_position_early():
    patch("models.layouts:Trie.index")(lambda index, trie, sequence, at: index(trie, sequence, at - 1))


@choice_fault(LIKELIHOODS, "when run alone")
def replies_given_to_the_wrong_prompts():
    @patch("models.local:stored_replies")
    def in_order_of_length(stored, shelf, requests):
        return stored(shelf, sorted(requests, key=lambda request: -len(request.text)))


@choice_fault("replies_come_from_the_weights_asked_for", "stale: .* have the revision")
def stale_replies_from_another_revision():
    _find_by_name()


@choice_fault(METRICS, "by likelihood: .* and the responses give")
def least_likely_label_chosen():
    @patch("choice.marks:reading")
    def as_if_losses(reading, response, *more):
        return reading(replace(response, logprobs=tuple(-p for p in response.logprobs)), *more)


@choice_fault(METRICS, "semantic_consistency is")
def consistency_compares_letters():
    @patch("choice.metrics:_consistencies")
    def by_letter(consistencies, marks):
        marks = type(marks)([replace(r, order=sorted(r.order)) for r in marks.responses], marks.scoring, "")
        return consistencies(marks)
