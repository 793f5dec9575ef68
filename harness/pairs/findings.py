"""The verdicts on a model's agreement, each with Holm's correction over the features of its claim."""

from collections.abc import Callable, Sequence
from itertools import product

from harness.core.errors import NotApplicable
from harness.pairs.analysis import Analysis, Rows, above_chance
from harness.pairs.options import ALL
from harness.stats.estimates import Finding
from harness.stats.gains import Gains, among


class Findings:
    def __init__(self, analysis: Analysis, features: Sequence[str]) -> None:
        self._analysis, self._cases = analysis, (ALL, *features)

    def over_rivals(self, feature: str) -> Finding:
        quantity = "the gain in accuracy, as a mean over directions, over the best rival"
        return self._among(feature, self._analysis.gains, quantity)

    def in_each_direction(self, feature: str) -> Finding:
        def gains(rows: Rows) -> Gains:
            features = self._analysis.by("feature", rows) or {"": rows}
            found = {
                f"chance on {name} {direction}".replace("  ", " "): above_chance(self._analysis.accuracy(own))
                for name, members in features.items()
                for direction, own in self._analysis.by("direction", members).items()
            }
            if len(found) < 2 * len(features):
                raise NotApplicable("the pairs do not state two directions, by value_good and value_bad")
            return found

        return self._among(feature, gains, "the weakest direction's accuracy above chance")

    def past_a_distractor(self, feature: str) -> Finding:
        def gains(rows: Rows) -> Gains:
            if not len(own := self._analysis.with_distractor(rows)):
                raise NotApplicable("none of these pairs is marked as having a distractor")
            return self._analysis.gains(own)

        return self._among(feature, gains, "the gain over the best rival on pairs with a distractor")

    def _among(self, feature: str, gains: Callable[[Rows], Gains], quantity: str) -> Finding:
        def of_feature(name: str) -> Gains:
            if name not in self._analysis.features:
                raise NotApplicable(f"no scored pair has the feature {name}")
            return gains(self._analysis.features[name])

        return among(product(self._cases), (feature,), of_feature, quantity)
