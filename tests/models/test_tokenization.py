"""Alignment, and how prompts and labels become tokens."""

import math

import pytest
import tiny
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from tokenizers import Tokenizer as Raw
from tokenizers import models, normalizers, pre_tokenizers, processors
from transformers import ByT5Tokenizer, PreTrainedTokenizerFast

from harness.core.errors import InputError
from harness.core.templates import Template
from harness.data.examples import Encoding, Target
from harness.data.records import Word
from harness.data.requests import Request
from harness.models.local.alignment import align
from harness.models.local.answering import answer
from harness.models.local.engine import Engine
from harness.models.local.tokenization import Tokenizer
from harness.probing.prompts import targets
from harness.runtime.settings import configure


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return Template(configure({}, tmp_path_factory.mktemp("empty"))[1].prompts["full"].template)


def example_of(tokenizer, template, surface, context=None):
    fields = dict.fromkeys(("surface", "surface_dediac", "lemma", "root", "pattern"), surface)
    return Tokenizer(tokenizer, "tiny", context).examples(targets(template, [Word(id="7", fields=fields)]))[0]


def pieces_tokenizer(pieces, pre_tokenizer=None):
    raw = Raw(models.Unigram([("<unk>", 0), *((piece, -1) for piece in pieces)], unk_id=0))
    if pre_tokenizer:
        raw.pre_tokenizer = pre_tokenizer
    return PreTrainedTokenizerFast(tokenizer_object=raw)


def text_of(tokenizer, example):
    return tokenizer.decode(
        [example.encoding.ids[index] for index in example.tokens], clean_up_tokenization_spaces=False
    )


def test_the_target_is_the_token_lines_occurrence(tokenizer, full):
    target = example_of(tokenizer, full, "كتاب").target

    assert target.prompt[: target.start] == "Arabic morphology token probe.\nSurface: كتاب\nToken: "
    assert target.prompt.encode()[slice(*target.byte_span)].decode() == target.text == "كتاب"


def test_byte_pieces_of_one_character_all_belong(full):
    bytes_only = tiny.byte_tokenizer(vocab_size=258)

    example = example_of(bytes_only, full, "قلم")

    assert len(example.tokens) == 6
    assert text_of(bytes_only, example) == "قلم"
    assert example.encoding.pieces[example.tokens[-1] + 1] == "Ċ"


def test_a_lone_marker_that_borrows_the_first_characters_offsets_belongs():
    tokenizer = pieces_tokenizer(["▁", "يد"], pre_tokenizers.Metaspace())

    assert example_of(tokenizer, Template("{target}"), "يد").pieces == ["▁", "يد"]


def test_a_merged_space_or_newline_belongs_and_is_recorded():
    tokenizer = pieces_tokenizer([":", " ي", "د\n", "."])

    example = example_of(tokenizer, Template(": {target}\n."), "يد")

    assert example.pieces == [" ي", "د\n"]
    assert example.spill == (" ", "\n")


@pytest.mark.parametrize(
    ("offsets", "cause"),
    [
        ([(0, 0)] * 5, "zero-width"),
        ([(0, 1), (1, 2), (2, 3), (3, 3), (3, 4)], "zero-width"),
        ([(0, 1), (1, 2), (2, 3), (0, 0), (3, 4)], "zero-width"),
        ([(0, 1), (1, 2), (1, 2), (3, 4), (3, 4)], "without a token"),
        ([(0, 1), (1, 2), (3, 4), (2, 3), (3, 4)], "those that overlap"),
    ],
)
def test_false_offsets_are_refused_by_row_and_tokenizer(offsets, cause):
    encoding = Encoding(ids=(1, 2, 3, 4, 5), pieces=tuple("abcde"), offsets=tuple(offsets))

    with pytest.raises(InputError, match=f"Row 7: .*tokenizer of odd .*{cause}"):
        align(Target(prompt=":يد.", start=1, end=3, id="7"), encoding, "odd")


def test_a_tokenizer_without_offsets_is_refused_by_name(full):
    with pytest.raises(InputError, match=r"ByT5Tokenizer.* no character offsets"):
        example_of(ByT5Tokenizer(), full, "يد")


def test_a_word_that_the_tokenizer_composes_is_aligned(full):
    composing = tiny.byte_tokenizer(normalizer=normalizers.NFC())

    example = example_of(composing, full, "\u0645\u0644\u0627\u0654")

    assert example.encoding.offsets[example.tokens[-1]][1] == example.target.end - 1
    assert text_of(composing, example).strip() == "\u0645\u0644\u0623"


