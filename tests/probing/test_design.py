"""Folds, and what a data set does and does not support."""

from types import SimpleNamespace

import numpy as np
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold

from harness.core.errors import InputError, NotApplicable
from harness.core.templates import Template
from harness.data.examples import Encoding, Example
from harness.data.sources import load_words
from harness.data.spelling import without_diacritics
from harness.probing.design import Design
from harness.probing.notes import design_notes
from harness.probing.options import TASKS, ProbingOptions, PromptEntry, axes
from harness.probing.split_checks import leaks
from harness.probing.splits import group_keys, make_folds
from harness.runtime.settings import configure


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
    words = planted.words_of([{"surface": f"s{n}", "lemma": lemma} for n, lemma in enumerate(lemmas)]).rows
    keys = np.array([(split != "random" and lemma) or f"row {number}" for number, lemma in enumerate(lemmas)])
    try:
        folds = make_folds(words, split)
    except NotApplicable:
        assert (
            len(set(keys)) < 10
            or (split != "random" and lemmas.count("") > len(lemmas) / 2)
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


def groups_of(column, rows):
    """Each row's group, as the index of its first row."""
    keys = group_keys(planted.words_of([{"surface": "s"} | row for row in rows]).rows, column)
    return [keys.index(key) for key in keys]


def test_a_row_without_a_root_joins_its_lemma_and_one_without_either_its_surface():
    rows = ["s a x", "t a ", "u b ", "v b ", "w c ", "y  ", "y  ", "z  ", "t  "]
    rows = [dict(zip(("surface", "lemma", "root"), row.split(" "), strict=True)) for row in rows]

    assert groups_of("root", rows) == [0, 0, 2, 2, 4, 5, 5, 7, 0]
    assert groups_of("lemma", rows) == [0, 0, 2, 2, 4, 5, 5, 7, 0]


def test_a_word_of_no_dialect_does_not_join_two_dialects():
    assert groups_of("dialect", [{"dialect": name} for name in ("Gulf", "Nile", "", "")]) == [0, 1, 2, 2]


@pytest.mark.parametrize(
    ("column", "keys", "groups"),
    [
        ("lemma", "كِتَاب كتاب كِتاب كتـاب كِتَابٌ كاتب", [0, 0, 0, 0, 0, 5]),
        ("lemma", "عِلْم عَلَم دَرَس دَرَّس", [0, 1, 2, 3]),
        ("lemma", "عِلْم عَلَم علم", [0, 0, 0]),
        ("lemma", "إِسْلَام اسلام ٱِبْن ابن أمل إمل", [0, 0, 2, 2, 4, 5]),
        ("lemma", "סֵפֶר ספר", [0, 0]),
        ("surface", "الكِتَاب الكتاب", [0, 0]),
        ("root", "ك.ت.ب كتب ك-ت-ب ك.ت.م", [0, 0, 0, 3]),
        ("pattern", "1َ2َ3 123", [0, 1]),
    ],
)
def test_spellings_that_may_be_one_word_are_one_group(column, keys, groups):
    assert groups_of(column, [{column: key} for key in keys.split()]) == groups


@pytest.fixture
def starter(tmp_path):
    settings, registry = configure({}, tmp_path)
    return [dict(word.fields) for word in load_words(registry.data["starter-words"], settings).rows]


def leaked(made, split, truth):
    truth = np.array(truth)
    return sum(np.isin(truth[fold.test], truth[fold.fitted]).sum() for fold in made.splits[split])


def test_no_lemma_leaks_when_half_are_unvowelled(design, starter):
    rows = [
        row | {"lemma": without_diacritics(row["lemma"])} if n % 2 else row for n, row in enumerate(starter)
    ]

    assert leaked(design(rows), "lemma-heldout", [row["lemma"] for row in starter]) == 0


def test_no_word_leaks_through_rows_without_keys(design, starter):
    made = design([row if n % 3 else row | {"lemma": "", "root": ""} for n, row in enumerate(starter)])

    for split in ("lemma-heldout", "root-heldout"):
        assert leaked(made, split, [row["surface"] for row in starter]) == 0
    assert "456 rows without a lemma are grouped by surface" in " ".join(design_notes(made))


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [(without_diacritics, "apart from a vowelled spelling"), (lambda _: "", "has no lemma")],
)
def test_the_check_sees_leaks_that_equal_keys_do_not_show(design, starter, monkeypatch, spoil, fault):
    rows = [row if n % 3 else row | {"lemma": spoil(row["lemma"])} for n, row in enumerate(starter)]
    assert leaks(design(rows), "lemma-heldout") == []

    def as_spelt(words, column, exact):
        return [word.key(column) or word.id for word in words]

    monkeypatch.setattr("harness.probing.splits.group_keys", as_spelt)
    assert fault in leaks(design(rows), "lemma-heldout")[0]


