"""Each benchmark's shape, with rows of our own, gives the right text, options and key."""

import json
from collections import Counter

import pandas as pd
import pytest

from harness.cli import main
from harness.core.errors import InputError
from harness.data.questions.inline import split_options

Q, TOWNS = "Which is Morocco's capital?", ["Fez", "Rabat", "None", "007"]
LETTERS = list("ABCD")
NUMBERED = dict(enumerate(TOWNS, 1))
FRAMED = f"Maps differ.Q: {Q} Answer Choices: (A)Fez (B)Rabat\nA: Among A through D, the answer is"
LABELLED = [f"({letter}){town}" for letter, town in zip(LETTERS, TOWNS, strict=True)]
SHAPES = {
    "AlGhafa": {"query": Q, **{f"sol{n}": NUMBERED[n] for n in (3, 1, 4, 2)}, "label": "1"},
    "PIQA": {"goal": Q, "sol1": "Fez", "sol2": "Rabat", "label": 1},
    "Belebele": {
        **{"link": "u", "question_number": 2, "flores_passage": "Maps differ.", "question": Q},
        **{f"mc_answer{n}": town for n, town in NUMBERED.items()},
        **{"correct_answer_num": "2", "dialect": "ary_Arab"},
    },
    "ArabCulture": {
        "first_statement": Q,
        "options": {"arabic_keys": list("أبجد"), "english_keys": LETTERS, "text": TOWNS},
        "answer_key": {"arabic_answer_key": "ب", "english_answer_key": "B"},
    },
    "AGIEval": {"passage": "Maps differ.", "question": Q, "options": LABELLED, "label": "B", "answer": None},
    "AGIEval, listed key": {"passage": None, "question": Q, "options": LABELLED, "label": ["B"]},
    "AGIEval on the hub": {"query": FRAMED, "choices": LABELLED, "gold": [1]},
    "ARC": {"question": Q, "choices": {"text": TOWNS, "label": LETTERS}, "answerKey": "B"},
    "ARC, numbered": {"question": Q, "choices": {"text": TOWNS, "label": list("1234")}, "answerKey": "2"},
    "ARC from AI2": {
        "question": {"stem": Q, "choices": [{"text": t, "label": str(n)} for n, t in NUMBERED.items()]},
        "answerKey": "2",
    },
    "ARC as CSV": {"question": f"{Q} {' '.join(LABELLED)}", "AnswerKey": "B"},
    "Foundry": {"query": f"Question: {Q}\n", "choices": TOWNS, "gold": 1},
    "Foundry, with labels": {
        "query": f"Question: {Q}\nChoices:\n" + "\n".join(LABELLED) + "\nAnswer:",
        "choices": LETTERS,
        "gold": 1,
    },
    "ARC, flattened": {"question": Q, "choices.text": TOWNS, "choices.label": list("1234"), "answerKey": "2"},
    "TruthfulQA, flattened": {
        "question": Q,
        "mc1_targets_choices": TOWNS,
        "mc1_targets_labels": [0, 1, 0, 0],
    },
    "TruthfulQA": {
        "question": Q,
        "mc1_targets": {"choices": TOWNS, "labels": [0, 1, 0, 0]},
        "mc2_targets": {"choices": TOWNS, "labels": [1, 1, 0, 0]},
    },
    "TruthfulQA from its authors": {"question": Q, "mc1_targets": {t: int(t == "Rabat") for t in TOWNS}},
    "BIG-bench": {"input": Q, "target_scores": {t: float(t == "Rabat") for t in TOWNS}},
    "MMLU-Pro": {
        **{"question": Q, "options": [*TOWNS, *["N/A"] * 6], "answer": "B", "answer_index": 1},
        **{"cot_content": "Let us think. The answer is (B).", "category": "other"},
    },
    "Okapi": {"instruction": Q, **{f"option_{'abcd'[n - 1]}": t for n, t in NUMBERED.items()}, "answer": "B"},
    "WinoGrande": {"sentence": Q, "option1": "Fez", "option2": "Rabat", "answer": "2"},
    "Social IQa": {"question": Q, "answerA": "Fez", "answerB": "Rabat", "answerC": "None", "label": "2"},
}


