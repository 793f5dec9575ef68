"""Minimal pairs are read from the files that people have, and built from treebanks."""

import json
from collections import Counter

import pandas as pd
import pytest

from harness import cli
from harness.core.errors import InputError
from harness.data.minimal_pairs import differing_spans
from harness.data.options import DataEntry, DataOptions
from harness.data.pairs.swaps import build_pairs
from harness.data.sources import kind_of, load_pairs
from harness.data.spelling import without_diacritics
from harness.paths import FIXTURES

STARTER = FIXTURES / "data/starter-pairs.csv"


def read(path, **options):
    return load_pairs(DataEntry(path=str(path)), DataOptions(**options))


def saved(path, *rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def plain(good, bad, **more):
    return {"sentence_good": good, "sentence_bad": bad, **more}


@pytest.mark.parametrize(
    ("one", "other", "words"),
    [
        ("The cats sleep.", "The cats sleeps.", ("sleep", "sleeps")),
        ("كتاب جديد.", "كتاب الجديد.", ("جديد", "الجديد")),
        ("كِتَابٌ جَدِيدٌ هنا", "كِتَابٌ جَدِيدَةٌ هنا", ("جَدِيدٌ", "جَدِيدَةٌ")),
        ("He hasn't left", "He haven't left", ("hasn't", "haven't")),
        ("a b c d", "a c b d", ("b c", "c b")),
        ("他买了书", "他买过书", ("了", "过")),
    ],
)
def test_the_differing_words_are_whole(one, other, words):
    first, second = differing_spans(one, other)

    assert (one[slice(*first)], other[slice(*second)]) == words


def test_the_starter_pairs_are_minimal_marked_and_balanced():
    data = read(STARTER)
    directions = Counter((pair.paradigm, pair.value_good, pair.value_bad) for pair in data.rows)

    assert len({pair.good for pair in data.rows}) == len(data.rows) >= 200
    assert not data.warnings
    assert all(count == directions[name, bad, good] for (name, good, bad), count in directions.items())
    assert sum(pair.distractor for pair in data.rows) >= 40
    for pair in data.rows:
        assert pair.controller
        assert " " not in "".join(pair.forms)
        assert pair.good + pair.bad == without_diacritics(pair.good + pair.bad)


def test_a_file_as_people_save_it_gives_the_clean_files_pairs(tmp_path):
    frame = pd.read_csv(STARTER, dtype=str).rename(columns=lambda name: name.replace("_", " ").title())
    frame["Distractor"] = frame.Distractor.map({"true": "Yes", "false": ""})
    frame["Feature"] = frame.Feature.str.title()
    (tmp_path / "pairs.csv").write_text("My pairs\n\n" + frame.to_csv(sep=";", index=False), "utf-8-sig")
    frame.to_excel(tmp_path / "pairs.xlsx", index=False)

    assert {read(tmp_path / name).checksum for name in ("pairs.csv", "pairs.xlsx")} == {
        read(STARTER).checksum
    }


def test_blimp_is_read_by_paradigm_and_after_a_space_as_lm_eval_does(public_data):
    data = read(public_data / "blimp", where=["paradigm=wh_island", "paradigm=anaphor_gender_agreement"])

    assert Counter(pair.paradigm for pair in data.rows) == {
        "wh_island": 1000,
        "anaphor_gender_agreement": 1000,
    }
    assert len({pair.id for pair in data.rows}) == 2000
    assert data.rows[0].request().continuations == (" " + data.rows[0].good, " " + data.rows[0].bad)


def test_multiblimps_columns_give_feature_direction_controller_and_distractor(tmp_path):
    row = {
        "sen": '"The key to the keyboards is here."',
        "child": "key",
        "head": "is",
        "grammatical_feature": "SG",
        "ungrammatical_feature": "PL",
        "phenomenon": "SV-#",
        "wo": "SV",
        "wrong_sen": '"The key to the keyboards are here."',
        "num_incongruent_attractors": 1,
    }
    pd.DataFrame([row]).to_csv(tmp_path / "data.tsv", sep="\t", index=False)

    (pair,) = read(tmp_path / "data.tsv").rows

    assert kind_of(DataEntry(path=str(tmp_path / "data.tsv")), DataOptions()) == "pairs"
    assert (pair.paradigm, pair.feature, pair.direction) == ("SV-# SV", "number", "sg-to-pl")
    assert (pair.controller, pair.distractor) == ((5, 8), True)
    assert pair.request().continuations == (row["sen"], row["wrong_sen"])


def test_a_controller_is_placed_or_named_as_unplaced_and_can_be_deleted(tmp_path):
    twice = plain("dogs say dogs bark.", "dogs say dogs barks.", controller="dogs")
    after = plain("نام الطفل.", "نامت الطفل.", controller="طفل")

    data = read(saved(tmp_path / "p.jsonl", twice, twice | {"controller_start": 9}, after, plain("a", "a ")))

    assert [pair.controller for pair in data.rows] == [None, (9, 13), (6, 9)]
    assert data.rows[1].request_without_controller().continuations == ("dogs say bark.", "dogs say barks.")
    assert data.rows[2].request_without_controller().continuations == ("نام.", "نامت.")
    assert ["no controller" in data.warnings[0], "are the same: row 4" in data.warnings[1]] == [True, True]


def test_a_forms_frequency_leaves_out_its_own_sentence(tmp_path):
    rows = plain("it is", "it are"), plain("he is", "he are"), plain("we are", "we is")

    assert [pair.frequencies for pair in read(saved(tmp_path / "p.jsonl", *rows)).rows] == [
        (1, 1),
        (1, 1),
        (0, 2),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (plain("a", " "), "row 1: a sentence is empty"),
        (plain("a", "a"), "no row has two different sentences"),
        (plain("a", "b", distractor="maybe"), "row 1: `distractor` is 'maybe'"),
        ({"sentence_good": "a"}, "need `sentence_good` and `sentence_bad`"),
    ],
)
def test_bad_pairs_are_refused_by_row(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path / "p.jsonl", row))


