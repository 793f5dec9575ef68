from collections import Counter

import pytest

from harness.data.records import Question
from harness.data.review import refers_to_others, review
from harness.errors import InputError

HEADER = ["question", "A", "B", "C", "D", "answer"]
OPTIONS = ["قلم", "باب", "Sun", "بيت"]


@pytest.fixture
def exam(save):
    def exam(keys, options=OPTIONS):
        return save("exam.csv", [HEADER, *([f"q{i}", *options, key] for i, key in enumerate(keys))])

    return exam


def golds(data):
    return [question.gold for question in data.rows]


@pytest.mark.parametrize(
    "keys",
    [
        "ABCD",
        "abcd",
        "أبجد",
        "0123",
        "1234",
        "١٢٣٤",
        ["1.0", "2.0", "3.0", "4.0"],
        OPTIONS,
        ["(ا)", "بـ)", " C. ", "Option D"],
        ["A", "باب", "sun", "د"],
        ["A. قلم", "ب) باب", "C", "D"],
    ],
)
def test_every_way_of_writing_the_key(exam, load, keys):
    assert golds(load(exam(keys))) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("keys", "options", "readings"),
    [
        ("123", OPTIONS, {"from-0": [1, 2, 3], "from-1": [0, 1, 2]}),
        ("14", ["4", "3", "2", "1"], {"text": [3, 0], "from-1": [0, 3]}),
        ("AB", ["B", "A", "AB", "O"], {"text": [1, 0], "letters": [0, 1]}),
        ("0" + "1" * 99, OPTIONS, {"from-0": [0] + [1] * 99}),
    ],
)
def test_a_doubtful_key_column_is_refused_until_settled(exam, load, keys, options, readings):
    with pytest.raises(InputError, match=r"row \d.*--answers="):
        load(exam(keys, options))
    assert {style: golds(load(exam(keys, options), answers=style)) for style in readings} == readings


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ("AD", ["x", "y", "z", ""], "row 3: the answer 'D' points at option 4, which is empty"),
        ("AE", OPTIONS, "row 3: the answer 'E' points at option 5"),
        (["A", ""], OPTIONS, "row 3: the answer is empty"),
        (["A", "A, B"], OPTIONS, "row 3: the answer 'A, B' names none"),
        (["A", "B. قلم"], OPTIONS, "row 3: the answer 'B. قلم' names none"),
        ("AB2", ["2", "4", "6", "8"], "row 4: the answer '2' names none"),
        ("12344440", OPTIONS, "row 9: the answer '0' names none"),
    ],
)
def test_a_question_that_cannot_be_scored_is_named_by_row(exam, load, keys, options, message):
    with pytest.raises(InputError, match=f"{message}.*--skip-invalid"):
        load(exam(keys, options))
    data = load(exam(keys, options), skip_invalid=True)
    assert len(data.rows) == len(keys) - 1
    assert data.warnings[0].startswith(f"Left out {message}")


def test_the_official_columns_with_two_to_five_options(save, load):
    header = ["ID", "Subject", "Question", "Context", "Answer Key", *(f"Option {n}" for n in range(1, 6))]
    rows = [["7", "Law", "q ", "", "B", "x", "y ", "", "", ""], ["9", "Law", "r", "text", "E", *"vwxyz"]]
    assert [
        (q.id, q.text, q.context, q.options, q.gold, q.extra)
        for q in load(save("e.csv", [header, *rows])).rows
    ] == [
        ("7", "q ", "", ("x", "y "), 1, {"subject": "Law"}),
        ("9", "r", "text", tuple("vwxyz"), 4, {"subject": "Law"}),
    ]


@pytest.mark.parametrize("names", ["choice_0,choice_1,choice_2", "الخيار 1,الخيار 2,الخيار 3", "(أ),(ب),جـ"])
def test_option_columns_under_other_names(save, load, names):
    (question,) = load(save("e.csv", f"question,{names},answer\nq,x,y,z,C")).rows
    assert (question.options, question.gold) == (("x", "y", "z"), 2)


def test_a_misnamed_option_column_is_not_passed_over(save, load):
    with pytest.raises(InputError, match="no `C` column"):
        load(save("e.csv", "question,A,B,third,D,answer\nq,w,x,y,z,A"))


