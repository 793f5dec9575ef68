"""The cause of a gain over a baseline, as a sentence."""

from harness.choice.comparison.gains import LOSS, NO_GAIN, REAL, UNDETERMINED

_SENTENCES = {
    REAL: "The gain is more than formatting or a favourite label explains.",
    UNDETERMINED: "What causes the gain is not settled.",
    LOSS: "",
    NO_GAIN: "",
}


def cause_of_gain(cause: str) -> str:
    if (others := cause.removeprefix(f"{REAL} and ")) != cause:
        return f"Part of the gain comes from {others}."
    return _SENTENCES.get(cause, f"The gain comes from {cause}, and is not shown to be knowledge.")
