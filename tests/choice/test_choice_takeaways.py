"""In each simulated world, the audit's sentences say what is true of the model, and nothing that is not."""

from dataclasses import replace

import pytest
from choice_worlds import WORLDS, analysis_of

from harness.choice.audit import Audit, Source
from harness.choice.options import ChoiceOptions
from harness.choice.records import Transcript
from harness.choice.report import scorings
from harness.choice.report.takeaways import takeaways
from harness.report.parts import parts_of
from harness.report.results import assemble

FAULTS = (
    "It answers",
    "Its accuracy depends on",
    "Reordering",
    "without the question",
    "not the label",
    "no answer",
)


def said_in(world):
    """The sentences. They need no finding's wording; results that were saved with only that give the same."""
    responses = tuple(analysis_of(WORLDS[world], 0).responses)
    source = Source(transcript=Transcript(responses=responses, asked=None), identity={}, record={})
    results = assemble([Audit("m", "d", lambda: source, ChoiceOptions()).result()], [], {})
    said = set()
    for column in ("quantity", "rests_on"):
        tables = {
            name: table.assign(**{column: ""}) if column in table else table
            for name, table in results.tables.items()
        }
        (part,) = parts_of(replace(results, tables=tables))
        said.add(" ".join(one.text for make in (takeaways, scorings.takeaways) for one in make(part)))
    (text,) = said
    return text


@pytest.mark.parametrize(
    ("world", "true", "faults"),
    [
        ("steady", "accuracy beats chance (25%). Its accuracy moves by less than 5 points with the", ()),
        ("A", "It answers A 100% of the time, so its 25% accuracy is chance.", FAULTS[:1] + FAULTS[2:4]),
        ("A unrotated", "compare chance (25%) and always answering A (50%)", ()),
        ("leaning", "right when the answer is C", FAULTS[:1]),
        ("fragile", "lower under english-instruction than under arabic-instruction", FAULTS[1:2]),
        ("options", "It does about as well without the question", FAULTS[3:4]),
        ("differing", "of its written answers are not the label", FAULTS[4:5]),
        ("cut off", "mostly because they were cut off", FAULTS[5:]),
        ("cloze fragile", "points lower than by letter", ()),
        ("bold", "next to no probability", ()),
        ("unbiased and few", "do not settle whether its accuracy depends on the position", ()),
    ],
)
def test_the_sentences_are_true_of_the_world(world, true, faults):
    said = said_in(world)

    assert true in said
    assert tuple(fault for fault in FAULTS if fault in said) == faults
