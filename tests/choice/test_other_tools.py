"""Other tools' logs. Those in logs/ are as Inspect and lm-eval wrote them; the rest follow their source."""

import json
import shutil
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from harness.choice.options import ChoiceOptions
from harness.choice.recorded.audits import audits_in_file
from harness.cli import main
from harness.data.formats import streams
from harness.data.options import DataEntry, DataOptions
from harness.data.sources import kind_of

LOGS = Path(__file__).with_name("logs")
LM_EVAL = LOGS / "lm-eval" / "toy__dummy"
OPTIONS = ["red", "green", "blue", "grey"]
LISTED = "A. red\nB. green\nC. blue\nD. grey"


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        lines = content if path.suffix == ".jsonl" else [content]
        path.write_text(content if isinstance(content, str) else "\n".join(map(json.dumps, lines)), "utf-8")
        return path

    return save


@pytest.fixture
def score(capsys):
    def score(*arguments):
        assert main(["score", *map(str, arguments), "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return score


@pytest.fixture
def refusal(capsys):
    def refusal(*arguments, command="score"):
        assert main([command, *map(str, arguments)]) == 2
        return capsys.readouterr().err

    return refusal


def right(found):
    return round(found["accuracy_all"] * found["n_prompts"]), found["n_prompts"]


def theirs(found):
    return {
        row["metric"]: (row["tool_correct"], row["n_scored"], row["n_differing"]) for row in found["tool"]
    }


def test_inspect_epochs_are_one_cluster_and_an_error_is_wrong(score):
    found = score(LOGS / "inspect_epochs.eval")
    assert (found["model"], found["n_questions"], right(found)) == ("mockllm/model", 6, (11, 12))
    assert theirs(found) == {"choice": (9, 11, 2)}
    differing = found["tables"]["choice_tool_differences"]
    assert [(r["id"], r["tool_answer"], r["our_answer"]) for r in differing] == [
        ("2", "none", "A"),
        ("2#2", "none", "A"),
    ]
    (audit,) = audits_in_file(LOGS / "inspect_epochs.eval", ChoiceOptions())
    assert len({response.unit for response in audit.responses}) == 6
    assert not found["invalid"]


@pytest.mark.parametrize("name", ["inspect_shuffled_data.json", "inspect_shuffled_solver.eval"])
def test_inspect_shuffled_choices_keep_their_key(score, name):
    found = score(LOGS / name)
    assert (right(found), theirs(found), found["invalid"]) == ((6, 6), {"choice": (5, 6, 1)}, [])


def test_a_stopped_inspect_log_is_invalid_and_passes_no_gate(score, tmp_path):
    stopped = LOGS / "inspect_stopped.eval"
    assert "of its 18 samples" in score(stopped)["invalid"][0]["why"]
    copy = shutil.copy(stopped, tmp_path / "copy.eval")
    assert main(["compare", str(stopped), str(copy), "--max-drop=0.9"]) != 0


def test_the_terminal_shows_the_tools_score_and_the_rows_that_differ(capsys):
    main(["score", str(LOGS / "inspect_shuffled_data.json")])
    printed = capsys.readouterr().out
    assert "Inspect's own score (choice) is 0.833, or 5 right, against 1.000" in printed
    assert "Inspect none, scored 0; Miqyas" in printed


def test_a_folder_of_lm_eval_samples_is_one_model_over_its_tasks(score):
    found = score(LOGS / "lm-eval", "--by=task")
    own = json.loads(next(LM_EVAL.glob("results_*")).read_text())["results"]
    tables = found["tables"]
    slices = {row["value"]: row["accuracy"] for row in tables["choice_slices"] if row["column"] == "task"}
    assert found["model"] == "toy/dummy"
    assert slices == pytest.approx(
        {
            "labels": own["labels"]["acc,none"],
            "texts": own["texts"]["acc,none"],
            "written": own["written"]["exact_match,loose"],
        }
    )
    assert "Left out as not multiple choice: free." in found["notes"]


def test_every_lm_eval_metric_and_filter_stands_beside_ours(score):
    own = json.loads(next(LM_EVAL.glob("results_*")).read_text())["results"]
    texts = {row["metric"]: row for row in score(*LM_EVAL.glob("samples_texts*"))["tool"]}
    assert texts["acc_norm"]["tool_score"] == pytest.approx(own["texts"]["acc_norm,none"])
    assert (texts["acc"]["n_differing"], texts["acc_norm"]["n_differing"] > 0) == (0, True)
    written = theirs(score(*LM_EVAL.glob("samples_written*")))
    assert written == {"exact_match (strict)": (0, 6, 6), "exact_match (loose)": (2, 6, 0)}


def test_lm_eval_samples_that_were_cut_are_invalid_and_a_second_run_is_refused(score, refusal, tmp_path):
    folder = shutil.copytree(LM_EVAL, tmp_path / "run")
    (path,) = folder.glob("samples_labels*")
    path.write_text("\n".join(path.read_text("utf-8").splitlines()[:4]), "utf-8")
    assert "has 4 of the 6 questions" in score(path)["invalid"][0]["why"]
    shutil.copy(path, folder / "samples_labels_2030-01-01T00-00-00.0.jsonl")
    shutil.copy(*folder.glob("results_*"), folder / "results_2030-01-01T00-00-00.0.json")
    assert "2 logs of labels" in refusal(folder)


def test_a_log_that_is_not_multiple_choice_is_refused_as_such(refusal):
    assert "this lm-eval log is not multiple choice" in refusal(*LM_EVAL.glob("samples_free*"))


def test_lm_eval_tasks_of_one_belebele_question_are_parallel(save, score, tmp_path):
    chat = [json.dumps([{"role": "user", "content": f"Q\n{LISTED}"}])]
    for task, text in (("arb", "green"), ("arz", "A")):
        doc = {"link": "page", "question_number": 1, "error": "a column of the data"}
        sample = {"doc_id": 0, "doc": doc, "target": "B", "arguments": [[chat, {}]], "resps": [[text]]}
        save(f"m/samples_{task}_2026-01-01T00-00-00.0.jsonl", [sample])
    (row,) = score(tmp_path, "--by=task")["tables"]["choice_parallel"]
    assert (row["value"], row["reference"], row["difference"]) == ("arz", "arb", -1)


def test_a_column_named_sample_stays_a_column_where_no_prompt_repeats(save, score):
    path = save("a.jsonl", [{"id": i, "sample": i % 3, "answer": "A", "response": "A"} for i in range(6)])
    assert [row["value"] for row in score(path, "--by=sample")["tables"]["choice_slices"]] == ["0", "1", "2"]


def lighteval_rows():
    return [
        {
            "doc": {"id": str(i), "query": f"Q{i}\n{LISTED}", "choices": [" A", " B", " C", " D"]}
            | {"gold_index": i, "specific": {"level": "easy"}},
            "model_response": {"text": [], "logprobs": [-1.0, -2.0, -3.0, -4.0], "input_tokens": [1]},
            "metric": {"acc": int(i == 0)},
        }
        for i in range(4)
    ]


@pytest.mark.parametrize("layout", ["nested", "flat", "printed"])
def test_lighteval_details(score, tmp_path, layout):
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = lighteval_rows()
    if layout != "nested":
        spell = str if layout == "printed" else lambda cell: cell
        rows = [
            {"example": r["doc"]["query"], "full_prompt": "", "choices": spell(r["doc"]["choices"])}
            | {"gold_index": spell([r["doc"]["gold_index"]]), "metrics": spell(r["metric"])}
            | {"predictions": spell([[p, 0.0] for p in r["model_response"]["logprobs"]])}
            for r in rows
        ]
    date = "2026-01-02T03-04-05.6"
    (folder := tmp_path / "details" / "org" / "m" / date).mkdir(parents=True)
    for task in ("one|0", "two|0"):
        pq.write_table(pa.Table.from_pylist(rows), folder / f"details_{task}_{date}.parquet")
    found = score(tmp_path)
    assert (found["model"], right(found), theirs(found)) == ("org/m", (2, 8), {"acc": (2, 8, 0)})


def helm_state(id, result, **more):
    references = [{"output": {"text": o}, "tags": ["correct"] * (o == "green")} for o in OPTIONS]
    instance = {"id": id, "input": {"text": f"Q {id}"}, "references": references, "split": "test"}
    request = {"prompt": f"Q old\nA. x\nB. y\nAnswer: A\n\nQ {id}\n{LISTED}\nAnswer:"}
    return {"instance": instance, "train_trial_index": 0, "request": request, "result": result} | more


def test_helm_with_options_listed(save, score):
    results = [{"success": True, "completions": [{"text": t, "logprob": 0}]} for t in (" B", " B.", " A")]
    mapping = dict(zip("ABCD", OPTIONS, strict=True))
    states = [helm_state(i, r, output_mapping=mapping) for i, r in enumerate([*results, {"success": False}])]
    spec = {"method": "multiple_choice_joint", "model": "m"}
    found = score(save("scenario_state.json", {"adapter_spec": spec, "request_states": states}))
    assert (right(found), theirs(found), found["invalid"]) == ((2, 4), {"exact_match": (1, 3, 1)}, [])


def test_helm_with_options_scored_apart(save, score, refusal):
    endings = [[(" red", -3)], [(" gr", -2), ("een", -2)], [(" blue", -5)], [(" grey", -6)]]
    states = [
        helm_state("a", {"success": True, "completions": [{"tokens": tokens}]})
        | {"request_mode": "original", "reference_index": i}
        for i, own in enumerate(endings)
        for tokens in [[{"text": text, "logprob": logprob} for text, logprob in [("Q", -50), *own]]]
    ]
    log = {"adapter_spec": {"method": "multiple_choice_separate_original", "model": "m"}}
    found = score(save("a.json", log | {"request_states": states}))
    assert (right(found), theirs(found)) == ((0, 1), {"exact_match": (1, 1, 1)})
    log["adapter_spec"]["method"] = "generation"
    assert "not multiple choice" in refusal(save("b.json", log | {"request_states": states}))


def test_opencompass_predictions_and_results_count_once(save, score, tmp_path):
    texts = ["The answer is B", "Answer: C, a colour", "D"]
    items = [
        {
            "origin_prompt": [{"role": "HUMAN", "prompt": f"Q{i}\n{LISTED}"}],
            "prediction": text,
            "gold": "BCA"[i],
        }
        for i, text in enumerate(texts)
    ]
    alone = score(save("run/predictions/m/set.json", dict(enumerate(items))))
    assert (alone["model"], right(alone), alone["tool"]) == ("m", (2, 3), [])
    details = {i: {"pred": "BAD"[i], "refr": "BCA"[i], "is_correct": i == 0} for i in range(3)}
    save("run/results/m/set.json", {"accuracy": 33.3, "details": details})
    both = score(tmp_path / "run")
    assert (right(both), theirs(both)) == ((2, 3), {"accuracy": (1, 3, 1)})


def test_opencompass_perplexities_are_lowest_for_the_answer(save, score):
    item = {"origin_prompt": "", "prediction": "B", "gold": "B"}
    item |= {f"label: {label}": {"PPL": ppl} for label, ppl in zip("ABC", (2.2, 2.1, 2.3), strict=True)}
    assert right(score(save("set.json", {"0": item}))) == (1, 1)


def batch_line(id, text):
    body = {"model": "m", "choices": [{"message": {"content": text}, "finish_reason": "stop"}]}
    reply = {"status_code": 200, "body": body} if text else {"status_code": 429, "body": {}}
    return {"id": "batch_req", "custom_id": id, "response": reply, "error": None}


def test_failed_and_absent_requests_of_a_batch_count_as_wrong(save, score, refusal):
    output = save("out.jsonl", [batch_line("q3", "A"), batch_line("q2", None), batch_line("q1", "green")])
    assert "in no file beside it" in refusal(output)
    exam = "id,question,A,B,answer\n" + "".join(f"q{i},Q{i},red,green,{'BAAA'[i - 1]}\n" for i in range(1, 5))
    elsewhere = save("other/exam.csv", exam)
    assert right(score(output, f"--prompts={elsewhere}")) == (2, 4)
    save("exam.csv", exam)
    assert right(score(output)) == (2, 4)
    save("second.csv", exam)
    assert "could be any of exam.csv, second.csv" in refusal(output)


def test_numbered_requests_join_only_where_the_count_cannot_be_one_off(save, score, refusal):
    exam = "--prompts=" + str(save("exam.csv", "question,A,B,answer\nQa,x,y,A\nQb,x,y,A\nQc,x,y,A"))
    assert right(score(save("a.jsonl", [batch_line(f"request-{i}", "A") for i in (1, 3)]), exam)) == (2, 3)
    assert "custom_id" in refusal(save("b.jsonl", [batch_line(f"request-{i}", "A") for i in (1, 2)]), exam)


def pro_item(id, text, pred):
    question = {"question_id": id, "question": f"Q{id}", "options": OPTIONS, "answer": "B", "category": "art"}
    return question | {"pred": pred, "model_outputs": text}


def zipped(path, content):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("outputs.json", content)
    return path


def test_mmlu_pro_lists_lose_their_strays_and_repeats(score, tmp_path):
    items = ["art", pro_item(1, "The answer is (A).", "A"), pro_item(2, "So it is green.", None), "total"]
    items.append(pro_item(1, "The answer is (B).", "B"))
    path = zipped(tmp_path / "model_outputs_My-Model_5shots.zip", json.dumps(items))
    found = score(path)
    assert (found["model"], right(found), theirs(found)) == ("My-Model", (1, 2), {"pred": (0, 2, 1)})
    assert kind_of(DataEntry(path=str(path)), DataOptions()) == "responses"


def test_an_mmlu_pro_question_with_one_option_is_kept(save, score):
    lone = pro_item(2, "The answer is (A).", "A") | {"options": ["red"], "answer": "A"}
    assert right(score(save("a.json", [pro_item(1, "A", "A"), lone]))) == (1, 2)


def test_a_few_revised_questions_are_left_out_and_pass_no_gate(save, refusal, capsys):
    items = [pro_item(i, "B", "B") for i in range(200)]
    base, new = save("a.json", items), save("b.json", [items[0] | {"answer": "C"}, *items[1:]])
    assert main(["compare", str(base), str(new)]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "different versions of 1 prompt" in printed
    assert "For the new model, MMLU-Pro's own score (pred) is 0.995" in printed
    assert main(["compare", str(base), str(new), "--max-drop=0.5"]) != 0
    other = save("c.json", [item | {"answer": "C"} for item in items[:3]] + items[3:])
    assert "differ under the same ids" in refusal(base, other, command="compare")


def test_logs_whose_options_were_shuffled_apart_are_paired_by_option(capsys):
    logs = [str(LOGS / name) for name in ("inspect_shuffled_data.json", "inspect_shuffled_solver.eval")]
    assert main(["compare", *logs]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "in another order for the new model" in printed
    assert "6 1.000 1.000" in printed
    assert main(["compare", *logs, "--max-drop=0.9"]) != 0


def test_a_zip_that_unpacks_past_the_limit_is_refused_unread(refusal, tmp_path, monkeypatch):
    from harness.data import limits

    monkeypatch.setattr(limits, "BYTES", limits.Limit(10**6, "bytes"))
    for name in ("bomb.zip", "bomb.eval"):
        assert "over the limit of 1,000,000 bytes" in refusal(zipped(tmp_path / name, " " * 10**7))


def test_a_log_cut_short_is_refused_even_in_a_folder(refusal, tmp_path):
    for name in ("inspect_shuffled_data.json", "inspect_epochs.eval"):
        (folder := tmp_path / name[-4:].strip(".")).mkdir()
        (folder / name).write_bytes((LOGS / name).read_bytes()[:30000])
        assert "cannot be read to its end" in refusal(folder)


@pytest.mark.parametrize("chunk", [1, 7, 50])
def test_json_is_the_same_however_it_is_windowed(save, monkeypatch, chunk):
    monkeypatch.setattr(streams, "_CHUNK", chunk)
    items = [12345.678e-3, {"a": ["]", {"b": '"}'}]}, "x" * 100, [], 123456789012345678901234567890123456789]
    path = save("a.json", {"one": 1234567, "none": [], "items": items, "last": {"k": None}})
    assert [(m.name, m.value) for m in streams.members(path, "utf-8")] == [
        ("one", 1234567),
        *(("items", item) for item in items),
        ("last", {"k": None}),
    ]


def test_numeric_keys_and_answers_under_other_names(save, score, refusal):
    rows = [f"{i % 4 + 1},{i % 4 + 1 if i < 30 else 1}" for i in range(40)]
    path = save("a.csv", "\n".join(["correct_answer,model_answer", *rows]))
    assert (right(found := score(path)), found["chance"]) == ((32, 40), 0.25)
    assert kind_of(DataEntry(path=str(path)), DataOptions()) == "responses"
    assert "--answers" in refusal(save("few.csv", "\n".join(["correct_answer,model_answer", *rows[:3]])))


def test_a_folder_of_plain_files_holds_a_model_for_each(save, score, refusal, tmp_path):
    for name, text in (("one", "A"), ("two", "B")):
        path = save(f"all/{name}.jsonl", [{"id": 1, "answer": "A", "response": text}])
    runs = score(tmp_path / "all")["runs"]
    assert [(run["model"], run["accuracy_all"]) for run in runs] == [("one", 1), ("two", 0)]
    assert "holds several models" in refusal(tmp_path / "all", path, command="compare")


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.zip"])
def test_memory_does_not_grow_with_the_reasoning(save, tmp_path, monkeypatch, name):
    monkeypatch.setattr(streams, "_CHUNK", 20_000)

    def peak(words):
        # The answer is in the middle, where no excerpt shows it.
        texts = [f"<think>{i} {'hm ' * words}</think>Answer: B<|im_end|>{' on' * 100}" for i in range(200)]
        if name == "a.zip":
            path = zipped(tmp_path / name, json.dumps([pro_item(i, t, "B") for i, t in enumerate(texts)]))
        elif name == "a.csv":
            path = save(name, "answer,response\n" + "".join(f"B,{text}\n" for text in texts))
        else:
            path = save(name, [{"answer": "B", "response": text} for text in texts])
        tracemalloc.start()
        (audit,) = audits_in_file(path, ChoiceOptions())
        assert audit.analysis.answers[0].correct.all()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(900) - peak(300) < 180_000  # The texts grow by 360 kB.


PUBLIC = {
    "arabicmmlu_mt0-large.csv": (63, 194),
    "belebele_r1.csv": (851, 900),
    "helm_mmlu_scenario_state.json": (1, 10),
    "inspect_mmlu.eval": (0, 1),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_logs_give_their_known_scores(public_data, score, name):
    found = score(public_data / "results" / name)
    assert (right(found), found["invalid"]) == (PUBLIC[name], [])
    assert not any(row["n_differing"] for row in found["tool"])


def test_the_public_acegpt_files_give_their_known_scores(public_data, score):
    runs = score(public_data / "results" / "acegpt-anatomy")["runs"]
    assert sorted(run["tool"][0]["tool_correct"] for run in runs) == [32, 41, 45, 48, 54]  # It misses one أ.
    assert sorted(right(run)[0] for run in runs) == [32, 41, 45, 49, 54]


def test_the_public_inspect_log_without_choices_is_refused(public_data, refusal):
    assert "not multiple choice" in refusal(public_data / "results" / "inspect_popularity.json")
