"""Folds, and what a data set does and does not support."""

import numpy as np
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold

from harness.errors import InputError, NotApplicable
from harness.probing.design import Design
from harness.probing.options import PromptEntry, axes
from harness.probing.splits import group_keys, make_folds
from harness.settings import configure
from harness.templates import Template


@pytest.fixture
def design(tmp_path):
    def design(rows, **options):
        settings, registry = configure(options, tmp_path)
        return Design(planted.words_of(rows), axes(settings, registry.prompts))

    return design


def rows_over(n_roots, count=60):
    return [
        {
            "surface": f"s{n}",
            "lemma": f"l{n % 20}",
            "root": f"r{n % n_roots}",
            "number": "du" if n % n_roots == 0 else ("sg", "pl")[n % 3 == 0],
        }
        for n in range(count)
    ]


@given(
    st.lists(st.sampled_from([*"abcdefghijkl", ""]), min_size=1, max_size=60),
    st.sampled_from(["random", "lemma-heldout"]),
)
def test_folds_partition_the_rows_and_their_keys_or_are_refused(lemmas, split):
    words = planted.words_of([{"surface": "s", "lemma": lemma} for lemma in lemmas]).rows
    keys = np.array([(split != "random" and lemma) or f"row {number}" for number, lemma in enumerate(lemmas)])
    try:
        folds = make_folds(words, split)
    except NotApplicable:
        assert (
            len(set(keys)) < 10
            or not any(lemmas)
            or max(np.unique(keys, return_counts=True)[1]) > len(keys) / 5
        )
        return

    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(words)))
    for fold in folds:
        assert sorted(np.concatenate(list(fold.parts.values()))) == list(range(len(words)))
        assert all(len(rows) for rows in fold.parts.values())
        assert sum(len(set(keys[rows])) for rows in fold.parts.values()) == len(set(keys))


@pytest.mark.parametrize(
    ("split", "splitter"),
    [("random", KFold(5, shuffle=True, random_state=42)), ("lemma-heldout", GroupKFold(5))],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_folds_are_the_studys(split, splitter):
    words = planted.lexicon(np.random.default_rng(0)).rows
    groups = np.array([word.key("lemma") for word in words])

    for fold, (outer, test) in zip(
        make_folds(words, split), splitter.split(groups, groups=groups), strict=True
    ):
        _, development = next(splitter.split(outer, groups=groups[outer]))
        assert (fold.test.tolist(), fold.development.tolist()) == (test.tolist(), outer[development].tolist())


def test_the_order_of_shadda_and_fatha_makes_no_second_group():
    words = planted.words_of(
        [{"surface": "s", "lemma": lemma} for lemma in ("مد\u0651\u064e", "مد\u064e\u0651")]
    ).rows

    assert len(set(group_keys(words, "lemma"))) == 1


def test_a_row_without_a_root_joins_its_lemma_and_one_without_either_is_alone():
    pairs = [("a", "x"), ("a", ""), ("b", ""), ("b", ""), ("c", ""), ("", ""), ("", "")]
    keys = group_keys(
        planted.words_of([{"surface": "s", "lemma": lemma, "root": root} for lemma, root in pairs]).rows,
        "root",
    )

    assert [keys.index(key) for key in keys] == [0, 0, 2, 2, 4, 5, 6]


@pytest.mark.parametrize("n_roots", [3, 5])
def test_too_few_roots_leave_the_root_split_out_with_the_reason(design, n_roots):
    made = design(rows_over(n_roots, 30))

    assert list(made.splits) == ["random", "surface-heldout", "lemma-heldout"]
    assert f"The split root-heldout is left out: {n_roots} values of root are too few" in " ".join(
        made.notes()
    )


def test_a_class_that_training_lacks_is_reported(design):
    assert (
        "Under root-heldout, number du is tested in a fold whose training rows lack it."
        in design(rows_over(10)).notes()
    )


def test_words_without_roots_run_without_the_root_split_or_the_full_prompt(design):
    made = design(
        [
            {"surface": row["surface"], "lemma": row["lemma"], "number": row["number"], "pos": "NOUN"}
            for row in rows_over(10)
        ]
    )

    assert (list(made.targets), list(made.tasks)) == (["free"], ["number"])
    for names, reason in [
        ({"interface": "full-prompt-final"}, "no pattern and no root"),
        ({"split": "root-heldout"}, "no root"),
        ({"task": "pos"}, "its only class is NOUN"),
    ]:
        with pytest.raises(NotApplicable, match=reason):
            made.require(**names)


def test_words_that_support_nothing_are_refused(design):
    with pytest.raises(InputError, match=r"supports no task .*only class"):
        design([row | {"number": "sg"} for row in rows_over(10)])
    with pytest.raises(InputError, match="supports no split"):
        design(rows_over(10, 4))


def test_any_column_is_a_task_or_a_grouping_key(design):
    rows = [
        row | {"case": ("nom", "gen")[n % 2], "pattern": f"p{n % 11}"} for n, row in enumerate(rows_over(10))
    ]

    made = design(rows, task=["Case"], split=["pattern-heldout"])

    assert made.tasks["case"].classes == ("gen", "nom")
    assert made.lexical_splits == ["lemma-heldout", "root-heldout", "pattern-heldout"]


def test_the_sentence_prompt_marks_each_occurrence(design):
    rows = [row | {"before": f"{row['surface']} و", "after": " ."} for row in rows_over(10)]

    target = design(rows, prompt=["sentence"]).targets["sentence"][0]

    assert (target.prompt, target.start, target.end) == ("s0 وs0 .", 4, 6)
    with pytest.raises(InputError, match="no sentence"):
        design(rows_over(10), prompt=["sentence"])


@pytest.mark.parametrize(
    "text", ["{target.__class__}", "{target[0]}", "{target!r}", "{target:>9}", "{}", "{"]
)
def test_a_template_has_only_plain_fields(text):
    with pytest.raises(InputError, match="Template"):
        Template(text)


@pytest.mark.parametrize("text", ["{lemma}", "{target} {target}"])
def test_a_prompt_has_one_target(tmp_path, text):
    with pytest.raises(InputError, match="exactly once"):
        axes(configure({"prompt": ["own"]}, tmp_path)[0], {"own": PromptEntry(template=text)})
