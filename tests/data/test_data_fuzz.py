"""Whatever a file holds, it is read faithfully or refused with a message."""

from hypothesis import given
from hypothesis import strategies as st

from harness.core.errors import InputError
from harness.data.cells import visible
from harness.data.records import Word

HEADER = ["question", "A", "B", "answer"]
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff"), min_size=1, max_size=8).filter(
    visible
)
PIECES = st.sampled_from(
    [*',;\t\n\r"\\[]{}:|=_#-.0129AbA أب²٣\x00\u200f', "surface", "question", "answer", "NA"]
)
NOISE = st.lists(PIECES, max_size=6).map("".join)
KEYS = st.sampled_from(
    [*HEADER, "surface", "features", "choices", "text", "label", "sentence", "id", "Option 0"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | NOISE,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS | NOISE, inner, max_size=3),
    max_leaves=5,
)


def check_read_or_refused(load, path):
    try:
        rows, refusal = load(path, skip_invalid=True).rows, None
    except InputError as error:
        rows, refusal = (), str(error)
    assert rows or path.name in refusal
    assert len({row.id for row in rows}) == len(rows)
    for row in rows:
        assert row.fields["surface"] if isinstance(row, Word) else row.options[row.gold] and row.options[1]


@given(
    st.lists(st.tuples(TEXT, TEXT, TEXT), min_size=1, max_size=3), st.sampled_from(["csv", "tsv", "jsonl"])
)
def test_text_survives_exactly(save, load, rows, suffix):
    data = load(save(f"e.{suffix}", [HEADER, *([*row, "B"] for row in rows)]), answers="letters")
    assert [(question.text, *question.options) for question in data.rows] == rows


@given(
    st.sampled_from(["", "question,A,B,answer\n", "question;choices;answer\n", "surface\tsentence\n"]),
    st.data(),
)
def test_delimited_noise(save, load, header, data):
    rows = data.draw(st.lists(st.lists(NOISE, min_size=1, max_size=4), max_size=3))
    mark = next((mark for mark in ";\t" if mark in header), ",")
    check_read_or_refused(load, save("e.csv", header + "\n".join(map(mark.join, rows))))


@given(
    st.sampled_from(
        [HEADER, ["question", "choices", "answer", "id"], ["surface", "features", "sentence", "id"]]
    ),
    st.lists(st.tuples(JSON, JSON, JSON, JSON), min_size=1, max_size=3),
)
def test_json_noise(save, load, header, rows):
    check_read_or_refused(load, save("e.jsonl", [header, *rows]))


@given(
    st.lists(st.tuples(st.sampled_from(["1", "2", "1-2", "2-3", "1.1", "0", "_"]), NOISE, NOISE), max_size=4)
)
def test_treebank_noise(save, load, rows):
    lines = [
        "\t".join([number, form, "_", "NOUN", "_", pairs, "_", "_", "_", pairs])
        for number, form, pairs in rows
    ]
    check_read_or_refused(load, save("t.conllu", "\n".join(lines)))


@given(st.sampled_from(["xlsx", "parquet"]), st.floats(0, 0.999), st.integers(1, 255))
def test_a_damaged_byte(save, load, suffix, place, flip):
    content = bytearray(save(f"e.{suffix}", [HEADER, ["q", "x", "y", "A"]]).read_bytes())
    content[int(place * len(content))] ^= flip
    check_read_or_refused(load, save(f"e.{suffix}", bytes(content)))


def test_a_damaged_parquet_footer_does_not_abort_the_process(save, load):
    content = save("e.parquet", [HEADER, ["q", "x", "y", "A"]]).read_bytes()
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    for place in range(footer, footer + 60):
        damaged = content[:place] + bytes([content[place] ^ 2]) + content[place + 1 :]
        check_read_or_refused(load, save("e.parquet", damaged))
