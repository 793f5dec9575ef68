"""Other tools' logs side by side: how they were asked, repeated questions, shards and their own scores."""

import json
from pathlib import Path

import pytest

from harness.choice.options import ChoiceOptions
from harness.choice.recorded.audits import audits_in_file
from harness.cli import main

DATE = "2026-01-02T03-04-05.6"
N = 40


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main(list(arguments)) == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in arguments else " ".join((out + err).split())

    return run


def save(name, content):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, content if path.suffix == ".jsonl" else [content])))


def options(i):
    return [f"red {i}", f"green {i}", f"blue {i}", f"grey {i}"]


def prompt(i, task=""):
    return f"{task}\nQ{i}\n" + "\n".join(f"{a}. {b}" for a, b in zip("ABCD", options(i), strict=True))


def inspect(model, task="t", system="Be brief.", examples=(), **config):
    before = [{"role": "system", "content": system}]
    before += [{"role": role, "content": text} for text in examples for role in ("user", "assistant")]
    samples = [
        {"id": i, "epoch": 1, "input": f"Q{i}", "choices": options(i), "target": "A"}
        | {"messages": [*before, {"role": "user", "content": prompt(i, task)}], "output": {"completion": "A"}}
        for i in range(N)
    ]
    head = {"status": "success", "eval": {"task": task, "model": model, "dataset": {}}}
    save(f"{model}/{task}.json", head | {"plan": {"config": config}, "samples": samples})


def lm_eval(model, task="t", system=None, shots=0, **settings):
    samples = [
        {"doc_id": i, "doc": {"question": f"Q{i}"}, "target": "A", "resps": [["A"]]}
        | {"arguments": [[f"{task} Q{i}", settings]]}
        for i in range(N)
    ]
    save(f"{model}/samples_{task}_{DATE}.jsonl", samples)
    save(
        f"{model}/results_{DATE}.json",
        {"model_name": model, "system_instruction": system, "n-shot": {task: shots}},
    )


def helm(model, task="", shots=0, **request):
    states = [
        {
            "train_trial_index": 0,
            "request": {"prompt": prompt(i, task), "temperature": 0.0, "max_tokens": 1} | request,
        }
        | {"instance": {"id": i, "input": {"text": f"Q{i}"}, "references": references}}
        | {"output_mapping": dict(zip("ABCD", options(i), strict=True))}
        | {"result": {"success": True, "completions": [{"text": "A", "logprob": 0}]}}
        for i in range(N)
        for references in [[{"output": {"text": o}, "tags": ["correct"] * ("red" in o)} for o in options(i)]]
    ]
    spec = {"method": "multiple_choice_joint", "model": f"org/{model}", "max_train_instances": shots}
    save(Path(model, task, "scenario_state.json"), {"adapter_spec": spec, "request_states": states})


def lighteval(model, task="t", system=None, **generation):
    rows = [
        {"doc": {"id": str(i), "query": prompt(i, task), "choices": list("ABCD"), "gold_index": 0}}
        | {"model_response": {"text": ["A"]}}
        for i in range(N)
    ]
    save(f"{model}/details/{model}/{DATE}/details_{task}|0_{DATE}.jsonl", rows)
    config = {
        "system_prompt": system,
        "generation_parameters": {"temperature": 0, "max_new_tokens": 5} | generation,
    }
    save(f"{model}/results/{model}/results_{DATE}.json", {"config_general": {"model_config": config}})


def opencompass(model, task="t", shards=(range(N),), run="1", limit="", settings=""):
    Path(model, "configs").mkdir(parents=True, exist_ok=True)
    Path(model, "configs", f"20260102_030405_{run}{task}.py").write_text(
        f"""
datasets = [
    dict(abbr='{task}', infer_cfg=dict(inferencer=dict({limit} type='opencompass.openicl.GenInferencer'))),
]
models = [
    dict(abbr='another', temperature={len(model)}),
    dict(abbr='{model}', max_out_len=5, {settings} stop=dict({{'a b': -1}}), type=raise_if_run()),
]
"""
    )
    for number, shard in enumerate(shards):
        items = [{"origin_prompt": prompt(i, task), "prediction": "A", "gold": "ABCD"[i % 4]} for i in shard]
        save(
            f"{model}/predictions/{model}/{task}{f'_{number}' * (len(shards) > 1)}.json",
            dict(enumerate(items)),
        )