@pytest.mark.parametrize("trim_offsets", [False, True])
@pytest.mark.parametrize("surface", ["عبد  الله", "{}", "{lemma}", "\u200fيد\u200e", "</s>"])
def test_odd_text_stays_text(full, surface, trim_offsets):
    tokenizer = tiny.byte_tokenizer(trim_offsets=trim_offsets)

    example = example_of(tokenizer, full, surface)

    assert text_of(tokenizer, example).strip() == example.target.text == surface
    assert tokenizer.eos_token_id not in example.encoding.ids


texts = st.text(st.sampled_from("كتابقلمأإَُّ aZ9{}\n\u200f€😀"), max_size=12)


@given(before=texts, surface=texts, after=texts)
def test_target_tokens_spell_the_target_and_no_fewer_do(tokenizer, before, surface, after):
    assume(surface.strip())
    target = Target(prompt=before + surface + after, start=len(before), end=len(before + surface))

    (example,) = Tokenizer(tokenizer, "tiny", None).examples([target])

    ids, tokens = example.encoding.ids, example.tokens
    assert surface in text_of(tokenizer, example)
    assert not tokenizer.decode(ids[1 : tokens[-1]]).startswith(before + surface)
    assert not tokenizer.decode(ids[tokens[0] + 1 :]).endswith(surface + after)


def test_an_appended_end_token_is_not_the_prompts_last(full):
    tokenizer = tiny.byte_tokenizer()
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)]
    )

    assert example_of(tokenizer, full, "يد").encoding.pieces[-1] == "."


def test_a_prompt_longer_than_the_context_is_refused_by_id(tokenizer, full):
    with pytest.raises(InputError, match=r"Row 7 needs \d+ tokens.* context of 10"):
        example_of(tokenizer, full, "يد", context=10)
    with pytest.raises(InputError, match=r"Prompt q7 needs 13 tokens"):
        Tokenizer(tokenizer, "tiny", 12).queries([Request(id="q7", text="~" * 9, chat=False)])


@pytest.mark.parametrize("chat", [True, False])
def test_there_is_one_bos(tokenizer, chat):
    (query,) = Tokenizer(tokenizer, "tiny", None).queries([Request(id="q", text="يد", chat=chat)])

    assert query.prompt[0] == tokenizer.bos_token_id
    assert query.prompt.count(tokenizer.bos_token_id) == 1
    assert ("[assistant]" in tokenizer.decode(query.prompt)) == chat


def test_labels_are_tokenized_in_context_and_counted_once():
    tokenizer = pieces_tokenizer(["▁x", ":", "▁B", "B", ":A", "▁A", "A"], pre_tokenizers.Metaspace())
    request = Request(id="q", text="x:", labels=(("A", " A"), ("B", " B", "BB")), chat=False)

    (query,) = Tokenizer(tokenizer, "tiny", None).queries([request])

    spelt = [
        {tuple(tokenizer.convert_ids_to_tokens(list(tokens))) for tokens in label} for label in query.labels
    ]
    assert spelt == [{("▁A",)}, {("B",), ("▁B",)}]


def test_a_label_has_the_raw_mass_of_all_its_spellings():
    tokenizer = pieces_tokenizer(["x", "A", "B", " A", " B"])
    model = tiny.tiny_model("gpt2", vocab_size=6, tie_word_embeddings=False)
    model.lm_head = torch.nn.Linear(32, 6)
    model.lm_head.weight.data.zero_()
    model.lm_head.bias.data = torch.tensor([0.05, 0.046, 0.002, 0.001, 0.001, 0.9]).log()
    wrapped = Tokenizer(tokenizer, "tiny", None)
    request = Request(id="q", text="x", labels=(("A", " A"), ("B", " B")), max_tokens=0)

    (group,) = answer(Engine(model, packed=True, threads=1), wrapped, wrapped.queries([request]))

    assert list(map(math.exp, group[0].logprobs)) == pytest.approx([0.003, 0.901], rel=1e-4)


def test_an_unknown_piece_is_recorded_as_unknown():
    example = example_of(pieces_tokenizer(["ي"]), Template("{target}"), "يد")

    assert example.pieces == ["ي", "<unk>"]


def test_every_prompt_that_is_too_long_is_named(tokenizer):
    requests = [Request(id=f"q{n}", text="~" * length, chat=False) for n, length in enumerate([20, 2, 30])]

    with pytest.raises(InputError, match=r"Prompt q0 needs 24 tokens.*Also too long: q2\."):
        Tokenizer(tokenizer, "tiny", 12).check(requests)
