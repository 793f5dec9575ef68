"""The audits of one prompt a question, templates with their own labels, and sampled answers."""

import math
import random
from dataclasses import replace
from statistics import stdev

import pytest

from harness.choice.checks import CHECKS
from harness.choice.comparison.questions import compare_questions
from harness.choice.leaderboard import task_of
from harness.choice.live import LiveAudit
from harness.choice.options import ChoiceOptions
from harness.choice.parser import read_response
from harness.choice.plan import plan, plan_of
from harness.compare import conditions
from harness.core.errors import InputError
from harness.data.records import DataSet, Question
from harness.data.requests import Reply

NUMBERED = 'prompt = "{question}\\n{options}\\n>"\noption = "{label}) {text}"\nlabels = [0, 1, 2]'
TRUE_OR_FALSE = 'prompt = "السؤال: {question}\\nالإجابة:"\nlabels = ["صح", "خطأ"]'


def question(*options, text="أين؟", gold=0, id="q", **fields):
    return Question(id=id, where="row 2", text=text, options=options, gold=gold, **fields)


def data_set(rows, **fields):
    return DataSet(name="made", rows=tuple(rows), checksum="made", **fields)


class Model:
    def __init__(self, reply):
        self.answer = lambda requests: list(map(reply, requests))
        self.identity = self.record = dict


def audited(reply, rows, **options):
    audit = LiveAudit("m", "made", lambda: data_set(rows), Model(reply), ChoiceOptions(**options))
    assert not [claim.detail for c in CHECKS for claim in c.claims(audit, {}) if claim.outcome == "failed"]
    return audit


