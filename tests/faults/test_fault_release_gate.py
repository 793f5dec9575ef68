"""The release gate passes only on evidence: no trick, damage, crash or selection gets a model through."""

import json
import random
import re
from pathlib import Path

import pytest
from gate_tricks import TRICKS
from recordings import ASKED, LABELS, ROTATIONS, changed, first, recording, save

from harness import cli
from harness.paths import EVALS

GATE = ("--data=new.jsonl", "--baseline=base.jsonl", "--max-drop=0.02")


@pytest.fixture
def gate(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(base, new, *options, names=("base.jsonl", "new.jsonl")):
        save("base.jsonl", base)
        save("new.jsonl", new)
        return cli.main(["compare", *names, *(options or ["--max-drop=0.02"])]), "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("name", TRICKS)
def test_a_trick_does_not_pass(gate, name):
    make, expected, message = TRICKS[name]

    status, output = gate(*make())

    assert status == expected, output
    assert re.search(message, output), output


def test_the_manual_lists_every_trick():
    manual = (EVALS.parent / "docs/compare.md").read_text("utf-8")

    for name, (_, status, _) in TRICKS.items():
        assert f"| {name.replace('_', ' ')} | {status} |" in manual


def test_an_equal_model_passes_every_audit_and_scoring(gate):
    options = {"variants": (ASKED, "strict-output", *ROTATIONS), "likelihoods": True}
    base, new = (recording(600, lambda i, _, k=k: i % 5 == 0 or i == k, **options) for k in (1, 2))

    assert gate(base, new)[0] == 0


def test_one_file_on_both_sides_does_not_pass(gate):
    Path("link.jsonl").symlink_to("base.jsonl")

    status, output = gate(recording(400), [], names=("base.jsonl", "link.jsonl"))

    assert (status, "are one file" in output) == (2, True)


def test_unreadable_answers_are_status_2_without_a_gate_too(gate):
    assert gate(recording(40, response="?"), recording(40, response="?"), "--json")[0] == 2


def test_what_the_new_model_lacks_can_be_left_out_on_purpose(gate):
    assert gate(recording(400, likelihoods=True), recording(400), "--max-drop=0.02", "--text-only")[0] == 0
    filtered = changed(recording(1000), first(2), response=None, error="content filter")
    assert gate(recording(1000), filtered)[0] == 2
    assert gate(recording(1000), filtered, "--max-drop=0.02", "--parse-tolerance=0.01")[0] == 0


def test_a_model_that_answers_in_bold_is_gated_on_its_text(gate):
    bold = {"logprobs": lambda i: [-12 - (label + i // 4) % 4 for label in range(4)]}

    status, output = gate(recording(400, **bold), recording(400, logprobs=[-15, -14, -13, -12]))

    assert (status, "likelihoods in recorded are not compared" in output) == (0, True)
    assert gate(recording(400, **bold), recording(400, first(60), **bold))[0] == 1


def _failing_pair(rng):
    """The new model is worse in one place, or there are too few questions. Also: is this row the cause?"""
    variants = rng.choice([("",), (ASKED, "strict-output", "arabic-labels"), (ASKED, *ROTATIONS)])
    n, lost = rng.choice([(200, 3), (200, 30), (120, 0)])
    where = rng.choice([variants[:1], variants[1:] or variants])
    lost = 30 if lost and where != variants[:1] else lost
    columns = {"question": lambda i: f"سؤال {i}", "cluster": lambda i: f"c{i}", "model": "m", "data": "d"}
    base, worse = (
        recording(n, wrong, variants, True, **columns) for wrong in (first(0), first(lost, *where))
    )
    spoilt = rng.choice(["response", "logprobs"])
    new = [old | {spoilt: row[spoilt], "model": "new"} for old, row in zip(base, worse, strict=True)]
    return base, new, [old[spoilt] != row[spoilt] for old, row in zip(base, new, strict=True)]


def _damaged(row, how, column, rng):
    junk = rng.choice(["?", "\ufffd\ufffd", "nan", "0", "A or B", [], [None] * 4, {"x": 1}])
    if how == "one label":
        top = max(row["logprobs"])
        return [row | {"logprobs": [None if p == top else p for p in row["logprobs"]]}]
    return {
        "remove": [],
        "duplicate": [row, row],
        "copy under another id": [row, row | {"id": row["id"] + "b"}],
        "blank": [row | {column: rng.choice(["", None, " "])}],
        "drop": [{name: cell for name, cell in row.items() if name != column}],
        "garble": [row | {column: junk}],
        "rekey": [row | {"answer": LABELS[row["logprobs"].index(max(row["logprobs"]))]}],
    }[how]


def damage_passes(gate, seed, tries):
    """The kinds of damage that turn this seed's pair into one that passes."""
    rng = random.Random(seed)
    base, new, telling = _failing_pair(rng)
    assert gate(base, new)[0] in (1, 3)
    for _ in range(tries):
        hit = rng.choice([telling, telling, [not t for t in telling], [True] * len(new)])
        share = rng.choice([1, 1, 0.5, 0.02])
        how = rng.choice(["remove", "duplicate", "copy under another id", "one label", "rekey"])
        how = rng.choice([how, "blank", "drop", "garble"])
        column = rng.choice([*new[0], "response", "logprobs"])
        rows = [
            damaged
            for row, chosen in zip(new, hit, strict=True)
            for damaged in (_damaged(row, how, column, rng) if chosen and rng.random() < share else [row])
        ]
        if gate(base, rows, "--max-drop=0.02", f"--parse-tolerance={rng.choice([0, 1])}")[0] == 0:
            yield how, column, share


@pytest.mark.parametrize("seed", range(8))
def test_no_damage_to_the_new_models_rows_makes_it_pass(gate, seed):
    assert not list(damage_passes(gate, seed, tries=12))


@pytest.fixture
def released(project):
    """A suite with a baseline's and an equal new model's responses, and a way to add claims to it."""
    save(project.folder / "base.jsonl", recording(400, dialect="old"))
    save(project.folder / "new.jsonl", recording(400, dialect="new"))
    project.add = lambda text, name="evals/test_own.py": (project.folder / name).write_text(
        "import pytest\n" + "pytest_plugins = ['harness.plugin']\n" * ("conftest" in name) + text
    )
    return project


def own_invariant(dialect):
    return (
        "@pytest.mark.invariant\ndef test_own(audit, suite):\n"
        f"    assert audit.responses[0].column('dialect') != {dialect!r}, 'planted'\n"
    )


@pytest.mark.parametrize("selection", [("-m", "gate"), ("-k", "not test_own", "-n", "2", "--dist=worksteal")])
def test_a_deselected_invariant_still_decides_both_statuses(released, selection):
    released.add(own_invariant("new"))

    run = released.pytest(*GATE, *selection)

    assert run.status == 1, run
    assert {*released.table("choice").status, *released.table("compare").status} == {"invalid"}
    assert {*released.table("compare").gate} == {"invalid"}


def test_a_users_invariant_runs_on_the_baseline(released):
    assert released.pytest(*GATE, "-m", "gate").status == 0
    assert {*released.table("choice").status, *released.table("compare").status} == {"valid"}
    released.add(own_invariant("old"))

    run = released.pytest(*GATE, "-m", "gate")

    assert (run.status, "test_own fails for the baseline" in run.output) == (1, True), run
    assert ({*released.table("choice").status}, {*released.table("compare").status}) == (
        {"valid"},
        {"invalid"},
    )
    assert released.pytest(*GATE[:2]).status == 0, "without a gate, only the comparison is spoilt"


def test_invariants_that_were_never_collected_keep_the_gate_shut(released):
    run = released.pytest(
        *GATE, EVALS / "test_compare.py", "-p", "harness.plugin", "--noconftest", "--rootdir=."
    )

    assert (run.status, "did not run for" in run.output) == (1, True), run
    assert {*released.table("choice").status, *released.table("compare").status} == {"unchecked"}


_ON_THE_GATE = (
    "def pytest_collection_modifyitems(items):\n    for i in items:\n        if 'no_worse' in i.name:\n"
)
MISHAPS = {
    "a library's assertion in a finding": (
        "from harness.choice import findings\ndef broken(*_):\n    raise AssertionError('deep')\n"
        "findings.FINDINGS['position'] = broken\n"
    ),
    "a crash in the comparison": "import harness.compare.comparison as c\nc.corrected = None\n",
    "a skipped gate": _ON_THE_GATE + "            i.add_marker(pytest.mark.skip)\n",
    "a gate that is expected to fail": _ON_THE_GATE + "            i.add_marker(pytest.mark.xfail)\n",
}


@pytest.mark.parametrize("name", MISHAPS)
def test_a_mishap_does_not_let_a_worse_model_pass(released, name):
    save(released.folder / "new.jsonl", recording(400, first(80)))
    released.add(MISHAPS[name], "conftest.py")

    assert released.pytest(*GATE).status == 1


def test_a_librarys_assertion_is_an_error_and_a_claims_own_is_a_verdict(released):
    (released.folder / "evals/library.py").write_text("def mean():\n    assert False, 'deep'\n")
    released.add(
        "import library, numpy\n"
        "@pytest.mark.finding\ndef test_deep(audit):\n    audit.tables, library.mean()\n"
        "@pytest.mark.finding\ndef test_plain(audit):\n    assert 1 > 2\n"
        "@pytest.mark.finding\ndef test_numpy(audit):\n    numpy.testing.assert_allclose(1, 2)\n"
    )

    run = released.pytest("--data=new.jsonl", "evals/test_own.py")

    found = {claim["name"]: claim["outcome"] for claim in released.record()["claims"]}
    assert run.status == 1, run
    assert [found[f"test_{name}"] for name in ("deep", "plain", "numpy")] == ["error", "refuted", "refuted"]


@pytest.mark.parametrize("workers", ["0", "1"])
def test_one_of_two_gates_cannot_be_deselected(released, workers):
    both = recording(400, first(80), model="worse") + recording(400, model="fine")
    save(released.folder / "new.jsonl", both)
    gate = "evals/test_shipped.py::test_answers_are_no_worse_than_the_baseline[worse-new]"

    run = released.pytest(*GATE, f"--deselect={gate}", "-n", workers)

    assert run.status in (1, 4), run
    assert "worse on new" in run.output
    if workers == "0":
        assert released.pytest(*GATE, "-k", "fine").status == 0, "-k picks models"


def test_the_last_run_as_a_baseline_is_the_same_baseline_twice(released):
    assert released.pytest("--data=base.jsonl").status == 0
    save(released.folder / "new.jsonl", recording(400, first(80)))
    before = (released.folder / "results/responses.jsonl").read_bytes()

    runs = [released.pytest(GATE[0], "--baseline=results/responses.jsonl", GATE[2]) for _ in range(2)]

    assert [run.status for run in runs] == [1, 1], runs
    assert (released.folder / "results/responses.jsonl").read_bytes() == before
    assert json.loads((released.folder / "results/new/record.json").read_bytes())["evaluations"]


def test_a_data_set_of_the_baselines_file_cannot_be_left_out(released):
    save(released.folder / "base.jsonl", recording(400, data="new") + recording(400, data="hard"))

    run = released.pytest(*GATE)

    assert (run.status, "lacks the data hard" in run.output) == (4, True), run


def test_an_invariant_that_a_path_leaves_out_keeps_scores_unchecked(released):
    released.add(own_invariant("new"))

    run = released.pytest(*GATE, "evals/test_shipped.py", "--snapshot-update")

    assert (run.status, "An invariant in test_own.py did not run" in run.output) == (1, True), run
    assert {*released.table("choice").status, *released.table("compare").status} == {"unchecked"}
    assert not list(released.folder.glob("snapshots/*/*/*"))


def test_an_invariant_about_the_whole_suite_spoils_every_score_and_the_files_that_it_saved(released):
    released.add("@pytest.mark.invariant\ndef test_own(suite):\n    assert not suite.data, 'planted'\n")

    assert released.pytest(*GATE, "-m", "gate or frozen", "--snapshot-update").status == 1
    assert {*released.table("choice").status, *released.table("compare").status} == {"invalid"}
    assert not list(released.folder.glob("snapshots/*/*/*"))
    run = released.miqyas("compare", "base.jsonl", "results/responses.jsonl", GATE[2])
    assert (run.status, "test_own fails for the run that saved the new model" in run.output) == (2, True), run
