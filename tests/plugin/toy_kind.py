"""A whole kind of evaluation in one file: the share of words whose last state starts with a positive number.

It has a reader, an option, a check, claims, a snapshot, a section of the report, a comparison and a ranking.
"""

from functools import cached_property
from pathlib import Path

import numpy as np
import pytest

from harness.compare.differences import Compared, Outcomes
from harness.compare.ranking.scores import ItemScores, Score
from harness.core.checks import Check
from harness.core.digests import digest
from harness.core.evaluation import Evaluation, Freezable
from harness.core.kinds import Kind, register
from harness.core.options import Strict
from harness.data.examples import Target
from harness.data.records import DataSet
from harness.data.sources import Reader
from harness.data.tables import read_table
from harness.report.presentation import Headline, Presentation
from harness.report.tables import plain


class ToyOptions(Strict):
    toy_layer: int = 1
    """The layer whose states are measured."""


def load(entry, options):
    rows = [row.text("toy") for row in read_table(Path(entry.path), options, TOYS.fits).rows]
    return DataSet(name=entry.id, rows=tuple(rows), checksum=digest(rows))


TOYS = Reader("toys", lambda names: "toy" in names, load)


class Toy(Evaluation):
    kind = "toy"

    def __init__(self, suite, pair):
        super().__init__(pair.model, pair.data)
        self.suite, self.local = suite, suite.local(pair.model)

    @cached_property
    def positive(self):
        bundle = self.local.bundle(ToyKind().work(self.suite, self.data))
        rows, place = np.unique([sites[-1] for sites in bundle.rows("bare")], return_inverse=True)
        return bundle.layer(self.suite.settings.toy_layer, rows)[place, 0] > 0

    def _tables(self):
        from pandas import DataFrame

        return {"toy": DataFrame([{"measure": "positive", "share": self.positive.mean()}])}

    def record(self):
        return {
            "n_toys": len(self.positive),
            "weights": self.local.record(),
            "notes": [],
            **self.settings(),
        }

    def settings(self):
        """All that decides the scores, beside the model."""
        data = self.suite.load(self.data)
        return {"data_checksum": data.checksum, "limit": data.limit, "layer": self.suite.settings.toy_layer}

    def freezable(self, table):
        identity = self.local.identity() | self.settings()
        return Freezable(table=self.tables[table], identity=identity, tolerance=0.01)


class ToyKind(Kind):
    name = fixture = "toy"
    items, needs, readers, options = "toys", "hidden states", (TOYS,), ToyOptions

    def work(self, suite, data):
        return {"bare": [Target(prompt=text, start=0, end=len(text)) for text in suite.load(data).rows]}

    def evaluation(self, suite, pair):
        return Toy(suite, pair)

    def checks(self):
        def repeats(toy):
            rows = toy.suite.load(toy.data).rows
            return [f"{text} is repeated" for text in sorted(set(rows)) if rows.count(text) > 1]

        return [
            Check("no_toy_is_repeated", "Toys would count twice", repeats),
            Check("toys_come_from_the_model", "They are another's", Toy.stale),
        ]

    def compare(self, base, new, settings):
        each = np.arange(len(new.positive))
        outcomes = Outcomes(base=base.positive, new=new.positive, item=each, cluster=each)
        return Compared(headlines=[outcomes.difference({"measure": "positive"})])

    def item_scores(self, toy):
        return ItemScores(items=toy.suite.load(toy.data).rows, scores=[Score(values=toy.positive.tolist())])

    def presentation(self):
        def headlines(part):
            for row in part.rows("toy"):
                share = f"{row['share']:.3f}"
                yield Headline(
                    subject="toys",
                    score=share,
                    status=row["status"],
                    sentence=f"{share} of the toys are positive.",
                )

        return Presentation(
            headlines=headlines,
            terminal=lambda part: [one.sentence for one in headlines(part)],
            methods=lambda record: [f"on {record['n_toys']} toys."],
            tables={"toy": ("The share of positive toys.", plain("toy", ["measure"], ["share"]))},
        )


register(ToyKind())


@pytest.mark.invariant
def test_no_toy_is_repeated(toy):
    """Each toy is there once."""
    toy.check("no_toy_is_repeated")


@pytest.mark.invariant
def test_toys_come_from_the_model(toy):
    """The stored states are those of the weights that the run names."""
    toy.check("toys_come_from_the_model")


@pytest.mark.frozen
def test_toy_table_is_unchanged(toy, freeze):
    """The share has not moved."""
    freeze(toy, "toy")


@pytest.mark.finding
@pytest.mark.gate
def test_toys_are_no_worse_than_the_baseline(toy, against_baseline, decide):
    """The share is less than --max-drop below the baseline's."""
    decide(against_baseline(toy).no_worse())
