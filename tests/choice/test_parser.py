import json
import re
import time
import tomllib
import zipfile
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.choice import score_checks
from harness.choice.labels import ARABIC, LATIN
from harness.choice.parser import read_answer, read_response
from harness.choice.records import Response
from harness.runtime.garbage import collector_paused

KINDS = tomllib.loads(Path(__file__).with_name("parser_cases.toml").read_text("utf-8"))
OPTIONS = {name: tuple(options) for name, options in KINDS.pop("options").items()}
PLANETS, RIVERS = OPTIONS["planets"], OPTIONS["rivers"]

READINGS = {
    "A": [
        "الجواب: أ",
        "ا",
        "أ",
        "ا\u0654",
        "The answer is A because it is",
        "A is correct",
        "'A'",
        "a",
        "A\n\nا",
        "A\n\nQ:",
        "A. وه",
        "A) وه",
        "أ. أمه",
    ],
    "B": [
        "B. خطأ",
        "ب",
        "بـ)",
        "ب\n\nا",
        'B"\n\nالإ',
        "\u200fب\u200f",
        "Ｂ",
        "Option B",
        "الإجابة الصحيحة هي: (ب)",
        "الإجابة الصحيحة هي الخيار ب.",
        "B. A and C",
        "B القاهرة",
        "B - Cairo",
        '{"answer": "B"}',
        "A. one\nB. two\nC. three\n\nThe answer is B.",
        "ربما A</think>\n\nB",
        "Answer:\n\nB",
        "B\n\nAnswer: B",
    ],
    "C": ["Answer: C, a noun", "<think>ربما A</think>C", "C. أ", "C. Abu b", "__C__", "Answer: C, A noun"],
    "D": [
        "D\n\nAnswer:",
        "**D.",
        "Answer: **D**",
        "\\boxed{D}",
        "$\\boxed{\\text{D}}$",
        "(d)",
        "The answer is D; B is too small",
        "B is too small, so the answer is D",
        "الإجابة هي د",
        "D. E. coli",
        "D\n\nExplanation:\nA. is wrong",
    ],
    "no label": [
        "Answer: Depends",
        "لا أعرف",
        "الإجابة: بغداد",
        "الإجابة: بـغداد",
        "دَرس",
        "الجواب: دَرس",
        "A good question",
        "Answer: A good question",
        "The answer is a noun",
        "The answer is not B",
        "The wrong answer is B",
        "Answer: I don't know",
        "I'm not sure",
        "B is wrong",
        "e.g. this",
        "C++",
        "ا\ufffd",
        "___",
        "___\n\nا",
        "",
    ],
    "ambiguous": [
        "B or C",
        "A, B,",
        "C, D.",
        "A or B",
        "A/B",
        "A B C",
        "أ و ب",
        "أ وب",
        "ب أو ج",
        "(A) and (B)",
        "The answer is B or C",
        "A. one\nB. two",
        "D\n\nAnswer: B",
    ],
    "cut off": ["<think>ربما A", "<think>The answer is A"],
    "out of range": ["E", "هـ"],
}


def reading(text, n_options=4, parser="unambiguous", **known):
    found = read_answer(text, len(known.get("options", ())) or n_options, parser, **known)
    return LATIN[found] if isinstance(found, int) else found


def response(text, options=PLANETS, **fields):
    n_options = len(options) or 4
    return Response(
        audit="", id="q", variant="", n_options=n_options, gold=0, options=options, text=text, **fields
    )


def cases_of(kind):
    for name, readings in KINDS[kind].items():
        for expected, texts in readings.items():
            yield from ((text, OPTIONS[name], expected) for text in texts)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_reply_reads_as_labelled(kind):
    found = [(text, reading(text, options=options), expected) for text, options, expected in cases_of(kind)]
    if kind == "unsettled":
        found = [case for case in found if case[1] in LATIN]
    assert [case for case in found if (case[1] if case[1] in LATIN else "none") != case[2]] == []


@pytest.mark.parametrize(("text", "expected"), [(t, e) for e, texts in READINGS.items() for t in texts])
def test_responses_read_as_a_person_would(text, expected):
    assert reading(text) == expected


@pytest.mark.parametrize("text", ["E", "هـ", "الإجابة هي هـ", "الجواب ه"])
def test_the_fifth_label_counts_with_five_options(text):
    assert reading(text, 5) == "E"


def test_first_label_takes_the_first_of_several():
    assert [reading(text, parser="first-label") for text in ("A, B,", "C, D.", "___")] == [
        "A",
        "C",
        "no label",
    ]


@given(
    st.sampled_from([LATIN, ARABIC]),
    st.integers(0, 4),
    st.integers(2, 5),
    st.sampled_from(["{}", " {}.", "**{}**", "({})", "Answer: {}", "الإجابة: {}", "{}\n\nشرح", "{}. نص"]),
)
def test_a_decorated_label_is_itself_or_out_of_range(labels, index, n_options, form):
    expected = index if index < n_options else "out of range"
    assert read_answer(form.format(labels[index]), n_options, "unambiguous") == expected


