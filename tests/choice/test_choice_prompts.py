from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.choice import checks
from harness.choice.options import ChoiceOptions
from harness.choice.plan import plan
from harness.choice.variants import normalize
from harness.core.errors import InputError
from harness.data.options import DataEntry, DataOptions
from harness.data.questions.review import review
from harness.data.records import Question
from harness.data.sources import load_questions
from harness.paths import FIXTURES

MOVING = {"option-order-shuffle", "option-label-shuffle", "option-position"}


def question(*options, gold=0, text="سؤال؟", **fields):
    return Question(
        id="q", where="row 2", text=text, options=options, gold=gold, **{"extra": {"subject": "Law"}} | fields
    )


def asked(one, **options):
    return {request.id.split("/")[1]: request for request in plan([one], ChoiceOptions(**options)).requests}


@given(
    st.lists(st.text(min_size=1), min_size=2, max_size=7, unique=True),
    st.integers(0, 6),
    st.text(),
    st.text(),
)
def test_every_variant_keeps_the_question(options, gold, text, name):
    one = replace(question(*options, gold=gold % len(options), text=text), id=name)
    planned = plan([one], ChoiceOptions())
    assert checks.altered(planned.prompts) == []
    for prompt in planned.prompts:
        assert prompt.order[prompt.gold] == one.gold
        if prompt.variant != "normalized-orthography":
            assert prompt.options == tuple(options[i] for i in prompt.order)
        if "shuffle" in prompt.variant:
            assert prompt.order != tuple(range(len(options)))
    rotations = [prompt for prompt in planned.prompts if prompt.audit == "option-position"]
    if rotations:
        assert all(
            sorted(column) == list(range(len(options)))
            for column in zip(*(p.order for p in rotations), strict=True)
        )
        assert [prompt.gold for prompt in rotations] == list(range(len(options)))


def test_a_shuffle_does_not_depend_on_the_other_questions(questions):
    rows = questions(10)
    assert set(plan(rows[7:], ChoiceOptions()).requests) < set(plan(rows, ChoiceOptions()).requests)


@pytest.mark.parametrize(
    ("k", "labels"), [(2, "A or B"), (3, "A, B, or C"), (4, "A, B, C, or D"), (5, "A, B, C, D, or E")]
)
def test_the_strict_instruction_names_the_real_labels(k, labels):
    requests = asked(question(*"vwxyz"[:k], gold=k - 1))
    strict = requests["strict-output"]
    assert f"Answer with exactly one character: {labels}. Do not explain." in strict.text.splitlines()
    assert strict.labels[-1] == (labels[-1], " " + labels[-1])
    assert replace(requests[f"correct_{labels[-1]}"], id=strict.id) == strict


def test_options_and_passages_stay_as_given():
    one = question("0", "None", "NA", "007", "1.50", text="{options}  ؟", context="نص")
    requests = asked(one)
    assert "نص\n\n{options}  ؟" in requests["arabic-instruction"].text
    assert "A. 0\nB. None\nC. NA\nD. 007\nE. 1.50" in requests["arabic-instruction"].text
    assert "أ. 0\nب. None\nج. NA\nد. 007\nهـ. 1.50" in requests["arabic-labels"].text
    assert "نص" not in requests["options-only"].text
    assert "؟" not in requests["options-only"].text
    assert asked(question("x", "y"))["arabic-instruction"].text.startswith("سؤال؟\nA. x\n")


@pytest.mark.parametrize(
    "option", ["كل ما سبق", "كل ماسبق", "لا شئ مما سبق", "أ و ب معا", "أوج معا", "all of the above"]
)
def test_options_that_refer_to_others_are_not_moved(option):
    planned = plan([question("x", "y", "z", option)], ChoiceOptions())
    assert {variant for variant, _ in planned.left_out} == MOVING | {"arabic-labels"}
    assert all(prompt.options[3] == option for prompt in planned.prompts)


@pytest.mark.parametrize(
    ("options", "variants"),
    [(("x", "x", "y"), MOVING | {"normalized-orthography"}), (("عِلم", "عَلَم"), {"normalized-orthography"})],
)
def test_options_that_cannot_be_told_apart_are_left_out_and_counted(simulate, options, variants):
    audit = simulate(lambda *_: 0, [question(*options)])
    left_out = audit.tables["choice_left_out"]
    assert dict(zip(left_out.variant, left_out["count"], strict=True)) == dict.fromkeys(variants, 1)
    assert not variants & {name for r in audit.responses for name in (r.variant, r.audit)}
    assert any(note.startswith("Left out of") for note in audit.record()["notes"])