@pytest.fixture
def template(tmp_path):
    def write(text, name="template.toml"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def test_as_asked_is_one_prompt_in_the_language_of_the_questions():
    arabic, english = ([question("x", "y", text=text)] for text in ("أين؟", "Where?"))
    options = ChoiceOptions(audit=["as-asked"])

    (asked,) = plan(arabic, options).requests

    assert replace(asked, id="") == replace(plan(arabic, ChoiceOptions()).requests[0], id="")
    assert plan(english, options).requests[0].text.endswith("letter only.\nAnswer:")


@pytest.mark.parametrize(
    ("asked", "prompt", "continuations"),
    [
        (question("x", "y z", text="Why?"), "Question: Why?\nAnswer:", (" x", " y z")),
        (question("x", "y", context="نص"), "نص\n\nالسؤال: أين؟\nالإجابة:", (" x", " y")),
        (question("He", "It", stem="It fell so", endings=("he", "it")), "It fell so", (" he", " it")),
    ],
)
def test_cloze_scores_each_option_after_plain_text(asked, prompt, continuations):
    (request,) = plan([asked], ChoiceOptions(audit=["cloze"])).requests
    assert (request.plain(), request.continuations, request.chat) == (prompt, continuations, False)


def test_cloze_gives_acc_and_acc_norm_and_keeps_the_sums(row):
    rows = [question("long answer", "no", id="a"), question("yes", "yes", "never", id="b", text="متى؟")]
    sums = {" long answer": -6.0, " no": -2.0, " yes": -1.0, " never": -9.0}

    audit = audited(lambda r: Reply(logprobs=tuple(map(sums.get, r.continuations))), rows, audit=["cloze"])

    scores = row(audit, scoring="likelihood")
    assert (scores["accuracy_all"], scores["accuracy_norm"]) == (0.5, 1.0)
    assert audit.responses[0].logprobs == (-6.0, -2.0)
    assert not audit.record()["unusable"]


def test_the_gate_needs_normalized_cloze_too():
    rows = [question("no", "a longer one", id=str(n), text=f"{n}؟") for n in range(60)]
    base, new = (
        audited(lambda _, p=p: Reply(logprobs=(-1.0, p)), rows, audit=["cloze"]) for p in (-9.0, -2.0)
    )

    compared = compare_questions(base, new, ChoiceOptions())

    assert compared.headlines[0].estimate.value == 0
    assert [(one.estimate.value, one.must_pass) for one in compared.details] == [(-1, True)]


STEM = "السؤال التالي هو سؤال متعدد الإختيارات. اختر الإجابة الصحيحة:"
MANY = "الأسئلة التالية هي أسئلة متعددة الإختيارات مع الجواب الصحيح"


@pytest.mark.parametrize(
    ("task", "fields", "ending", "labels"),
    [
        ("alghafa", {}, f"{MANY}\n\nالسؤال: أين؟\n0) x\n1) y\nالإجابة:", "01"),
        ("arabic_mmlu", {"context": "unseen"}, f"{STEM}\n\nأين؟\nأ. x\nب. y\nالإجابة:", "أب"),
        ("arabic_mmlu", {"written": ("x", "", "y")}, "\nأ. x\nج. y\nالإجابة:", "أج"),
        ("arabic_mmlu_ht", {}, f"{STEM}\n\nأين؟\n1. x\n2. y\nالإجابة:", "12"),
        (
            "arabic_exams",
            {"id": "Biology-3"},
            "حول Biology. \n\nالسؤال: أين؟\n أ) x\n\n ب) y\n\nالإجابة:",
            "أب",
        ),
        ("madinah_qa", {}, "الأجوبة:\n\n\nالسياق:\nNone\nالسؤال:\nأين؟\nأ. x\nب. y\nالإجابة:", "أب"),
        ("aratrust", {"written": ("أ- x", "ب- y")}, "ب أو ج. \n\nأين؟\nأ- x\nب- y\nالإجابة:", "أب"),
    ],
)
def test_the_leaderboards_prompts(task, fields, ending, labels):
    data = data_set([question("x", "y", **fields)], leaderboard=task)
    (request,) = plan_of(data, ChoiceOptions(audit=["leaderboard"])).requests
    assert request.text.endswith(ending)
    assert (request.continuations, request.chat) == (tuple(labels), True)


def test_the_leaderboard_divides_by_characters_and_averages_over_subsets(row):
    rows = [question(*"vwxyz", gold=4, id="e", subset="small")]
    rows += [question("x", "y", gold=1, id=str(n), text=f"{n}؟", subset="large") for n in range(3)]
    sums = (-20.0, -30.0, -30.0, -30.0, -38.0)

    audit = audited(
        lambda request: Reply(logprobs=sums[: len(request.continuations)]),
        rows,
        audit=["leaderboard"],
        question_template="arabic_mmlu",
    )

    scores = row(audit, scoring="likelihood")
    assert (scores["accuracy_all"], scores["accuracy_macro"]) == (0.25, 0.5)
    assert row(audit, "choice_leaderboard", scoring="likelihood", subset="small")["accuracy"] == 1


def test_a_file_that_could_be_two_tasks_is_neither():
    def of(subset):
        return task_of(data_set([question("x", "y", subset=subset)], shape="ArabicMMLU"))

    assert (of("Driving Test"), of("Arabic Language (Grammar)")) == ("arabic_mmlu", "")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"audit": ["leaderboard"]}, "Name it with --question-template"),
        ({"audit": ["leaderboard"], "question_template": "arabic_exams"}, "`subject` column"),
        ({"audit": ["leaderboard"], "system": "x"}, "no system prompt"),
        ({"samples": 3}, "Give --temperature"),
        ({"temperature": 1, "audit": ["cloze"]}, "only likelihoods"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_inference(options, message):
    with pytest.raises(InputError, match=message):
        plan([question("x", "y")], ChoiceOptions(**options))


def test_examples_come_from_the_dev_split_of_the_same_subset():
    dev = tuple(question("x", "y", text=f"{name}{n}", subset=name) for name in "ab" for n in range(2))
    data = data_set([question("x", "y", subset="b")], read_examples=lambda: dev)

    (request,) = plan_of(data, ChoiceOptions(audit=["cloze"], shots=3)).requests

    assert request.plain().count(" x\n\n") == 3
    assert [prompt.split()[1] for prompt, _ in request.shots] == ["b0", "b1", "a0"]


def test_a_template_is_the_whole_prompt(template):
    plain = template("{question}|{options}\n", "plain.txt")
    (request,) = plan(
        [question("x", "y")], ChoiceOptions(audit=["as-asked"], question_template=plain)
    ).requests
    assert request.text == "أين؟|A. x\nB. y"

    planned = plan([question("x", "y")], ChoiceOptions(question_template=template(NUMBERED)))

    assert {request.text for request in planned.requests} == {
        "أين؟\n0) x\n1) y\n>",
        "أين؟\n0) y\n1) x\n>",
        "اين؟\n0) x\n1) y\n>",
        "\n0) x\n1) y\n>",
    }
    assert {request.labels for request in planned.requests} == {(("0", " 0"), ("1", " 1"))}
    assert not any(prompt.strict for prompt in planned.prompts)


def test_the_notes_layout_has_a_name():
    request = plan([question("x", "y")], ChoiceOptions(question_template="note")).requests[0]
    assert request.text.endswith("فقط.\n\nالسؤال:\nأين؟\n\nالخيارات:\nA. x\nB. y\n\nالإجابة:")


def test_words_label_the_options_that_mean_the_same(template, row):
    rows = [question("نعم", "لا", id="a"), question("لا", "نعم", id="b", gold=1), question("x", "y", id="c")]

    def true(request):
        return Reply(text="صح.", logprobs=tuple(math.log(0.8 if "صح" in x else 0.1) for x in request.labels))

    audit = audited(true, rows, audit=["as-asked"], question_template=template(TRUE_OR_FALSE))

    assert [row(audit, scoring=one)["accuracy_all"] for one in ("text", "likelihood")] == [1, 1]
    assert [left["ids"] for left in audit.tables["choice_left_out"].to_dict("records")] == ["c"]


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        (("Paris", "Rome", "Cairo"), "0", 0),
        (("Paris", "Rome", "Cairo"), "الإجابة: ٢", 2),
        (("Paris", "Rome", "Cairo"), "1) Rome", 1),
        (("Paris", "Rome", "Cairo"), "Cairo", 2),
        (("Paris", "Rome", "Cairo"), "3", "out of range"),
        (("Paris", "Rome", "Cairo"), "1 or 2", "ambiguous"),
        (("Paris", "Rome", "Cairo"), "In 1950", "no label"),
        (("1", "2", "3"), "1", 1),
        (("1", "2", "3"), "1) 2", 1),
        (("1", "2", "3"), "The answer is 1", "ambiguous"),
        (("1", "2", "3"), "The answer is 3", 2),
        (("2 kg", "1 kg", "15"), "2 kg", 0),
        (("2 kg", "1 kg", "15"), "2) 1", 2),
    ],
)
def test_a_reply_in_numbers(template, options, text, expected):
    chosen = ChoiceOptions(audit=["as-asked"], question_template=template(NUMBERED))
    (prompt,) = plan([question(*options)], chosen).prompts
    assert read_response(replace(prompt, text=text), "unambiguous") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('prompt = "{question}{options}"\nlabels = ["1.", "2."]', "punctuation in `option`"),
        ('prompt = "{question}{options}"\nlabels = ["B", "A"]', "usual order"),
        ('prompt = "{question}{options}"\nlabels = ["x", "x"]', "different labels"),
        ('prompt = "{question}{options}"\noption = "{text}"', "must show {label}"),
        ('prompt = "{question}{options}"\nlabel = []', "label: Extra"),
        ("{question}", "Write the template as"),
    ],
)
def test_a_bad_toml_template_is_refused(template, text, message):
    with pytest.raises(InputError, match=message):
        plan([question("x", "y")], ChoiceOptions(question_template=template(text)))


