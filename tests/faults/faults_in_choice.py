"""Faults in counting multiple-choice answers."""

from dataclasses import replace

from fault_planting import choice_fault, patch

METRICS = "metrics_follow_from_the_responses"


@choice_fault("every_prompt_has_exactly_one_response", "has 0 responses")
def response_dropped():
    @patch("choice.live:Transcript")
    def without_the_last(transcript, responses, **more):
        return transcript(responses=responses[:-1], **more)


@choice_fault(METRICS, "by likelihood: .* and the responses give")
def least_likely_label_chosen():
    @patch("choice.answers:reading")
    def as_if_losses(reading, response, *more):
        return reading(replace(response, logprobs=tuple(-p for p in response.logprobs)), *more)


@choice_fault(METRICS, "semantic_consistency is")
def consistency_compares_letters():
    @patch("choice.metrics:_consistencies")
    def by_letter(consistencies, answers):
        answers = type(answers)(
            [replace(r, order=sorted(r.order)) for r in answers.responses], answers.scoring, ""
        )
        return consistencies(answers)
