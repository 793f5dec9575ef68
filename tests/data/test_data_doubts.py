"""Files that could be read in two ways are read rightly, or refused with the remedy."""

import random

import pytest

from harness.core.errors import InputError

Q, TOWNS = "Which is Morocco's capital?", ["Fez", "Rabat", "Sale", "Oujda"]
LINED = "Q\nA. Fez\nB. Rabat\nC. Sale\n"


@pytest.fixture
def read(load, save):
    return lambda content, name="e.csv", **options: load(save(name, content), **options)


def test_one_faulty_key_does_not_turn_texts_into_places(read):
    rows = [["question", *"ABCD", "answer"], *([f"{n} - {n - 3}?", 3, 6, 1, 5, 3] for n in range(4, 12))]
    rows.append(["9 - 8?", 5, 6, 7, 8, 1])
    with pytest.raises(InputError, match=r"--answers=from-\d.*--answers=text"):
        read(rows)
    assert {q.gold for q in read(rows, answers="text", skip_invalid=True).rows} == {0}


def test_places_that_are_sometimes_an_options_text_stay_places(read):
    rows = [["question", *"ABCD", "answer"], *([f"Q{n}?", 2, 1, 7, 9, n] for n in (1, 2, 3, 4))]
    assert [q.gold for q in read(rows).rows] == [0, 1, 2, 3]


def sums(n, largest):
    """Questions whose options are four of the numbers to `largest`, and whose answer is at most 4."""
    draw = random.Random(0)
    for number in range(n):
        answer = draw.randint(1, 4)
        options = draw.sample([answer, *draw.sample(sorted({*range(1, largest + 1)} - {answer}), 3)], 4)
        yield f"Q{number}?", options, answer


@pytest.mark.parametrize("faulty", [25, 40, 60])
def test_many_faulty_keys_do_not_turn_texts_into_places(read, faulty):
    rows = [["question", *"ABCD", "answer"]]
    for number, (text, options, answer) in enumerate(sums(100, 30)):
        rows.append([text, *(50 if one == answer and number < faulty else one for one in options), answer])
    with pytest.raises(InputError, match=r"--answers=from-1.*--answers=text"):
        read(rows, skip_invalid=True)
    assert len(read(rows, answers="text", skip_invalid=True).rows) == 100 - faulty


def test_faulty_keys_do_not_turn_places_into_texts(read):
    rows = [["question", *"ABCD", "answer"], *([f"Q{n}?", 4, 3, 2, 1, n % 4 + 1] for n in range(20))]
    rows.append(["Q?", 5, 6, 7, 8, 5])
    with pytest.raises(InputError, match=r"--answers=text.*--answers=from-1"):
        read(rows, skip_invalid=True)


def test_faulty_keys_do_not_move_the_first_number(read):
    rows = two_keys(["answer"], "0001112223334400")
    with pytest.raises(InputError, match=r"--answers=from-0.*--answers=from-1"):
        read(rows, skip_invalid=True)


@pytest.mark.parametrize("style", ["text", "from-1"])
def test_sound_keys_among_numbers_need_no_option(read, style):
    draw, rows, golds = random.Random(0), [["question", *"ABCD", "answer"]], []
    for number in range(200):
        options, gold = draw.sample(range(1, 13), 4), draw.randrange(4)
        rows.append([f"Q{number}?", *options, options[gold] if style == "text" else gold + 1])
        golds.append(gold)
    assert [question.gold for question in read(rows).rows] == golds


def test_keys_that_are_texts_are_not_taken_for_numbered_labels(read):
    asked = list(sums(20, 30))
    rows = [["question", "answer"]]
    rows += [[text + "".join(f"\n{n}) {o}" for n, o in enumerate(own, 1)), key] for text, own, key in asked]
    with pytest.raises(InputError, match=r"--answers=from-1.*--answers=text"):
        read(rows)
    assert [q.gold for q in read(rows, answers="text").rows] == [own.index(key) for _, own, key in asked]
    assert [q.gold for q in read(rows, answers="from-1").rows] == [key - 1 for *_, key in asked]


def two_keys(names, keys):
    return [["question", *"ABCD", *names], *([f"Q{n}?", *TOWNS, *own] for n, own in enumerate(keys))]


@pytest.mark.parametrize(
    "names", [("answer", "answer_key"), ("key", "label"), ("answer", "label"), ("الإجابة_الصحيحة", "الإجابة")]
)
def test_two_key_columns_that_disagree_are_refused(read, names):
    rows = two_keys(names, ["AA", "BB", "CD"])
    with pytest.raises(
        InputError, match=f"row 4.*--columns=answer={names[0]} or --columns=answer={names[1]}"
    ):
        read(rows)
    assert [read(rows, columns=f"answer={name}").rows[2].gold for name in names] == [2, 3]