def test_normalizing_folds_spelling_and_spares_the_label():
    assert normalize(" إِلَى  آخـــر أَمرٍ\nرأى ا\u0654ب ") == "الي اخر امر\nراي اب"
    assert normalize("النقطة أ، سؤال") == "النقطة أ، سؤال"


def test_the_official_prompt():
    extra = {"subject": "History", "level": "High", "country": "Egypt"}
    request = asked(question("x", "y", context="passage", text="why?", extra=extra))["official"]
    assert request.plain() == (
        "This is a History question for high school in Egypt. Select the correct answer!\n\n"
        "Question: passage\n\nwhy?\nA. x\nB. y\n\nAnswer:"
    )
    assert (request.labels, request.chat, request.max_tokens) == (((" A",), (" B",)), False, 0)
    assert "official" not in asked(question("x", "y", extra={}))


def test_switches_reach_every_request():
    one = question("x", "y")
    plain = asked(one, system="Be brief.", no_chat_template=True, likelihood_only=True).values()
    assert {(r.system, r.chat, r.max_tokens) for r in plain} == {("Be brief.", False, 0)}
    thinking = asked(one, thinking=True, audit=["option-position"]).values()
    assert {(r.thinking, r.max_tokens, r.labels) for r in thinking} == {(True, 1024, ())}


@pytest.fixture
def shots_file(tmp_path):
    path = tmp_path / "shots.csv"
    path.write_text(
        "question,A,B,answer,cluster\nسُؤال؟,y,x,B,\nترجمة,p,q,A,same\nأول,p,q,B,\nثان,p,q,A,\n",
        encoding="utf-8",
    )
    return path


def test_shots_follow_the_variant_and_are_never_test_questions(shots_file):
    requests = asked(question("x", "y", "z", cluster="same"), shots=2, shots_from=shots_file)
    assert {len(request.shots) for request in requests.values()} == {2}
    assert requests["correct_A"].shots == requests["correct_C"].shots
    (first, answer), _ = requests["arabic-labels"].shots
    assert ("أول\n" in first, "ب. q" in first, answer) == (True, True, "ب")
    assert requests["normalized-orthography"].shots[0][0].startswith("اول\n")
    assert "أول" not in requests["options-only"].shots[0][0]
    with pytest.raises(InputError, match="2 of its 4 questions are not also test questions"):
        asked(question("x", "y", cluster="same"), shots=3, shots_from=shots_file)


@pytest.mark.parametrize(
    "copy",
    ["ما ناتج 5 - 3", "ما ناتج ٥-٣ ?", "1- ما ناتج 5 - 3؟", "(12) ما ناتج 5 - 3:", "س٣: ما ناتج 5 - 3؟"],
)
def test_a_shot_that_differs_by_punctuation_or_numbering_is_left_out(tmp_path, copy):
    path = tmp_path / "shots.csv"
    path.write_text(f"question,A,B,answer\n{copy},x,y,A\nما ناتج 5 + 3؟,x,y,A\n", encoding="utf-8")
    for text in ("ما ناتج 5 - 3؟", "Q7. ما ناتج 5 - 3"):
        planned = plan([question("x", "y", text=text)], ChoiceOptions(shots=1, shots_from=path))
        assert [shot.id for shot in planned.shots] == ["2"]


def test_rows_marked_as_examples_are_the_first_shots(tmp_path):
    path = tmp_path / "shots.csv"
    path.write_text("question,A,B,answer,is_few_shot\nplain,x,y,A,0\nmarked,x,y,A,1\n")
    planned = plan([question("x", "y")], ChoiceOptions(shots=1, shots_from=path))
    assert [shot.text for shot in planned.shots] == ["marked"]


@pytest.mark.parametrize(
    ("text", "options", "kept"),
    [
        ("ما إعراب «الدرسَ» هنا؟", ("فاعل", "مفعول"), False),
        ("أي كلمة حرف جر؟", ("إلى", "هل"), False),
        ("ما الكتابة الصحيحة؟", ("إسم", "أسماء"), False),
        ("أي كلمة فعل؟", ("جلس", "قلم"), True),
        ("أين تقع صلالة؟", ("عُمان", "الأردن"), True),
    ],
)
def test_a_question_about_spelling_is_not_normalized(text, options, kept):
    assert ("normalized-orthography" in asked(question(*options, text=text))) == kept


