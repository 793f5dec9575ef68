"""A label that belongs to the sentence is never scored on sentences that training has."""

import numpy as np
import planted
import pytest

from harness.core.errors import InputError, NotApplicable
from harness.probing.comparison import leading_split
from harness.probing.design import Design
from harness.probing.groups import keys_of
from harness.probing.notes import design_notes
from harness.probing.options import LEMMA, SENTENCE, ProbingOptions, PromptEntry, axes
from harness.probing.report import PRESENTATION
from harness.probing.rivals import unseen_words
from harness.probing.sentences import label_is_the_sentences
from harness.report.page import report_files
from harness.report.parts import parts_of
from harness.report.results import assemble

PROMPTS = {
    "bare": PromptEntry(template="{target}", interfaces={"alone": "target-final"}),
    "sentence": PromptEntry(template="{before}{target}{after}", interfaces={"state": "target-final"}),
}


def corpus(n_sentences=60, length=6):
    """`coin` alternates by sentence, and `gender` is drawn for each word."""
    rng, rows = np.random.default_rng(0), []
    for sentence in range(n_sentences):
        words = ["".join(rng.choice(list("abcdefghijklmnop"), 7)) for _ in range(length)]
        rows += [
            {"surface": word, "lemma": f"l{rng.integers(150)}", "gender": str(rng.choice(["f", "m"]))}
            | {"before": " ".join([*words[:n], ""]), "after": " ".join(["", *words[n + 1 :]])}
            | {"coin": "ht"[sentence % 2], "pos": "NV"[n % 2], "part": "ab"[sentence % 4 // 2]}
            | {"number": str(sentence)}
            for n, word in enumerate(words)
        ]
    return rows


def design(rows, **options):
    return Design(planted.words_of(rows), axes(ProbingOptions(**{"prompt": ["sentence"]} | options), PROMPTS))


def splits_of(made, task):
    return [case.split for case in made.cases() if case.task == task]


def test_only_splits_that_share_no_sentence_score_it_and_other_tasks_keep_their_lead():
    made = design(corpus(), task=["coin", "gender"], transfer=["pos:N:V", "part:a:b"])

    assert splits_of(made, "coin") == [SENTENCE, "a-to-b"]
    assert [unseen_words(made, task) for task in made.tasks] == [SENTENCE, LEMMA]
    assert leading_split(made) == SENTENCE, "a comparison must cover both"
    (note,) = (note for note in design_notes(made) if "belongs to the sentence" in note)
    assert "left out of random, surface-heldout, lemma-heldout and N-to-V" in note
    assert "Report sentence-heldout" in note


@pytest.mark.parametrize(("task", "prompt"), [("gender", "sentence"), ("coin", "bare")])
def test_a_words_own_label_or_a_word_alone_gets_no_other_split(task, prompt):
    made = design(corpus(), task=[task], prompt=[prompt])

    assert list(made.splits) == splits_of(made, task) == ["random", "surface-heldout", LEMMA]
    assert not any("sentence" in note for note in design_notes(made))
    with pytest.raises(NotApplicable):
        made.require(split=SENTENCE)


def test_too_few_sentences_give_no_score():
    with pytest.raises(InputError, match=r"belongs to the sentence.*too few to hold out"):
        design(corpus(4, 30), task=["coin"])


def test_a_few_stray_labels_hide_nothing_and_repeated_rows_show_nothing():
    noisy = [row | {"coin": "h"} if n % 11 == 0 else row for n, row in enumerate(corpus())]

    assert label_is_the_sentences(planted.words_of(noisy).rows, "coin")
    assert not label_is_the_sentences(planted.words_of(corpus()[::6] * 3).rows, "gender")


def test_a_respelt_token_makes_no_second_sentence_and_a_repeated_id_joins_none():
    texts = [("", "a", " b cd"), ("a b c ", "dd", ""), ("", "x", " y z")]
    rows = [dict(zip(("before", "surface", "after"), text, strict=True), sentence_id="1") for text in texts]

    assert keys_of(planted.words_of(rows).rows, "sentence") == ["a b cd", "a b cd", "x y z"]


def sentence_identity(rng, forms, width):
    directions = rng.normal(size=(len(forms), width))
    return 0.1 * planted.noise(rng, forms, width) + directions[[int(word.key("number")) for word in forms]]


def test_states_that_only_know_their_sentence_recover_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(planted, "REGISTRY", PROMPTS)
    monkeypatch.setattr("harness.probing.analysis.faults", lambda *_: [])  # Planted tokens have no context.
    asked = {"prompt": ["sentence"], "task": ["coin", "gender"], "transfer": ["pos:N:V", "part:a:b"]}
    probing = planted.probing_of(tmp_path, sentence_identity, 0, 64, planted.words_of(corpus()), **asked)

    part = parts_of(assemble([probing.result()], [], {}))[0]

    coin, _ = PRESENTATION.headlines(part)
    assert "unseen sentences" in coin.measure
    assert "recoverable" not in coin.sentence
    assert {row["resampled"] for row in part.rows("probing", task="coin")} == {"sentence"}
    seen = {row["split"]: row["sentence_seen"] for row in part.rows("probing_transfer", task="gender")}
    assert seen == {"N-to-V": 180, "a-to-b": 0}
    assert "sentence-heldout" in report_files(part.results)["report.html"].decode()
    for split in (SENTENCE, "a-to-b"):
        probing.check("no_group_key_is_shared_across_folds", split)
        probing.check("intervals_resample_whole_groups", split)