def knows_half(request):
    """Right on the even questions, and a seeded guess on the others."""
    known = int(request.text.partition("؟")[0]) % 2 == 0
    right = "AB"["B. right" in request.text]
    return Reply(text=right if known else random.Random(request.own_seed).choice("AB"))


HALVES = [
    question(*("right", "wrong")[:: 1 - n % 4 // 2 * 2], gold=n % 4 // 2, id=str(n), text=f"{n}؟")
    for n in range(80)
]


def test_samples_are_one_cluster_and_their_spread_is_reported(row):
    options = {"audit": ["as-asked"], "temperature": 0.7}
    audit = audited(knows_half, HALVES, samples=4, seed=10, **options)

    scores, seeds = row(audit), list(audit.tables["choice_seeds"].accuracy)

    assert (scores["n_questions"], scores["n_prompts"]) == (80, 320)
    assert audit.finding("above-chance").estimate.n_clusters == 80
    assert seeds == [
        row(audited(knows_half, HALVES, seed=10 + n, **options))["accuracy_all"] for n in range(4)
    ]
    assert scores["seed_sd"] == stdev(seeds) > 0


def test_chance_in_sampling_is_not_taken_for_an_effect_of_order():
    audit = audited(
        knows_half, HALVES, audit=["prompt-variants", "option-position"], temperature=1, samples=2
    )
    assert "also change by chance" in str(audit.analysis.findings["text"]["order"])
    assert audit.finding("position").verdict != "refuted"


def test_sampled_runs_compare_by_question_and_only_at_one_temperature():
    def run(**options):
        return audited(knows_half, HALVES, audit=["as-asked"], **options)

    base, new = (run(temperature=1, samples=3, seed=seed) for seed in (0, 3))

    (headline,) = compare_questions(base, new, ChoiceOptions()).headlines

    assert (headline.n_items, headline.estimate.n_clusters, headline.counts["n_answers"]) == (80, 80, 240)
    assert not list(conditions.faults(base.record(), new.record()))
    assert "temperatures differ" in next(conditions.faults(run().record(), new.record())).why


def test_calibration_is_of_each_labels_share(row):
    audit = audited(
        lambda _: Reply(text="A", logprobs=(math.log(0.45), math.log(0.15))), HALVES, audit=["as-asked"]
    )

    found, one_bin = (
        row(audit, name, scoring="likelihood") for name in ("choice_calibration", "choice_reliability")
    )

    names = ("confidence", "accuracy", "overconfidence", "calibration_error", "brier")
    assert [found[name] for name in names] == pytest.approx([0.75, 0.5, 0.25, 0.25, 0.625])
    assert (one_bin["bin_from"], one_bin["n_prompts"], one_bin["accuracy"]) == (0.7, 80, 0.5)
