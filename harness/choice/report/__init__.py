"""How the multiple-choice audit is reported."""

from harness.choice.report import (
    causes,
    evidence,
    figures,
    other_tools,
    parallel,
    scorings,
    sentences,
    tables,
    takeaways,
    terms,
)
from harness.report.presentation import Presentation

PRESENTATION = Presentation(
    verb="audited",
    headlines=sentences.headlines,
    takeaways=[takeaways.takeaways, scorings.takeaways, other_tools.takeaways, parallel.takeaways],
    asked_for={"Accuracy by slice, with 95% intervals": takeaways.slices},
    terminal=tables.terminal,
    methods=sentences.methods,
    comparison_methods=lambda _: (
        "Differences in accuracy have 95% score intervals (after Tango, 1998), with a question, its"
        " copies and its translations as one cluster. Unparsed answers counted as wrong."
    ),
    cause_of_gain=causes.cause_of_gain,
    tables=tables.TABLES | scorings.TABLES | other_tools.TABLES | parallel.TABLES,
    figures=figures.FIGURES | scorings.FIGURES,
    evidence=evidence.EVIDENCE | scorings.EVIDENCE,
    figures_of_all=figures.FIGURES_OF_ALL,
    terms=terms.TERMS,
    limits=[
        (
            "A ranking, or a judgement on a benchmark.",
            "The audit tells how far one model's score moves with the way its questions are put. It "
            "does not order models, and a moving score does not make the benchmark invalid.",
        ),
    ],
)
