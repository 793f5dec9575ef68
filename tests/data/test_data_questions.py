from collections import Counter

import pytest

from harness.core.errors import InputError
from harness.data.questions.references import references, refers_to_others
from harness.data.questions.review import review
from harness.data.records import Question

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
        *(
            "الخياران الأول والثاني",
            "١ و ٢",
            "الكل صحيح",
            "الإجابتان 1 و 3 صحيحتان",
            "الأولى و الثالثة",
            "الكل",
        ),
        *("الخيار الأول والخيار الثالث", "لا أ ولا ب", "أ و ج أعلاه", "جميع ما تم ذكره", "كل المذكور أعلاه"),
        *("Options 1 and 2", "All are correct", "None of the mentioned", "Both 1 & 3", "None is true", "All"),
        *("The first and second options", "Same as B", "All of the given options", "No correct answer"),
        *("كل اللي فات", "كل اللي فوق", "كل الي فوگ", "كل اللي قبله صح", "ولا حاجة من اللي فات", "كل ما قيل"),
        *(
            "ولا واحدة",
            "ولا وحدة من هدول",
            "ولا إشي",
            "مفيش إجابة صح",
            "الاتنين",
            "الاتنين غلط",
            "التلاتة صح",
        ),
        *(
            "الإجابتان معاً",
            "الخياران السابقان معا",
            "ما سبق كله",
            "أ وليس ب",
            "الأولى فقط",
            "كل هذه الإجابات",
        ),
        *("Both of the first two", "All three", "(A) but not (B)", "The former two", "Only the first"),
        *("None of the three", "All four of them", "All except C", "Neither one", "The latter", "A, not B"),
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
        *("1,2", "1 + 2", "12 و 3", "الأول", "لا شيء", "First law", "Both are soft.", "All mammals"),
        *("All the given numbers", "الكلية", "الإجابة صحيحة"),
        *("الاثنين والخميس", "كل اللي حضروا", "واحدة", "ثلاثة", "الثلاثة", "All three branches", "The first"),
        "هود",
        "ثوب",
    ],
)
def test_options_that_stand_alone(option):
    assert not refers_to_others(option)


def test_lists_of_numbers_are_references_only_beside_other_options():
    assert references(["فاس", "طنجة", "1 و 2"]) == ["1 و 2"]
    assert references(["1 و 2", "2 و 1", "2 و 3"]) == []
    assert references(["1 و 2", "6 و 5", "كل ما سبق"]) == ["كل ما سبق"]


@pytest.mark.parametrize(
    ("options", "key", "bare", "gold"),
    [
        (["(A)5", "(B)-6", "(C)(1,2)"], "B", ("5", "-6", "(1,2)"), 1),
        (["أ- فاس", "ب-طنجة", "جـ) وجدة"], "ب-طنجة", ("فاس", "طنجة", "وجدة"), 1),
        (["a. x", "b. y", "c. z"], "z", ("x", "y", "z"), 2),
        (["1) 7", "2) 8"], "A", ("7", "8"), 0),
        (["1. 2.5", "2. 3.5"], "A", ("2.5", "3.5"), 0),
        (["أ- ب - أ - ج", "ب- ج - ب - أ"], "B", ("ب - أ - ج", "ج - ب - أ"), 1),
        (["(A)A)59", "(B)B)69"], "A", ("59", "69"), 0),
        (["د- x", "ب y", "أ- z", "ج- w"], "A", ("x", "y", "z", "w"), 0),
        (["C. x", "A. y", "B. z"], "A", ("x", "y", "z"), 1),
        (["(A) A. A. Milne", "(B) B. F. Skinner"], "B", ("A. A. Milne", "B. F. Skinner"), 1),
        (["A. E. coli", "B. S. aureus"], "A", ("E. coli", "S. aureus"), 0),
    ],
)
def test_labels_are_taken_off_options(save, load, options, key, bare, gold):
    data = load(save("e.jsonl", [["question", "options", "answer"], ["q", options, key]]))
    assert (data.rows[0].options, data.rows[0].gold) == (bare, gold)
    assert "taken off the options of 1 question: row 1" in data.warnings[0]


@pytest.mark.parametrize(
    "options",
    [
        *(
            ["1.5", "2.5"],
            ["1-2 days", "2-3 days"],
            ["1 - 5", "2 - 7"],
            ["1-butanol", "2-propanol"],
            ["A-", "B-"],
        ),
        *(["E. coli", "B. cereus", "S. aureus"], ["A.D. 70", "B.C. 44"], ["(A) and (B)", "(B) or (C)"]),
        *(["ب- x", "أ- y", "ج- أ و ب"], ["A-type", "B-cell"], ["a - 5", "b - 7"]),
        *(["A. A. Milne", "B. F. Skinner"], ["C. S. Lewis", "A. A. Milne", "B. Potter", "Mark Twain"]),
        ["أ - ب - ج - د", "ب - أ - ج - د", "ج - د - أ - ب", "د - ج - ب - أ"],
        *(["أ-ب", "ب-ج", "ج-أ", "لا شيء"], ["(1) - (3) - (4)", "(2) - (1) - (3)"], ["A: C: B", "B: D: A"]),
        *(["(أ) ثم (ب)", "(ب) ثم (ج)"], ["1. 3. 2", "2. 4. 1"], ["أ- ب، ثم ج", "ب- ج، ثم أ"]),
    ],
)
def test_what_only_looks_like_a_label_stays(save, load, options):
    path = save("e.jsonl", [["question", "options", "answer"], ["q", options, "A"]])
    assert load(path).rows[0].options == tuple(options)


