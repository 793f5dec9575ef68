"""Online code length: the bits that it takes to send the labels, when both ends have the states.

After Voita and Titov (2020), "Information-Theoretic Probing with Minimum Description Length". The first block
is sent with a uniform code, and each later one with a probe that is fitted on the blocks before it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise, product
from statistics import mode
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax

from harness.core.errors import NotApplicable
from harness.core.records import Row
from harness.probing import intervals
from harness.probing.analysis import Analysis
from harness.probing.design import Labels
from harness.probing.findings import rival_cells
from harness.probing.ridge import Matrix, Problem
from harness.probing.ridge_solver import Ridge
from harness.probing.rivals import SpellingRival, spelling_rivals, unseen_words
from harness.probing.spelling_ridge import Spelling
from harness.probing.splits import SEED, Rows
from harness.stats.estimates import MARGIN, Finding, cells
from harness.stats.gains import Gains, among
from harness.stats.resampled import Resampled

if TYPE_CHECKING:
    from harness.compare.comparison import Comparison
    from harness.probing.evaluation import Probing

BLOCK_ENDS = (0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.0625, 0.125, 0.25, 0.5, 1.0)
PENALTIES = (1.0, 10.0, 100.0, 1000.0, 10000.0)
SHARPNESS = 2 ** np.arange(-3, 3.5, 0.5)
"""What a ridge's scores are multiplied by to make logits, once their root mean square is 1."""
FREQUENCIES = "label-frequencies"
"""The code that reads nothing, and knows only how common each label has been."""
METHOD = (
    "Online code length (Voita and Titov, 2020) used blocks of whole lemmas and surfaces, ending at "
    f"{', '.join(f'{100 * end:g}' for end in BLOCK_ENDS)}% of them. Each block was coded by softmaxes of "
    "ridge probes fitted on earlier blocks, with penalties and temperatures weighted by their loss on the "
    "last of those. The layer was the one most often selected, and naming it was counted in the code. "
    "For a label that belongs to the sentence, the blocks were of whole sentences."
)
Solver = Ridge | Spelling


class CodeLength:
    method = METHOD

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._design = analysis, analysis.design
        self._splits = {task: one for task in self._design.tasks if (one := unseen_words(self._design, task))}
        if not self._splits:
            raise NotApplicable("the data has too few words to hold any out")
        self.bits, self.saving = cache(self._bits), cache(self._saving)

    def over_spelling(self, interface: str, task: str) -> Finding:
        quantity = "the share of the uniform code saved beyond the best code without a model"
        return among(self._cases(), (interface, task), self._gains, quantity)

    def over_untrained(self, interface: str, task: str, comparison: "Comparison") -> Finding:
        """One untrained draw can beat another, so the saving must pass `MARGIN`."""
        control = cast("Probing", comparison.base).further.code_length
        unsound = next((fault.why for fault in comparison.faults), "")

        def gain(*case: str) -> Gains:
            self._require(*case)
            difference = self.saving(*case) - control.saving(*case)
            return {"untrained": replace(difference, withheld=unsound or difference.withheld).estimate()}

        quantity = "the share of the uniform code saved beyond untrained weights"
        return among(self._cases(), (interface, task), gain, quantity, beyond=MARGIN)

    def tables(self) -> dict[str, list[Row]]:
        rows = []
        for interface, task in self._cases():
            split, gains = self._splits[task], self._gains(interface, task)
            bits, n_classes = self.bits(interface, task), len(self._design.tasks[task].classes)
            uniform = np.isfinite(bits).sum() * math.log2(n_classes)
            versus = rival_cells(gains, self.over_spelling(interface, task))
            rows.append(
                {"interface": interface, "task": task, "split": split, "layer": self._layer(interface, task)}
                | {"macro_f1": self._analysis.score(interface, task, split).value}
                | {"bits": np.nansum(bits), "uniform_bits": uniform, "compression": uniform / np.nansum(bits)}
                | cells("saving", self.saving(interface, task).estimate())
                | {"frequencies_bits": np.nansum(self.bits(FREQUENCIES, task))}
                | {"rival_bits": np.nansum(self.bits(versus["rival"], task))}
                | versus
            )
        return {"probing_code_length": rows}

    def _cases(self) -> list[tuple[str, str]]:
        cases = product(self._design.interfaces, self._splits)
        return [(one, task) for one, task in cases if self._design.has(interface=one, task=task)]

    def _require(self, interface: str, task: str) -> None:
        self._design.require(interface=interface, task=task)
        if task not in self._splits:
            raise NotApplicable(f"no words can be held out for {task}")

    def _gains(self, interface: str, task: str) -> Gains:
        self._require(interface, task)
        rivals = [*self._analysis.spelling_rivals(interface, task), FREQUENCIES]
        return {one: (self.saving(interface, task) - self.saving(one, task)).estimate() for one in rivals}

    def _layer(self, interface: str, task: str) -> int:
        return mode(sorted(self._analysis.fit(interface, task, self._splits[task]).layers.tolist()))

    def _saving(self, predictor: str, task: str) -> Resampled:
        """The share of the uniform code that a predictor saves."""
        saved = 1 - self.bits(predictor, task) / math.log2(len(self._design.tasks[task].classes))
        unit = self._analysis.unit(self._splits[task])
        return intervals.resample_mean(saved, self._analysis.bootstrap(unit), unit, floor=-math.inf)

    def _bits(self, predictor: str, task: str) -> NDArray[np.float64]:
        """Each row's code length under an interface or a rival; NaN where it has no label."""
        analysis, design, labels = self._analysis, self._design, self._design.tasks[task].labels
        # Sentences and words together would chain all rows into one group.
        whole = ["sentence"] if task in design.sentence_tasks else ["lemma", "surface"]
        columns = dict.fromkeys([analysis.unit(self._splits[task]), *whole])
        groups = joined([design.groups(column) for column in columns])
        key: list[object] = ["code length", task, groups.tolist(), predictor]
        naming = 0.0
        if predictor in design.interfaces:
            key += [analysis.states_key(predictor), self._layer(predictor, task)]
            naming = math.log2(analysis.bundle.n_blocks) / (labels >= 0).sum()
        elif predictor != FREQUENCIES:
            key += [list(map(design.keys, self._rivals[predictor].fields))]

        def compute() -> dict[str, NDArray]:
            return {"bits": code_lengths(labels, groups, self._solver(predictor, task))}

        return naming + analysis.cached(key, compute)["bits"]

    def _solver(self, predictor: str, task: str) -> Solver | None:
        if predictor in self._design.interfaces:
            states = self._analysis.states(predictor)
            return Ridge(states.at(self._layer(predictor, task)), states.of_row)
        return None if predictor == FREQUENCIES else self._rivals[predictor].solver(self._design)

    @cached_property
    def _rivals(self) -> dict[str, SpellingRival]:
        design = self._design
        return {rival.name: rival for name in design.interfaces for rival in spelling_rivals(design, name)}


