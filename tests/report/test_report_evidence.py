import pytest

from harness.choice.analysis import Analysis
from harness.choice.examples import choice_examples
from harness.choice.records import Response
from harness.probing.report.token_texts import token_texts
from harness.report.evidence import LONGEST_TEXT, MOST_EXAMPLES, MOST_ROWS, Evidence, Example
from harness.report.parts import parts_of
from harness.report.sections import _evidence, section_of


def exhibit(part, name):
    (found,) = (one for one in section_of(part, [], None).exhibits if one.anchor.endswith(f"--{name}"))
    return found


@pytest.mark.parametrize(
    ("pieces", "word", "texts"),
    [
        ("ĠØ§ÙĦ ØŃ Ø ¶", "الحض", "␣ال ح ض¹ ض²"),
        ("ĠÙ ĥØ § ÙĨ", "كان", "␣ك¹ ك²ا¹ ا² ن"),
        ("» Ø¨", "ب", "\ufffd ب"),
        ("▁ال كتاب", "الكتاب", "␣ال كتاب"),
        ("▁ <0xD8> <0xB6> د", "ضد", "␣ ض¹ ض² د"),
        ("<0xE4> <0xB8> <0xAD>", "中", "中¹ 中² 中³"),
        ("ال ##كتاب", "الكتاب", "ال كتاب"),
        ("Ġcaf Ã©", "café", "␣caf é"),
        ("caf é", "café", "caf é"),
        ("caf ##e", "cafe", "caf e"),
        ("da ğ", "dağ", "da ğ"),
    ],
)
def test_tokens_appear_as_text(pieces, word, texts):
    assert token_texts(pieces.split(), word) == texts.split()


def test_the_questions_shown_are_those_whose_answers_change_and_each_answer_is_its_own():
    said = {"steady": "AAAA", "split": "ABAB", "once": "AAA?", "never": "BBBB"}
    responses = [
        Response(audit="own", id=id, variant=f"v{n}", n_options=2, gold=0, text=text, prompt=f"{id} {n}")
        for id, texts in said.items()
        for n, text in enumerate(texts)
    ]
    rows = list(choice_examples(Analysis(responses, "unambiguous", 0.05)))

    assert [(row["prompt"], row["response"]) for row in rows] == [
        (f"{id} {n}", text) for id in ("split", "once") for n, text in enumerate(said[id])
    ]
    assert [row["by_text"] for row in rows] == [*"ABABAAA", "unparsed: no label"]


def test_a_question_is_shown_with_its_prompts_and_answers_under_each_variant(whole):
    (example, table), _ = exhibit(parts_of(whole)[1], "questions").examples
    responses = whole.tables["responses"]
    own = responses[(responses.id == example.title.split()[1]) & (responses.audit != "option-position")]

    assert table.column("variant") == list(own.variant)
    assert list(example.folded.values()) == list(own.prompt)
    assert own.question.iloc[0] in example.facts.values()
    assert [cell[0] for cell in table.column("by likelihood")] == [
        "ABCDE"[logprobs.index(max(logprobs))] for logprobs in own.logprobs
    ]


def test_the_wrong_words_are_wrong_and_the_confusions_add_up(whole):
    part = parts_of(whole)[0]
    made = whole.tables["probing_predictions"].query(
        "interface == 'target-final' and split == 'lemma-heldout'"
    )
    for name in ("errors", "confusions"):
        for row in exhibit(part, name).table.rows:
            own = made[(made.task == row["task"]) & (made.gold == row["correct"])]
            own = own[(own.predicted == row["predicted"]) & (own.surface == row.get("word", own.surface))]
            assert row["correct"] != row["predicted"]
            assert len(own) == int(row["rows"])


def test_evidence_is_bounded_whatever_a_kind_gives(whole):
    part, rows = parts_of(whole)[0], [{"text": "x" * 9999}] * 999
    table = _evidence("", Evidence("", lambda _: rows, ""), part).table
    many = [Example(title="", facts=rows[0], rows=rows)] * 99
    examples = _evidence("", Evidence("", lambda _: many, ""), part).examples

    assert (len(table.rows), table.caption) == (MOST_ROWS, f"The first {MOST_ROWS} rows.")
    assert len(examples) == MOST_EXAMPLES
    assert max(len(table.rows[0]["text"]), len(examples[0][0].facts["text"])) <= LONGEST_TEXT
