import csv
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest
from report_worlds import ODD_NAMES, as_models

from harness.core.claims import Claim
from harness.report import markup, publishing
from harness.report.contents import Contents
from harness.report.folder import read_results
from harness.report.glossary import Glossary
from harness.report.page import report_files
from harness.report.parts import parts_of


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.ids, self._text = set(), [], []
        self.feed(content.decode())
        self.text = re.sub("[\u2067\u2069]", "", " ".join("".join(self._text).split()))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, data):
        self._text.append(data)


def under(files, prefix):
    return {name: content.decode() for name, content in files.items() if name.startswith(prefix)}


def with_status(results, status):
    evaluations = [one | {"status": status} for one in results.record["evaluations"]]
    outcome = {"invalid": "failed", "unchecked": "not run"}[status]
    broken = [
        Claim(
            kind="invariant",
            name="t",
            statement="Rows keep their order.",
            outcome=outcome,
            detail="row 7 moved",
        )
        for _ in evaluations
    ]
    claims = [
        replace(c, model=one["model"], data=one["data"], of=one["kind"])
        for c, one in zip(broken, evaluations, strict=True)
    ]
    return replace(
        results,
        tables={name: table.assign(status=status) for name, table in results.tables.items()},
        record=results.record | {"evaluations": evaluations},
        claims=[*results.claims, *claims],
    )


def test_the_page_keeps_each_models_things_together(whole_folder):
    page = Page((whole_folder / "report.html").read_bytes())
    wanted = ["model-1", "tiny--words", "tiny--questions", "invariants", "limits", "methods", "downloads"]
    assert [name for name in page.ids if name in wanted] == wanted
    assert "The stored states are this model's" in page.text


def test_a_headline_names_every_part_and_has_its_cells_numbers(whole):
    cell = "interface == 'target-final' and task == 'gender' and split == 'lemma-heldout'"
    row = whole.tables["probing"].query(cell).iloc[0]
    layers = ", ".join(map(str, whole.tables["probing_folds"].query(cell).layer))
    assert (
        "Under the prompt “free”, the lemma-heldout split, the token span aligned by overlap and read at the "
        f"target's tokens, last-token pooling (target-final), the layers selected in each fold ({layers}) "
        "and the linear estimator StandardScaler + RidgeClassifier(alpha=1.0), gender is "
    ) in (text := Page(report_files(whole)["report.html"]).text)
    assert f"macro-F1 {row.macro_f1:.3f} [{row.macro_f1_low:.3f}, {row.macro_f1_high:.3f}]. " in text
    assert f"The majority class scores {row.majority_macro_f1:.3f}. The 95% interval resamples by" in text


def test_exported_tables_put_each_score_in_its_row_and_column(whole):
    files = report_files(whole)
    for (task, interface), rows in whole.tables["probing"].groupby(["task", "interface"]):
        cells = [f"{r.macro_f1:.3f} [{r.macro_f1_low:.3f}, {r.macro_f1_high:.3f}]" for r in rows.itertuples()]
        for name, between in (("md", " | "), ("tex", " & ")):
            text = files[f"tables/probing.{name}"].decode().replace("\\raggedright ", "").replace("~", " ")
            assert between.join(["task", "interface", *rows.split]) in text
            assert between.join([task, interface, *cells]) in text


@pytest.mark.parametrize("status", ["invalid", "unchecked"])
def test_a_score_is_marked_wherever_it_is_shown(whole, status):
    valid = {name: table.assign(status="valid") for name, table in whole.tables.items()}
    sound = report_files(replace(whole, tables=valid))
    assert status not in "".join(under(sound, ("figures", "tables", "methods")).values()).lower()
    files = report_files(with_status(whole, status))
    for text in under(files, "tables/").values():
        scored = [line for line in text.splitlines() if re.search(r"[|&] \S*\d\.\d{3}", line)]
        assert all(line.lstrip("| ").startswith(status) for line in scored)
        assert status in text
    assert f"marked {status}" in files["methods.md"].decode()
    text = Page(files["report.html"]).text
    sentences = re.findall(r"(?: at macro-F1|, accuracy is) [\d.]+ \[.*?\](.*?)\.", text)
    assert set(sentences) == {f" ({status})"}
    assert ("row 7 moved" in text) == (status == "invalid")