def test_a_split_that_is_mostly_keyless_is_left_out(design, starter):
    made = design([row | {"lemma": "", "root": ""} if n % 20 else row for n, row in enumerate(starter)])

    assert list(made.splits) == ["random", "surface-heldout"]
    assert "The split lemma-heldout is left out: 1,298 of 1,367 rows have no lemma." in design_notes(made)


def test_padt_keeps_the_studys_groups(public_data, tmp_path):
    settings, registry = configure({}, tmp_path)
    made = Design(load_words(registry.data["padt-4701"], settings), axes(settings, registry.prompts))

    assert len(made.cases()) == 4 * 3 * 4
    for column in ("surface", "lemma", "root"):
        assert made.groups(column) == made.keys(column)


@pytest.fixture
def tagged():
    """Ten roots of four lemmas each, with a copy of the root and of the number in other codings."""
    rows = []
    for n in range(200):
        number = ("sg", "pl")[n % 7 < 3]
        row = {"surface": f"s{n}", "lemma": f"l{n % 40}", "root": f"r{n % 10}", "pattern": f"p{n % 3}"}
        rows.append(row | {"number": number, "family": f"F{n % 10}", "tag": f"N{n % 9}.{number.upper()}"})
    return rows


@pytest.mark.parametrize("task", ["root", "family"])
def test_a_label_that_is_shown_or_held_out_leaves_only_those_cells(design, tagged, task):
    made = design(tagged, task=[task, "number"])

    cells = [cell for cell in made.cases() if cell[1] == task]
    assert {cell[0] for cell in cells} == {"free-prompt-final", "target-final", "target-mean"}
    assert {cell[2] for cell in cells} == {"random", "surface-heldout", "lemma-heldout"}
    assert len(made.cases()) == len(cells) + 4 * 4
    with pytest.raises(NotApplicable, match=r"the prompt shows the label, in \{root\}"):
        made.require(interface="full-prompt-final", task=task, split="random")
    with pytest.raises(NotApplicable, match="100% of its test rows have a class that training lacks"):
        made.require(task=task, split="root-heldout")
    assert sum(f"The task {task} is left out of" in note for note in design_notes(made)) == 2


def test_an_interface_or_split_with_no_task_left_is_not_run(design, tagged):
    made = design(tagged, task=["lemma"])

    assert (list(made.splits), "full-prompt-final" in made.interfaces) == (
        ["random", "surface-heldout"],
        False,
    )
    assert not made.has(interface="full-prompt-final")
    assert not made.has(split="root-heldout")
    with pytest.raises(InputError, match=r"supports no task .*shows the label, in \{pattern\}"):
        design(tagged, task=["pattern"], prompt=["full"])


def test_a_label_inside_a_field_is_shown_only_to_states_that_see_the_field(tagged):
    stated = ProbingOptions(prompt=("own",), task=("number",))
    made = Design(planted.words_of(tagged), axes(stated, {"own": PromptEntry(template="{target} {tag}")}))

    assert list(made.interfaces) == ["own-target-final", "own-target-mean"]


def test_fields_that_only_predict_the_label_leave_nothing_out(design, starter):
    made = design([row | {"person": "123"[n % 3]} for n, row in enumerate(starter)], task=[*TASKS, "person"])

    assert made.left_out == {}


