import json

import pytest

from harness.core.errors import InputError


def column(data, name):
    return [word.key(name) for word in data.rows]


def test_only_the_surface_is_required(save, load):
    (word,) = load(save("w.csv", "surface\nكِتَابٌ")).rows
    assert word.fields == {"surface": "كِتَابٌ", "surface_dediac": "كتاب"}


def test_labels_ignore_case_and_text_keeps_it(save, load):
    rows = [
        "surface,lemma,pos,gender,dialect,radical",
        "a,ktAb,noun,Masc,Gulf,t",
        "A,ktab, Noun, MASC ,gulf,T",
    ]
    data = load(save("w.csv", "\n".join([*rows, "c,x,NOUN,masc.,Gulf,t"])))
    assert [set(column(data, name)) for name in ("pos", "gender", "dialect")] == [
        {"NOUN"},
        {"masc"},
        {"Gulf"},
    ]
    assert (column(data, "lemma"), column(data, "radical")) == (["ktAb", "ktab", "x"], ["t", "T", "t"])
    assert "'gulf' as 'Gulf'" in " ".join(data.warnings)


def test_placeholders_are_missing_not_one_group(save, load):
    roots = ["FOREIGN", "NTWS", "OOV", "DIGIT", "PUNC"]
    data = load(
        save(
            "w.csv",
            [["surface", "lemma", "root", "gender", "pos"], *(["a", "_", r, "NA", "X"] for r in roots)],
        )
    )
    assert {*column(data, "root"), *column(data, "lemma"), *column(data, "gender")} == {""}
    assert "NTWS (1)" in " ".join(data.warnings)


def test_one_lemma_typed_three_ways_is_one_key(save, load):
    lemmas = ["مد\u0651\u064e", "مد\u064e\u0651", "\u200fمد\u064e\u0651 "]
    data = load(save("w.csv", [["surface", "lemma"], *(["مد", lemma] for lemma in lemmas)]))
    assert len(set(column(data, "lemma"))) == 1
    assert data.rows[0].fields["lemma"] == lemmas[0]


@pytest.mark.parametrize("features", [{"Gender": "Fem", "case": "gen"}, "Gender=Fem|Case=Gen"])
def test_features_become_columns(save, load, features):
    record = {"surface": "a", "abstract_pattern": "1A2", "features": features}
    (word,) = load(save("w.jsonl", json.dumps(record))).rows
    assert word.fields == {
        "surface": "a",
        "surface_dediac": "a",
        "pattern": "1A2",
        "gender": "fem",
        "case": "gen",
    }
    with pytest.raises(InputError, match="row 1: gender is 'masc', but 'Fem'"):
        load(save("w.jsonl", json.dumps(record | {"gender": "masc"})))


@pytest.mark.parametrize(
    ("sentence", "context"),
    [
        ("هذا كتاب.", ("هذا ", ".")),
        ("كتاب", ("", "")),
        ("الكتاب كتاب جيد", ("الكتاب ", " جيد")),
        ("هذا بكتابه", ("هذا ب", "ه")),
        ("كتاب بعد كتاب", (None, None)),
        ("قلم", (None, None)),
    ],
)
def test_a_sentence_gives_context_only_where_the_place_is_certain(save, load, sentence, context):
    data = load(save("w.csv", [["surface", "sentence"], ["كتاب", sentence]]))
    assert (data.rows[0].fields.get("before"), data.rows[0].fields.get("after")) == context
    assert ("row 2" in " ".join(data.warnings)) == (context[0] is None)


def test_an_empty_surface_is_refused_and_a_footer_is_named(save, load):
    with pytest.raises(InputError, match="row 3: `surface` is empty"):
        load(save("w.csv", "surface,pos\na,NOUN\n ,VERB"))
    assert "joins no task: row 3" in load(save("w.csv", "surface,pos\na,NOUN\nTotal: 1,")).warnings[0]


def test_repeated_ids_are_told_apart(save, load):
    data = load(save("w.csv", "id,surface,pos\n7,a,X\n7,b,X\n7#2,c,X\n,d,X"))
    assert [word.id for word in data.rows] == ["7", "7#3", "7#2", "#4"]
    assert "row 3" in data.warnings[0]


def test_a_limit_is_a_seeded_sample_in_file_order(load, registered):
    whole, small, large = (load(registered["starter-words"], limit=n) for n in (10_000, 5, 50))
    assert (whole.limit, small.limit, small.checksum) == (None, 5, whole.checksum)
    assert list(large.rows) == [word for word in whole.rows if word in large.rows]
    assert all(word in large.rows for word in small.rows)
    assert small.rows == load(registered["starter-words"], limit=5).rows != whole.rows[:5]


def test_any_changed_cell_changes_the_checksum(save, load):
    texts = [
        "surface,pos\na,X\nb,Y",
        "surface,pos\na,X\nb,X",
        "surface,pos\nb,Y\na,X",
        "surface,lemma\na,X\nb,Y",
    ]
    assert len({load(save("w.csv", text)).checksum for text in texts}) == len(texts)


@pytest.mark.parametrize(
    "stray", ["```", "~~~ csv", "<unk>", "[UNK]", "</s>", "__", "_", "#NAME?", "ك\ufffdب", "????", "---"]
)
def test_what_is_no_word_is_named_and_left_out(save, load, stray):
    rows = "surface,pos\nكتاب,NOUN\n--,PUNCT\nunk,NOUN\n"
    clean, data = load(save("clean.csv", rows)), load(save("w.csv", f"```csv\n{rows}{stray},NOUN\n```\n"))

    assert (data.checksum, len(data.rows)) == (clean.checksum, 3)
    assert f"Left out 2 rows whose `surface` is no word: row 6 ({stray!r}), row 7 ('```')." in data.warnings


def test_a_file_whose_letters_were_all_lost_is_refused(save, load):
    with pytest.raises(InputError, match=r"no `surface` is a word: row 2 .*UTF-8"):
        load(save("w.csv", "surface,pos\n????,NOUN\n"))
