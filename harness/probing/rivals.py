"""A probe's rivals: predictors that need no model, on the same folds. The tables call them baselines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from harness.core.grouping import by_key
from harness.probing.design import Design, Labels, labelled
from harness.probing.giveaways import shows
from harness.probing.options import RANDOM, ROOT, STANDARD_RIVALS, headline_split, is_pattern, is_transfer
from harness.probing.ridge import Decisions, Problem, gather
from harness.probing.spelling_ridge import BY_POSITION, Spelling
from harness.probing.splits import Fold, Rows
from harness.runtime.threads import in_order

LONGEST = 4
"""Characters of an n-gram."""
Estimator = Callable[[Spelling, Sequence[Labels], Fold], list[Decisions]]
"""Fits each label set on a fold's spelling, and decides its labelled test rows."""


@dataclass(frozen=True, slots=True)
class SpellingRival:
    """A ridge on the spelling of the surface and of `fields`: on n-grams, characters or their places."""

    fields: tuple[str, ...] = ()
    longest: int = LONGEST

    @property
    def name(self) -> str:
        kind = {BY_POSITION: "char-position", 1: "char-count"}.get(self.longest, "char-ngram")
        return "+".join([kind, *self.fields])

    def competes_in(self, task: str) -> bool:
        return self.longest != BY_POSITION or is_pattern(task)

    def solver(self, design: Design) -> Spelling:
        return Spelling([design.keys(field) for field in ("surface", *self.fields)], self.longest)


def spelling_rivals(design: Design, interface: str) -> list[SpellingRival]:
    """The ridges on the spelling of what an interface sees. That on every field's n-grams comes first.

    More features can also cost a ridge some of its score, so the surface's n-grams alone compete too, and
    so do the counts of single characters, which are all that a sum of letter vectors holds. A pattern is
    letters at fixed places, which the n-grams of an unseen root do not show, so that task has one more.
    """
    seen, surfaces = dict.fromkeys(design.fields_seen(interface)), design.keys("surface")
    fields = tuple(
        name for name in seen if name != "target" and any(keys := design.keys(name)) and keys != surfaces
    )
    placed = [SpellingRival((), BY_POSITION)] * any(map(is_pattern, design.tasks))
    return list(dict.fromkeys([SpellingRival(fields), SpellingRival(), SpellingRival(fields, 1), *placed]))


def unseen_words(design: Design, task: str) -> str | None:
    """The held-out split on which findings compare a task's probes with their rivals."""
    own = (split for split in design.splits if design.has(task=task, split=split))
    held_out = [split for split in own if split != RANDOM and not is_transfer(split)]
    return headline_split(held_out) if held_out else None


def _has_findings(design: Design, task: str, split: str) -> bool:
    """Whether a finding needs every rival there. Elsewhere only `STANDARD_RIVALS` are fitted."""
    return split == unseen_words(design, task) or is_transfer(split) or (split == ROOT and is_pattern(task))


def fit_ridge(
    spelling: Spelling, label_sets: Sequence[Labels], fold: Fold, balanced: bool = False
) -> list[Decisions]:
    """The default `Estimator`."""
    problems = [
        Problem(spelling.of_row, [own], fold.fitted, fold.test, balanced=balanced) for own in label_sets
    ]
    return [made for (made,) in spelling.decisions(problems)]


def predict_all(
    design: Design, rivals: Sequence[SpellingRival], cores: int, fit: Estimator = fit_ridge
) -> dict[str, NDArray]:
    """By "split/task/rival": each row's prediction in the fold that tests it; and a ridge's "/scores"."""
    tables: dict[str, Callable[[Labels, Fold], Labels]] = {
        "majority": majority,
        "lookup": partial(lookup, _codes(design.keys("surface"))),
        "pattern": partial(lookup, _codes(design.keys("pattern"))),
    }
    ridges = {rival.name: rival.solver(design) for rival in rivals}
    tasks_of = by_key(
        ((name, split), task)
        for task in design.tasks
        for name, split in product(names_for(design, rivals, task), design.splits)
        if design.has(task=task, split=split)
        and (name in STANDARD_RIVALS or _has_findings(design, task, split))
    )
    jobs = [
        (name, split, fold) for name, split in tasks_of if name in ridges for fold in design.splits[split]
    ]

    def one_fold(job: tuple[str, str, Fold]) -> dict[str, Decisions]:
        name, split, fold = job
        tasks = tasks_of[name, split]
        made = fit(ridges[name], [design.tasks[task].labels for task in tasks], fold)
        return dict(zip(tasks, made, strict=True))

    with threadpool_limits(1, "blas"):
        decided = by_key(zip((job[:2] for job in jobs), in_order(one_fold, jobs, cores), strict=True))
    arrays = {}
    for (name, split), tasks in tasks_of.items():
        for task in tasks:
            labels, key, folds = design.tasks[task].labels, f"{split}/{task}/{name}", design.splits[split]
            tested = [labelled(fold.test, labels) for fold in folds]
            if name in ridges:
                parts = zip(tested, (made[task] for made in decided[name, split]), strict=True)
                arrays[key], arrays[f"{key}/scores"] = gather(
                    parts, len(labels), len(design.tasks[task].classes)
                )
            else:
                arrays[key] = np.full(len(labels), -1)
                for rows, fold in zip(tested, folds, strict=True):
                    arrays[key][rows] = tables[name](labels, fold)
    return arrays


def names_for(design: Design, rivals: Sequence[SpellingRival], task: str) -> list[str]:
    """The names of a task's rivals. None reads a column that holds its label."""
    reads = {"majority": (), "lookup": (), "char-ngram": (), "pattern": ("pattern",)}
    if not any(design.keys("pattern")):
        del reads["pattern"]
    reads |= {rival.name: rival.fields for rival in rivals if rival.competes_in(task)}
    shown = {field for field in set().union(*reads.values()) if shows(design.words, field, task)}
    return [name for name, fields in reads.items() if shown.isdisjoint(fields)]


def majority(labels: Labels, fold: Fold) -> Labels:
    commonest = np.bincount(labels[labelled(fold.fitted, labels)]).argmax()
    return np.full(len(labelled(fold.test, labels)), commonest)


def lookup(keys: Rows, labels: Labels, fold: Fold) -> Labels:
    """The commonest training label of the row's key; the majority class where training lacks that key."""
    train, test = labelled(fold.fitted, labels), labelled(fold.test, labels)
    train = train[keys[train] >= 0]
    votes = np.zeros((keys.max() + 2, labels.max() + 1))
    np.add.at(votes, (keys[train], labels[train]), 1)
    own = votes[keys[test]]
    return np.where(own.any(axis=1), own.argmax(axis=1), majority(labels, fold))


def _codes(values: Sequence[str]) -> Rows:
    """A number for each distinct value; -1 for the empty one."""
    return np.where(np.array(values) == "", -1, np.unique(values, return_inverse=True)[1])