@given(st.lists(st.from_regex(r"[أابجده][َُِّ]?[أابجدرسلم]{1,4}", fullmatch=True), min_size=1, max_size=4))
def test_label_letters_inside_words_are_not_labels(words):
    assert reading("الإجابة: " + " ".join(words)) == reading(" ".join(words)) == "no label"


def test_first_label_reads_letters_only_and_takes_no_correction():
    texts = ["Mars", "The second option", "A. Wait, the answer is B.", "B. Jupiter"]
    found = [reading(text, parser="first-label", options=PLANETS) for text in texts]
    assert found == ["no label", "no label", "A", "B"]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("A. الن", RIVERS, "A"),
        ("أ. ال\ufffd", RIVERS, "A"),
        ("ب", RIVERS, "B"),
        ("د. ما أ", (*RIVERS[:3], "ما أجمله"), "D"),
        ("A. بل", ("بلجيكا", "فرنسا"), "A"),
        ("B\n\nالإ", RIVERS, "B"),
        ("الإجابة: (ب", RIVERS, "B"),
        ("الإجابة: **ب**", RIVERS, "B"),
        ("The answer is A", PLANETS, "A"),
        ("Mars\n\nMars is", PLANETS, "B"),
        ("The answer is B.\n\nQuestion: Wait, which", PLANETS, "B"),
        ("The answer is B", ("Beirut", "Doha"), "cut off"),
        ("The answer is a", PLANETS, "cut off"),
        ("Answer: I", OPTIONS["many"], "cut off"),
        ("الإجابة هي ا", RIVERS, "cut off"),
        ("الإجابة هي أ", RIVERS, "cut off"),
        ("الإجابة هي د", RIVERS, "cut off"),
        ("اخت", RIVERS, "cut off"),
        ("The correct answer", PLANETS, "cut off"),
        ("B or", PLANETS, "cut off"),
        ("New York", OPTIONS["nested"], "cut off"),
        ("12", OPTIONS["numbers"], "cut off"),
        ("2", PLANETS, "cut off"),
        ("The answer is A. Wait, I should", PLANETS, "cut off"),
        ("Take each in turn. A is correct, and as for", PLANETS, "cut off"),
        ("thought\nThe answer is B.", PLANETS, "cut off"),
        ("A, B,", PLANETS, "ambiguous"),
    ],
)
def test_a_cut_off_reply_is_read_only_if_its_answer_is_whole(text, options, expected):
    found = read_response(response(text, options, cut_off=True), "unambiguous")
    assert (LATIN[found] if isinstance(found, int) else found) == expected


def test_a_fragment_is_no_answer_where_a_file_does_not_say_that_it_was_cut_off():
    assert reading("الإجابة هي ا") == reading("The answer is B, or") == "cut off"
    assert reading("أول", options=RIVERS) == reading("لا أعرف.\n\nأ") == "no label"
    assert reading("النيل", options=RIVERS, question="النيل يمر بمصر، فأي نهر يمر بسوريا؟") == "cut off"


def test_one_arabic_letter_at_the_limit_is_a_label_only_if_the_prompt_had_such_labels():
    assert reading("د", cut_off=True, prompt="أين؟\nأ. هنا\nب. هناك") == "D"
    assert reading("د", cut_off=True, prompt="أين؟\nA. هنا\nB. هناك") == "cut off"


def test_the_prompt_tells_a_label_from_an_option_that_is_a_letter():
    letters, blood = ("ب", "م", "ن"), OPTIONS["blood"]
    assert reading("ب", options=letters, prompt="أي حرف؟\nA. ب\nB. م\nC. ن") == "A"
    assert reading("ب", options=letters, prompt="أي حرف؟\nأ. ب\nب. م\nج. ن") == "B"
    assert reading("ب", options=letters) == "ambiguous"
    assert reading("A", options=blood, prompt="Which?\nA. O\nB. A\nC. B\nD. AB") == "A"


def test_a_digit_is_a_label_where_the_prompt_numbers_its_options():
    assert reading("3", prompt="Which?\n1. Venus\n2. Mars\n3. Jupiter\n4. Saturn") == "C"
    assert reading("3") == "no label"


def test_the_question_tells_an_answer_from_a_remark():
    asked = {"options": PLANETS, "question": "Which is the red planet?"}
    assert reading("Mars is the red planet.", **asked) == reading("B is the red planet.", **asked) == "B"
    assert reading("Venus is the hottest planet.", **asked) == "no label"
    assert reading("Question: Which is the red planet?\nAnswer: B", **asked) == "B"
    assert reading("Question: Which has rings?\nAnswer: D", **asked) == "no label"
    review = "Let me see. A is correct. B is incorrect."
    assert reading(review, **asked) == "A"
    assert reading(review, options=PLANETS, question="Which statement is NOT true?") == "no label"


