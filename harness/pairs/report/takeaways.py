"""What minimal pairs and erasure found, in plain sentences."""

import re
from collections.abc import Iterator

from harness.core.claims import Claim
from harness.core.text import listed
from harness.data.minimal_pairs import TOO_LONG
from harness.pairs.analysis import CHANCE, NO_CONTROLLER
from harness.pairs.erasure import CONTROL, ERASED, NOT_UNUSED, PLAIN
from harness.pairs.options import ALL
from harness.pairs.report.sentences import RIVAL_NAMES
from harness.report.parts import Part, parts_of
from harness.report.presentation import Takeaway, Weight

RIVALS = "test_agreement_beats_chance_and_the_rivals"
DIRECTIONS = "test_agreement_holds_in_each_direction"
DISTRACTOR = "test_agreement_survives_a_distractor"
USE = "test_agreement_uses_the_feature"
_READABLE = "test_hidden_states_beat_spelling"
"""Probing's claim. Its case is an interface and a task."""
_SPELT_OUT = {
    "sg": "singular",
    "du": "dual",
    "pl": "plural",
    "masc": "masculine",
    "fem": "feminine",
    "def": "definite",
    "ind": "indefinite",
}
_RELATIONS = {"supported": "beats", "refuted": "is no better than", "inconclusive": "is not shown to beat"}


def agreement(part: Part) -> Iterator[Takeaway]:
    """Sentences on the rivals, on directions and on distractors. No refuted finding goes unsaid."""
    verdicts = part.verdicts(RIVALS)
    if not (overall := verdicts.pop(ALL, None)):
        return
    text = f"It gets {_against_rivals(part, RIVALS, ALL)}."
    beaten = [name for name, verdict in verdicts.items() if verdict == "supported"]
    if beaten and (unbeaten := [name for name in verdicts if name not in beaten]):
        text += f" It beats every rival on {listed(beaten)}; on {listed(unbeaten)} that is not shown."
    text += "".join(
        f" On {name}, it gets {_against_rivals(part, RIVALS, name)}." for name in _hidden(part, RIVALS)
    )
    yield Takeaway(text, Weight.MAJOR if overall == "supported" else Weight.DECISIVE, RIVALS)
    yield from _directions(part)
    verdict, between = part.verdicts(DISTRACTOR).get(ALL), "With a distracting noun in between, it gets"
    if verdict == "refuted" or (verdict and overall == "supported"):
        text = f"{between} {_against_rivals(part, DISTRACTOR, ALL)}."
        yield Takeaway(text, Weight.MINOR if verdict == "supported" else Weight.MAJOR, DISTRACTOR)
    for name in _hidden(part, DISTRACTOR):
        text = f"{name.capitalize()}: {between.lower()} {_against_rivals(part, DISTRACTOR, name)}."
        yield Takeaway(text, Weight.MAJOR, DISTRACTOR)


def _hidden(part: Part, name: str) -> list[str]:
    """The features on which a claim is refuted, unless it is on all pairs too."""
    refuted = [feature for feature, verdict in part.verdicts(name).items() if verdict == "refuted"]
    return [] if ALL in refuted else refuted


def _against_rivals(part: Part, name: str, feature: str) -> str:
    """A claim's accuracy, against the rival that decides its verdict."""
    claim = next(claim for claim in part.decided if (claim.name, claim.case) == (name, feature))
    (row,) = part.rows("pairs_features", feature=feature, subset="distractor" if name == DISTRACTOR else ALL)
    share, rival = f"{row['balanced_accuracy']:.0%}", _deciding_rival(claim)
    mean = "" if share == f"{row['accuracy']:.0%}" else " as a mean over directions"
    theirs = f"{0.5 if rival == CHANCE else row[rival]:.0%}"
    if rival == NO_CONTROLLER and row["n_without_controller"] < row["n_pairs"]:
        theirs += f", on the {row['n_without_controller']:,.0f} that have such a score"
    against = f"{_RELATIONS[claim.outcome]} {RIVAL_NAMES[rival]} ({theirs})"
    return f"{share} of {row['n_pairs']:,.0f} pairs right{mean}, which {against}"


