"""Continuations score as a plain forward scores them, and samples do not depend on their batch."""

from collections import Counter
from dataclasses import replace

import pytest
import tiny
import torch
from test_engine import PACKED, PADDED, engine_for, every_architecture

from harness.core.errors import InputError
from harness.data.requests import Request
from harness.models.local import engine as engine_module
from harness.models.local import reference
from harness.models.local.answering import answer
from harness.models.local.generation import Decoder
from harness.models.local.tokenization import Tokenizer
from harness.store.replies import request_key

SHOTS = (("Question: one and one make?\nAnswer:", "two"),) * 2
CLOZE = [
    Request.likelihood_of((" كتاب", " كتاب جديد", " قلم", " قلم"), after="السؤال: ماذا؟\nالإجابة:", id="a"),
    Request.likelihood_of(("x", "yes, a much longer one"), after="Answer: ", id="b"),
    Request.likelihood_of(("The cats sleep.", "The cats sleeps."), id="c"),
    *(replace(Request.likelihood_of((" 4", " 5"), after=f"{n}?", id=n), shots=SHOTS) for n in "de"),
]


def replies(engine, tokenizer, requests):
    wrapped = Tokenizer(tokenizer, "tiny", None)
    found = {i: r for group in answer(engine, wrapped, wrapped.queries(requests)) for i, r in group.items()}
    return [found[index] for index in range(len(requests))]


@torch.no_grad()
def plain_sum(model, tokenizer, context, continuation):
    whole, start = tokenizer.encode(context + continuation), len(tokenizer.encode(context.rstrip()))
    table = model(torch.tensor([whole[:-1]])).logits[0].log_softmax(-1)
    return sum(table[place - 1, whole[place]].item() for place in range(start, len(whole)))


@every_architecture
def test_sums_equal_a_plain_forward_with_few_logits_held(name, tokenizer, monkeypatch):
    monkeypatch.setattr(engine_module, "_CPU_LOGITS", 16 * 400)
    model, rows = (PACKED | PADDED)[name](), []
    expected = [[plain_sum(model, tokenizer, r.plain(), one) for one in r.continuations] for r in CLOZE]
    engine = engine_for(model, threads=1)
    model.get_output_embeddings().register_forward_hook(lambda _m, _a, out: rows.append(out.shape[-2]))

    found = replies(engine, tokenizer, CLOZE)

    assert [list(reply.logprobs) for reply in found] == [pytest.approx(one, abs=1e-3) for one in expected]
    assert max(rows) == 16
    queries = Tokenizer(tokenizer, "tiny", None).queries(CLOZE)
    for index, alone in reference.logprobs(engine, queries).items():
        assert alone == pytest.approx(expected[index], abs=1e-3)


def test_a_continuation_that_merges_with_the_prompt_is_scored_whole(tokenizer):
    assert len(tokenizer.tokenize("Token")) == 1
    (query,) = Tokenizer(tokenizer, "tiny", None).queries(
        [Request.likelihood_of(("n",), after="Toke", id="a")]
    )
    assert tokenizer.decode(list(query.continuations[0].scored)) == "Token"


def test_an_empty_prompt_is_the_start_token_where_the_tokenizer_adds_none():
    bare = tiny.byte_tokenizer()
    bare.backend_tokenizer.post_processor = None
    (query,) = Tokenizer(bare, "tiny", None).queries([Request.likelihood_of(("a b",), id="a")])
    assert query.continuations == (((bare.bos_token_id, *bare.encode("a b")), 1),)


def test_a_continuation_past_the_context_is_refused_by_id(tokenizer):
    checked, long = Tokenizer(tokenizer, "tiny", 1100), ("7 " * 999,)
    with pytest.raises(InputError, match="Prompt long needs"):
        checked.check([CLOZE[0], replace(CLOZE[0], continuations=long, id="long")])
    assert checked.is_counted_out(Request.likelihood_of(long, id="a whole sentence"))


@pytest.mark.parametrize(("name", "max_tokens"), [("llama", 6), ("llama", 10), ("bloom", 6)])
def test_samples_follow_their_seed_and_not_their_batch(name, max_tokens, tokenizer):
    make = (PACKED | PADDED)[name]
    requests = [
        Request(id="", text=text, max_tokens=max_tokens, temperature=1.0, seed=seed)
        for text in ("one", "two", "a longer question")
        for seed in range(3)
    ]

    together = replies(engine_for(make(), budget=2000), tokenizer, requests)

    assert len({reply.text for reply in together}) == len(set(map(request_key, requests))) == 9
    alone = engine_for(make(), threads=1, budget=1)
    assert [replies(alone, tokenizer, [request])[0] for request in requests] == together


def test_draws_follow_the_softmax_at_their_temperature(tokenizer):
    requests = [Request(id="", text=str(n), temperature=2.0, chat=False) for n in range(4000)]
    logits = torch.tensor([2.0, 0.0, -2.0, -torch.inf])

    decoder = Decoder(Tokenizer(tokenizer, "tiny", None).queries(requests))
    drawn = Counter(decoder.next_tokens(range(4000), logits.expand(4000, -1)))

    assert [drawn[n] / 4000 for n in range(4)] == pytest.approx((logits / 2).softmax(0).tolist(), abs=0.025)
