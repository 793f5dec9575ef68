"""What is said of a run's results. The terminal and the files share each piece, which is made once."""

from dataclasses import dataclass
from functools import cached_property

from harness.report.parts import Part, parts_of
from harness.report.presentation import Takeaway
from harness.report.rankings import RankingRecord, rankings_of
from harness.report.results import Results
from harness.report.summary import Block, summarize
from harness.report.takeaways import takeaways_of


@dataclass(frozen=True)
class Contents:
    results: Results

    @cached_property
    def parts(self) -> list[Part]:
        return parts_of(self.results)

    @cached_property
    def takeaways(self) -> dict[Part, list[Takeaway]]:
        return {part: takeaways_of(part) for part in self.parts}

    @cached_property
    def rankings(self) -> list[RankingRecord]:
        return rankings_of(self.results)

    @cached_property
    def summary(self) -> list[Block]:
        return summarize(self.results, self.takeaways, self.rankings)
