import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.choice.labels import ARABIC, LATIN
from harness.choice.parser import read_answer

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


def reading(text, n_options=4, parser="unambiguous"):
    found = read_answer(text, n_options, parser)
    return LATIN[found] if isinstance(found, int) else found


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


@given(st.text(st.sampled_from(list("ABCEab .,\n(*أبهـو")) | st.characters(), max_size=12), st.integers(2, 5))
def test_parsers_differ_only_on_ambiguous_text(text, n_options):
    found = read_answer(text, n_options, "unambiguous")
    assert found in (*range(n_options), "no label", "ambiguous", "cut off", "out of range")
    assert found in ("ambiguous", read_answer(text, n_options, "first-label"))