@pytest.mark.parametrize(
    ("tool", "change", "what"),
    [
        (inspect, {"system": "Think."}, "system prompts"),
        (inspect, {"system_message": "Think."}, "system prompts"),
        (inspect, {"examples": ["Solved"]}, "solved examples"),
        (inspect, {"temperature": 0}, "temperatures"),
        (inspect, {"max_tokens": 9}, "token limits"),
        (lm_eval, {"system": "Think."}, "system prompts"),
        (lm_eval, {"shots": 5}, "solved examples"),
        (lm_eval, {"temperature": 0.7}, "temperatures"),
        (lm_eval, {"max_gen_toks": 9}, "token limits"),
        (helm, {"shots": 5}, "solved examples"),
        (helm, {"temperature": 1}, "temperatures"),
        (helm, {"max_tokens": 9}, "token limits"),
        (lighteval, {"system": "Think."}, "system prompts"),
        (lighteval, {"temperature": 1}, "temperatures"),
        (lighteval, {"max_new_tokens": 9}, "token limits"),
        (opencompass, {"settings": "temperature=0.7,"}, "temperatures"),
        (opencompass, {"settings": "gen_config=dict(temperature=1e-06),"}, "temperatures"),
        (opencompass, {"settings": "generation_kwargs=dict(do_sample=True),"}, "decodings (greedy or not)"),
        (opencompass, {"settings": "extra_body=dict(a=dict(enable_thinking=False)),"}, "thinking switches"),
        (opencompass, {"limit": "max_out_len=9,"}, "token limits"),
    ],
)
def test_models_that_were_asked_otherwise_pass_no_gate(run, tool, change, what):
    tool("base")
    tool("alike")
    tool("other", **change)

    run("compare", "base", "alike", "--max-drop=0.3")
    assert f"The {what} differ" in run("compare", "base", "other", "--max-drop=0.3", status=2)
    assert f"The {what} differ" in run("rank", "base", "other")


def test_one_temperature_may_be_written_in_two_ways(run):
    helm("base", temperature=1)
    helm("new", temperature=1.0)

    assert run("rank", "base", "new", "--json")["mismatches"] == []


@pytest.mark.parametrize("tool", [inspect, lm_eval, helm, lighteval, opencompass])
def test_one_question_under_several_tasks_is_one_cluster(tool):
    for task in ("plain", "polite", "terse"):
        tool("m", task)

    (audit,) = audits_in_file(Path("m"), ChoiceOptions())

    assert (len(audit.responses), len({response.unit for response in audit.responses})) == (3 * N, N)


def test_tasks_that_only_share_their_options_stay_apart():
    row = {"options": ["yes", "no"], "answer": "A", "response": "A"}
    save("m.jsonl", [row | {"id": i, "task": f"t{i % 2}", "question": f"Q{i}"} for i in range(N)])

    (audit,) = audits_in_file(Path("m.jsonl"), ChoiceOptions())

    assert len({response.unit for response in audit.responses}) == N


def test_the_tools_own_score_is_shown_and_tried_as_a_scoring(run):
    for model, n_right in (("a", N), ("b", 5)):
        samples = [
            {"doc_id": i, "target": 0, "arguments": [[f"Q{i}", option] for option in options(i)]}
            | {"resps": [[[-1 - (place != (i >= n_right)), False]] for place in range(4)]}
            | {"acc": float(i < n_right), "acc_norm": float(i >= n_right)}
            for i in range(N)
        ]
        save(f"{model}/samples_t_{DATE}.jsonl", samples)

    text = run("rank", "a", "b")

    assert "a is ahead of b, but behind under lm-eval's acc_norm." in text
    assert "b lm-eval's acc_norm 0.875 40" in text
    for file in Path().glob("*/samples_*"):
        file.write_text(file.read_text().replace("acc_norm", "other"))
    assert run("rank", "a", "b", "--json")["survives"] == {}  # `acc` is our own score again.


def test_an_opencompass_run_that_was_resumed_otherwise_passes_no_gate(run):
    opencompass("a", settings="temperature=0,")
    opencompass("b", settings="temperature=0,")
    opencompass("b", run="2", settings="temperature=1,")

    assert "'0 or 1' for the new model" in run("compare", "a", "b", "--max-drop=0.3", status=2)


def test_opencompass_without_its_configuration_says_so(run):
    opencompass("a")
    next(Path("a/configs").iterdir()).write_text("models = [<function f>]")

    assert "The temperature and token limit are not known" in run("score", "a")


def test_opencompass_shards_are_one_task(run):
    opencompass("a")
    opencompass("b", shards=[range(start, start + 3) for start in range(0, 36, 3)] + [range(36, N)])

    found = run("rank", "a", "b", "--json")

    assert (found["n_items"], found["n_left_out"], found["mismatches"]) == (N, 0, [])
    Path("b/predictions/b/t_1.json").unlink()
    assert "the shard t_1.json is missing" in run("score", "b", status=2)


@pytest.mark.parametrize(("name", "sign"), [("PPL", 1), ("Loglikelihood", -1)])
def test_opencompass_likelihoods_need_no_origin_prompt(run, name, sign):
    item = {f"label: {a}": {"prompt": f"Q {a}", name: sign * (2 + (a != "B"))} for a in "ABC"}
    save("set.json", {"0": {"in-context examples": "", **item, "prediction": "B", "gold": "B"}})

    assert run("score", "set.json", "--json")["accuracy_all"] == 1


def test_the_results_of_mmlus_own_script(run):
    head = "0,1,2,3,4,5,m_correct," + ",".join(f"m_choice{label}_probs" for label in "ABCD")
    Path("law.csv").write_text(
        f"{head}\nQ1,a1,b1,c1,d1,D,True,0,.1,.2,.7\nQ2,a2,b2,c2,d2,D,False,.7,.1,.1,.1\n"
    )

    found = run("score", "law.csv", "--json")

    assert (found["model"], found["accuracy_all"], found["tool"][0]["n_differing"]) == ("m", 0.5, 0)
