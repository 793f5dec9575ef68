"""The shapes in which benchmarks are distributed, each brought to a question, its options and a key.

A shape is a function of a table that has the names of `layouts`. It returns None for another shape's table.
"""

from harness.data.questions.shapes import benchmarks, copa, exports, keyless, optionless
from harness.data.questions.shapes.shape import Shaped
from harness.data.tables import Table

SHAPES = (
    benchmarks.arabic_mmlu,
    benchmarks.belebele,
    benchmarks.arab_culture,
    benchmarks.nested_question,
    copa.copa,
    benchmarks.hellaswag,
    benchmarks.story_cloze,
    keyless.marked_options,
    keyless.right_and_wrong,
    benchmarks.mmlu_pro,
    benchmarks.framed_query,
    benchmarks.by_headings,
    benchmarks.exams,
    optionless.options_in_the_question,
    optionless.yes_or_no,
)
"""In the order in which they are tried."""


def shaped(table: Table) -> Shaped:
    """The table in the first shape that fits it, or as it is."""
    table = exports.with_keys(exports.unflattened(table))
    found = (shape(table) for shape in SHAPES) if table.rows else ()
    return next(filter(None, found), Shaped(table))
