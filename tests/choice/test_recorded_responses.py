import json
import subprocess
import sys
import tomllib

import pytest

from harness.choice.options import ChoiceOptions
from harness.choice.recorded.audits import recorded_audit, recording_names
from harness.choice.recorded.reading import read_transcripts
from harness.cli import main
from harness.core.errors import InputError, NotApplicable
from harness.data.options import DataEntry
from harness.paths import FIXTURES

REGISTRY = tomllib.loads((FIXTURES / "data.toml").read_text(encoding="utf-8"))["data"]
PILOTS = DataEntry(id="arabicmmlu-pilots", **REGISTRY["arabicmmlu-pilots"])
RECORDINGS = ["llama-3.2-1b", "llama-3.2-3b", "qwen3-0.6b"]


@pytest.fixture
def write(tmp_path):
    def write(rows, name="responses.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def score(capsys):
    def score(*arguments):
        assert main(["score", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return score


def plain(answers, responses):
    return [
        {"id": i, "answer": a, "response": r} for i, (a, r) in enumerate(zip(answers, responses, strict=True))
    ]


def test_a_plain_file(write, score):
    found = score(write(plain("ABCD", ["A", "ب", "A, B,", "Answer: A"])))
    assert found["predictions"] == {"A": 2, "B": 1, "C": 0, "D": 0, "unparsed": 1}
    expected = {
        "accuracy_all": 0.5,
        "accuracy_parseable": 2 / 3,
        "parse_failure_rate": 0.25,
        "position_range": 1,
    }
    expected |= {"label_bias": 2 / 3 - 0.25, "strict_accuracy": None, "semantic_consistency": None}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("answers", "responses"), [("AE", "AB"), ("AB", "AE")])
def test_an_e_makes_five_options_and_says_so(write, score, answers, responses):
    found = score(write(plain(answers, responses)))
    assert (found["chance"], found["parse_failure_rate"]) == (0.2, 0)
    assert "A to E" in found["notes"][0]


def responses_in(path, **options):
    (transcript,) = read_transcripts(path, ChoiceOptions(**options)).values()
    return transcript.responses


@pytest.mark.parametrize("missing", [{"response": None}, {"response": float("nan")}, {}])
def test_a_row_without_a_response_is_unparsed(write, score, missing):
    found = score(write([*plain("ABC", "ABC"), {"id": 3, "answer": "A"} | missing]))
    assert (found["n_prompts"], found["accuracy_all"], found["parse_failure_rate"]) == (4, 0.75, 0.25)
    assert "no response in 1 row" in found["notes"][0]


def test_a_file_of_nulls_is_all_unparsed_and_likelihoods_need_no_text(write):
    assert [r.text for r in responses_in(write(plain("AB", [None, None])))] == ["", ""]
    rows = [{"id": 0, "answer": "A", "logprobs": [-1, -2]}, {"id": 1, "answer": "A", "logprobs": None}]
    assert [(r.text, bool(r.note)) for r in responses_in(write(rows))] == [(None, False), (None, True)]


@pytest.mark.parametrize(
    ("answers", "options"),
    [("إبج", {}), (["(a)", " B.", "جـ"], {}), ("012", {}), ("123", {"answers": "from-1"}), ("xyz", {})],
)
def test_keys_are_read_as_a_questions_files_are(write, answers, options):
    rows = [row | {"options": list("xyzw")} for row in plain(answers, "AAA")]
    assert [r.gold for r in responses_in(write(rows), **options)] == [0, 1, 2]


def test_numeric_keys_in_doubt_are_refused(write):
    with pytest.raises(InputError, match=r"row 1: .*--answers="):
        responses_in(write(plain("1234", "AAAA")))


def test_a_question_has_one_cluster(write):
    rows = [{"id": 1, "variant": v, "cluster": c, "answer": "A", "response": "A"} for v, c in ("xc", "y ")]
    with pytest.raises(InputError, match="row 2: `cluster` is '', but 'c' in row 1"):
        responses_in(write(rows))


def test_a_nan_is_no_option(write):
    nan = float("nan")
    row = {"id": 1, "answer": "A", "response": "A", "options": ["x", "y", nan], "logprobs": [-1, -2, nan]}
    (response,) = responses_in(write([row]))
    assert (response.options, response.logprobs, response.n_options) == (("x", "y"), (-1, -2), 2)


@pytest.mark.parametrize(
    "prompt",
    [
        "Q: Is it?\nA. yes\nB. no\nA: ",
        "Is it?\r\n (a) yes\r\n (b) no\r\nAnswer (a) or (b).",
        "هل هو؟\nأ- نعم\nب- لا\nالإجابة:",
        "Is it? A) yes B) no\nReply with A) or B) alone.",
        "Options: A. yes\nB. no",
        "Was it?\nA. w\nB. x\nC. y\nD. z\nAnswer: C\n\nIs it?\nA.yes\nB.no",
    ],
)
def test_a_prompt_that_lists_two_options_has_two(write, score, prompt):
    assert score(write([row | {"prompt": prompt} for row in plain("AB", "AA")]))["chance"] == 0.5


def test_spellings_of_one_value_are_one_slice(write, score):
    dialects = ["Gulf", "GULF", " Gulf", "Gulf\u200f", "Nile"]
    rows = [row | {"dialect": name} for row, name in zip(plain("AAAAA", "AAAAA"), dialects, strict=True)]
    slices = score(write(rows), "--by=dialect")["tables"]["choice_slices"]
    assert [row["value"] for row in slices] == ["Gulf", "Nile"]


def test_a_limit_takes_the_same_whole_clusters_in_any_order(write, score):
    rows = [
        {"id": n, "cluster": n // 3, "variant": v, "answer": "A", "response": "A"}
        for n in range(90)
        for v in "xy"
    ]
    ours, theirs = (responses_in(write(rows[::step]), limit=30) for step in (1, -1))
    assert {r.key for r in ours} == {r.key for r in theirs}
    assert (len(ours), len({r.cluster for r in ours})) == (60, 10)
    assert score(write(rows), "--limit=30")["n_questions"] == 30


def test_a_stated_option_count_wins(write, score):
    found = score(write([{"id": 1, "answer": "A", "response": "E", "n_options": 4}]))
    assert found["tables"]["choice_unparsed"][0]["reason"] == "out of range"


def test_plain_rotations_are_tested_and_letters_are_not_compared(write, score):
    found = score(write([{"id": i, "answer": a, "response": "A"} for i in range(20) for a in "ABCD"]))
    assert (found["audit"], found["position_range"], found["label_bias"]) == ("option-position", 1, 0.75)
    assert found["position_p"] < 0.01
    assert found["semantic_consistency"] is None
    assert "no semantic consistency" in found["notes"][-1]


def test_a_users_own_variants_are_compared(write, score):
    rows = [{"id": i, "variant": v, "answer": "A", "response": r} for i in range(20) for v, r in ("xA", "yB")]
    found = score(write(rows))
    assert found["semantic_consistency"] == 0
    assert [(c["difference"], c["verdict"]) for c in found["tables"]["choice_contrasts"]] == [(-1, "refuted")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"answer": "2"}, "row 2: the answer is '2'"),
        ({"answer": "A. Cairo"}, "row 2: the answer is 'A. Cairo'"),
        ({"answer": "E", "n_options": 4}, "from A to D"),
        ({"id": 0}, "'0' has 2 responses"),
        ({"answer": None}, "row 2: the answer is ''"),
        ({"audit": "mine"}, "row 1: `audit` is empty"),
        ({"model": "mine"}, "row 1: `model` is empty"),
        ({"strict": "maybe"}, "row 2: `strict`"),
        ({"n_options": "four"}, "row 2: `n_options`"),
        ({"logprobs": [True, False]}, "row 2: `logprobs`"),
        ({"response": ["A"]}, "row 2: `response` is not text"),
        ({"order": [0, 0, 1, 2]}, "row 2: the order"),
        ({"logprobs": ["x", "y"]}, "row 2: `logprobs`"),
        ({"logprobs": [-1, -2], "n_options": 4}, "2 and 4 options"),
    ],
)
def test_bad_rows_are_named(write, capsys, row, message):
    first, second = plain("AA", "AA")
    assert main(["score", str(write([first, second | row]))]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("prompts", "message"),
    [(plain("ABC", "   "), "'2' has 0 responses"), (plain("AC", "  "), "the prompts has 'C'")],
)
def test_prompts_that_do_not_match_are_refused(write, capsys, prompts, message):
    assert main(["score", str(write(plain("AB", "AB"))), "--prompts", str(write(prompts, "p.jsonl"))]) == 2
    assert message in capsys.readouterr().err