def test_a_subset_gets_its_own_headline_and_states_its_sample_everywhere(odd_folder):
    results = read_results(odd_folder)
    files = report_files(results)
    text = Page(files["report.html"]).text
    assert "Under the prompt “mine”, the surface-heldout split" in text
    assert "mean pooling (own-mean)" in text
    assert all(note in text for one in results.record["evaluations"] for note in one["notes"])
    shown = {name: content for name, content in under(files, "").items() if "tiny" in content}
    assert {"methods.md", "tables/probing.tex"} <= shown.keys()
    assert all("sample of 120" in content for content in shown.values())


def test_users_text_stays_text(odd_folder, hostile):
    page = Page((odd_folder / "report.html").read_bytes())
    assert not page.tags & {"script", "b"}
    assert hostile[0] in page.text
    assert "\u202e" not in page.text
    for path in odd_folder.glob("figures/*.svg"):
        assert not ElementTree.parse(path).findall(".//{*}script")
    assert "<" not in "".join(path.read_text("utf-8") for path in odd_folder.rglob("*.md"))
    assert r"\input" not in (odd_folder / "tables/choice_unparsed.tex").read_text("utf-8")
    cells = set()
    for path in odd_folder.glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            cells.update(*csv.reader(file))
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]
    assert "=1+1" in set(read_results(odd_folder).tables["choice_unparsed"].example)


@pytest.mark.parametrize(
    ("text", "markdown", "latex"),
    [
        ("a|b\n*c*", r"a\|b↵\*c\*", r"a\textbar{}b$\hookleftarrow$*c*"),
        ("[x](y) _a_ b_c", r"[x\](y) \_a\_ b_c", r"{}[x](y) \_a\_ b\_c"),
        ("-0.1 [-0.2, +0.1] gpt-2", "-0.1 [-0.2, +0.1] gpt-2", "$-$0.1 [$-$0.2, +0.1] gpt-2"),
        ("نعم\nلا", "نعم↵لا", r"\foreignlanguage{arabic}{نعم$\hookleftarrow$لا}"),
        ("لا أعرف & 5%", "لا أعرف &amp; 5%", r"\foreignlanguage{arabic}{لا أعرف} \& 5\%"),
    ],
)
def test_escaping(text, markdown, latex):
    assert (markup.markdown(text), markup.latex(text)) == (markdown, latex)


def test_unknown_kinds_and_tables_are_listed(whole):
    other = {"model": "new", "data": "words", "kind": "later", "baseline": "old"}
    results = replace(whole, tables={"later": pd.DataFrame({"x": [1]})}, record={"evaluations": [other]})
    assert "new against old on words unchecked" in Page(report_files(results)["report.html"]).text


def test_a_fault_in_the_report_leaves_the_tables(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "files_of", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        publishing.publish(Contents(whole), tmp_path)
    assert read_results(tmp_path).tables.keys() == whole.tables.keys()


def test_every_link_leads_somewhere_and_every_finding_has_its_anchor(whole):
    results = as_models(whole, ODD_NAMES[:2])
    html = report_files(results)["report.html"]
    ids = Page(html).ids

    assert len(ids) == len(set(ids))
    assert set(re.findall('href="#([^"]*)"', html.decode())) <= set(ids)
    for part in parts_of(results):
        assert {f"{part.stem}--{claim.name}" for claim in part.claims if claim.kind == "finding"} <= set(ids)


def test_a_term_is_explained_where_it_first_appears_and_not_again():
    glossary = Glossary({"probe": "A classifier.", "lemma": "A form.", "margin": "A difference."})
    folded = "<details><summary>Probes</summary>margin</details>"

    assert list(glossary.first_in(f"<p class='lemma'>lemma-heldout <bdi>lemma</bdi>{folded}")) == ["probe"]
    assert list(glossary.first_in("margin of a probe", folded=True)) == ["margin"]
    assert list(glossary.first_in("margin", folded=True)) == []
    assert list(glossary.first_in("the margin, a probe, Lemmas")) == ["margin", "lemma"]


def test_the_page_explains_the_summarys_terms_before_it_goes_on(whole):
    html = report_files(whole)["report.html"].decode()
    assert html.index('id="summary"') < html.index("<dt>macro-F1</dt>") < html.index('id="model-1"')


def test_results_from_before_the_evidence_was_stored_open_without_it(whole):
    later = ("choice_examples", "probing_embedding")
    older = replace(whole, tables={name: table for name, table in whole.tables.items() if name not in later})
    now, then = (set(Page(report_files(results)["report.html"]).ids) for results in (whole, older))
    assert now - then == {"tiny--questions--questions", "tiny--questions--rotated-questions"}
