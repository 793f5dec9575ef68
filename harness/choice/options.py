"""What the user may choose about the multiple-choice audit."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from harness.core.options import Slicing, Stopping
from harness.data.options import DataOptions

AuditName = Literal[
    "prompt-variants",
    "option-position",
    "arabic-labels",
    "options-only",
    "official",
    "as-asked",
    "cloze",
    "leaderboard",
]
ParserName = Literal["unambiguous", "first-label"]
DEFAULT_PARSER: ParserName = "unambiguous"


class ScoreOptions(Slicing, Stopping, DataOptions):
    """The options that apply after the answers exist, so to recorded responses too."""

    parser: ParserName | None = None
    """How to read a response: unambiguous (the default), or first-label, which takes the first letter
    given and reads no option's text."""
    parse_tolerance: Annotated[float, Field(ge=0, le=1)] | None = None
    """The share of strict prompts that may go unparsed (default 0; or the model's registry entry's; or,
    for a run's own responses.jsonl, that run's)."""
    margin: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The largest difference or gain in accuracy that still counts as none (default 0.05)."""


class ChoiceOptions(ScoreOptions):
    audit: tuple[AuditName, ...] = ()
    """Run only this audit: prompt-variants, option-position, arabic-labels, options-only or official,
    which all run by default; or as-asked (plain accuracy), cloze or leaderboard. Repeatable."""
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    """Tokens to generate for an answer (default 4, or 1024 with --thinking)."""
    thinking: bool = False
    """Let a reasoning model think before it answers. Only its text is scored."""
    temperature: Annotated[float, Field(ge=0, le=100)] = 0
    """Sample each answer at this temperature, as reasoning models need. Only text is scored."""
    samples: Annotated[int, Field(ge=1, le=1000)] = 1
    """With --temperature: how many answers to sample for each prompt (default 1)."""
    seed: Annotated[int, Field(ge=0)] = 0
    """The seed of the first sampled answer (default 0). Each further sample takes the next."""
    likelihood_only: bool = False
    """Score label likelihoods and generate no text, as a base model needs."""
    text_only: bool = False
    """Compare the text of the answers alone, as when the new model gives no likelihoods."""
    system: str = ""
    """A system prompt, put before every question."""
    shots: Annotated[int, Field(ge=0)] = 0
    """Show this many solved examples before every question, from --shots-from or the data's dev split."""
    shots_from: Path | None = None
    """A questions file to take the solved examples from."""
    no_chat_template: bool = False
    """Send plain text even to a model that has a chat template."""
    question_template: Path | None = None
    """A text file that lays out a question, with the fields {instruction}, {context}, {question},
    {options}, {cue}, {labels} and any column of the data. Or a TOML file with a whole prompt and its own
    labels, or a name: note, or a task of the leaderboard."""
