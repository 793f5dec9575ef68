"""Whether the measurement is sound, worked out from the records. Each check lists what it found wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from harness.choice import score_checks
from harness.choice.labels import LATIN, shows_options
from harness.choice.options import ParserName
from harness.choice.parser import read_response
from harness.choice.records import Response, Transcript
from harness.choice.variants import CLOZE, LEADERBOARD, ROTATED, Order, normalize, variant_named
from harness.core.checks import Check
from harness.core.errors import NotApplicable
from harness.core.evaluation import Evaluation
from harness.core.grouping import by_key
from harness.data.messages import quoted, some

if TYPE_CHECKING:
    from harness.choice.analysis import Analysis


def unreadable(responses: Sequence[Response], parser: ParserName, tolerance: float) -> list[str]:
    """Strict prompts with no readable label, if there are more than the tolerance allows."""
    strict = [response for response in responses if response.strict and response.text is not None]
    if not strict:
        raise NotApplicable("no text answers a strict prompt")
    unparsed = [response for response in strict if isinstance(read_response(response, parser), str)]
    if (rate := len(unparsed) / len(strict)) <= tolerance:
        return []
    samples = some((f"{quoted(response.text or '')} to {response}" for response in unparsed), 3)
    return [
        f"{len(unparsed):,} of {len(strict):,} strict prompts ({rate:.2%}; tolerance {tolerance:g}) got no "
        f"readable label: {samples}. Use --likelihood-only for a base model, raise --max-tokens if answers "
        "are cut off, keep the chat template on, or accept and record a rate with --parse-tolerance."
    ]


def unmatched(transcript: Transcript) -> list[str]:
    """Prompts with no response or with several, and responses to no prompt."""
    # A server that will not give likelihoods has still responded, and its note says why.
    answered = Counter(
        r.key for r in transcript.responses if r.text is not None or r.logprobs or r.note or r.error
    )
    if answered.keys() == (asked := set(transcript.asked)) and answered.total() == len(asked):
        return []
    faults = [(key, f"has {answered[key]} responses") for key in transcript.asked if answered[key] != 1]
    faults += [(key, "has a response but no prompt") for key in answered if key not in asked]
    return [f"question {id!r}{variant and f' ({variant})'} {fault}" for (_, id, variant), fault in faults]


def unbalanced(responses: Sequence[Response]) -> list[str]:
    """Questions of the position audit whose correct answer is not once under each label."""
    questions = by_key((r.trial, r) for r in responses if r.audit == ROTATED.audit)
    if not questions:
        raise NotApplicable("there is no option-position audit")
    return [
        f"question {id!r} has {found[0].n_options} options and its answer under "
        + ", ".join(sorted(LATIN[response.gold] for response in found))
        for id, found in questions.items()
        if any(sorted(r.gold for r in found) != list(range(response.n_options)) for response in found)
    ]


def altered(responses: Sequence[Response]) -> list[str]:
    """Prompts that do not show their question and options, or whose answer is not the original one."""
    questions = by_key((r.id, r) for r in responses if r.options and r.order)
    if not questions:
        raise NotApplicable("the responses come without their options and the order of them")
    return [
        f"{response} {fault}"
        for found in questions.values()
        for response in found
        for fault in _alterations(response, found[0])
    ]


def _alterations(response: Response, first: Response) -> Iterator[str]:
    ours, theirs = variant_named(response.variant), variant_named(first.variant)
    spell = _loosely if ours.normalized or theirs.normalized else str
    if sorted(response.order or ()) != list(range(len(response.options))):
        yield f"has the order {response.order}, which is no permutation of its options"
        return
    if (response.order or ())[response.gold] != (first.order or ())[first.gold]:
        yield f"maps its answer to another option than {first.variant} does"
    if response.answer_text and spell(response.options[response.gold]) != spell(response.answer_text):
        yield f"marks {quoted(response.options[response.gold])} correct, not {quoted(response.answer_text)}"
    if "other" in (ours.factor, theirs.factor):
        return  # A recorded variant of unknown kind may rightly reword or lay out anything.
    if response.prompt and not (response.question in response.prompt and _lists_options(response)):
        yield "has a prompt that does not show its question and options as recorded"
    if CLOZE in (ours, theirs):
        return  # It may join the question and its options into sentences.
    options, firsts = (_original_options(r.order, r.options) for r in (response, first))
    if options != firsts and list(map(spell, options)) != list(map(spell, firsts)):
        yield f"has other options than {first.variant}, once their order is undone"
    hidden = ours.hides_question or theirs.hides_question
    if not hidden and spell(response.question) != spell(first.question):
        yield f"has another question than {first.variant}"


def _lists_options(response: Response) -> bool:
    """Whether the prompt has the options in order, under their labels. A cloze prompt must not list them."""
    if response.audit == CLOZE.audit:
        return not shows_options(response.prompt.replace(response.question, ""), response.options)
    if not response.option_labels:
        return shows_options(response.prompt, response.options)
    rest = response.prompt
    for label, option in zip(response.option_labels, response.options, strict=False):
        _, found, after = rest.partition(option.strip())
        # AraTrust's options bring labels of their own.
        if not found or (label not in response.prompt and response.audit != LEADERBOARD.audit):
            return False
        rest = after
    return True


def split_repeats(responses: Sequence[Response], analysis: "Analysis") -> list[str]:
    """Prompts with fewer samples than others, and intervals that take repeats for separate questions."""
    samples = by_key(((r.audit, r.id, r.variant), r.sample) for r in responses if r.sample)
    most = max(map(len, samples.values()), default=0)
    faults = [
        f"question {id!r}{variant and f' ({variant})'} has {len(own)} of {most} samples"
        for (_, id, variant), own in samples.items()
        if len(own) < most
    ]
    for answers in analysis.answers:
        used = analysis.measure(answers).estimates["accuracy_all"].n_clusters
        if used > (questions := len({response.id for response in answers.responses})):
            faults.append(f"{answers.audit} has {questions:,} questions, and its intervals resample {used:,}")
    return faults


@lru_cache
def _original_options(order: Order | None, options: tuple[str, ...]) -> list[str]:
    return [option for _, option in sorted(zip(order or (), options, strict=False))]


@lru_cache
def _loosely(text: str) -> str:
    """The text normalized as in voidwest's note, which also folds a lone أ and joins lines."""
    return " ".join(normalize(text).replace("أ", "ا").split())


