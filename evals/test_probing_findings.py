"""What the probes show about a model. Each verdict comes from a paired 95% interval."""

import pytest


@pytest.mark.finding
def test_random_split_is_optimistic(probing, interface, task, lexical_split, decide):
    """Macro-F1 is higher under the random split than with lemmas or roots held out."""
    decide(probing.findings.optimism(interface, task, lexical_split))


@pytest.mark.finding
def test_hidden_states_beat_spelling(probing, interface, task, decide):
    """On words held out from training, hidden states beat character n-grams."""
    decide(probing.findings.over_spelling(interface, task))


@pytest.mark.finding
def test_full_prompt_adds_more_than_its_pattern_line(probing, task, decide):
    """On held-out words, the full prompt beats both the free prompt and a lookup of its Pattern line."""
    decide(probing.findings.over_pattern_line(task))


@pytest.mark.finding
def test_probe_is_selective(probing, interface, task, decide):
    """The probe learns the task better than one random label per word type (Hewitt and Liang, 2019)."""
    decide(probing.findings.selectivity(interface, task))
