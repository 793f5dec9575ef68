"""One evaluation's share of the results, as the page, the figures and the tables read it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from harness.core.claims import DECIDED, Claim, Pair, status_from
from harness.core.digests import digest
from harness.core.grouping import by_key
from harness.core.kinds import kinds
from harness.core.looks import earliest
from harness.core.records import OWNER, Row, Stop
from harness.core.text import natural, slug, with_interval
from harness.data.cells import column_name

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from harness.report.presentation import Takeaway
    from harness.report.results import Results

WARNINGS = {"invalid": "a check of the measurement failed", "unchecked": "not every invariant ran"}


@dataclass(frozen=True, slots=True, eq=False)
class Part:
    results: "Results"
    record: Row
    claims: list[Claim]
    _rows: dict[str, list[Row]] = field(default_factory=dict)

    @property
    def pair(self) -> Pair:
        return Pair(self.record["model"], self.record["data"], self.record["kind"])

    @property
    def status(self) -> str:
        return self.record.get("status", "unchecked")

    @property
    def title(self) -> str:
        """Its name, with any sample's size, so that no number is shown without it."""
        against = f" against {self.record['baseline']}" if self.record.get("baseline") else ""
        return f"{self.record['model']}{against} on {self.data_title}"

    @property
    def data_title(self) -> str:
        columns = by_key((column_name(one.partition("=")[0]), one) for one in self.record.get("where", ()))
        where = " and ".join(
            f"({' or '.join(own)})" if len(own) > 1 and len(columns) > 1 else " or ".join(own)
            for own in columns.values()
        )
        limit = self.record.get("limit")
        return (
            self.record["data"]
            + (where and f" where {where}")
            + (f", a sample of {limit:,}" if limit else "")
        )

    @property
    def decided(self) -> list[Claim]:
        """Its findings that have a verdict."""
        return [c for c in self.claims if c.outcome in DECIDED]

    @property
    def stem(self) -> str:
        """Its name for files and links: safe, short, and unlike any other part's."""
        name = "--".join(str(self.record[key]) for key in OWNER if self.record.get(key))
        return name if name.isascii() and slug(name) == name else f"{slug(name)[:50]}-{digest(name)[:8]}"

    @property
    def run(self) -> Row:
        """When it was measured, with which libraries and settings."""
        return self.record.get("run", self.results.record)

    def option(self, name: str) -> Sequence[str]:
        """The values that its run gave to a repeatable option."""
        return self.run.get("settings", {}).get(name, ())

    def verdicts(self, claim: str) -> dict[str, str]:
        """A finding's verdicts, by case."""
        return {one.case: one.outcome for one in self.decided if one.name == claim}

    def verdict(self, claim: str, *case: str) -> str:
        """A finding's verdict in one case; empty if it has none."""
        return self.verdicts(claim).get(" ".join(case), "")

    def frame(self, table: str) -> "DataFrame":
        """Its own rows; none where the results lack the table."""
        from pandas import DataFrame

        frame = self.results.tables.get(table, DataFrame())
        return frame[owned(frame, self.record)]

    def rows(self, table: str, **where: Any) -> list[Row]:
        """Its rows with these cells. Empty text is "", although a CSV file gives it back as missing."""
        if table not in self._rows:
            frame = self.frame(table)
            self._rows[table] = frame.fillna(dict.fromkeys(frame.select_dtypes("str"), "")).to_dict("records")
        return [row for row in self._rows[table] if all(row[key] == where[key] for key in where)]

    def status_of(self, claim: "Claim | Takeaway") -> str:
        """A finding's status. One about likelihoods outlives an invariant that bears on text alone."""
        return status_from(self.claims, claim.scoring) if claim.scoring else self.status


def stop_of(record: Row) -> Stop | None:
    """Where --until-decided stopped an evaluation, or the sides of a comparison."""
    sides = record.get("records", {"new": record})
    return earliest(sides[side].get("until_decided") for side in ("new", "base") if side in sides)


def owned(frame: "DataFrame", record: Row) -> "Series":
    """Which rows belong to the evaluation of this record. Comparisons of 0.1.0 have no cell in `of`."""
    from pandas import Series

    owner = {key: record[key] for key in OWNER if key in frame and key in record}
    return frame[list(owner)].fillna(owner).eq(Series(owner, dtype=object)).all(axis=1)


def parts_of(results: "Results") -> list[Part]:
    """The evaluations by kind, data and model, then comparisons. Claims of 0.1.0 do not say their kind."""
    claims = by_key((claim.pair, claim) for claim in results.claims)
    order = {name: place for place, name in enumerate(kinds())}
    records = sorted(
        results.record["evaluations"],
        key=lambda one: (order.get(one["kind"], len(order)), natural(one["data"]), natural(one["model"])),
    )
    pairs = [Pair(one["model"], one["data"], one["kind"]) for one in records]
    return [
        Part(results, record, claims.pop(pair, []) or claims.pop(replace(pair, kind=""), []))
        for record, pair in zip(records, pairs, strict=True)
    ]


def of_kind(parts: Iterable[Part], kind: str) -> list[Part]:
    return [part for part in parts if part.record["kind"] == kind]


def grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[Any, ...], list[Row]]:
    """The rows by their values in these columns, in the order in which those first appear."""
    return by_key((tuple(row[column] for column in columns), row) for row in rows)


def defined(row: Row, name: str) -> bool:
    cell = row.get(name)
    return cell is not None and not (isinstance(cell, float) and math.isnan(cell))


def text_of(row: Row, name: str) -> str:
    """A text cell. A column that is empty in every row is read back as numbers."""
    return row[name] if defined(row, name) else ""


def score(row: Row, name: str, sign: str = "") -> str:
    """A cell's text: `0.728 [0.690, 0.764]`, the value alone, or nothing where it is undefined."""
    low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
    return with_interval(row[name], low, high, sign) if defined(row, name) else ""
