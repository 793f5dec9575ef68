"""Work that extraction 1 stored is reused where it is provably the same, and always opens."""

import copy

import pytest
import tiny
from tokenizers import processors

from harness.data.examples import Target
from harness.data.requests import Request
from harness.models.local.loading import Loader
from harness.probing import bundle_checks
from harness.probing.prompts import without_tails

TARGETS = {"prompt": [Target(prompt="Token: يد\nEnd.", start=7, end=9, id="1")]}
WORK = {
    "states": lambda model: model.bundle(TARGETS),
    "likelihoods": lambda model: model.answer([Request(id="q", text="يد", labels=(("A",),), max_tokens=0)]),
    "text": lambda model: model.answer([Request(id="q", text="يد")]),
}


def bos_in_the_template_alone(tokenizer):
    tokenizer.backend_tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)


def dated(tokenizer):
    tokenizer.chat_template += "{{ strftime_now('%d') }}"


def always_thinking(tokenizer):
    tokenizer.chat_template += "<think>"


def dropping_system_prompts(tokenizer):
    skip = "{% set messages = messages | rejectattr('role', 'eq', 'system') | list %}"
    tokenizer.chat_template = skip + tokenizer.chat_template


def refusing_system_prompts_and_dropping_examples(tokenizer):
    refuse = "{{ raise_exception('no') if messages[0].role == 'system' }}"
    tokenizer.chat_template = refuse + "{% set messages = messages[-1:] %}" + tokenizer.chat_template


@pytest.fixture
def store_as_extraction_1(local, monkeypatch):
    def store(folder):
        with monkeypatch.context() as earlier:
            earlier.setattr("harness.models.local.lookup.EXTRACTION", 1)
            earlier.setattr(Loader, "_unchanged", lambda _loader: [])
            for work in WORK.values():
                work(local(folder))

    return store


def records(model):
    return {kind: work(model) and model.record() for kind, work in WORK.items()}


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        (id, {"states", "likelihoods"}),
        (bos_in_the_template_alone, set()),
        (dated, {"states"}),
        (refusing_system_prompts_and_dropping_examples, {"states"}),
        (dropping_system_prompts, {"states"}),
        (always_thinking, {"states"}),
    ],
)
def test_only_what_is_unchanged_is_reused(
    local, store_as_extraction_1, tmp_path, tokenizer, change, reused, said
):
    change(tokenizer := copy.deepcopy(tokenizer))
    store_as_extraction_1(folder := tiny.save(tmp_path / "model", tokenizer=tokenizer))

    opened, run = records(local(folder, stored_only=True)), records(local(folder))

    assert all(
        record["extraction"] == 1 and "earlier version" in record["older"] for record in opened.values()
    )
    assert {kind for kind, record in run.items() if record["extraction"] == 1} == reused
    assert not any("older" in record for record in run.values())
    assert "so it is made again" in said.getvalue()


def test_the_tokenizer_vouches_for_an_older_store_once(
    local, store_as_extraction_1, tiny_folder, monkeypatch
):
    store_as_extraction_1(tiny_folder)
    local(tiny_folder).bundle(TARGETS)
    monkeypatch.setattr("harness.models.local.loading.Loader", None)

    for model in (local(tiny_folder), local(tiny_folder, stored_only=True)):
        assert model.bundle(TARGETS).model.identity["extraction"] == 1
        assert "older" not in model.record()


def test_a_bundle_of_whole_sentences_serves_for_the_cut_ones(local, tiny_folder):
    whole = [Target(prompt="يد في الباب الكبير هنا الآن", start=0, end=2, id="1")]
    cut = {"sentence": without_tails(whole)}
    local(tiny_folder).bundle({"sentence": whole})

    bundle = local(tiny_folder, stored_only=True).bundle(cut)

    assert cut["sentence"][0].tail
    assert (
        bundle_checks.faults(bundle, cut)
        == bundle_checks.departures(bundle, cut, "sentence", slice(-1))
        == []
    )