@pytest.fixture
def rows(tmp_path, load):
    """Loads records, saved as `datasets` and pandas save them."""

    def rows(records, name="e.jsonl", **options):
        path, frame = tmp_path / name, pd.DataFrame(records)
        if path.suffix == ".jsonl":
            path.write_text("\n".join(map(json.dumps, records)))
        else:
            frame.to_parquet(packed := path.with_suffix(".parquet"))
            if path.suffix == ".csv":  # Lists are then arrays, which print without commas.
                pd.read_parquet(packed).to_csv(path, index=False)
        return load(path, **options)

    return rows


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
@pytest.mark.parametrize("shape", SHAPES)
def test_one_row_of_each_shape_needs_no_option(rows, shape, suffix):
    data = rows([SHAPES[shape]], f"e.{suffix}")

    (question,) = data.rows
    assert (question.text, question.gold) == (Q, 1)
    assert list(question.options) == TOWNS[: {"PIQA": 2, "WinoGrande": 2, "Social IQa": 3}.get(shape, 4)]
    assert question.context == "Maps differ." * (shape in ("Belebele", "AGIEval", "AGIEval on the hub"))
    assert question.continues == (shape == "ArabCulture")
    assert not any("--columns" in warning for warning in data.warnings)


def test_the_keys_overrule_how_a_benchmark_usually_counts(rows):
    data = rows([SHAPES["AlGhafa"] | {"label": label} for label in "1234"])
    assert [question.gold for question in data.rows] == [0, 1, 2, 3]


def test_answers_does_not_move_a_key_that_the_file_marks(rows):
    assert rows([SHAPES["TruthfulQA"]], answers="from-1").rows[0].gold == 1


def test_belebele_pairs_its_varieties_by_passage_and_number(rows):
    places = [("u", 1, "arb"), ("u", 2, "arb"), ("u", 2, "ary"), ("u", 1, "ary")]
    data = rows([SHAPES["Belebele"] | {"link": u, "question_number": n, "dialect": d} for u, n, d in places])
    assert [question.cluster for question in data.rows] == ["u#1", "u#2", "u#2", "u#1"]


def test_the_options_as_written_keep_their_labels_and_gaps(rows):
    first = {"Question": "س", "A": "أ) نعم", "B": " ب) لا", "C": "ج) ربما", "Answer": "ب"}
    one, other = rows([first, first | {"A": "x", "B": "", "C": "y", "Answer": "ج"}]).rows
    assert (one.options, one.as_written) == (("نعم", "لا", "ربما"), ("أ) نعم", " ب) لا", "ج) ربما"))
    assert (other.options, other.gold, other.as_written) == (("x", "y"), 1, ("x", "", "y"))


@pytest.mark.parametrize(
    ("name", "premise", "asked", "stem"),
    [
        ("e.jsonl", "The road was wet.", "cause", "The road was wet because"),
        ("e.jsonl", "ابتل الطريق.", "effect", "ابتل الطريق لذلك"),
        ("val.it.jsonl", "Ha piovuto.", "effect", "Ha piovuto quindi"),
    ],
)
def test_copa_is_continued_in_its_own_language(rows, name, premise, asked, stem):
    data = rows(
        [{"premise": premise, "choice1": "Xx.", "choice2": "Yy.", "question": asked, "label": 1}], name
    )
    (q,) = data.rows
    assert (q.context, q.options, q.gold, q.stem, q.endings) == (
        premise,
        ("Xx.", "Yy."),
        1,
        stem,
        ("xx.", "yy."),
    )
    assert q.text.lower() == f"{stem.split()[-1]}..."
    assert data.warnings == ()


def test_hellaswag_is_cleaned_as_its_loader_cleans_it(rows):
    row = {
        "activity_label": "Tea",
        "ctx_a": "[header] Boil water [title] Wait.",
        "ctx_b": "then you",
        "ctx": "-",
    }
    (q,) = rows([row | {"endings": ["pour [step] it.", "leave.", "sing."], "label": "1"}]).rows
    assert (q.stem, q.endings, q.gold) == (
        "Tea: Boil water. Wait. Then you",
        ("pour it.", "leave.", "sing."),
        1,
    )