def test_the_terminal_shows_invalid_scores_and_no_control_characters(write, capsys):
    rows = [
        row | {"variant": "strict-output", "subject": f"\x1b[2J{row['id']}"}
        for row in plain("AB", ["A", "\x1b"])
    ]
    assert main(["score", str(write(rows))]) == 0
    shown = capsys.readouterr().out
    assert "(2 prompts, 2 questions) INVALID" in shown
    assert "\x1b" not in shown


def test_a_saved_run_scores_as_it_did_live_and_with_another_parser(
    simulate, questions, tmp_path, score, claims
):
    def wavering(k, gold, request, rng):
        return "A, B," if rng.random() < 0.2 else rng.randrange(k)

    rows = questions(12, sizes=(2, 3, 4, 5), cluster=lambda i: str(i // 2))
    audits = {f"org/m{seed}": simulate(wavering, rows, seed) for seed in range(2)}
    path = tmp_path / "responses.jsonl"
    saved = (audit.tables["responses"].assign(model=name, data="made") for name, audit in audits.items())
    path.write_text("".join(frame.to_json(orient="records", lines=True) for frame in saved))
    entry = DataEntry(path=str(path))
    assert recording_names(entry, ChoiceOptions()) == ["org-m0", "org-m1"]
    again, live = recorded_audit("org-m1", entry, ChoiceOptions()), audits["org/m1"]
    assert [r.row() | {"logprobs": 0} for r in again.responses] == [
        r.row() | {"logprobs": 0} for r in live.responses
    ]
    assert again.tables["choice"].round(6).equals(live.tables["choice"].round(6))
    claims["test_permutations_keep_the_question_and_its_answer"](again)
    assert [run["parse_failure_rate"] > 0 for run in score(path)["runs"]] == [True, True]
    assert [run["parse_failure_rate"] for run in score(path, "--parser=first-label")["runs"]] == [0, 0]


def test_a_folder_is_read_once_for_all_its_models_and_again_once_it_changes(write, tmp_path, monkeypatch):
    for model in "abc":
        write(plain("AB", "AB"), f"{model}.jsonl")
    entry, read = DataEntry(path=str(tmp_path)), []
    monkeypatch.setattr(
        "harness.choice.recorded.recordings.read_transcripts",
        lambda path, *more, **options: read.append(path.stem) or read_transcripts(path, *more, **options),
    )

    def answers():
        audits = (recorded_audit(name, entry, ChoiceOptions()) for name in "abc")
        return ["".join(response.text for response in audit.responses) for audit in audits]

    assert (answers(), read) == (["AB"] * 3, ["a", "b", "c"])
    write(plain("AB", "BA"), "c.jsonl")
    assert answers() == ["AB", "AB", "BA"]


def test_scoring_imports_no_model_library(write):
    script = "import sys; from harness.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "score", write(plain("AB", "AB"))]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "accuracy_all" in modules
    assert not {"torch", "transformers", "pandas", "scipy"} & set(modules)


def sample(doc_id, target, logprobs, endings=(" A", " B", " C")):
    return {
        "doc_id": doc_id,
        "doc": {"Subject": f"s{doc_id}"},
        "target": target,
        "arguments": {f"gen_args_{i}": {"arg_0": "Q", "arg_1": ending} for i, ending in enumerate(endings)},
        "resps": [[[str(logprob), "False"]] for logprob in logprobs],
    }


def test_lm_eval_likelihoods_take_a_label_or_an_index_as_target(write, score):
    found = score(write([sample(0, "B", [-3, -1, -2]), sample(1, "2", [-1, -3, -2])]))
    assert (found["scoring"], found["accuracy_all"]) == ("likelihood", 0.5)
    assert found["predictions"] == {"A": 1, "B": 1, "C": 0, "unparsed": 0}
    assert [row["value"] for row in found["tables"]["choice_slices"]] == ["s0", "s1"]


def test_lm_eval_likelihoods_of_option_texts_are_marked_so(write):
    rows = [sample(0, "B", [-3, -1, -2]), sample(1, "0", [-30, -40], (" a fox", " a hen"))]
    assert [r.column("logprobs_of") for r in responses_in(write(rows))] == ["", "options"]


def test_an_lm_eval_target_with_two_meanings_is_refused(write, capsys):
    assert main(["score", str(write([sample(0, "1", [-1, -2, -3], (" 1", " 2", " 3"))]))]) == 2
    assert "fits 2 of the 3 continuations" in capsys.readouterr().err


def test_scores_that_are_not_probabilities_have_no_label_mass(write, score):
    found = score(write([{"id": 1, "answer": "A", "logprobs": [12.5, 3]}]))
    assert (found["accuracy_all"], found["label_mass"]) == (1, None)


@pytest.mark.parametrize(("name", "metric"), [("openbookqa", "acc"), ("mmlu_pro", "exact_match")])
def test_real_lm_eval_samples_give_its_own_score(public_data, score, name, metric):
    (path,) = (public_data / "lm-eval-samples").glob(f"samples_{name}*")
    theirs = [json.loads(line)[metric] for line in path.read_text(encoding="utf-8").splitlines()]
    assert score(path)["accuracy_all"] == pytest.approx(sum(theirs) / len(theirs))


def test_the_replay_names_its_recordings_without_its_files(monkeypatch):
    monkeypatch.setattr("harness.choice.recorded.audits.locate", None)
    assert recording_names(PILOTS, ChoiceOptions()) == RECORDINGS


@pytest.mark.parametrize("name", RECORDINGS)
def test_the_replay_gives_every_published_cell_but_one(public_data, claims, needs_weights, name):
    audit = recorded_audit(name, PILOTS, ChoiceOptions())
    for own, claim in claims.items():
        marks = [mark.name for mark in getattr(claim, "pytestmark", [])]
        if "invariant" in marks and own not in needs_weights:
            claim(audit)
    claims["test_replay_gives_the_published_figures"](audit)
    assert len(audit.tables["choice_published"]) == 25
    differing = [
        (r["metric"], r["published"], r["computed"]) for r in audit.beside_published if not r["agrees"]
    ]
    assert differing == [("semantic_consistency", 0.08, 0.14)] * (name == "llama-3.2-1b")
    assert any("compares letters" in note for note in audit.record()["notes"]) == bool(differing)


def test_the_default_parser_leaves_four_of_the_notes_responses_unparsed(public_data, claims):
    audit = recorded_audit(
        "llama-3.2-1b", PILOTS, ChoiceOptions(parser="unambiguous", audit=["option-position"])
    )
    (found,) = [row for row in audit.beside_published if row["metric"] == "parse_failure_rate"]
    assert found["computed"] == 0.02
    assert "first of several" in found["explanation"]
    with pytest.raises(AssertionError, match="4 of 200"):
        claims["test_strict_prompts_get_a_readable_label"](audit)


def test_a_cell_that_nothing_explains_fails_the_replay(public_data, claims, monkeypatch):
    monkeypatch.setattr("harness.choice.answers.read_response", lambda *_: 0)
    with pytest.raises(AssertionError, match="accuracy_all"):
        claims["test_replay_gives_the_published_figures"](
            recorded_audit("qwen3-0.6b", PILOTS, ChoiceOptions())
        )


def test_a_plain_file_cannot_support_the_claims_on_prompts(write, claims):
    audit = recorded_audit("responses", DataEntry(path=str(write(plain("AB", "AB")))), ChoiceOptions())
    for name in (
        "test_permutations_keep_the_question_and_its_answer",
        "test_replay_gives_the_published_figures",
    ):
        with pytest.raises(NotApplicable):
            claims[name](audit)


def numbered(keys, replies, options=("cat", "dog", "hen", "fox")):
    return [row | {"options": list(options)} for row in plain(keys, replies)]


@pytest.mark.parametrize(
    "rows",
    [
        numbered("0123", "0123"),
        numbered("0123", ["Answer: 0", "(1)", "٢", 3]),
        numbered("0123", "1234"),
        numbered("1234", "1234", ("10", "20", "30", "40")),
        numbered("0123", "5760", "5760"),
    ],
    ids=["both from 0", "dressed", "replies from 1", "both from 1", "the options' texts"],
)
def test_numbered_replies_are_counted_as_the_file_counts_them(write, score, rows):
    assert score(write(rows))["accuracy_all"] == 1


def test_a_number_past_the_last_option_is_unparsed(write, score):
    assert score(write(numbered("0123" * 11, "0123" * 10 + "0124")))["predictions"]["unparsed"] == 1


@pytest.mark.parametrize(
    ("keys", "replies"),
    [("0123", "1123"), ("0123", "0124"), ("1234", "0123"), ("ABCD", "0123"), ("0123", [0, 1, 2, "I say 3"])],
)
def test_numbered_replies_in_doubt_are_refused(write, keys, replies):
    with pytest.raises(InputError, match=r"row \d.* from 0.*Write the responses as letters"):
        responses_in(write(numbered(keys, replies)))


def test_belebeles_numbers(public_data, score):
    columns = "--columns=response=model_answer,answer=correct_answer"
    found = score(public_data / "results/belebele_r1.csv", columns, "--answers=from-1")
    assert found["accuracy_all"] == pytest.approx(851 / 900)


@pytest.mark.parametrize("error", [False, 0, 0.0, "none", "False", "N/A", " ", [], {}])
def test_a_cell_that_says_there_was_no_error_is_none(write, error):
    rows = [row | {"error": one} for row, one in zip(plain("AB", ["A", None]), [error, 429], strict=True)]
    assert [response.error for response in responses_in(write(rows))] == ["", "429"]


def test_a_response_beside_an_error_is_no_answer_or_else_is_refused(write):
    rows = [row | {"error": "timeout"} for row in plain("AB", ["ERROR", ""])]
    assert [response.text for response in responses_in(write(rows))] == [None, None]
    with pytest.raises(InputError, match="row 3: `error` says that the prompt is unanswered, but 'A' is"):
        responses_in(write([*rows, rows[0] | {"id": "z", "response": "A"}]))


def test_replies_that_are_all_both_a_position_and_another_options_text_are_refused(write):
    with pytest.raises(InputError, match="row 1: the response '1' could be an option's number or another"):
        responses_in(write(numbered("1234", "1234", "4321")), answers="from-1")
