"""Rankings as a results folder holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from harness.core.digests import digest
from harness.core.records import Row
from harness.core.text import slug
from harness.report.presentation import Takeaway
from harness.report.results import Results

RANKING, DIFFERENCES, ORDER = "ranking", "ranking_pairs", "ranking_order"
"""Every table of a ranking has a name that starts with the first."""
AHEAD, NOT_APART = "ahead", "not told apart"
SURVIVES = "test_the_order_of_the_models_survives"


@dataclass(frozen=True, kw_only=True)
class ExtraTable:
    """What the ranked models of one kind show together."""

    name: str
    """The stem of its file, which starts with `ranking_`."""
    caption: str
    rows: list[Row]
    takeaways: Sequence[Takeaway] = ()


@dataclass(frozen=True, kw_only=True)
class RankingRecord:
    """A finished ranking of one kind on one data set. `record.json` holds its fields, but for the tables."""

    data: str
    of: str
    """The kind of evaluation."""
    status: str
    """The worst of the ranked models': valid or unchecked. It is invalid if there are not two to rank."""
    metric: str = ""
    setting: dict[str, str] = field(default_factory=dict)
    n_items: int = 0
    limit: int | None = None
    """Set where the items are a seeded sample."""
    had_looks: bool = False
    """Its intervals allow for --until-decided."""
    n_left_out: int = 0
    """The items that some ranked model has, and that are not shared."""
    not_ranked: dict[str, str] = field(default_factory=dict)
    """Why, by model."""
    mismatches: list[str] = field(default_factory=list)
    survives: dict[str, str] = field(default_factory=dict)
    """The verdict on the order, for each factor that was varied."""
    takeaways: list[Takeaway] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    methods: str = ""
    checksum: str = ""
    """Of its tables, by which a ranking that replaces it is known to differ."""
    captions: dict[str, str] = field(default_factory=dict)
    """Those of the kind's own tables."""
    tables: dict[str, list[Row]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"Ranking on {self.data}" + (f", a sample of {self.limit:,}" if self.limit else "")

    @property
    def stem(self) -> str:
        """Its name for files and links."""
        return f"ranking--{slug(self.data)[:50]}-{digest([self.data, self.of])[:8]}"

    @property
    def ranked(self) -> list[Row]:
        """The rows of the models that have a rank, best first."""
        return [row for row in self.tables[RANKING] if row["model"] not in self.not_ranked]


def rankings_of(results: Results) -> list[RankingRecord]:
    """The ranking of each data set and kind that has several models, with its rows and its takeaways."""

    def rows(name: str, record: Row) -> list[Row]:
        table = results.tables[name]
        own = table[(table.data == record["data"]) & (table.of == record["of"])].dropna(axis=1, how="all")
        return own.astype(object).where(own.notna(), None).to_dict("records")

    names = [name for name in results.tables if name.startswith(RANKING)]
    return [
        TypeAdapter(RankingRecord).validate_python(
            record | {"tables": {name: own for name in names if (own := rows(name, record))}}
        )
        for record in results.record.get("rankings", ())
    ]