@pytest.mark.parametrize(
    ("name", "cells", "warned"),
    [
        ("answer_index", "012", False),
        ("correct_answer", TOWNS[:3], False),
        ("correct", "110", False),
        ("label", ["easy", "hard", "easy"], False),
        ("label", "331", True),
    ],
)
def test_a_column_that_agrees_or_is_no_key_is_let_be(read, name, cells, warned):
    found = read(two_keys(["answer", name], zip("ABC", cells, strict=True)))
    assert ([q.gold for q in found.rows], bool(found.warnings)) == ([0, 1, 2], warned)


@pytest.mark.parametrize(
    ("headings", "key"),
    [
        ("أبتث", "ث"),
        ("أبتث", "D"),
        ("أبتج", "ج"),
        ([f"الخيار {nth}" for nth in ("الأول", "الثاني", "الثالث", "الرابع")], "Oujda"),
        ([f"{nth} option" for nth in ("First", "Second", "Third", "Fourth")], "D"),
    ],
)
def test_option_headings(read, headings, key):
    (found,) = read([["السؤال", *headings, "الإجابة"], [Q, *TOWNS, key]]).rows
    assert (list(found.options), found.gold) == (TOWNS, 3)


def test_columns_that_only_look_like_options(read):
    (found,) = read([["ت", "السؤال", *"أبجد", "", "الإجابة"], [1, Q, *TOWNS, 7, "ج"]]).rows
    assert (list(found.options), found.gold) == (TOWNS, 2)
    rows = [["question", "choices", "answer", "first_choice"], [Q, TOWNS, "B", "Fez"]]
    assert list(read(rows, "e.jsonl").rows[0].options) == TOWNS


@pytest.mark.parametrize(
    ("headings", "name"),
    [([*"ABC", ""], "column_5"), ("ABCF", "f"), (["option1", "option2", "option3", "optoin4"], "optoin4")],
)
def test_a_blank_or_mistyped_last_heading_loses_no_option(read, headings, name):
    rows = [["question", *headings, "answer"], [Q, *TOWNS, "B"]]
    with pytest.raises(InputError, match=f"--columns=D={name}"):
        read(rows)
    assert [len(read(rows, columns=f"{ours}={name}").rows[0].options) for ours in ("D", "note")] == [4, 3]


@pytest.mark.parametrize("name", ["e.csv", "e.xlsx"])
def test_a_header_in_two_rows(read, name):
    rows = [["السؤال", "الخيارات", "", "", "", "الإجابة"], ["", *"أبجد", ""], [Q, *TOWNS, "ب"]]
    (found,) = read(rows, name).rows
    assert (list(found.options), found.gold) == (TOWNS, 1)


def among_others(text, key="B"):
    return [["question", "answer"], [text, key], *([f"{n}{LINED}D. Oujda", "A"] for n in "PR")]


@pytest.mark.parametrize(
    ("written", "last"),
    [
        *(
            (text, text)
            for text in ("There is no correct answer: all fail", "Answer: never", "Robert E. Lee")
        ),
        *((text, text) for text in ("فعل الجواب: مجزوم", "الجواب: تدرس", "مجموعة الحل: خالية")),
        *((f"Oujda{gap}Answer: B", "Oujda") for gap in (" ", "\n", "\n\n")),
        ("Oujda (Answer: B)", "Oujda"),
        ("Oujda\nالشرح: هي الرباط", "Oujda"),
        ("Oujda\n\n**Explanation:** Rabat, so B.", "Oujda"),
        ("Oujda\nSolution:\n1. Recall\n2. Choose", "Oujda"),
    ],
)
def test_where_the_last_option_ends(read, written, last):
    found = read(among_others(f"{LINED}D. {written}")).rows[0]
    assert (found.text, list(found.options), found.gold) == ("Q", [*TOWNS[:3], last], 1)


@pytest.mark.parametrize("gap", ["\t", "    "])
def test_options_in_two_columns(read, gap):
    found = read(among_others(f"Q\nA. Fez{gap}C. Sale\nB. Rabat{gap}D. Oujda", "C")).rows[0]
    assert (list(found.options), found.gold) == (TOWNS, 2)


