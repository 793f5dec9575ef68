"""The pictures of a probing evaluation. Each gives None where the results hold nothing for it."""

from harness.core.records import Row
from harness.probing.options import RANDOM, SURFACE
from harness.probing.report.sentences import headline_interface, scores_of, spelling_rivals
from harness.report.canvas import BAND, CHARACTER, INK, MUTED, WIDTH, Canvas, Style, series, shortened
from harness.report.charts import Bar, Curve, Line, Panel, Point, draw_curves, draw_rows, ticks_over
from harness.report.parts import Part, defined, grouped
from harness.report.presentation import Figure

SPELLING = "character n-grams"
_MAJORITY = "majority class"
WORDS_SHOWN = 6
_REPEATS, _TRANSFER, _WHOLE = Style("#f0b13c"), Style("#0072b2"), Style(BAND)
_START, _END, _RIVAL = Style(INK, "circle", hollow=True), Style(INK, "circle"), Style(MUTED, "tick")


def layers(part: Part) -> Canvas | None:
    if not (rows := part.rows("probing_layers")):
        return None
    styles = {name: series(index, line=True) for index, name in enumerate(part.record["interfaces"])}
    canvas = Canvas(
        part.title, "Development accuracy by layer; points are layers that a fold chose", [part.status]
    )
    canvas.legend(list(styles.items()))
    for (task,), own in grouped(rows, "task").items():
        panels: dict[str, list[Curve]] = {}
        for (split, interface), curve in grouped(own, "split", "interface").items():
            chosen = [row["layer"] for row in curve if row["times_chosen"]]
            values = [row["development_accuracy"] for row in curve]
            panels.setdefault(f"{task}, {split}", []).append(Curve(values, chosen, styles[interface]))
        draw_curves(canvas, panels, ticks_over(row["development_accuracy"] for row in own))
    return canvas


def gaps(part: Part) -> Canvas | None:
    splits = list(part.record["splits"])
    # With no lexical split, repeated words are all of the gap that can be measured.
    held_out = [s for s in splits if s not in (RANDOM, SURFACE)] or [s for s in splits if s == SURFACE]
    if RANDOM not in splits or not held_out:
        return None
    canvas = Canvas(
        part.title, "Macro-F1 from the random split to a held-out one; the number is the gap", [part.status]
    )
    pieces = [("repeated words", _REPEATS), ("lexical transfer", _TRANSFER)]
    pieces = pieces[: 1 + (held_out != [SURFACE])] if SURFACE in splits else [("gap", _WHOLE)]
    canvas.legend([("random", _START), *pieces, ("held out", _END), ("spelling, held out", _RIVAL)])
    panels = []
    for task in part.record["tasks"]:
        f1 = {
            name: {row["split"]: row["macro_f1"] for row in own} for name, own in _scores(part, task).items()
        }
        lines = {
            (split, name): _gap(own, split, f1[_rival(part, name)].get(split))
            for split in held_out
            for name, own in f1.items()
            if name != _MAJORITY and {RANDOM, split} <= own.keys()
        }
        panels += [Panel(task, lines)] if lines else []
    if not panels:
        return None
    draw_rows(canvas, panels)
    return canvas


def _rival(part: Part, name: str) -> str:
    """The line of an interface's spelling rival. A rival is its own."""
    if name not in part.record["interfaces"]:
        return name
    return spelling_rivals(part, name)[0].replace("char-ngram", SPELLING).replace("+", " +")


def _gap(f1: dict[str, float], split: str, spelling: float | None) -> Line:
    """The line of one gap. Its two parts have a lane each, since either can be negative."""
    start, end = f1[RANDOM], f1[split]
    bars = [Bar(start, end, _WHOLE)]
    if SURFACE in f1:
        bars = [Bar(start, f1[SURFACE], _REPEATS, (-6, 0)), Bar(f1[SURFACE], end, _TRANSFER, (0, 6))]
    rival = [] if spelling is None else [Point(spelling, _RIVAL)]
    return Line([*rival, *bars, Point(start, _START), Point(end, _END)], f"{start - end:+z.3f}")