WORDS = {
    "الكتاب": "كتاب NOUN Masc Sing",
    "الكتب": "كتاب NOUN Masc Plur",
    "الشركة": "شركة NOUN Fem Sing",
    "الطريق": "طريق NOUN Masc Sing",
    "الرجل": "رجل NOUN Masc Sing",
    "المرأة": "امرأة NOUN Fem Sing",
    "الرجال": "رجل NOUN Masc Plur",
    "مدير": "مدير NOUN Masc Sing",
    "الجديد": "جديد ADJ Masc Sing",
    "الجديدة": "جديد ADJ Fem Sing",
    "الجدد": "جديد ADJ Masc Plur",
    "كتب": "كتب VERB Masc Sing",
    "كتبت": "كتب VERB Fem Sing",
    "كتبوا": "كتب VERB Masc Plur",
}


def treebank(path, sentence):
    """One sentence of FORM:HEAD:RELATION, and then every form alone, so that it is attested."""
    blocks = []
    for words in (sentence.split(), *([f"{form}:0:root"] for form in WORDS)):
        blocks.append("")
        for number, (form, head, relation) in enumerate((word.split(":") for word in words), 1):
            lemma, tag, gender, count = WORDS[form].split()
            features = f"Gender={gender}|Number={count}" + ("" if tag == "VERB" else "|Definite=Def")
            blocks[-1] += f"{number}\t{form}\t{lemma}\t{tag}\t_\t{features}\t{head}\t{relation}\t_\t_\n"
    path.write_text("\n".join(blocks), "utf-8")
    return path


@pytest.mark.parametrize(
    ("sentence", "bad"),
    [
        ("الكتاب:0:root الجديد:1:amod", {"الكتاب الجديدة", "الكتاب الجدد"}),
        ("الرجال:0:root الجدد:1:amod", {"الرجال الجديد"}),
        ("الطريق:0:root الجديد:1:amod", {"الطريق الجدد"}),
        ("الكتب:0:root الجديدة:1:amod", set()),
        ("مدير:0:root الشركة:1:nmod الجديدة:2:amod", set()),
        ("مدير:0:root الشركة:1:nmod الجديد:1:amod", {"مدير الشركة الجدد"}),
        ("مدير:3:nsubj الشركة:1:nmod كتب:0:root", {"مدير الشركة كتبت", "مدير الشركة كتبوا"}),
        ("كتب:0:root الرجال:1:nsubj الكتاب:1:obj", {"كتبوا الرجال الكتاب"}),
        ("كتبت:0:root المرأة:1:nsubj الكتاب:1:obj", {"كتب المرأة الكتاب"}),
        ("كتبت:0:root الشركة:1:nsubj الكتاب:1:obj", set()),
        ("كتب:0:root الرجل:1:nsubj", set()),
        ("الرجل:3:nsubj المرأة:1:conj كتب:0:root", set()),
    ],
)
def test_only_swaps_that_make_arabic_wrong_are_built(tmp_path, sentence, bad):
    path = treebank(tmp_path / "t.conllu", sentence)
    if bad:
        assert {row["sentence_bad"] for row in build_pairs(path, "utf-8").rows} == bad
    else:
        with pytest.raises(InputError, match=r"Built 0 pairs\. Left out"):
            build_pairs(path, "utf-8")


def test_a_distractor_is_unknown_where_nouns_have_no_gender_and_detached_text_is_warned_of(tmp_path):
    path = treebank(tmp_path / "t.conllu", "مدير:3:nsubj الشركة:1:nmod كتب:0:root")
    labelled = build_pairs(path, "utf-8")
    text = path.read_text("utf-8").replace("NOUN\t_\tGender=Fem|", "NOUN\t_\t")
    path.write_text(text.replace("root\t_\t_", "root\t_\tSpaceAfter=No", 1), "utf-8")

    built = build_pairs(path, "utf-8")

    assert {row["feature"]: row["distractor"] for row in labelled.rows} == {"gender": True, "number": False}
    assert {row["feature"]: row["distractor"] for row in built.rows} == {"gender": None, "number": False}
    assert [pair.stated_distractor for pair in read(saved(tmp_path / "p.jsonl", *built.rows)).rows] == [
        None,
        False,
    ]
    assert "left empty in 1 pair" in " ".join(built.account)
    assert ["stand detached" in " ".join(one.account) for one in (labelled, built)] == [True, False]


@pytest.mark.parametrize("name", ["ar_pud-ud-test", "he_htb-ud-dev"])
def test_a_real_treebanks_pairs_are_read_back_whole(public_data, tmp_path, capsys, name):
    output = tmp_path / "pairs.jsonl"

    assert (
        cli.main(["data", "build", f"{public_data}/treebanks/{name}.conllu", "--pairs", "-o", str(output)])
        == 0
    )

    data = read(output)
    assert f"Built {len(data.rows)} pairs" in capsys.readouterr().out
    assert not data.warnings
    assert {pair.paradigm.rpartition("-")[0] for pair in data.rows} == {
        "noun-adjective",
        "subject-verb",
        "verb-subject",
    }
    assert all(pair.controller and " " not in "".join(pair.forms) for pair in data.rows)