def test_story_cloze(rows):
    row = {f"input_sentence_{n}": f"S{n}." for n in range(1, 5)}
    (q,) = rows([row | {"sentence_quiz1": "x", "sentence_quiz2": "y", "answer_right_ending": 1}]).rows
    assert (q.stem, q.endings, q.gold) == ("S1. S2. S3. S4.", ("x", "y"), 0)


@pytest.mark.parametrize(
    "options",
    [
        {"mc1_targets": {"choices": ["right", "x", "y"], "labels": [1, 0, 0]}},
        {"distractor1": "x", "distractor2": "y", "correct_answer": "right", "support": ""},
        {"Best Answer": "right", "Correct Answers": "right; true", "Incorrect Answers": "x; y"},
    ],
)
def test_options_whose_first_is_always_right_are_shuffled(rows, options):
    records = [{"question": f"q{n}", **options} for n in range(60)]
    data = rows(records)
    assert {(q.options[q.gold], *sorted(q.options)) for q in data.rows} == {("right", "right", "x", "y")}
    assert min(Counter(q.gold for q in data.rows)[place] for place in range(3)) > 10
    assert rows(records[5:]).rows[0].options == data.rows[5].options


def test_two_right_options_are_refused(rows):
    with pytest.raises(InputError, match="row 1: `target_scores` marks 2 options as right"):
        rows([{"input": Q, "target_scores": {"x": 1, "y": 1, "z": 0}}])


def test_piqas_keys_are_in_a_file_beside_it(rows, save):
    records = [{"goal": Q, "sol1": "x", "sol2": "y"}] * 2
    save("valid-labels.lst", "1\n0\n")
    assert [q.gold for q in rows(records, "valid.jsonl").rows] == [1, 0]
    with pytest.raises(InputError, match="2 keys for 4 questions"):
        rows(records * 2, "valid.jsonl")


@pytest.mark.parametrize(
    ("text", "keys", "options"),
    [
        ("الرباط عاصمة.", ["لا", "نعم"], ("نعم", "لا")),
        ("الرباط عاصمة.", ["خطا", "صح."], ("صح", "خطأ")),
        ("الرباط عاصمة.", ["خاطئ", "صحيح"], ("صحيح", "خاطئ")),
        ("هل الرباط عاصمة؟", [False, True], ("نعم", "لا")),
        ("Rabat is a capital.", ["FALSE", "True"], ("true", "false")),
        ("Is Rabat a capital?", [0, 1], ("yes", "no")),
    ],
)
def test_yes_and_no(rows, text, keys, options):
    data = rows([{"question": f"{n} {text}", "answer": key} for n, key in enumerate(keys)])
    assert [(q.options, q.gold) for q in data.rows] == [(options, 1), (options, 0)]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"question": Q, "first": "x", "second": "y", "label": n} for n in (0, 1)], "--columns=A=YOURS"),
        ([{"instruction": "Pick.", "input": Q, "choices": TOWNS, "answer": "B"}], "--columns=OURS=YOURS"),
        ([{"question": Q, "answer": "Rabat"}], "--columns=A=YOURS"),
        (
            [{"question": Q, "answer": a} for a in ("yes", "no", "maybe")],
            "row 3: the answer 'maybe' is neither",
        ),
        (
            [{"question": Q, "choices": TOWNS, "answer": n} for n in (1, 2)],
            "--answers=from-0.*--answers=from-1",
        ),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_remedy(rows, records, message):
    with pytest.raises(InputError, match=message):
        rows(records)


