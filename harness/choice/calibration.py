"""Whether the probability that a model gives its answer is how often that answer is right."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from harness.choice.answers import Answers
from harness.choice.variants import AS_ASKED, CLOZE, OPTIONS_ONLY
from harness.choice.verdicts import FormatFailure, Unanswered
from harness.core.errors import NotApplicable
from harness.core.records import Row
from harness.stats.bootstrap import RESAMPLES
from harness.stats.estimates import Estimate, cells
from harness.stats.proportions import ALPHA, two_sided_z

BINS = 10


class Calibration:
    """Of the readable answers of the plainest audit that has label likelihoods. Arrays are (n_prompts,)."""

    def __init__(self, likelihoods: Sequence[Answers]) -> None:
        audits = [one for one in likelihoods if _is_of_labels(one) and one.audit != OPTIONS_ONLY.audit]
        if not audits:
            raise NotApplicable("no prompt shows its question and has label likelihoods")
        asked = min(audits, key=lambda one: (bool(one.why_no_evidence), one.audit != AS_ASKED.audit))
        if asked.why_no_evidence:
            raise FormatFailure({asked.audit: asked})
        self.asked, self.unanswered = asked, Unanswered.among(asked)
        self.answers = answers = asked.where(asked.readable)
        odds = np.nan_to_num(np.exp(answers.logprobs - np.nanmax(answers.logprobs, axis=1, keepdims=True)))
        self.shares = odds / odds.sum(axis=1, keepdims=True)
        """(n_prompts, n_labels): each label's share of the probability on all. An unknown one has none."""
        self.confidence = self.shares[answers.one_hot(answers.predicted)]
        self.bin = np.minimum((self.confidence * BINS).astype(int), BINS - 1)

    @cached_property
    def error(self) -> Estimate:
        """The expected calibration error: the mean gap between confidence and accuracy, bin by bin.

        Noise adds to every gap, so the estimate is too high. The lower bound takes off all that noise can
        add, and the upper bound needs no such term.
        """
        count, (_, cluster) = len(self.bin), np.unique(self.answers.cluster, return_inverse=True)
        n_clusters, excess = cluster.max() + 1, self.confidence - self.answers.correct
        gaps = np.bincount(cluster * BINS + self.bin, excess, n_clusters * BINS).reshape(-1, BINS)
        value = np.abs(gaps.sum(axis=0)).sum() / count
        # A few confident answers that are all right must not look like a bin without noise.
        expected = np.bincount(self.bin, self.confidence * (1 - self.confidence), BINS)
        covariance = gaps.T @ gaps
        covariance += np.diag(np.maximum(expected - covariance.diagonal(), 0))
        noise = np.random.default_rng(0).multivariate_normal(np.zeros(BINS), covariance, RESAMPLES)
        alpha = ALPHA * self.answers.error_share
        below = np.quantile(np.abs(noise).sum(axis=1), 1 - alpha / 2) / count
        spread = np.sqrt(max(np.sum(np.abs(gaps).sum(axis=1) ** 2), expected.sum())) / count
        unseen = 1 - (alpha / 2) ** (1 / n_clusters)
        above = np.hypot(two_sided_z(alpha) * spread, unseen)
        low, high = np.clip([value - below, value + above], 0, 1).tolist()
        return Estimate(value=float(value), low=low, high=high, n_clusters=int(n_clusters))

    def summary(self) -> Row:
        """The row of `choice_calibration`."""
        answers = self.answers
        return answers.name | {
            "n_prompts": len(self.bin),
            "confidence": float(self.confidence.mean()),
            "accuracy": float(answers.correct.mean()),
            **cells("overconfidence", answers.paired(self.confidence - answers.correct).estimate()),
            **cells("calibration_error", self.error),
            "brier": float(np.sum((self.shares - answers.one_hot(answers.gold)) ** 2, axis=1).mean()),
        }

    def reliability(self) -> Iterator[Row]:
        """The rows of `choice_reliability`: one for each bin that has answers."""
        answers = self.answers
        bins = {number: (answers.correct, self.bin == number) for number in range(BINS)}
        for number, accuracy in answers.proportions(bins).items():
            yield answers.name | {
                "bin_from": number / BINS,
                "bin_to": (number + 1) / BINS,
                "n_prompts": int(np.sum(self.bin == number)),
                "confidence": float(self.confidence[self.bin == number].mean()),
                **cells("accuracy", accuracy.estimate()),
            }


def _is_of_labels(answers: Answers) -> bool:
    return answers.audit != CLOZE.audit and "options" not in answers.logprobs_of
