"""Words in the layouts of published morphology sets, and --where."""

import json

import pytest

from harness.core.errors import InputError
from harness.data.options import DataEntry, DataOptions
from harness.data.sources import kind_of, load_words

INDEXED = [
    '" قال ولد إن ولد جاء\tولد\t4\tAcc',
    'جاء ولد "\tولد\t1\tNom',
    '" نام ولد "\tولد\t2\tNom',
]


def read(path, text=None, **options):
    if text is not None:
        path.write_text(text, "utf-8")
    entry, stated = DataEntry(path=str(path)), DataOptions(**options)
    assert kind_of(entry, stated) == "words"
    return load_words(entry, stated)


@pytest.mark.parametrize(
    ("header", "options"),
    [([], {}), (["Sentence\tWord\tIndex\tLabel"], {}), ([], {"header": "sentence,surface,index,label"})],
)
def test_quotation_marks_of_an_unquoted_file_are_text_and_the_index_places_the_word(
    tmp_path, header, options
):
    words = read(tmp_path / "train.tsv", "\r\n".join([*header, *INDEXED, ""]), **options).rows

    assert [(word.fields["before"], word.fields["after"], word.key("label")) for word in words] == [
        ('" قال ولد إن ', " جاء", "Acc"),
        ("جاء ", ' "', "Nom"),
        ('" نام ', ' "', "Nom"),
    ]


def test_a_spreadsheets_quoting_of_the_same_rows_reads_the_same(tmp_path):
    quoted = [
        '"{}"\t{}'.format(line.split("\t")[0].replace('"', '""'), line.partition("\t")[2]) for line in INDEXED
    ]

    assert (
        read(tmp_path / "a.tsv", "\n".join(quoted)).checksum
        == read(tmp_path / "b.tsv", "\n".join(INDEXED)).checksum
    )


def test_an_index_may_count_from_one_and_a_row_number_is_no_index(tmp_path):
    from_one = read(tmp_path / "a.csv", "sentence,surface,index\na b a,a,3\na c a,a,1\nc b,b,2\n")
    numbered = read(tmp_path / "b.csv", "sentence,surface,index\na b a,a,0\nc d a,a,1\nb c,b,2\n")

    assert [word.fields["before"] for word in from_one.rows] == ["a b ", "", "c "]
    assert [word.fields.get("before") for word in numbered.rows] == [None, "c d ", ""]


def test_unimorph_tags_become_columns(tmp_path):
    rows = [
        "كتب\tتكتب\tV;IPFV;FEM;SG;3",
        "",
        "بيت\tبيوتنا\tN;PL;PSS(1,SG);LGSPEC1",
        "كتب\tكاتب\tV.PTCP;MASC;FEM",
    ]

    data = read(tmp_path / "arz", "\n".join(rows))

    labels = [
        {k: v for k, v in word.fields.items() if k not in ("lemma", "features") and "surface" not in k}
        for word in data.rows
    ]
    assert labels == [
        {"pos": "VERB", "aspect": "ipfv", "gender": "fem", "number": "sg", "person": "3"},
        {"pos": "NOUN", "number": "pl"},
        {"pos": "VERB", "verbform": "ptcp"},
    ]
    assert "PSS(…) (1), LGSPEC1 (1), MASC+FEM (1)" in " ".join(data.warnings)


def test_a_files_own_columns_win_over_its_tags(tmp_path):
    (word,) = read(tmp_path / "a.csv", "surface,pos,tags\nbooks,N,N;PL\n").rows

    assert [word.key(name) for name in ("pos", "number", "tags")] == ["N", "pl", "N;PL"]


def test_the_lists_of_a_json_object_are_one_table_of_words(tmp_path):
    def form(word):
        return {"root": "ك.ت.ب", "template": "فاعل", "base_form": word, "full_form": f"ال{word}"}

    lists = {"stats": {"rows": 3}, "real": [form("كاتب"), form("لاعب")], "nonce": [form("تادغ")]}

    words = read(tmp_path / "forms.json", json.dumps(lists)).rows

    assert [word.key("list") for word in words] == ["real", "real", "nonce"]
    assert [words[2].key(name) for name in ("surface", "lemma", "pattern")] == ["التادغ", "تادغ", "فاعل"]


WORDS = "surface,pos,variety\na,NOUN,Gulf\nb,VERB,Gulf\nc,ADJ,Gulf\nd,NOUN,Levant\n"


def test_where_takes_any_value_of_each_column_and_keeps_ids(tmp_path):
    whole = read(tmp_path / "a.csv", WORDS)

    part = read(tmp_path / "a.csv", where=["POS=noun", "pos=ADJ", "variety=gulf"])

    assert [word.id for word in part.rows] == ["1", "3"]
    assert part.checksum != whole.checksum
    assert part.warnings[-1].endswith("2 of 4.")


def test_where_comes_before_the_limit_for_questions_too(tmp_path, load):
    rows = [f"q{n},x,y,A,{'ab'[n % 2]}" for n in range(20)]
    (path := tmp_path / "q.csv").write_text("\n".join(["question,A,B,answer,subject", *rows]))

    data = load(path, where=["subject=b"], limit=5)

    assert [question.extra["subject"] for question in data.rows] == ["b"] * 5


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (["dialect=gulf"], "no column 'dialect'. There are: surface, pos, variety"),
        (["pos=NOUN", "pos=verbs"], "no row has the pos 'verbs'. There are: 'NOUN'"),
        (["pos=VERB", "variety=Levant"], "no row where pos is 'VERB' and variety is 'Levant'"),
    ],
)
def test_where_refuses_what_matches_nothing(tmp_path, where, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.csv", WORDS, where=where)


def test_the_public_probing_sets_are_read_whole(public_data):
    cases, forms = (
        read(public_data / "probes" / name) for name in ("case_noun", "productivity_dataset.json")
    )

    assert [sum(word.key("split") == one for word in cases.rows) for one in ("train", "dev", "test")] == [
        2001,
        201,
        201,
    ]
    assert all(len(word.fields["before"].split()) == int(word.key("index")) for word in cases.rows)
    assert len(forms.rows) == 490


@pytest.mark.parametrize(
    ("row", "before", "warning"),
    [
        ("ذهب الرجل ليشتري فضة وذهب,ذهب,4", "ذهب الرجل ليشتري فضة و", None),
        ("ذهب الرجل ليشتري فضة وذهب,ذهب,2", None, "shown without their sentences"),
        ("ذهب الرجل ليشتري ذَهَب,ذهب,3", None, "shown without their sentences"),
        ("ثم ذهب الرجل,ذهب,9", "ثم ", "the only place"),
        ("ذهب ثم ذهب,ذهب,", None, "fill in `index`"),
    ],
)
def test_an_index_is_followed_into_a_token_or_its_row_is_named(tmp_path, row, before, warning):
    data = read(tmp_path / "a.csv", f"sentence,surface,index\na b a,a,2\nc d,c,0\n{row}\n")

    assert data.rows[-1].fields.get("before") == before
    assert [warning in said and " 4" in said for said in data.warnings] == [True] * bool(warning)