def test_an_empty_option_in_the_middle_is_closed_up_and_named(exam, load):
    data = load(exam("D", ["x", "", "y", "z"]))
    assert (data.rows[0].options, data.rows[0].gold) == (("x", "y", "z"), 2)
    assert "row 2" in data.warnings[0]


@pytest.mark.parametrize(
    ("name", "choices", "key"),
    [
        ("e.jsonl", ["x", "1.50"], "B"),
        ("e.parquet", ["x", "1.50"], 2),
        ("e.csv", '["x", 1.50]', "ب"),
        ("e.csv", "['x', '1.50']", "1.50"),
        ("e.jsonl", {"B": "1.50", "A": "x"}, "b"),
        ("e.jsonl", {"text": ["x", "1.50"], "label": ["0", "1"]}, "1"),
        ("e.jsonl", [{"label": "B", "text": "x"}, {"label": "A", "text": "1.50"}], "A"),
    ],
)
def test_a_list_valued_choices_column(save, load, name, choices, key):
    (question,) = load(save(name, [["question", "choices", "answer"], ["q", choices, key]])).rows
    assert (question.options, question.gold) == (("x", "1.50"), 1)


def test_clusters_and_slices(save, load):
    text = "question,A,B,answer,item,Dialect\nq,x,y,A,5,Gulf\nr,x,y,A,5,gulf\ns,x,y,B,,Egypt"
    rows = load(save("e.csv", text), columns={"cluster": "item"}).rows
    assert [(q.cluster, q.extra["dialect"]) for q in rows] == [("5", "Gulf"), ("5", "Gulf"), ("", "Egypt")]


def test_one_question_with_different_keys_is_kept_and_named(save, load):
    data = load(save("e.csv", "question,A,B,answer\nq,x,y,A\nq,v,w,B\nq ,y,x,A"))
    assert len(data.rows) == 3
    assert data.warnings == ("One question has different keys ('x', 'y'): row 2, row 4.",)


def test_a_limit_samples_subjects_in_proportion(save, load):
    subjects = ["a"] * 60 + ["b"] * 30 + ["c"] * 10
    path = save(
        "e.csv", [["subject", *HEADER], *([s, f"q{i}", *OPTIONS, "A"] for i, s in enumerate(subjects))]
    )
    assert Counter(q.extra["subject"] for q in load(path, limit=20).rows) == {"a": 12, "b": 6, "c": 2}


@pytest.mark.parametrize(
    "option",
    [
        *("كل ما سبق", "كل ماسبق", "لا شئ مما سبق", "أ و ب معا", "أوج معا", "جميع الإجابات السابقة صحيحة"),
        *("(أ) و (ج)", "أول إجابتين", "لا توجد إجابة صحيحة", "كلاهما", "غير ذلك."),
        *("All of the above", "None of these.", "Both A and B", "A, B and C", "neither"),
    ],
)
def test_options_that_refer_to_others(option):
    assert refers_to_others(option)


@pytest.mark.parametrize(
    "option",
    [
        "العبارة صحيحة",
        "الهدم والبناء معا",
        "كلاهما فاعل",
        "أ",
        "أبو بكر",
        "جميع الطبقات",
        "None",
        "Vitamin A",
        "1 و 2",
        "هود",
        "ثوب",
    ],
)
def test_options_that_stand_alone(option):
    assert not refers_to_others(option)


def test_review_names_each_problem_and_counts_keys():
    rows = [("q", ("x", "y"), 0), ("q", ("y", "x"), 1), ("r", ("x", "x ", " ", "كل ما سبق"), 3)]
    found = review(
        [Question(id=str(i), where=f"row {i}", text=t, options=o, gold=g) for i, (t, o, g) in enumerate(rows)]
    )
    assert [(problem.kind, problem.where) for problem in found.problems] == [
        ("duplicate", "row 0, row 1"),
        ("empty-option", "row 2"),
        ("repeated-options", "row 2"),
        ("refers-to-others", "row 2"),
    ]
    assert found.key_counts == {"A": 1, "B": 1, "C": 0, "D": 1}
    assert found.expected_counts == {"A": 1.25, "B": 1.25, "C": 0.25, "D": 0.25}
