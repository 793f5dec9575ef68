import shutil
from dataclasses import replace

import pandas as pd
import pytest
from report_worlds import changed

from harness.cli import main
from harness.core.errors import InputError
from harness.report.folder import read_results
from harness.report.merging import merged
from harness.report.page import report_files


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("run", ["whole_folder", "odd_folder"])
def test_rebuilding_gives_the_runs_own_files(run, request, copy_of, tmp_path, monkeypatch):
    original = request.getfixturevalue(run)
    folder = copy_of(original, "results")
    (folder / "report.html").unlink()
    shutil.rmtree(folder / "figures")
    monkeypatch.chdir(tmp_path)
    assert main(["report"]) == 0
    assert contents(folder) == contents(original)


def test_merging_keeps_every_row_claim_and_setting(whole_folder, odd_folder, tmp_path, monkeypatch):
    before = contents(whole_folder), contents(odd_folder)
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        assert main(["report", str(whole_folder), str(odd_folder)]) == 0
    both, runs = (
        read_results(tmp_path / "results/merged"),
        [read_results(whole_folder), read_results(odd_folder)],
    )
    for run in runs:
        for name, table in run.tables.items():
            own = both.tables[name][both.tables[name].data.isin(table.data)].reset_index(drop=True)
            pd.testing.assert_frame_equal(own[list(table)].fillna(0), table.fillna(0), check_dtype=False)
    assert set(both.claims) == {claim for run in runs for claim in run.claims}
    assert [run["settings"] for run in both.record["runs"]] == [run.record["settings"] for run in runs]
    assert (contents(whole_folder), contents(odd_folder)) == before


def test_a_measurement_that_two_runs_hold_is_counted_once(whole):
    both = merged({"earlier": merged({"a": whole, "b": changed(whole, model="other")}), "a": whole})
    assert len(both.record["evaluations"]) == 4
    assert len(both.tables["probing"]) == 2 * len(whole.tables["probing"])
    pd.testing.assert_frame_equal(both.tables["baselines"], whole.tables["baselines"])


def test_runs_with_other_tasks_unite_their_baselines(whole):
    other, baselines = changed(whole, model="other"), whole.tables["baselines"]
    few = replace(whole, tables=whole.tables | {"baselines": baselines[:4].assign(status="unchecked")})
    pd.testing.assert_frame_equal(merged({"a": few, "b": other}).tables["baselines"], baselines)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"parser": "first-label"}, r"a and b both hold tiny on questions, but differ in parser"),
        ({"weights": {"dtype": "bfloat16"}}, r"differ in weights\."),
        ({"model": "other", "limit": 5}, r"both hold the data questions, but differ in limit \(None, 5\)"),
        ({"model": "other", "data_checksum": "0"}, "differ in data_checksum"),
    ],
)
def test_other_settings_are_never_merged(whole, record, message):
    with pytest.raises(InputError, match=message):
        merged({"a": whole, "b": changed(whole, **record)})


@pytest.mark.parametrize(("table", "model"), [("probing", "tiny"), ("baselines", "other")])
def test_other_numbers_are_never_merged(whole, table, model):
    other = changed(whole, model=model)
    other = replace(other, tables=other.tables | {table: other.tables[table].assign(macro_f1=0.123)})
    with pytest.raises(InputError, match=f"a and b have different rows in the table {table}"):
        merged({"a": whole, "b": other})


def test_merging_never_replaces_a_runs_results(whole_folder, odd_folder, copy_of, capsys):
    folder = copy_of(whole_folder, "mine")
    for inputs in ([folder, odd_folder], [odd_folder]):
        assert main(["report", *map(str, inputs), "-o", str(folder)]) == 2
        assert "Name another folder with -o" in capsys.readouterr().err
    assert contents(folder) == contents(whole_folder)


def test_a_folder_without_results_is_bad_input(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "does not hold a finished run's results" in capsys.readouterr().err


def test_models_measured_alike_share_a_methods_paragraph_but_not_a_figure(whole):
    names = ["A/b", "a-b", "../نموذج"]
    files = report_files(merged({name: changed(whole, model=name) for name in names}))
    assert files["methods.md"].decode().count("We probed") == 1
    figures = [name for name in files if name.startswith("figures/layers") and name.endswith(".svg")]
    assert len(figures) == len(names)
    assert all(name.count("/") == 1 for name in figures)


def test_with_no_folder_named_it_rebuilds_the_one_that_runs_write_to(whole_folder, copy_of, monkeypatch):
    folder = copy_of(whole_folder, "out")
    (folder / "report.html").unlink()
    (folder.parent / "miqyas.toml").write_text('[settings]\nresults = "out"\n')
    monkeypatch.chdir(folder.parent)

    assert main(["report"]) == 0

    assert (folder / "report.html").is_file()
