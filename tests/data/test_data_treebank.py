import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from harness.cli import main
from harness.core.errors import InputError
from harness.data.words.camel import labels_from


def conllu(*rows):
    """Each row is a comment, a blank, or `ID FORM LEMMA UPOS FEATS MISC` with trailing columns optional."""
    lines = []
    for row in rows:
        number, form, lemma, upos, features, misc = [*row.split(" "), *"_____"][:6]
        columns = [number, form, lemma, upos, "_", features, "_", "_", "_", misc]
        lines.append("\t".join(columns) if row[:1].isdigit() else row)
    return "\n".join(lines) + "\n"


TREEBANK = conllu(
    "# sent_id = s1",
    "1-2 للبيت",
    "1 ل ل ADP",
    "1.1 _ _ VERB",
    "2 البيت بيت NOUN Case=Gen|Gender=Masc|Number=Sing Root=b_y_t|Translit=|x",
    "3-5 وبابه _ _ _ SpaceAfter=No",
    "3 و و CCONJ",
    "4 باب _ NOUN Gender=Fem,Masc|Number=Dual|Number[psor]=Plur Root=FOREIGN",
    "5 ه هو PRON",
    "6 . . PUNCT",
    "",
    "# sent_id = s1",
    "1 كتب كتب VERB Aspect=Perf",
)


def test_words_carry_their_sentence_and_every_feature(save, load):
    house, door, wrote = load(save("t.conllu", TREEBANK)).rows
    assert [word.id for word in (house, door, wrote)] == ["s1:2", "s1:4", "s1#2:1"]
    assert house.fields == {
        **{"surface": "البيت", "surface_dediac": "البيت", "lemma": "بيت", "root": "b_y_t", "pos": "NOUN"},
        **{"case": "gen", "gender": "masc", "number": "sg"},
        **{"sentence_id": "s1", "before": "ل ", "after": " وبابه."},
    }
    assert (door.fields["before"], door.fields["after"]) == ("للبيت و", "ه.")
    assert [door.key(name) for name in ("lemma", "root", "gender", "number", "number_psor")] == [
        "",
        "",
        "",
        "du",
        "pl",
    ]
    assert (wrote.fields["before"], wrote.fields["after"], wrote.key("aspect")) == ("", "", "perf")


def test_build_counts_what_it_drops_and_writes_the_same_words(save, load, tmp_path, capsys):
    source, output = save("t.conllu", TREEBANK), tmp_path / "new" / "words.jsonl"
    assert main(["data", "build", str(source), "-o", str(output)]) == 0
    said = capsys.readouterr().out
    for part in (
        "Kept 3 words",
        "syntactic word",
        "1 empty nodes",
        "1 tagged ADP",
        "gender (1)",
        "FOREIGN (1)",
    ):
        assert part in said
    assert load(output).checksum == load(source).checksum
    assert main(["data", "build", str(source), "-o", str(output), "--first", "2"]) == 0
    assert len(load(output).rows) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 a a NOUN _ _ _ _ _ _", "line 1: 1 columns"),
        (conllu("1x a a NOUN"), "line 1: '1x' is not an ID"),
        (conllu("1 a a NOUN", "1 b b NOUN"), "line 2: expected word 2"),
        (conllu("1 a a ADP"), "Kept 0 words.*1 tagged ADP"),
    ],
)
def test_broken_treebanks_are_refused_by_line(save, load, text, message):
    with pytest.raises(InputError, match=message):
        load(save("t.conllu", text))


@pytest.mark.parametrize(
    ("name", "words", "has_roots"),
    [
        ("ar-ud-dev", 14_082, True),
        ("ar_padt-ud-test.excerpt", 15, True),
        ("ar_pud-ud-test", 9_354, False),
        ("he_htb-ud-dev", 4_355, False),
    ],
)
def test_real_treebanks_build(public_data, load, name, words, has_roots):
    data = load(public_data / "treebanks" / f"{name}.conllu")
    assert len({word.id for word in data.rows}) == words
    assert {word.key("number") for word in data.rows} - {""} == {"sg", "du", "pl"}
    assert any(word.key("root") for word in data.rows) == has_roots
    assert any("no roots" in warning for warning in data.warnings) != has_roots