def test_a_users_template_lays_out_every_audit_but_the_official(tmp_path):
    path = tmp_path / "layout.txt"
    path.write_text("[{subject}] {question}\n{options}\n=>\n", encoding="utf-8")
    requests = asked(question("x", "y", context="passage"), question_template=path)
    assert "[Law]" not in requests.pop("official").text
    assert all("[Law] " in request.text and request.text.endswith("=>") for request in requests.values())
    assert "passage" in requests["correct_B"].text
    assert requests["english-instruction"].text != requests["arabic-instruction"].text


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{question.__class__}{options}", "plain name"),
        ("{question}{options}{answer}", "no field {answer}"),
        ("{question}", "does not show {options}"),
    ],
)
def test_a_bad_template_is_refused(tmp_path, template, message):
    (tmp_path / "layout.txt").write_text(template, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        asked(question("x", "y"), question_template=tmp_path / "layout.txt")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots": 2}, "go together"),
        ({"thinking": True, "likelihood_only": True}, "Give one"),
        ({"by": ["dialect"]}, "no such column"),
        ({"question_template": "absent.txt"}, "absent.txt"),
    ],
)
def test_bad_options_are_refused_before_inference(options, message):
    with pytest.raises(InputError, match=message):
        asked(question("x", "y"), **options)


def test_the_starter_questions_are_sound():
    rows = load_questions(DataEntry(path=str(FIXTURES / "data/starter-questions.csv")), DataOptions()).rows
    found = review(rows)
    assert len(rows) >= 80
    assert {len(row.options) for row in rows} == {2, 3, 4, 5}
    assert [problem.kind for problem in found.problems] == ["refers-to-others"] * 5
    assert found.key_counts == pytest.approx(found.expected_counts, abs=2)
    assert checks.altered(plan(rows, ChoiceOptions()).prompts) == []


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("ظلل (أ) إن كانت الجملة سليمة، و(ب) إن لم تكن: الأرض كروية", ("صح", "خطأ")),
        ("اختر الحرف أ للعبارة الصحيحة والحرف ب للخاطئة", ("صح", "خطأ")),
        ("If it holds, mark A. If not, mark B.", ("Yes", "No")),
        ("Answer 1 for true and 2 for false.", ("True", "False")),
        ("Ice floats: true (A) or false (B)?", ("True", "False")),
        ("Capital?\nA) Fez\nB) Rabat\nC) Tangier", ("A", "B", "C")),
        ("Capital?\nA. Fez\nB. Rabat\nC. Tangier", ("Fez", "Rabat", "Tangier")),
        ("ما العاصمة؟ أ- الخور ب- الدوحة ج- دخان", ("(أ)", "(ب)", "(ج)")),
        ("ما العاصمة؟ أ) الخور ب) الدوحة ج) دخان", ("الخور", "الدوحة", "دخان")),
    ],
)
def test_a_stem_that_assigns_the_labels_keeps_its_order_and_its_labels(text, options):
    one = question(*options, text=text)
    assert {variant for variant, _ in plan([one], ChoiceOptions()).left_out} == MOVING | {"arabic-labels"}
    assert [problem.kind for problem in review([one]).problems] == ["stem-assigns-labels"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("If a = 3 and b = 4, what is c?", ("3", "4", "5")),
        ("Choose a word for the gap.", ("cat", "dog")),
        ("Which vitamin prevents scurvy?", ("A", "B", "C")),
        ("سار من (أ) إلى (ب)، فكم قطع؟", ("متر", "ميل")),
        ("1. Plant corn. 2. Water it. What is measured?", ("height", "water")),
    ],
)
def test_a_stem_that_only_has_letters_in_it_is_moved(text, options):
    assert not plan([question(*options, text=text)], ChoiceOptions()).left_out


def test_the_record_counts_the_questions_before_any_is_left_out(simulate, questions):
    rows = [*questions(3), question("right", "wrong", "All three")]
    assert simulate(lambda *_: 0, rows, audit=["option-position"]).record()["n_in_data"] == 4