@pytest.mark.parametrize(
    "form",
    [
        *("{}", " {}.", "**{}**", "({})", "({}", "{})", "Answer: {}", "The answer is {}", "الإجابة: {}"),
        *("{}. {}", "**{}) {}**", "({}) {}.", "{}. {:.3}", "الإجابة الصحيحة هي {}) {}"),
        *("{}. {:.1}", "Answer: {}) {:.2}"),
    ],
)
def test_the_shortcut_for_bare_labels_agrees_with_the_stages(form):
    for options, letter, cut_off in product(OPTIONS.values(), "ABEIXأبد", (False, True)):
        own = options[0 if letter in "Aأ" else 1] if options else "x"
        text, known = form.format(letter, own), {"options": options, "cut_off": cut_off}
        assert reading(text, **known) == reading(f"\u200f{text}", **known), (text, known)


def test_the_commonest_replies_are_read_and_checked_without_normalizing_any_option(monkeypatch):
    monkeypatch.setattr("harness.choice.parser.Reply", None)
    monkeypatch.setattr(score_checks, "_spaced", None)
    monkeypatch.setattr(score_checks, "_TRAPS", {})
    texts = ["B", "ب", "**B.**", "(ب)", "Answer: B", "B. بردى", "B. بر", "الإجابة: ب) بردى"]
    replies = [response(text, ("Barada", "بردى", "12")) for text in texts]
    assert {read_response(reply, "unambiguous") for reply in replies} == {1}
    assert score_checks.misread(replies, "unambiguous") == []


def test_every_reading_of_the_cases_passes_the_invariant():
    responses = [response(text, options) for kind in KINDS for text, options, _ in cases_of(kind)]
    assert (
        score_checks.misread(responses, "unambiguous") == score_checks.misread(responses, "first-label") == []
    )


@pytest.mark.parametrize(
    "text", ["Both are", "Marsh", "Secondly", "12", "بغداد", "بَغداد", "الثانوية", "Saturn"]
)
def test_the_invariant_trips_on_a_label_a_text_or_a_position_inside_a_word(text, monkeypatch):
    def faulty(reply, parser):
        return 1 if reply.id == "q" else read_response(reply, parser)

    monkeypatch.setattr("harness.choice.answers.read_response", faulty)
    assert score_checks.misread([response(text)], "unambiguous") == [f"{text!r} to question 'q' is read as B"]


PIECES = [
    *"ABCEIabx .,:?\n()[]{}*_\\\"'<>/-12أابهـوَ",
    *(
        "The answer is ",
        "الإجابة ",
        " or ",
        "not ",
        " is correct",
        "Wait, ",
        "Question: ",
        "option ",
        "second",
    ),
    *("<think>", "</think>", "\\boxed{", '{"answer": ', "Mars", "New York", "الثاني", "\\u0628", "&#66;"),
]
REPLIES = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=12).map("".join)


@settings(max_examples=200, deadline=None)
@given(REPLIES, st.sampled_from(list(OPTIONS.values())) | st.tuples(REPLIES, REPLIES), st.booleans())
def test_any_text_gives_a_reason_or_an_option_that_it_names(text, options, cut_off):
    reply = response(text, options, cut_off=cut_off)
    for parser in ("unambiguous", "first-label"):
        found = read_response(reply, parser)
        assert found in (*range(reply.n_options), "no label", "ambiguous", "cut off", "out of range")
        assert score_checks.misread([reply], parser) == []


HOSTILE = [
    *(" ", "\n", "(", "*", "_", "<", "#", "- ", "َّ", "\u0f73", "A", "A, ", "A\nB\n", "1. a\n", "Mars ", "?\n"),
    *("answer to ", "The answer is A. Wait, ", "الإجابة ", "not B or ", "<think>", "\\text{", '{"answer": "'),
    *(
        ', "answer": [',
        "Question: \nA. x\n",
        "so ",
        "most ",
        "<p ",
        "a\n\n",
        "but B is not ",
        "if ",
        " (B)",
        "but Mars ",
    ),
]


@pytest.mark.parametrize("piece", HOSTILE, ids=ascii)
def test_time_is_linear_in_length(piece):
    @collector_paused()  # A collection would cost by all that earlier tests left behind.
    def seconds(length):
        text, start = f"A. {piece * (length // len(piece))}x", time.process_time()
        read_answer(text, 4, "unambiguous", options=PLANETS)
        return time.process_time() - start

    assert seconds(16_000) < 20 * seconds(2_000) + 0.05  # Linear is 8 times, and quadratic 64.


def test_clear_final_answers_to_mmlu_pro_are_read(public_data):
    with zipfile.ZipFile(
        public_data / "results/mmlu-pro/model_outputs_DeepSeek-Coder-V2_5shots.zip"
    ) as archive:
        rows = [row for row in json.loads(archive.read(archive.namelist()[0])) if isinstance(row, dict)][::4]
    ends = [(row, re.search(r"The answer is \(([A-J])\)\.\s*$", row["model_outputs"])) for row in rows]
    clear = [(row, end[1]) for row, end in ends if end and end[1] in LATIN[: len(row["options"])]]
    lost = [row for row, end in clear if reading(row["model_outputs"], options=tuple(row["options"])) != end]
    assert len(clear) > 1900
    assert len(lost) < len(clear) / 2000