def scores(part: Part) -> Canvas:
    styles = {split: series(index) for index, split in enumerate(part.record["splits"])}
    canvas = Canvas(
        part.title, "Macro-F1" + " with 95% intervals" * part.record.get("has_intervals", True), [part.status]
    )
    headings = {name: f"{name} (prompt {one['prompt']})" for name, one in part.record["interfaces"].items()}
    panels = []
    for task in part.record["tasks"]:
        lines = {}
        for name, own in _scores(part, task).items():
            for row in own:
                interval = (row["macro_f1_low"], row["macro_f1_high"])
                point = Point(
                    row["macro_f1"], styles[row["split"]], interval if defined(row, "macro_f1_low") else None
                )
                heading = headings.get(name, f"{name} (no model)")
                lines[heading, row["split"]] = Line([point], f"{point.value:.3f}")
        panels.append(Panel(task, lines))
    draw_rows(canvas, panels)
    return canvas


def _scores(part: Part, task: str) -> dict[str, list[Row]]:
    """A row for each split: by interface, then for their spelling rivals, and for the majority class."""
    every = scores_of(part, task)
    own = {name: rows for name, rows in every.items() if name in part.record["interfaces"]}
    rivals = {_rival(part, name): spelling_rivals(part, name)[0] for name in own} | {_MAJORITY: "majority"}
    return own | {label: every[name] for label, name in rivals.items()}


def alignment(part: Part) -> Canvas | None:
    frame = part.frame("probing_alignment")
    if frame.empty:
        return None
    prompt = part.record["interfaces"][headline_interface(part)]["prompt"]
    words = frame[frame.prompt == prompt].drop_duplicates("surface").sort_values("tokens", kind="stable")
    picked = sorted({round(i * (len(words) - 1) / (WORDS_SHOWN - 1)) for i in range(WORDS_SHOWN)})
    canvas = Canvas(
        part.title, f"Tokens of words under the prompt {prompt}, from right to left", [part.status]
    )
    for row in words.iloc[picked].to_dict("records"):
        _draw_word(canvas, row)
    return canvas


def _draw_word(canvas: Canvas, row: Row) -> None:
    """A box for each token: the characters that it overlaps, above the tokenizer's own name for it."""
    spans = [[int(end) for end in span.split(":")] for span in row["offsets"].split()]
    pieces = row["pieces"].split(" ")
    if len(pieces) != len(spans):  # A piece has a space of its own, so they cannot be told apart.
        pieces = [""] * len(spans)
    canvas.text(WIDTH, canvas.y + 20, shortened(row["surface"], 110), text_anchor="end", font_size=18)
    right = first = WIDTH - 150.0
    for index, ((start, end), piece) in enumerate(zip(spans, pieces, strict=True)):
        covered, last = row["surface"][max(start, 0) : end], index == len(spans) - 1
        width = max(36, 14 + CHARACTER * len(piece), 14 + 9 * len(covered))
        if right < width and right != first:
            right, canvas.y = first, canvas.y + 46
        look = {"fill": "#dcebf5", "stroke": INK, "stroke_width": 1.6} if last else {"fill": "#f2f4f6"}
        canvas.box(right - width, canvas.y, width, 42, rx=3, **look)
        canvas.text(right - width / 2, canvas.y + 14, covered, text_anchor="middle", font_size=16)
        canvas.text(right - width / 2, canvas.y + 33, piece, text_anchor="middle", font_size=10, fill=MUTED)
        right -= width + 4
    canvas.y += 50


FIGURES = {
    "layers": Figure(
        "Layer curves",
        layers,
        "Accuracy on development rows at each block's output, as a mean over folds. These are the "
        "scores that chose the layer, not test scores. Where a curve is flat, the chosen layer says"
        " little.",
    ),
    "gaps": Figure(
        "The split gap and its parts",
        gaps,
        "From the open point to the filled one, a score loses what the random split lent it: first "
        "words that were repeated in training (random less surface-heldout), then other words with "
        "a known key, such as a lemma (the rest). Either part can be negative. A filled point left "
        "of the grey tick is below character n-grams, which use no model. The tables give the "
        "intervals.",
    ),
    "scores": Figure(
        "One model under every prompt, split and interface",
        scores,
        "Every point in a panel is the same model on the same words: the spread comes from how it "
        "was measured. Scores share their rows, so judge a difference by its paired interval, not "
        "by whether two intervals overlap.",
    ),
    "alignment": Figure(
        "Token alignment",
        alignment,
        "Words from the fewest tokens to the most. A box shows the characters that a token "
        "overlaps, above the tokenizer's name for it; a character that is split into bytes appears "
        "in several. The outlined box is the word's last token.",
    ),
}