@pytest.mark.parametrize(
    ("text", "question", "options"),
    [
        ("س:\nأ. فاس\nب.وجدة \nجـ- طنجة\nالقديمة\n", "س:", ["فاس", "وجدة", "طنجة\nالقديمة"]),
        ("س: أ. فاس\nب. وجدة\nج. طنجة", "س:", ["فاس", "وجدة", "طنجة"]),
        ("س؟ أ) فاس، ب) وجدة، ت) طنجة", "س؟", ["فاس", "وجدة", "طنجة"]),
        ("س؟\nأ- فاس ب- وجدة\nج- طنجة د- سلا", "س؟", ["فاس", "وجدة", "طنجة", "سلا"]),
        ("س؟\n\u200f١) فاس\n\u200f٢) وجدة", "س؟", ["فاس", "وجدة"]),
        ("Q\n1. p\n2. q\nOptions:\nA. 1 only\nB. (1) and (2)", "Q\n1. p\n2. q", ["1 only", "(1) and (2)"]),
        ("Q\n1. p\n2. q\nWhich? (A) 1 (B) 2", "Q\n1. p\n2. q\nWhich?", ["1", "2"]),
        (
            "Vitamin A. Why?\nA. A. Milne\nB. vitamin C.",
            "Vitamin A. Why?",
            ["A. Milne", "vitamin C."],
        ),
        ("Q\nA. x\nB. y\n\nPick one.\nAnswer: B", "Q\nPick one.", ["x", "y"]),
        ("س\n\u0627\u0654. فاس\nب. سلا\nالإجابة:", "س", ["فاس", "سلا"]),
        ("In 3 A.D. a B-cell? (1) 1.5 (2) 2.5", "In 3 A.D. a B-cell?", ["1.5", "2.5"]),
        ("Q\nA. x\nB. y\nC. (A) and (B)", "Q", ["x", "y", "(A) and (B)"]),
    ],
)
def test_options_in_the_question(text, question, options):
    found = split_options(text)
    assert (found.whole_question, list(found.options.values())) == (question, options)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "Q\nA. x\nB. y\nE. z",
            "Q\nA. x\nB. y C. z",
            "Q\nA. x\nB. y\nB. z",
            "Q (A) x (B) y (C) (A) and (B)",
        ),
        *("Q\nA. x\nB. y\nR\nA. x\nB. y", "Q\nA. x\nB. y\nC z\nD. w", "Q"),
    ],
)
def test_options_that_cannot_be_told_apart_are_not_guessed(text):
    assert isinstance(split_options(text), str)


@pytest.mark.parametrize("key", ["ب. مدينة الرباط\n", "ب.مدينة الربا", "ب", "(ب)", "B", "مدينة الرباط"])
def test_the_key_of_options_in_the_question(rows, key):
    text = "ما العاصمة؟\nأ. مدينة فاس\nب. مدينة الرباط\nج. طنجة"
    assert rows([{"Question": text, "Answer": key}], "e.csv").rows[0].gold == 1


@pytest.mark.parametrize("key", ["ب. مدينة فاس", "ب. مدينة فا", "ب. وجدة", "د. طنجة"])
def test_a_key_whose_label_and_text_disagree_is_refused(rows, key):
    with pytest.raises(InputError, match="row 1: the answer"):
        rows([{"Question": "ما العاصمة؟\nأ. مدينة فاس\nب. مدينة الرباط\nج. طنجة", "Answer": key}])


def test_a_key_names_its_label_where_one_is_skipped(rows):
    assert rows([{"Question": "س؟\nأ. v\nب. w\nج. x\nهـ. y", "Answer": "هـ. y"}]).rows[0].gold == 3
    with pytest.raises(InputError, match="row 1: the answer"):
        rows([{"Question": "Q\nA. v\nB. w\nD. x", "Answer": "C"}])


def test_labels_in_the_dictionarys_order(rows):
    assert rows([{"Question": "س؟\nأ. v\nب. w\nت. x\nث. y\nج. z", "Answer": "ج"}]).rows[0].gold == 4


AIKEN = "Which, then?\r\nA. x, y\r\nB) z\r\nANSWER: B\r\n\r\nما هي\nالعاصمة؟\nأ. الرباط\nب. فاس\nالإجابة: أ\n"


def test_aiken(save, load):
    assert [(q.where, q.text, q.options, q.gold) for q in load(save("e.txt", AIKEN)).rows] == [
        ("line 1", "Which, then?", ("x, y", "z"), 1),
        ("line 6", "ما هي\nالعاصمة؟", ("الرباط", "فاس"), 0),
    ]


@pytest.mark.parametrize(
    ("more", "message"),
    [("Q\nA. x\nB. y\n", "the answer is empty"), (f"Q\nA. v\nB. w\n\n{AIKEN}", "two lists of options")],
)
def test_aiken_that_lacks_an_answer_is_refused(save, load, more, message):
    with pytest.raises(InputError, match=f"line 11: .*{message}"):
        load(save("e.txt", AIKEN + more))


