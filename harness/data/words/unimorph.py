"""UniMorph tags, such as `V;IPFV;FEM;SG;3`, as columns named like a treebank's."""

import re
from functools import cache

from harness.core.grouping import by_key

_PARTS_OF_SPEECH = {"N": "NOUN", "V": "VERB", "PRO": "PRON", "CONJ": "CCONJ", "COMP": "SCONJ", "ART": "DET"}
_PARTS_OF_SPEECH |= {tag: tag for tag in ("ADJ", "ADV", "ADP", "AUX", "DET", "INTJ", "NUM", "PART", "PROPN")}
_VERB_FORMS = {"V.PTCP": "ptcp", "V.MSDR": "msdr", "V.CVB": "cvb"}
_DIMENSIONS = {
    "gender": "MASC FEM NEUT",
    "number": "SG DU PL TRI PAUC",
    "person": "0 1 2 3 4",
    "case": "NOM ACC GEN DAT INS ERG ABS VOC ESS ALL ABL COM PRT TRANS",
    "definite": "DEF INDF NDEF",
    "possession": "PSSD",
    "aspect": "PFV IPFV PRF PROG PROSP HAB ITER",
    "tense": "PRS PST FUT",
    "mood": "IND SBJV IMP JUS COND OPT POT",
    "voice": "ACT PASS MID",
    "polarity": "POS NEG",
    "degree": "CMPR SPRL",
    "animacy": "ANIM INAN HUM NHUM",
    "finiteness": "FIN NFIN",
}
_COLUMN_OF = {tag: column for column, tags in _DIMENSIONS.items() for tag in tags.split()}
_NESTED = re.compile(r"\([^;]*\)|\([^()]*\)")
"""The features of an argument or a possessor, as in `PSS(1,SG)`, which are not the word's own."""


def is_unimorph(text: str) -> bool:
    """Whether the text is a bundle of tags, one of which is a part of speech."""
    return any(tag in _PARTS_OF_SPEECH or tag in _VERB_FORMS for tag in _tags(text))


@cache
def features_of(text: str) -> tuple[dict[str, str], tuple[str, ...]]:
    """A bundle's labels by column, and its tags that give none. Two values of one column give no label."""
    labels, unread = [], []
    for tag in _tags(text):
        if tag in _PARTS_OF_SPEECH:
            labels.append(("pos", _PARTS_OF_SPEECH[tag]))
        elif tag in _VERB_FORMS:
            labels += [("pos", "VERB"), ("verbform", _VERB_FORMS[tag])]
        elif tag in _COLUMN_OF:
            labels.append((_COLUMN_OF[tag], tag.lower()))
        else:
            unread.append(tag)
    columns = by_key(dict.fromkeys(labels))
    unread += ["+".join(values).upper() for values in columns.values() if len(values) > 1]
    return {column: values[0] for column, values in columns.items() if len(values) == 1}, tuple(unread)


def _tags(text: str) -> list[str]:
    return [tag for part in _NESTED.sub("(…)", text).upper().split(";") if (tag := part.strip())]
