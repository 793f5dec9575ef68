"""Faults in splitting words and in putting questions."""

import random
from dataclasses import replace

import numpy as np
from fault_planting import choice_fault, fault, patch

from harness.data.spelling import without_diacritics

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


@fault(SHARED, "the lemma .* is tested apart from a vowelled spelling")
def unvowelled_lemma_held_out_alone():
    @patch("data.words.reading:words_from")
    def half_unvowelled(read, *args):
        """No fault: files are typed this way, and a sound run groups the two spellings."""
        words, warnings = read(*args)
        words[::2] = [
            replace(w, fields=w.fields | {"lemma": without_diacritics(w.key("lemma"))}) for w in words[::2]
        ]
        return words, warnings

    patch("probing.splits:group_keys")(lambda keys, words, column, *_: keys(words, column, exact=True))


@fault("every_row_is_tested_exactly_once", "is tested 0 times")
def folds_cut_to_one_size():
    @patch("probing.splits:make_folds")
    def drop_remainders(make, *args):
        return [replace(fold, test=fold.test[: len(fold.test) // 8 * 8]) for fold in make(*args)]


@fault("majority_baseline_uses_training_labels_only", "changes with the test labels")
def majority_taken_from_test():
    @patch("probing.rivals:majority")
    def of_test(_, labels, fold):
        return np.full(len(fold.test), np.bincount(labels[fold.test]).argmax())


@choice_fault("permutations_keep_the_question_and_its_answer", "maps its answer to another option")
def permutation_loses_the_gold():
    patch("choice.asking:put")(lambda put, question, *more: replace(put(question, *more), gold=question.gold))


@choice_fault("correct_answer_appears_equally_under_every_label", "position is confounded")
def options_shuffled_instead_of_rotated():
    @patch("choice.asking:arrangements")
    def at_random(arrangements, *args):
        orders = arrangements(*args).items()
        return {name: tuple(random.Random(name).sample(order, len(order))) for name, order in orders}