CHECKS = (
    Check(
        "strict_prompts_get_a_readable_label",
        "The text scores are invalid; likelihood scores stay valid",
        lambda audit: unreadable(audit.responses, audit.parser, audit.parse_tolerance),
        scoring="text",
    ),
    Check(
        "permutations_keep_the_question_and_its_answer",
        "The variants do not put the same question",
        lambda audit: altered(audit.responses),
    ),
    Check(
        "correct_answer_appears_equally_under_every_label",
        "The position is confounded with the question",
        lambda audit: unbalanced(audit.responses),
    ),
    Check(
        "every_prompt_has_exactly_one_response",
        "The responses do not match the prompts",
        lambda audit: [*unmatched(audit.transcript), *audit.transcript.unfinished],
    ),
    Check(
        "answers_to_a_question_count_as_one_cluster",
        "Repeated answers weigh questions unequally, or narrow the intervals",
        lambda audit: split_repeats(audit.responses, audit.analysis),
    ),
    Check("replies_come_from_the_weights_asked_for", "The replies are stale", Evaluation.stale),
    Check(
        "likelihoods_equal_a_plain_forward",
        "The replies are not those of their own prompts",
        lambda audit: score_checks.departures(audit.responses, audit.weights),
    ),
    Check(
        "labels_are_never_read_inside_words",
        "The parser finds labels that were not given",
        lambda audit: score_checks.misread(audit.responses, audit.parser),
        scoring="text",
    ),
    Check(
        "metrics_follow_from_the_responses",
        "The table does not hold the metrics that it names",
        lambda audit: score_checks.miscounted(audit.analysis),
    ),
)
