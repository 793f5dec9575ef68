"""How probing is reported."""

from harness.probing.report import (
    evidence,
    figures,
    further,
    further_figures,
    further_tables,
    sentences,
    tables,
    takeaways,
    terms,
    tokens,
)
from harness.report.presentation import Presentation

PRESENTATION = Presentation(
    verb="probed",
    headlines=sentences.headlines,
    takeaways=[takeaways.takeaways, tokens.takeaways, *further.TAKEAWAYS],
    terminal=tables.terminal,
    methods=sentences.methods,
    comparison_methods=sentences.comparison_methods,
    notes=sentences.notes,
    tables=tables.TABLES | tokens.TABLES | further_tables.TABLES,
    figures=figures.FIGURES | further_figures.FIGURES,
    evidence=evidence.EVIDENCE | tokens.EVIDENCE,
    tables_of_all=tokens.TABLES_OF_ALL,
    figures_of_all=figures.FIGURES_OF_ALL,
    terms=terms.TERMS,
    limits=[
        (
            "That the model uses a feature.",
            "A probe finds what a linear map can recover. Neither it nor its shuffled control changes "
            "anything inside the model, so neither shows cause or competence.",
        ),
        (
            "That held-out words are wholly new.",
            "Training and test rows with different lemmas or roots still have meanings, spellings, "
            "source texts and tokens in common.",
        ),
        (
            "Why one interface beats another.",
            "Moving the site also changes what the state has seen, and the two effects cannot be told apart.",
        ),
    ],
)
