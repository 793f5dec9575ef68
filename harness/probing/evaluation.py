"""The probing of one model on one words file. Heavy libraries load only once it is used."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from harness.core.evaluation import Evaluation, Extractor, Freezable
from harness.core.records import Record, Weights
from harness.data.records import DataSet, Word
from harness.probing.options import STANDARD_RIVALS, Axes
from harness.runtime.machine import Machine
from harness.store.models import Store

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.probing.analysis import Analysis
    from harness.probing.findings import Findings
    from harness.probing.further.asked import Further

STUDY_DATA = "padt-4701"
TOLERANCE = 0.015
"""How far a frozen score may move. Rounding can turn a near tie between two layers, and so move a fold."""


class Probing(Evaluation):
    kind = "probing"

    def __init__(
        self,
        model: str,
        data: str,
        *,
        words: Callable[[], DataSet[Word]],
        extractor: Extractor,
        axes: Axes,
        store: Store,
        machine: Machine,
    ) -> None:
        super().__init__(model, data)
        self._words, self._axes = words, axes
        self._extractor, self._store, self._machine = extractor, store, machine

    @cached_property
    def analysis(self) -> "Analysis":
        """The probes, which give any score or paired difference with its interval."""
        from harness.probing.analysis import Analysis
        from harness.probing.design import Design

        return Analysis(
            self.model, Design(self._words(), self._axes), self._extractor.bundle, self._store, self._machine
        )

    @property
    def findings(self) -> "Findings":
        from harness.probing.findings import Findings

        return Findings(self.analysis)

    @cached_property
    def further(self) -> "Further":
        """The analyses of --transfer, --analysis and --robustness."""
        from harness.probing.further.asked import Further

        return Further(self)

    def on(self, words: DataSet[Word], axes: Axes) -> "Probing":
        """The same model on other words."""
        other = Probing(
            self.model,
            words.name,
            words=lambda: words,
            extractor=self._extractor,
            axes=axes,
            store=self._store,
            machine=self._machine,
        )
        other.axes = axes.by_name()
        return other

    @property
    def answered(self) -> bool:
        return "analysis" in vars(self) and self.analysis.fitted

    def load(self) -> None:
        _ = self.analysis.bundle

    @property
    def weights(self) -> Weights:
        """The part of the record that describes the model whose bundle is analysed."""
        self.load()
        return self._extractor.record()

    def record(self) -> Record:
        from harness.probing.record import record_of

        record: Record = {"weights": self.weights, **record_of(self.analysis, self.tables["probing_folds"])}
        return self.further.added_to(record) if self._axes.analyses else record

    def freezable(self, table: str) -> Freezable:
        frame, design = self.tables[table], self.analysis.design
        if table == "baselines":  # A new row would fail the snapshots that users already have.
            frame = frame[frame.baseline.isin(STANDARD_RIVALS)]
        identity = {
            **self._extractor.identity(),
            "data": design.data.checksum,
            "limit": design.data.limit,
            "templates": {name: self._axes.prompts[name].text for name in design.targets},
            "interfaces": {name: f"{one.prompt}: {one.site}" for name, one in design.interfaces.items()},
            "tasks": list(design.tasks),
            "splits": list(design.splits),
        }
        scores = [
            column for column in frame if not column.endswith(("_low", "_high")) and column != "resampled"
        ]
        return Freezable(table=frame[scores], identity=identity, tolerance=TOLERANCE)

    def _tables(self) -> dict[str, "DataFrame"]:
        from pandas import DataFrame

        from harness.probing import detail_tables, score_tables

        analysis = self.analysis
        tables = {
            make.__name__: DataFrame(make(analysis)) for make in (*score_tables.ALL, *detail_tables.ALL)
        }
        if self._axes.analyses:
            tables |= {name: DataFrame(rows) for name, rows in self.further.tables().items()}
        if self.data == STUDY_DATA and not (analysis.design.data.limit or analysis.design.data.where):
            tables["probing_published"] = DataFrame(score_tables.published(analysis, self.model))
        return {name: table for name, table in tables.items() if len(table)}
