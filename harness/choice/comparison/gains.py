"""What a gain in accuracy is made of, and whether it survives rotation and rewording."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from harness.choice.answers import Answers
from harness.choice.records import Response
from harness.choice.variants import AS_ASKED, CLOZE, LEADERBOARD, OFFICIAL, REFERENCE, ROTATED, variant_named
from harness.compare.differences import Difference, Outcomes, corrected
from harness.core.records import Row
from harness.stats.estimates import Estimate, Finding, Verdict, cells
from harness.stats.paired import Paired
from harness.stats.proportions import ALPHA

REAL, LOSS, NO_GAIN, UNDETERMINED = "real", "loss", "no gain shown", "undetermined"
_GONE = "does not survive"
_TIED_TO = {"rotation": "option order", "rewording": "wording"}


def explain(base: Answers, new: Answers, outcomes: Outcomes, headline: Difference) -> tuple[str, list[Row]]:
    """The causes of the gain, joined by "and", and the rows that show them. `headline` is Holm-corrected."""
    parts = {
        name: Paired.of(change, outcomes.cluster, error_share=outcomes.error_share).estimate()
        for name, change in _parts(base, new, outcomes.change).items()
    }
    shown = [name for name, part in parts.items() if part.low > 0]
    rows = [_row("part", name, part, _sign(part, "shown")) for name, part in parts.items()]
    asked, checks = _survival(base, outcomes, headline)
    rows += checks
    if headline.estimate.high < 0 and headline.p_holm < ALPHA:
        return LOSS, rows
    if not (_gains(headline) or _gains(asked)):
        return NO_GAIN, rows
    causes = [name for name in shown if name in ("formatting", "label preference")]
    if "remainder" in shown:
        tied = [_TIED_TO[row["name"]] for row in checks if row["verdict"] == _GONE]
        causes = (tied or [REAL] * _gains(headline)) + causes
    return " and ".join(causes) or UNDETERMINED, rows


def real_gain(estimate: Estimate, cause: str, margin: float) -> Finding:
    """The verdict on a gain: refuted if it has only other causes, or is shown to be below the margin."""
    undecided = cause in (NO_GAIN, UNDETERMINED) and estimate.high >= margin
    verdict: Verdict = "supported" if cause.startswith(REAL) else "inconclusive" if undecided else "refuted"
    note = f"cause: {cause}; the margin is {margin:g}"
    return Finding(verdict=verdict, quantity="the gain in accuracy", estimate=estimate, note=note)


def _gains(difference: Difference) -> bool:
    return difference.estimate.low > 0 and difference.p_holm < ALPHA


def _sign(estimate: Estimate, gain: str) -> str:
    return gain if estimate.low > 0 else LOSS if estimate.high < 0 else "not shown"


def as_asked(responses: Sequence[Response]) -> NDArray[np.bool_]:
    """True on the prompts that put the questions as they were written."""
    variants = [response.variant for response in responses]
    present = dict.fromkeys(variants)
    own = next((name for name in present if variant_named(name).factor == "other"), None)
    for wanted in (AS_ASKED.name, REFERENCE.name, own, LEADERBOARD.name, OFFICIAL.name, CLOZE.name):
        if wanted in present:
            return np.array([variant == wanted for variant in variants])
    unmoved = np.array([response.order == tuple(range(response.n_options)) for response in responses])
    return unmoved if unmoved.any() else ~unmoved


def _parts(base: Answers, new: Answers, change: NDArray) -> dict[str, NDArray]:
    """The change split by cause. Each part is (n_prompts,), and they add up to `change`."""
    readable = base.parsed & new.parsed
    weight = _even_keys(base, new, readable)
    testable = weight > 0
    parts = {
        "formatting": change * ~readable,
        "label preference": change * testable * (1 - weight),
        "remainder": change * weight,
    }
    return parts | ({"one-sided keys": rest} if (rest := change * (readable & ~testable)).any() else {})


def _even_keys(base: Answers, new: Answers, readable: NDArray) -> NDArray[np.float64]:
    """Weights under which every label is the key equally often, so that favouring one gains nothing.

    They are 0 among questions of an option count where a model chooses a label that is never the key.
    """
    weight = np.zeros(len(readable))
    for count in np.unique(base.n_options[readable]):
        rows = readable & (base.n_options == count)
        keys, key, times = np.unique(base.gold[rows], return_inverse=True, return_counts=True)
        if np.isin([base.predicted[rows], new.predicted[rows]], keys).all():
            weight[rows] = times.mean() / times[key]
    return weight


def _survival(base: Answers, outcomes: Outcomes, headline: Difference) -> tuple[Difference, list[Row]]:
    """The difference on the questions as they were written, and whether it is still there otherwise."""
    variants = [variant_named(response.variant) for response in base.responses]
    rotated = np.array([response.audit == ROTATED.audit for response in base.responses])
    reworded = np.array([variant.factor == "wording" for variant in variants])
    written = as_asked(base.responses)
    asked = headline if written.all() else corrected([outcomes[written].difference({})])[0]
    rows = [] if asked is headline else [_row("check", "as asked", asked.estimate, None)]
    for name, members in {"rotation": rotated, "rewording": reworded}.items():
        if not members.any():
            rows.append(_row("check", name, None, "not run"))
            continue
        left = outcomes[members].difference({}).estimate
        gone = _gains(asked) and left.low <= 0 and left.high < asked.estimate.value
        rows.append(_row("check", name, left, _GONE if gone else _sign(left, "survives")))
    return asked, rows


def _row(kind: str, name: str, estimate: Estimate | None, verdict: str | None) -> Row:
    return {"kind": kind, "name": name, **cells("difference", estimate), "verdict": verdict}
