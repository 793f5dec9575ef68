"""What the probes say about a model, each as a verdict from a paired 95% interval."""

from dataclasses import replace

from harness.errors import NotApplicable
from harness.probing.analysis import Analysis
from harness.probing.fits import WORD_TYPES
from harness.probing.options import LEMMA, RANDOM, ROOT, SURFACE
from harness.probing.splits import column_of
from harness.stats.estimates import Estimate, Finding, above_zero


class Findings:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis

    def optimism(self, interface: str, task: str, split: str) -> Finding:
        gap = self._analysis.difference((interface, RANDOM), (interface, split), task)
        return above_zero(gap, f"delta_{column_of(split)}")

    def over_spelling(self, interface: str, task: str) -> Finding:
        split = self._unseen_words()
        gain = self._analysis.difference((interface, split), ("char-ngram", split), task)
        return above_zero(gain, f"the {split} gain in macro-F1 over character n-grams")

    def over_pattern_line(self, task: str) -> Finding:
        """`full` must beat both `free` and a pattern lookup. Each has its interval; the weaker decides."""
        split = self._unseen_words()
        gains = [
            self._analysis.difference(("full-prompt-final", split), (rival, split), task)
            for rival in ("free-prompt-final", "pattern")
        ]
        weaker = Estimate(
            value=min(gain.value for gain in gains),
            low=min(gain.low for gain in gains),
            high=min(gain.high for gain in gains),
            n_clusters=gains[0].n_clusters,
        )
        finding = above_zero(
            weaker, f"the {split} gain of `full` over the better of `free` and the pattern lookup"
        )
        return replace(
            finding, note=f"{gains[0].value:+z.3f} over `free`, {gains[1].value:+z.3f} over the lookup"
        )

    def selectivity(self, interface: str, task: str) -> Finding:
        return above_zero(
            selectivity(self._analysis, interface, task, RANDOM), "selectivity under the random split"
        )

    def _unseen_words(self) -> str:
        for split in (LEMMA, ROOT, SURFACE):
            if split in self._analysis.design.splits:
                return split
        raise NotApplicable("the data has too few words to hold any out")


def selectivity(analysis: Analysis, interface: str, task: str, split: str) -> Estimate:
    """Accuracy on the task minus accuracy on one random label for each word type."""
    return analysis.difference(
        (interface, split), (interface, split), task, metric="accuracy", other_kind=WORD_TYPES
    )
