from dataclasses import replace

import pytest

from harness.choice.labels import option_lines
from harness.choice.records import Response, Transcript

OPTIONS = ("فاس", "الرباط", "طنجة")


def asked(question="ما عاصمة المغرب؟", options=OPTIONS, passage="", **fields):
    prompt = f"{passage}\n{question}\n{option_lines(options, 'ABC')}"
    stated = {"question": question, "options": options, "prompt": prompt, "gold": 1} | fields
    return Response(audit="recorded", id="", variant="", n_options=3, **stated)


def units(*responses):
    numbered = tuple(replace(response, id=str(i)) for i, response in enumerate(responses))
    return len({response.unit for response in Transcript(responses=numbered, asked=()).responses})


@pytest.mark.parametrize(
    "copy",
    [
        asked(),
        asked("12- مَا عاصمة المغرب ?"),
        asked(options=OPTIONS[::-1]),
        asked(gold=0),
        asked(cluster="c"),
    ],
)
def test_a_copy_is_no_new_cluster(copy):
    assert units(asked(), copy) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (asked(), asked(options=("فاس", "الرباط", "مكناس"))),
        (asked(passage="نص أول"), asked(passage="نص آخر")),
        (asked("3 + 2 = ?"), asked("3 - 2 = ?")),
        (asked("ضرب زيد عمرا"), asked("ضرب عمرا زيد")),
        (asked("", (), prompt="zero-shot"), asked("", (), prompt="zero-shot")),
    ],
)
def test_other_questions_stay_apart(one, other):
    assert units(one, other) == 2


def test_a_copy_joins_the_translations_of_both():
    rows = [
        asked(cluster="a"),
        asked(cluster="b"),
        asked("Capital?", cluster="b"),
        asked("Other?", cluster="a"),
    ]

    assert units(*rows, asked("Alone?")) == 2
