"""Which models can be ranked together, by which score, and on which items."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_high

import numpy as np
from numpy.typing import NDArray

from harness.compare.ranking.scores import ItemScores, Score
from harness.compare.ranking.standing import Gaps, Measured
from harness.compare.records import of_invariants
from harness.core.claims import Claim, status_from
from harness.core.grouping import by_key
from harness.core.records import Record
from harness.core.text import listed
from harness.data.messages import some
from harness.stats.proportions import balancing

Setting = tuple[tuple[str, str], ...]
_CONFLICTS, _FEW_CONFLICTS = 0.05, 2
"""Past this share of ids that name other items, and this number, the ids are taken to only number rows."""
_UNREAD = 0.01
"""The share of the items that a resampled score may lack. It cannot be narrowed to the shared ones."""
_MARKED_OTHERWISE = 0.01
"""The share of the items past which a tool's own score is another scoring, and not ours again."""


@dataclass(frozen=True)
class Entrant:
    """One model's results on one data set, with the outcome of every invariant that a run would check."""

    model: str
    scores: ItemScores
    record: Record
    invariants: Sequence[Claim]

    def status(self, setting: Mapping[str, str]) -> str:
        return status_from(self.invariants, setting.get("scoring", ""))

    @cached_property
    def usable(self) -> dict[Setting, Score]:
        return {
            tuple(score.setting.items()): score
            for score in self.scores.scores
            if not (score.unusable or score.of_tool) and self.status(score.setting) != "invalid"
        }

    @cached_property
    def of_tools(self) -> dict[Setting, Score]:
        return {tuple(score.setting.items()): score for score in self.scores.scores if score.of_tool}

    def why_without(self, setting: Setting) -> str:
        """Why it has no usable score under this setting."""
        own = next((one for one in self.scores.scores if tuple(one.setting.items()) == setting), None)
        if self.usable and not own:
            wanted, first = described(setting), described(next(iter(self.usable)))
            return f"It was not measured with ({wanted}), but with ({first})."
        if not (own := own or next(iter(self.scores.scores), None)):
            if self.scores.items:
                return "The options, or those of miqyas.toml, select none of its scores."
            return "Its results hold no scores by item. Run it again: the store has the model's work."
        scorings = ("", own.setting.get("scoring", ""))
        faults = of_invariants([claim for claim in self.invariants if claim.scoring in scorings], "it")
        failed = (f"Its scores are invalid: {one.why}" for one in faults if one.status == "invalid")
        return " ".join(next(failed, own.unusable).split())


def described(setting: Setting) -> str:
    return "; ".join(f"{factor}: {value}" for factor, value in setting)