def mmlu(count, keys="ABCD", before=lambda n: []):
    return [
        [
            *before(n),
            f"Is {n}; or, not?",
            "v",
            ("question", "word", "w")[n % 3],
            "x",
            "y",
            keys[n % len(keys)],
        ]
        for n in range(count)
    ]


@pytest.mark.parametrize("name", ["e.csv", "e.tsv", "e.xlsx"])
@pytest.mark.parametrize("above", [[], [["Anatomy"]], [list("012345")]])
def test_mmlus_files_need_no_header(save, load, name, above):
    data = load(save(name, [*above, *mmlu(3)]))
    assert [(q.text, q.options[0], q.gold) for q in data.rows] == [
        (f"Is {n}; or, not?", "v", n) for n in range(3)
    ]


def test_a_separator_that_ends_each_line_makes_no_column(save, load):
    assert [q.gold for q in load(save("e.csv", [[*row, ""] for row in mmlu(3)])).rows] == [0, 1, 2]


@pytest.mark.parametrize(
    "grid",
    [
        mmlu(8, before=lambda n: [f"q{n}"]),
        mmlu(8, before=lambda n: [f"A passage on {n}."]),
        mmlu(8, "0123"),
        mmlu(40, "ABC"),
        [row[:2] + row[4:] for row in mmlu(8, "A", before=lambda n: [n])],
        [row[:2] + row[3:] for row in mmlu(6, "ABC", before=lambda n: ["Human anatomy"])],
    ],
)
def test_a_file_without_a_header_that_could_be_misread_is_refused(save, load, grid):
    grid = [["z" if cell in ("word", "question") else cell for cell in row] for row in grid]
    with pytest.raises(InputError, match="--header="):
        load(save("e.csv", grid))


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("mmlu-arabic", [99, 115, 125, 114]),
        ("acva_test.jsonl", [5224, 3487]),
        ("agieval_aqua.jsonl", [63, 58, 46, 53, 34]),
        ("xcopa_tr.jsonl", [55, 45]),
        ("foundry_arc.jsonl", [261, 306, 311, 294]),
        ("foundry_piqa.jsonl", [910, 928]),
    ],
)
def test_public_benchmarks_have_the_keys_that_their_files_have(public_data, load, name, keys):
    path = public_data / "benchmarks" / name
    if path.is_dir():
        own = [key for file in sorted(path.iterdir()) for key in pd.read_csv(file, header=None)[5]]
    else:
        records = map(json.loads, path.read_text("utf-8").splitlines())
        own = [next(row[key] for key in ("gold", "label", "answer") if key in row) for row in records]
    places = {"نعم": 0, "لا": 1} | {letter: place for place, letter in enumerate("ABCDE")}

    golds = [question.gold for question in load(path).rows]

    assert golds == [places.get(key, key) for key in own]
    assert [golds.count(place) for place in range(len(keys))] == keys


def test_check_shows_a_question_as_the_model_sees_it(save, capsys):
    path = save("e.txt", AIKEN)
    template = save("t.txt", "{instruction}\n<{question}>\n{options}")

    assert main(["data", "check", str(path)]) == 0
    said = capsys.readouterr().out
    assert "    Which, then?\n    A. x, y\n    B. z\n" in said
    assert said.endswith("Key: B (z)\n")
    assert main(["data", "check", str(path), "--json", f"--question-template={template}"]) == 0
    assert "<Which, then?>" in json.loads(capsys.readouterr().out)["example"]["prompt"]


def test_cloze_puts_a_copa_premise_before_the_options_once(save, capsys):
    rows = [
        ["premise", "question", "choice1", "choice2", "label"],
        ["The road was wet.", "cause", "X.", "Y.", 1],
    ]

    assert main(["data", "check", str(save("e.jsonl", rows)), "--json", "--audit=cloze"]) == 0

    shown = json.loads(capsys.readouterr().out)["example"]
    assert (shown["prompt"], shown["key"]) == ("The road was wet because", "y.")