def joined(groupings: Sequence[Sequence[str]]) -> Rows:
    """A number for each row, shared by rows that any of the groupings puts together, directly or not."""
    n = len(groupings[0])
    firsts = [
        first[of_row]
        for _, first, of_row in (np.unique(one, return_index=True, return_inverse=True) for one in groupings)
    ]
    edges = np.tile(np.arange(n), len(firsts)), np.concatenate(firsts)
    return connected_components(coo_array((np.ones(len(edges[0])), edges), shape=(n, n)), directed=False)[1]


def blocks_of(labels: Labels, groups: Rows) -> list[Rows]:
    """The labelled rows in blocks of whole groups, so that no word is coded after it has been learnt."""
    rows = (labels >= 0).nonzero()[0]
    names, own = np.unique(groups[rows], return_inverse=True)
    place = np.random.default_rng(SEED).permutation(len(names))[own]
    ends = sorted({0, *(math.ceil(end * len(names)) for end in BLOCK_ENDS)})
    return [rows[(start <= place) & (place < end)] for start, end in pairwise(ends)]


def code_lengths(labels: Labels, groups: Rows, solver: Solver | None) -> NDArray[np.float64]:
    """Each row's bits; NaN where it has no label."""
    bits = np.full(len(labels), np.nan)
    for block, probabilities in online(labels, groups, solver):
        bits[block] = -np.log2(probabilities[np.arange(len(block)), labels[block]])
    return bits


def online(labels: Labels, groups: Rows, solver: Solver | None) -> Iterator[tuple[Rows, Matrix]]:
    """Each block with its (n_rows, n_classes) probabilities, which depend on earlier blocks' labels alone."""
    n_classes, (sent, *later) = int(labels.max()) + 1, blocks_of(labels, groups)
    yield sent, np.full((len(sent), n_classes), 1 / n_classes)
    losses = np.zeros(1 + len(PENALTIES) * len(SHARPNESS) * bool(solver))
    for block in later:
        mixture, weights = np.zeros((len(block), n_classes)), softmax(-losses)
        once = 1 / np.bincount(groups[block])[groups[block]]  # A frequent word is one piece of evidence.
        for number, probabilities in enumerate(_codes(labels, groups, sent, block, solver)):
            mixture += weights[number] * probabilities
            losses[number] = -once @ np.log(probabilities[np.arange(len(block)), labels[block]])
        yield block, mixture
        sent = np.append(sent, block)


def _codes(labels: Labels, groups: Rows, sent: Rows, block: Rows, solver: Solver | None) -> Iterator[Matrix]:
    """The block's probabilities by label frequencies, and then under each penalty and sharpness."""
    n_classes, n_groups = int(labels.max()) + 1, len(np.unique(groups[sent]))
    shares = np.bincount(labels[sent], minlength=n_classes) / len(sent)
    prior = (n_groups * shares + 0.5) / (n_groups + n_classes / 2)
    yield np.tile(prior, (len(block), 1))
    if solver is None:
        return
    for (made,) in solver.decisions(
        [Problem(solver.of_row, [labels], sent, block, one) for one in PENALTIES]
    ):
        scores = np.zeros((len(block), n_classes))
        scores[:, made.classes] = made.scores - (2 * shares[made.classes] - 1)
        scores /= max(np.sqrt(np.mean(scores**2)), 1e-6)
        for sharpness in SHARPNESS:
            yield (n_groups * softmax(np.log(prior) + sharpness * scores, axis=1) + prior) / (n_groups + 1)
