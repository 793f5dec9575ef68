"""Rankings as part of a run's results."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

import pandas as pd

from harness.compare.ranking.entrants import Entrant
from harness.compare.ranking.ranking import Ranking
from harness.compare.ranking.scores import ItemScores
from harness.core.claims import Claim
from harness.core.grouping import by_key
from harness.core.kinds import kinds
from harness.core.records import ITEM_SCORES, Record
from harness.report.keeping import Destination
from harness.report.parts import Part, parts_of
from harness.report.publishing import revise
from harness.report.rankings import RANKING, RankingRecord, rankings_of
from harness.report.results import Results, assemble


def entrant_of(part: Part) -> Entrant:
    """An evaluation that an earlier version saved has no scores, and the ranking says so."""
    saved = [row["saved"] for row in part.rows(ITEM_SCORES) if row["of"] == part.pair.kind]
    scores = ItemScores.from_saved(saved[0]) if saved else ItemScores(items=(), scores=())
    invariants = [claim for claim in part.results.claims if not claim.model] + part.claims
    return Entrant(part.pair.model, scores, cast(Record, part.record), invariants)


def parts_to_rank(results: Results) -> list[Part]:
    return [
        part for part in parts_of(results) if part.pair.kind in kinds() and kinds()[part.pair.kind].is_ranked
    ]


def rankings_from(results: Results) -> dict[tuple[str, str], Ranking]:
    """A ranking for each data set and kind with several models, by those two."""
    entrants = ((part.pair, entrant_of(part)) for part in parts_to_rank(results))
    together = by_key(((one.scores.ranked_on(pair.data), pair.kind), one) for pair, one in entrants)
    return {key: Ranking(*key, own) for key, own in together.items() if own[1:]}


def ranked(results: Results, made: Mapping[tuple[str, str], Ranking] | None = None) -> Results:
    """The results, with the rankings of their own models. `made` are those, if the caller has them."""
    rankings = rankings_from(results) if made is None else made
    return with_rankings(results, [ranking.record() for ranking in rankings.values()])


def unranked(results: Results) -> Results:
    """The results without their rankings and the claims about those, which more models would outdate."""
    return replace(with_rankings(results, []), claims=[c for c in results.claims if not _is_on_a_ranking(c)])


def with_rankings(results: Results, rankings: Sequence[RankingRecord]) -> Results:
    """The results with these rankings in place of any that they have."""
    tables = {name: table for name, table in results.tables.items() if not name.startswith(RANKING)}
    for name, rows in by_key(
        (name, r) for one in rankings for name, rs in one.tables.items() for r in rs
    ).items():
        table = pd.DataFrame(rows)
        first = [column for column in ("model", "other", "data", "of") if column in table]
        whole = [column for column in table if column.startswith(("n_", "rank_"))]
        tables[name] = table[[*first, *table.columns.drop(first)]].astype(dict.fromkeys(whole, "Int64"))
    record = {key: value for key, value in results.record.items() if key != "rankings"}
    if rankings:
        saved = (asdict(replace(one, tables={})) for one in rankings)
        record["rankings"] = [{key: value for key, value in one.items() if key != "tables"} for one in saved]
    return replace(results, tables=tables, record=record)


def add_to_folder(
    rankings: Sequence[RankingRecord], settings: Mapping[str, object], folder: Path
) -> Destination:
    """The folder's other tables are not touched. A ranking that one of these replaces goes to `earlier/`."""
    fresh = {(one.data, one.of) for one in rankings}

    def change(earlier: Results) -> Results:
        kept = [one for one in rankings_of(earlier) if (one.data, one.of) not in fresh]
        claims = [c for c in earlier.claims if not (_is_on_a_ranking(c) and (c.data, c.of) in fresh)]
        return with_rankings(replace(earlier, claims=claims), [*kept, *rankings])

    return revise(folder, change, empty=assemble([], [], settings))


def _is_on_a_ranking(claim: Claim) -> bool:
    return bool(claim.data) and not claim.model