def test_rebuilt_sentences_are_the_treebanks_own_text(public_data, load):
    path = public_data / "treebanks" / "ar_padt-ud-test.excerpt.conllu"
    texts = {line[9:] for line in path.read_text("utf-8").splitlines() if line.startswith("# text = ")}
    assert {w.fields["before"] + w.fields["surface"] + w.fields["after"] for w in load(path).rows} == texts


def test_the_studys_filter_keeps_1416_analyses(public_data):
    lines = (public_data / "padt-camel-1500" / "camel_disambig_msa_padt_1500.jsonl").read_text("utf-8")
    pairs = [
        (labels_from(row), row["metadata"]["source_upos"]) for row in map(json.loads, lines.splitlines())
    ]
    kept = [(labels, upos) for labels, upos in pairs if isinstance(labels, dict)]
    assert len(kept) == 1416
    assert sum(labels["pos"] == upos for labels, upos in kept) / len(kept) == pytest.approx(0.94, abs=0.005)
    assert {labels["number"] for labels, _ in kept} == {"sg", "du", "pl"}


def test_missing_camel_data_gets_the_install_command(save, load, tmp_path, monkeypatch):
    monkeypatch.setenv("CAMELTOOLS_DATA", str(tmp_path))
    with pytest.raises(InputError, match="camel_data -i disambig-mle-calima-msa-r13"):
        load(save("t.conllu", TREEBANK), analyzer="camel")


@pytest.mark.parametrize("installed", [True, False])
def test_labels_from_the_real_analyser(public_data, save, load, tmp_path, installed):
    """A one-lemma database stands where the model's would be, or is named with --camel-db."""
    if not find_spec("camel_tools"):
        pytest.skip("camel-tools is not installed")
    database = public_data / "camel" / "XYZ_msa_safiyr_v1.0.db"
    files = {"catalogue.json": (public_data / "camel" / "catalogue.json").read_bytes()}
    if installed:
        # The model's analyser needs a back-off stem. This one fits no prefix, so it analyses nothing.
        text = database.read_bytes().replace(b"###PREFIXES###", b"STEMBACKOFF PROP none\n###PREFIXES###")
        text = text.replace(b"###STEMS###", b"###STEMS###\nNOAN\tnone\tlex:NOAN pos:noun_prop")
        files["data/morphology_db/calima-msa-r13/morphology.db"] = text
        files["data/disambig_mle/calima-msa-r13/model.json"] = b"{}"
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        save(name, content)
    source = save("t.conllu", conllu("1 السفراء x NOUN Number=Plur", "2 سفيرة x ADJ", "3 قلم x NOUN"))
    options = ["--analyzer=camel", *([] if installed else [f"--camel-db={database}"])]
    command = ["data", "build", str(source), "-o", str(tmp_path / "out.jsonl"), *options]
    said = subprocess.check_output(
        [sys.executable, "-c", f"from harness.cli import main; exit(main({command!r}))"],
        env=os.environ | {"CAMELTOOLS_DATA": str(tmp_path)},
        text=True,
    )
    found = [
        [w.key(name) for name in ("root", "pos", "gender", "number")]
        for w in load(tmp_path / "out.jsonl").rows
    ]
    assert found == [["س.ف.ر", "NOUN", "masc", "pl"], ["س.ف.ر", "NOUN", "fem", "sg"]]
    assert "agree on pos for 1 of the 2 words" in said
    assert "Dropped 1 that CAMeL" in said


def test_a_form_of_underscores_is_no_word(save, load):
    data = load(save("t.conllu", conllu("1-2 אחיו", "1 __ _ NOUN", "2 _הוא הוא PRON", "3 בא בא VERB")))

    assert [word.key("surface") for word in data.rows] == ["בא"]
    assert "1 without a form" in data.warnings[0]


def test_columns_rename_a_treebanks_labels_but_not_its_text(save, load):
    path = save("t.conllu", TREEBANK)
    data = load(path, columns="number=number_psor,gender=absent")

    door = data.rows[1]
    assert (door.key("number"), door.key("number_original"), data.rows[0].key("gender")) == (
        "pl",
        "du",
        "masc",
    )
    assert "--columns maps 'absent', but the treebank has no such column." in data.warnings
    with pytest.raises(InputError, match="cannot change `surface`"):
        load(path, columns="surface=lemma")
