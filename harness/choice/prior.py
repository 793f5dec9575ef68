"""Accuracy with the label prior removed: PriDe, of Zheng et al., ICLR 2024 (arXiv:2309.03882)."""

import numpy as np
from numpy.typing import NDArray

from harness.choice.marks import Marks


def correct_without_prior(marks: Marks) -> NDArray[np.bool_]:
    """For rotations with every likelihood known: whether each prompt's answer is right once debiased.

    Rotating puts every option under every label, so a question's mean log-probabilities show the labels'
    own pull. A prompt is divided by the mean of that over the other clusters with as many options.
    """
    correct = np.zeros(len(marks.responses), bool)
    summed = marks.per_question(marks.logprobs)
    for k in np.unique(marks.n_options):
        rows = marks.n_options == k
        mean = summed[rows, :k] / k
        pull = np.exp(mean - np.logaddexp.reduce(mean, axis=1, keepdims=True))
        cluster = marks.cluster[rows]
        totals = np.zeros((cluster.max() + 1, k))
        np.add.at(totals, cluster, pull)
        # With no other cluster, every label is left with the same tiny prior, which changes nothing.
        prior = np.maximum(totals.sum(axis=0) - totals[cluster], np.finfo(float).tiny)
        scores = marks.logprobs[rows, :k] - np.log(prior)
        best = scores >= scores.max(axis=1, keepdims=True) - 1e-9
        correct[rows] = best[np.arange(len(best)), marks.gold[rows]] & (best.sum(axis=1) == 1)
    return correct