@pytest.mark.parametrize(
    ("others", "names", "read"),
    [
        (["x", "y"], ["A. A. Milne", "B. F. Skinner"], ("A. A. Milne", "B. F. Skinner")),
        (["(A) x", "(B) y"], ["A. A. Milne", "B. F. Skinner"], ("A. A. Milne", "B. F. Skinner")),
        (["A. x", "B. y"], ["A. J. Austen", "B. M. Twain"], ("J. Austen", "M. Twain")),
        (["A. x", "B. y"], ["A. A. A. Milne", "B. B. F. Skinner"], ("A. A. Milne", "B. F. Skinner")),
    ],
)
def test_an_initial_is_a_label_only_where_the_other_rows_have_such_labels(save, load, others, names, read):
    rows = [["question", "options", "answer"], ["p", others, "A"], ["q", names, "B"]]
    assert load(save("e.jsonl", rows)).rows[1].options == read


def test_a_key_that_could_be_a_column_or_a_carried_label_is_refused(exam, load):
    with pytest.raises(InputError, match="row 2: the answer could name a column"):
        load(exam("A", ["B. w", "A. x", "C. y", "D. z"]))


@pytest.mark.parametrize(
    "columns",
    [
        ["premise", "question", "choice1", "choice2", "label"],
        ["flores_passage", "question", "mc_answer1", "mc_answer2", "correct_answer_num"],
    ],
)
def test_a_benchmarks_passage_is_the_context(save, load, columns):
    (question,) = load(save("e.jsonl", [columns, ["It rained.", "effect", "x", "y", 2]])).rows
    assert (question.context, question.options, question.gold) == ("It rained.", ("x", "y"), 1)


def test_long_text_that_no_prompt_shows_is_named(save, load):
    rows = [[f"q{n}", *OPTIONS, "A", f"Sami has {n} red pens.", "Set by the board"] for n in range(40)]
    path = save("e.csv", [[*HEADER, "scene", "origin"], *rows])
    (warning,) = load(path).warnings
    assert "--columns=context=scene" in warning
    assert load(path, columns="context=scene").warnings == ()


def test_rows_marked_as_examples_are_not_tested(save, load):
    rows = [[f"q{n}", *OPTIONS, "A", flag] for n, flag in enumerate(["0", "1", "", "True"])]
    data = load(save("e.csv", [[*HEADER, "is_few_shot"], *rows]))
    assert ([q.id for q in data.rows], [q.id for q in data.examples]) == (["1", "3"], ["2", "4"])
    assert "row 3, row 5" in data.warnings[0]


def test_a_json_nan_is_no_option_and_no_passage(save, load):
    text = (
        '{"question": "q", "context": NaN, "A": "x", "B": "NaN", "C": NaN, "answer": "A"}\n'
        '{"question": "r", "choices": ["x", "NaN", NaN], "answer": "A"}'
    )
    assert [(q.context, q.options) for q in load(save("e.jsonl", text)).rows] == [("", ("x", "NaN"))] * 2


def test_a_limit_takes_whole_clusters(save, load):
    rows = [[n % 40, f"s{n // 40}", f"q{n}", *OPTIONS, "A"] for n in range(120)]
    path = save("e.csv", [["cluster", "subject", *HEADER], *rows])
    samples = [load(path, limit=limit) for limit in (1, 30, 32)]
    assert [list(Counter(q.cluster for q in one.rows).values()) for one in samples] == [
        [3],
        [3] * 10,
        [3] * 10,
    ]
    assert [one.limit for one in samples] == [3, 30, 30]


def problems(*texts):
    rows = [
        Question(id=str(n), where=f"row {n}", text=text, options=(str(n), "x"), gold=0)
        for n, text in enumerate(texts)
    ]
    return [(problem.kind, len(problem.ids)) for problem in review(rows).problems]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        *(("utf-8", read) for read in ("cp1252", "latin-1", "cp1256", "mac-roman")),
        ("cp1256", "cp1252"),
        ("ascii",) * 2,
    ],
)
def test_the_review_names_mojibake(written, read):
    assert problems("ما عاصمة المغرب؟".encode(written, "replace").decode(read, "ignore")) == [("mojibake", 1)]


@pytest.mark.parametrize(
    "text", ["أي المدن التال ةٌ أكبر؟", "ما الدٌوان؟", "ما األحكام؟", "ا ل س ؤ ا ل", "ﻣﺎ ﻫﺬﺍ"]
)
def test_the_review_names_split_letters(text):
    assert problems(text) == [("split-letters", 1)]


def test_sound_text_is_not_named():
    texts = ["ما الشرط؟ وما اللفظ، «الخط»؟", "هذا كتابٌ جديدٌ، قرأتُه مساءً ثم كتابًا", "في المثلث أ ب ج: س + ص"]
    assert problems(*texts, "Üçüncü küçük öğrenci? SÃO, «MAÇÃ»", "2×½ ???", "قال ﷺ") == []


def test_the_review_names_stems_that_many_questions_share():
    assert problems(*["cause", "effect"] * 20, *"abcdefghij") == [("shared-stem", 20)] * 2
    assert problems(*["Which is true?"] * 5, *map(str, range(200))) == []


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