class Lineup:
    """The models that can be ranked together. Each of the others is in `not_ranked`, with the reason."""

    def __init__(self, entrants: Sequence[Entrant], noun: str) -> None:
        """`noun` is what the items are, such as "questions"."""
        self.entrants, self.noun = {one.model: one for one in sorted(entrants, key=lambda e: e.model)}, noun
        self.not_ranked: dict[str, str] = {}
        self._ids = sorted({item for one in entrants for item in one.scores.items})
        place = {item: place for place, item in enumerate(self._ids)}
        self._places = {one.model: np.array([place[i] for i in one.scores.items], int) for one in entrants}
        settings = Counter(setting for one in self.entrants.values() for setting in one.usable)
        self.setting: Setting = settings.most_common(1)[0][0] if settings else ()
        for reasons in (self._unmeasured, self._on_another_basis, self._on_other_items):
            self.not_ranked |= dict(reasons())
            self.entrants = {m: one for m, one in self.entrants.items() if m not in self.not_ranked}

    def _unmeasured(self) -> Iterator[tuple[str, str]]:
        for model, one in self.entrants.items():
            if self.setting not in one.usable:
                yield model, one.why_without(self.setting)

    def _on_another_basis(self) -> Iterator[tuple[str, str]]:
        alike = by_key((tuple(one.scores.basis.items()), m) for m, one in self.entrants.items())
        usual = max(alike, key=lambda basis: len(alike[basis]), default=())
        for basis, models in alike.items():
            if differing := [name for name, value in usual if dict(basis).get(name) != value]:
                why = f"Its {' and '.join(differing)} are not those of {some(alike[usual])}."
                yield from ((model, f"{why} Run it with the same data and options.") for model in models)

    def _on_other_items(self) -> Iterator[tuple[str, str]]:
        """Those that would cost the others most of their items, or whose ids name other items."""
        if len(models := list(self.entrants)) < 2:
            return
        both = {(a, b): self._has[a] & self._has[b] for a in models for b in models}
        differ = {(a, b): int((own & self._conflicts([a, b])).sum()) for (a, b), own in both.items()}
        agree = {key: int(own.sum()) - differ[key] for key, own in both.items()}
        usual = max(models, key=lambda a: (sum(agree[a, b] for b in models if b != a), agree[a, a]))
        most = median_high(agree[usual, model] for model in models if model != usual)
        for model in (model for model in models if model != usual):
            same, other = agree[usual, model], differ[usual, model]
            resampled = self.score(model).resampled is not None
            if other > max(_FEW_CONFLICTS, _CONFLICTS * (same + other)):
                names = self._conflicting([usual, model], both[usual, model])
                yield (
                    model,
                    f"Under {other:,} of the {same + other:,} ids that it shares with {usual}, it has "
                    f"another {names}. Run both on one file of {self.noun}, with the same ids.",
                )
            elif not same or same < (agree[usual, usual] * (1 - _UNREAD) if resampled else most / 2):
                yield (
                    model,
                    f"It has only {same:,} of the {agree[usual, usual]:,} {self.noun} of {usual}. Complete "
                    f"its results, or give every model only those {self.noun}.",
                )

    def score(self, model: str) -> Score:
        return self.entrants[model].usable[self.setting]

    def _spread(self, model: str, column: Sequence[float | None], absent: float) -> NDArray[np.float64]:
        """One of a model's columns, over the ids of all the models."""
        spread = np.full(len(self._ids), absent, float)
        if column:
            spread[self._places[model]] = np.array(column, float)
        return spread

    @cached_property
    def _has(self) -> dict[str, NDArray[np.bool_]]:
        values = {m: self.score(m).values or [0] * len(self._places[m]) for m in self.entrants}
        return {model: ~np.isnan(self._spread(model, own, np.nan)) for model, own in values.items()}

    @cached_property
    def _content(self) -> dict[str, dict[str, NDArray[np.float64]]]:
        """By name and model, the content and its fallback, (2, n_ids)."""
        own = {model: (one.scores.content, one.scores.fallback) for model, one in self.entrants.items()}
        return {
            name: {m: np.array([self._spread(m, one.get(name, ()), 0) for one in own[m]]) for m in own}
            for name in dict.fromkeys(name for content, _ in own.values() for name in content)
        }

    def _differing(self, models: Sequence[str]) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        """Each part of the content, with the ids on which these models disagree about it."""
        for name, own in self._content.items():
            content, fallback = np.stack([own[model] for model in models], axis=1)
            yield name, _disagree(content) | (_disagree(fallback) & (content == 0).any(axis=0))

    def _conflicts(self, models: Sequence[str]) -> NDArray[np.bool_]:
        return np.any([np.zeros(len(self._ids), bool), *(ids for _, ids in self._differing(models))], axis=0)

    def _conflicting(self, models: Sequence[str], among: NDArray[np.bool_]) -> str:
        return listed((name for name, ids in self._differing(models) if ids[among].any()), "or")

    @cached_property
    def _held(self) -> NDArray[np.bool_]:
        """(n_models, n_ids)"""
        return np.array([self._has[model] for model in self.entrants], bool).reshape(-1, len(self._ids))

    @cached_property
    def _shared(self) -> NDArray[np.bool_]:
        return self._held.all(axis=0) & ~self._conflicts(list(self.entrants))

    @property
    def items(self) -> list[str]:
        """The ids that every ranked model has, and that name the same item for all."""
        return [self._ids[place] for place in np.flatnonzero(self._shared)]

    @property
    def n_left_out(self) -> int:
        return int((self._anyone & ~self._shared).sum())

    @cached_property
    def _anyone(self) -> NDArray[np.bool_]:
        """True on the ids that some ranked model has, under any setting."""
        places = np.concatenate([self._places[model] for model in self.entrants])
        return np.isin(np.arange(len(self._ids)), places)

    def why_left_out(self) -> Iterator[str]:
        anyone, everyone = self._held.any(axis=0), self._held.all(axis=0)
        lacks = {model: int((anyone & ~self._has[model]).sum()) for model in self.entrants}
        for count, models in sorted(by_key((n, m) for m, n in lacks.items() if n).items(), reverse=True):
            yield f"{some(models, 3)} {'each lack' if models[1:] else 'lacks'} {count:,}"
        if otherwise := int((self._anyone & ~anyone).sum()):
            yield f"{otherwise:,} were not measured with ({described(self.setting)})"
        if (differing := everyone & ~self._shared).any():
            ids = some((self._ids[place] for place in np.flatnonzero(differing)), 3)
            names = self._conflicting(list(self.entrants), differing)
            yield f"the models' results disagree on the {names} of {differing.sum():,} ({ids})"

    def asked_otherwise(self) -> Iterator[str]:
        """A sentence for each way in which the shared items were not put alike."""
        for name in dict.fromkeys(name for one in self.entrants.values() for name in one.scores.asking):
            stated = {
                model: self._spread(model, one.scores.asking.get(name, ()), 0)[self._shared]
                for model, one in self.entrants.items()
            }
            if count := int(_disagree(np.array(list(stated.values()))).sum()):
                alike = by_key((own.tobytes(), model) for model, own in stated.items() if own.any())
                groups = "; ".join(some(models, 3) for models in alike.values())
                yield f"The {name} differ for {count:,} {self.noun}, between these groups: {groups}."

    def scored_otherwise(self) -> list[str]:
        """A sentence if the models cannot be scored by one method."""
        alike = by_key((one.scores.method, model) for model, one in self.entrants.items())
        methods = "; ".join(f"{some(models, 3)} by {method}" for method, models in alike.items())
        return [f"Their scoring methods differ: {methods}."] * (len(alike) > 1)

    @cached_property
    def weights(self) -> NDArray[np.float64] | None:
        """(n_items,) The shared items' weights, where the score is a mean over strata."""
        scores = next(iter(self.entrants.values())).scores
        if not scores.strata:
            return None
        stratum = dict(zip(scores.items, scores.strata, strict=True))
        return balancing([stratum[item] for item in self.items])

    def own_score(self, model: str) -> float | None:
        """A model's score on all the items that it has, unless that score is resampled."""
        values, strata = np.array(self.score(model).values, float), self.entrants[model].scores.strata
        if not (has := ~np.isnan(values)).any():
            return None
        return float(np.average(values[has], weights=balancing(strata)[has] if strata else None))

    def measured(self, setting: Setting) -> dict[str, Measured]:
        """The models' scores under a setting, on the shared items."""
        return {
            model: score.resampled or self._spread(model, score.values, np.nan)[self._shared]
            for model, score in self._under(setting).items()
        }

    def unanswered(self, setting: Setting) -> Gaps:
        """The failed requests among those scores."""
        gaps = {
            m: self._spread(m, one.unanswered, 0)[self._shared] for m, one in self._under(setting).items()
        }
        return {model: own for model, own in gaps.items() if own.any()}

    def _under(self, setting: Setting) -> dict[str, Score]:
        found = {m: one.usable.get(setting) or one.of_tools.get(setting) for m, one in self.entrants.items()}
        return {model: score for model, score in found.items() if score}

    def _is_another(self, setting: Setting) -> bool:
        """Whether a tool's own score says more of the order than ours does."""
        ours, theirs = self.measured(self.setting), self.measured(setting)
        differing = [np.mean(abs(np.asarray(theirs[m]) - np.asarray(ours[m])) > 0) for m in theirs]
        return len(theirs) > 1 and max(differing) > _MARKED_OTHERWISE

    def variations(self, factor: str) -> dict[str, Setting]:
        """The settings that differ from the ranking's in this factor alone, by its value."""
        every = {
            tuple(s.setting.items()): s.of_tool for one in self.entrants.values() for s in one.scores.scores
        }
        return {
            dict(setting)[factor]: setting
            for setting, of_tool in every.items()
            if [name for name, _ in set(setting) - set(self.setting)] == [factor]
            and (not of_tool or self._is_another(setting))
        }

    @cached_property
    def cluster(self) -> NDArray[np.intp]:
        """(n_items,) Two items are resampled together if any model's results say so."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        items, firsts = [np.arange(len(self._ids))], [np.arange(len(self._ids))]
        for model, one in self.entrants.items():
            if one.scores.clusters:
                _, first, own = np.unique(one.scores.clusters, return_index=True, return_inverse=True)
                items.append(self._places[model])
                firsts.append(self._places[model][first[own]])
        links = np.concatenate(items), np.concatenate(firsts)
        return connected_components(coo_array((np.ones(len(links[0])), links)), directed=False)[1][
            self._shared
        ]


def _disagree(stated: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The ids on which two rows of (n_models, n_ids) differ. A 0 states nothing."""
    return ((stated != stated.max(axis=0)) & (stated != 0)).any(axis=0)
