import sys
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import matplotlib.style
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from projects import undrawn
from report_worlds import ODD_NAMES, as_models

from harness.choice.report import figures as choice
from harness.probing.report import figures as probing
from harness.report import drawing, figures
from harness.report.charts import Chart, Level, Panel, Point, Series
from harness.report.contents import Contents
from harness.report.parts import parts_of
from harness.report.publishing import publish

ROWS = Chart(
    "accuracy",
    [
        Panel(
            "نوع الكلمة, lemma",
            [
                Series(
                    "one", [Point(name, 0.1 * n, 0.05, 0.4, f"{n}") for n, name in enumerate(ODD_NAMES, 1)]
                ),
                Series("$other$", [Point(ODD_NAMES[2], 0.9)], "bars"),
            ],
            [Level("chance", 0.25)],
            "valid",
        )
    ],
)


def laid_out(chart):
    with matplotlib.style.context(["default", drawing._STYLE, {"text.hinting": "none"}]):
        figure = drawing.figure_of(chart, ODD_NAMES[2])
        FigureCanvasAgg(figure).draw()
    return figure


def texts_in(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_a_point_lies_at_its_value_beside_its_label():
    figure = laid_out(ROWS)
    (axes,) = figure.axes
    points, intervals = axes.lines[:2]
    assert list(points.get_xdata()) == pytest.approx([0.1, 0.2, 0.3])
    assert list(intervals.get_xdata()[:2]) == [0.05, 0.4]
    assert axes.get_xlim()[0] < 0 < 0.9 < axes.get_xlim()[1]
    notes = {text.get_text(): text.get_window_extent() for text in figure.texts}
    for number, (_, y) in enumerate(axes.transData.transform(points.get_xydata()), 1):
        assert min("123", key=lambda note: abs(notes[note].y0 - y)) == str(number)


def test_no_text_is_cut_off_or_lies_on_another(whole):
    words, questions = parts_of(whole)
    for chart in (ROWS, probing.layers(words), probing.scores(words), choice.variants(questions)):
        figure = laid_out(chart)
        own = [*figure.texts, *figure.legends[0].findobj(Text)]
        boxes = [text.get_window_extent().padded(-0.6) for text in own if text.get_text()]
        boxes += [axes.bbox for axes in figure.axes]
        assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)
        assert not [pair for pair in combinations(boxes, 2) if pair[0].overlaps(pair[1])]


def test_labels_stay_text_and_nothing_outlasts_the_drawing():
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        before = dict(matplotlib.rcParams.copy())
        svg, pdf = drawing.draw(ROWS, "subject", "id")
        assert dict(matplotlib.rcParams.copy()) == before
    assert "matplotlib.pyplot" not in sys.modules
    assert (svg, pdf) == drawing.draw(ROWS, "subject", "id")
    texts = texts_in(svg)
    assert "$other$" in texts
    assert ODD_NAMES[1] in " ".join(texts)
    assert "\u200e\u2067نوع الكلمة\u2069, lemma" in texts
    assert any(text.endswith("end") for text in texts), "a long name keeps its end"
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf


def test_arabic_letters_are_joined():
    assert drawing._width("سلسلة") < 0.8 * sum(map(drawing._width, "سلسلة"))


@pytest.mark.usefixtures("real_figures")
def test_a_figure_bears_the_status_of_its_scores():
    one, other = (replace(ROWS.panels[0], title=title, status="") for title in ("one", "other"))

    def texts(status, *panels):
        return " ".join(texts_in(figures.drawn(replace(ROWS, panels=panels), "", "", status, None).svg))

    assert "UNCHECKED: not every invariant ran" in texts("unchecked", one)
    mixed = texts("valid", one, replace(other, status="invalid"))
    assert "INVALID where marked" in mixed
    assert "other INVALID" in mixed
    assert "one INVALID" not in mixed


def test_the_layer_curve_names_its_best_layer_and_has_its_rival_and_the_embedding(whole):
    cell = "interface == 'target-final' and task == 'gender' and split == 'lemma-heldout'"
    blocks, embedding = (whole.tables[name].query(cell) for name in ("probing_layers", "probing_embedding"))
    rivals = whole.tables["baselines"].query("task == 'gender' and split == 'lemma-heldout'")
    (panel,) = (one for one in probing.layers(parts_of(whole)[0]).panels if one.title.startswith("gender"))
    curve, (best,), _ = (series.points for series in panel.series)

    assert [point.at for point in curve] == [0, 1, 2, 3]
    assert [point.value for point in curve] == [*embedding.development_accuracy, *blocks.development_accuracy]
    assert best.note == f"layer {blocks.layer[blocks.development_accuracy.idxmax()]}"
    assert panel.levels[0].value in set(rivals[rivals.baseline.str.startswith("char")].accuracy)


def test_several_models_share_a_figure_under_their_names(whole):
    parts = parts_of(as_models(whole, ["step-20", "step-100"]))
    for chart in (probing.models(parts[:2]), choice.accuracies(parts[2:])):
        assert {tuple(panel.rows) for panel in chart.panels} == {("step-20", "step-100")}


def test_only_a_figure_that_changed_or_was_edited_is_drawn_again(whole, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(figures, "_draw", lambda *given: drawn.append(given[0].measure) or undrawn(*given))

    def again(results):
        drawn.clear()
        publish(Contents(results), tmp_path)
        return drawn

    assert len(again(whole)) == 6
    assert again(whole) == []
    moved = replace(
        whole, tables=whole.tables | {"choice_labels": whole.tables["choice_labels"].assign(share=0.5)}
    )
    assert again(moved) == ["share of all prompts"]
    with (tmp_path / "figures/layers--tiny--words.svg").open("a") as file:
        file.write("<!-- mine -->")
    assert again(moved) == ["accuracy by layer"]