def _deciding_rival(claim: Claim) -> str:
    """A claim that was saved without `rests_on` names the rival in its text, unless chance stood alone."""
    named = re.search(r"; (?:that|the deciding) rival is (\w+)", claim.detail)
    return claim.rests_on or (named[1] if named else CHANCE)


def _directions(part: Part) -> Iterator[Takeaway]:
    verdicts = part.verdicts(DIRECTIONS)
    if verdicts.get(ALL) == "supported":
        yield Takeaway("It is above chance in every direction.", Weight.MINOR, DIRECTIONS)
    elif "refuted" in verdicts.values():
        worst = min(part.rows("pairs_directions"), key=lambda row: row["accuracy_high"])
        value = worst["direction"].partition("-to-")[0]
        yield Takeaway(
            f"It does not hold in each direction: in {worst['paradigm']}, it gets {worst['accuracy']:.0%} "
            f"right when the right form is {_SPELT_OUT.get(value, value)}.",
            Weight.MAJOR,
            DIRECTIONS,
        )


def use(part: Part) -> Iterator[Takeaway]:
    """For each erased feature: whether it can be read, agreement is right, and the model needs it."""
    right = part.verdicts(RIVALS)
    for feature, verdict in part.verdicts(USE).items():
        margins = {row["condition"]: row["margin"] for row in part.rows("erasure", feature=feature)}
        numbers = (
            f"erasing it takes the margin from {margins[PLAIN]:.2f} to {margins[ERASED]:.2f} "
            f"(control {margins[CONTROL]:.2f})"
        )
        statements = [*_readable(part, feature)]
        if (agrees := right.get(feature)) == "supported":
            statements.append("agreement is right more often than by any rival")
        elif agrees:
            statements.append(f"agreement {_RELATIONS[agrees]} its rivals")
        if verdict == "supported":
            needs = "needs the feature for that" if agrees == "supported" else "uses the feature"
            last = f"the model {needs}: {numbers}.{_last_layer(part, feature)}"
        else:
            last = f"the model is not shown to need the feature: {numbers}. But {NOT_UNUSED}."
        yield Takeaway(f"{feature.capitalize()}: {'; '.join([*statements, last])}", Weight.ASKED_FOR, USE)


def _readable(part: Part, feature: str) -> Iterator[str]:
    """What this run's valid probes of the same model say of the feature."""
    claims = [
        claim
        for other in parts_of(part.results)
        if other.record["model"] == part.record["model"] and other.status == "valid"
        for claim in other.decided
        if claim.name == _READABLE and claim.case.endswith(f" {feature}")
    ]
    if shown := [claim for claim in claims if claim.outcome == "supported"]:
        yield f"it can be read better than from spelling ({shown[0].case.split()[0]}, on {shown[0].data})"
    elif claims:
        yield "it is not shown to be read better than from spelling"


def _last_layer(part: Part, feature: str) -> str:
    rows = part.rows("erasure_layers", feature=feature)
    if not (rows and rows[0]["fall_low"] > 0):
        return ""
    last = max(row["from_layer"] for row in rows if row["fall"] >= rows[0]["fall"] / 2)
    later = [row["from_layer"] for row in rows if row["from_layer"] > last]
    return f" Starting at layer {later[0]:.0f} or later, it does less than half as much." if later else ""


def left_out(part: Part) -> Iterator[Takeaway]:
    total, scored = part.record["n_pairs"], part.record["n_scored"]
    if scored < total:
        long, why = len(part.rows("pairs_scores", left_out=TOO_LONG)), []
        if long:
            why.append(f"its context is too short for {long:,}")
        if long < total - scored:
            why.append("it cannot compare the words of the others")
        text = f"Its scores are on {scored:,} of {total:,} pairs: {', and '.join(why)}."
        yield Takeaway(text, Weight.DECISIVE)