@pytest.mark.parametrize(
    "text",
    [
        *(LINED + last for last in ("D Oujda", "D, Oujda", "\nD Oujda", "Oujda")),
        f"{LINED}D. Oujda Answer: Rabat",
        f"{LINED}D. Oujda\nExplanation:\nA. No\nB. Yes",
        f"{LINED}D. Oujda\nStatements:\n1. p\n2. q",
        "Q\nA. Fez C. Sale\nB. Rabat D. Oujda",
        "Who? A. Grant B. Polk C. Taft D. Robert E. Lee",
        "Who? A. Grant B. Polk C. Taft D Ford",
    ],
)
def test_options_in_doubt_are_named(read, text):
    with pytest.raises(InputError, match=r"row 2: .*--skip-invalid"):
        read(among_others(text))


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{LINED}D. Oujda{gap}It has been the seat since 1912."
            for gap in ("\n\n", "\n", ". ", "\t", " — ")
        ),
        f"{LINED}D. Oujda (Rabat is the capital)",
        f"{LINED}D. Oujda. It's Rabat.",
        f"{LINED}D. Oujda so B is right",
        f"{LINED}D. Oujda\n\nThe seat since 1912.\nAnswer: B",
        "Q? (A) Fez (B) Rabat (C) Sale (D) Oujda. It has been the seat since 1912.",
        "س؟\nأ. فاس\nب. الرباط\nج. سلا\nد. وجدة\nلأنها مقر الحكومة",
        "Q\nA. Fez\nFeedback: No.\nB. Rabat\nFeedback: Yes.\nC. Sale\nFeedback: No.\nD. Oujda\nFeedback: No.",
    ],
)
def test_an_explanation_without_a_cue_reaches_no_prompt(read, text):
    with pytest.raises(InputError, match=r"row 2: .*may give the answer"):
        read(among_others(text))
    assert [question.id for question in read(among_others(text), skip_invalid=True).rows] == ["2", "3"]


def test_an_explanation_is_no_instruction_for_being_in_every_row(read):
    alike = [[f"{n}{LINED}D. Oujda\n\nThe second one.", "B"] for n in range(4)]
    run_on = [[f"{n}{LINED}D. Oujda as the map of {n} shows", "ABCD"[n]] for n in range(4)]
    for rows in (alike, run_on):
        with pytest.raises(InputError, match=r"row 5: [^:]*may give the answer"):
            read([["question", "answer"], *rows])


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_an_instruction_after_the_options_joins_the_question(read, gap):
    found = read([["question", "answer"], *([f"{key}{LINED}D. Oujda{gap}Pick one.", key] for key in "BC")])
    assert (found.rows[0].text, list(found.rows[0].options)) == ("BQ\nPick one.", TOWNS)
    assert "Text after the options" in found.warnings[0]


def test_the_question_may_follow_its_options(read):
    assert read(among_others(f"{LINED}D. Oujda\n\n{Q}")).rows[0].text == f"Q\n{Q}"


def test_the_key_says_which_list_is_the_options(read):
    text = "Q\nA. p\nB. q\n\n1. x\n2. y\n3. z"
    lettered = read([["question", "answer"], [text, "A"], [f"R{text}", "B"]]).rows[0]
    assert (lettered.options, lettered.text) == (("p", "q"), "Q\n1. x\n2. y\n3. z")
    assert read(among_others(text, "2")).rows[0].options == ("x", "y", "z")


@pytest.mark.parametrize(
    "between",
    [
        *("Explanation: It is.\n\n", "Explanation: It is.\n", "\nالشرح: هي\nكذلك\n\n"),
        *("Explanation:\nIt is.\n\n", "Feedback: Good.\nRationale: It is.\n\n"),
    ],
)
def test_an_explanation_after_an_aiken_answer_is_dropped(read, between):
    found = read(f"{LINED}ANSWER: B\n{between}" * 2, "e.txt")
    assert [question.text for question in found.rows] == ["Q", "Q"]


@pytest.mark.parametrize(
    "between", ["It is.\n\n", "It is.\n", "\nIt is.\n\n", "Explanation: See below.\n\nIt is.\n\n"]
)
@pytest.mark.parametrize("ends_explained", [True, False])
def test_an_aiken_explanation_without_a_cue_is_refused(read, between, ends_explained):
    text = f"{LINED}ANSWER: B\n{between}{LINED}ANSWER: B\n{between * ends_explained}"
    with pytest.raises(InputError, match=r"line \d: 'It is.' may explain the answer above it"):
        read(text, "e.txt", skip_invalid=True)


def test_every_aiken_question_may_have_a_passage(read):
    found = read(f"A passage.\n\n{LINED}ANSWER: B\n\n" * 2, "e.txt")
    assert [question.text for question in found.rows] == ["A passage.\n\nQ"] * 2


def test_an_aiken_question_may_begin_like_an_explanation(read):
    found = read(f"{LINED}ANSWER: B\n\nSolution: salt in water.\n{LINED}ANSWER: B\n", "e.txt")
    assert found.rows[1].text == "Solution: salt in water.\nQ"


def test_which_split_is_tested_is_a_routine_note(load, save, tmp_path):
    for name in ("test.csv", "train.csv"):
        save(name, [["question", *"ABCD", "answer"], [Q, *TOWNS, "B"]])
    found = load(tmp_path)
    assert found.routine == found.warnings
    assert found.routine[0].startswith("Tested: 1 file")
