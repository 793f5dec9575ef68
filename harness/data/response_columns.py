"""The names that people give to the columns of a responses file."""

from collections.abc import Collection

from harness.data.layouts import question_columns, renamed

_KEYS = {"answer": "correct_answer answer_key gold_answer ground_truth gold target label"}
_RESPONSES = {
    # The raw text comes before a label that someone read from it.
    "response": "model_response model_output model_outputs generated_text raw_output completion "
    "model_answer predicted_answer prediction predicted pred",
    "id": "question_id",
}


def response_columns(names: list[str]) -> list[str]:
    """Our names for a responses file's columns. One that has `response` and `answer` is left as it is."""
    return renamed(names, _KEYS if "response" in names or "logprobs" in names else _KEYS | _RESPONSES)


def has_responses(names: Collection[str]) -> bool:
    """Whether a table is of responses. With options in columns, a `model_answer` may be an exam's own."""
    if {"response", "logprobs", "resps", "filtered_resps"} & set(names):
        return True
    lists_options = {"choices", "b"} & set(question_columns(list(names)))
    return not lists_options and {"response", "answer"} <= set(response_columns(list(names)))