def test_unknown_tokens_leave_their_rows_out_of_the_tasks_but_not_the_folds(design, tagged):
    whole = design(tagged, task=["number"], prompt=["free"])
    pieces = {3: "<unk>", 5: "[UNK]", 7: "<0xD8>"}
    examples = [
        Example(
            target=target,
            encoding=Encoding(ids=(0, 1), pieces=("s", pieces.get(row, "1")), offsets=((0, 1), (1, 2))),
            tokens=(0, 1),
        )
        for row, target in enumerate(whole.targets["free"])
    ]

    made = whole.without(whole.unknown_in(SimpleNamespace(examples=lambda _: examples)))

    assert np.flatnonzero(made.tasks["number"].labels < 0).tolist() == [3, 5]
    assert made.folds_checksum == whole.folds_checksum
    assert any("2 words" in note and "3 (s3), 5 (s5)" in note for note in design_notes(made))
    with pytest.raises(InputError, match="tokenizer covers their script"):
        whole.without(range(len(tagged)))


def test_a_sentence_is_run_only_as_far_as_its_last_target(design):
    tail = " ثم" * 5000
    rows = [
        row
        | ({"before": "", "after": f" s{n + 1}ها،{tail}"}, {"before": f"s{n - 1} ", "after": f"ها،{tail}"})[
            n % 2
        ]
        for n, row in enumerate(rows_over(10))
    ]

    first, second = design(rows, prompt=["sentence"]).targets["sentence"][:2]

    assert first.prompt == second.prompt == "s0 s1ها،"
    assert first.whole.prompt == f"s0 s1ها،{tail}"


@pytest.mark.parametrize("n_roots", [3, 5])
def test_too_few_roots_leave_the_root_split_out_with_the_reason(design, n_roots):
    made = design(rows_over(n_roots, 30))

    assert list(made.splits) == ["random", "surface-heldout", "lemma-heldout"]
    assert f"The split root-heldout is left out: {n_roots} values of root are too few" in " ".join(
        design_notes(made)
    )


def test_a_class_that_training_lacks_is_reported(design):
    assert "Under root-heldout, number du is tested in a fold whose training rows lack it." in design_notes(
        design(rows_over(10))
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

    assert (target.prompt, target.start, target.end) == ("s0 وs0", 4, 6)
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


@pytest.mark.parametrize("tag", ["{0};{1};LGSPEC{2}", "Cat={0}|Number={1}|Id={2}", "{0}{1}"])
def test_tags_that_a_label_is_derived_from_show_it_and_other_tags_do_not(tag):
    rows = [
        {"surface": f"s{n}", "lemma": f"l{n % 41}", "pos": ("VERB", "NOUN")[n % 2], "case": "ab"[n % 7 < 3]}
        | {"features": tag.format("VN"[n % 2], ("SG", "DU", "PL")[n % 3], n)}
        for n in range(200)
    ]
    stated = ProbingOptions(prompt=("own",), task=("pos", "case"))

    made = Design(planted.words_of(rows), axes(stated, {"own": PromptEntry(template="{features} {target}")}))

    assert list(made.tasks) == ["case"]
    assert "The task pos is left out: the prompt shows the label, in {features}." in design_notes(made)


def test_labels_that_leave_part_of_a_fold_empty_lose_only_that_split(design, tagged):
    rows = [row | {"case": "ab"[n % 7 < 3] * (n % 10 < 2)} for n, row in enumerate(tagged)]

    made = design(rows, task=["case"])

    assert {"random", "surface-heldout"} <= made.splits.keys()
    assert (
        "The task case is left out of root-heldout: its 40 labelled rows leave part of a fold empty."
        in design_notes(made)
    )


def test_a_task_that_is_left_out_says_why_so_few_rows_have_its_classes(design, tagged):
    rows = [row | {"gloss": f"g{n}"} for n, row in enumerate(tagged)]

    notes = " ".join(design_notes(design(rows, task=["gloss", "number"])))

    assert "it keeps the commonest 50 of its 200 classes, which cover 50 of its 200 rows" in notes
