"""COPA's word for a cause or an effect, in the language of a file. The words are lm-evaluation-harness's."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness.data.spelling import is_arabic

ASKED = ("cause", "effect")
_CONNECTIVES = {
    "ar": ("لأن", "لذلك"),
    "en": ("because", "therefore"),
    "et": ("sest", "seetõttu"),
    "ht": ("poukisa", "donk sa"),
    "id": ("karena", "maka"),
    "it": ("perché", "quindi"),
    "qu": ("imataq", "chaymi"),
    "sw": ("kwa sababu", "kwa hiyo"),
    "ta": ("காரணமாக", "எனவே"),
    "th": ("เพราะ", "ดังนั้น"),
    "tr": ("çünkü", "bu yüzden"),
    "vi": ("bởi vì", "vì vậy"),
    "zh": ("因为", "所以"),
}


def connectives(premises: Sequence[str], path: Path) -> tuple[dict[str, str], tuple[str, ...]]:
    """The word for each of `ASKED`, and a warning if the language is not known.

    Arabic and English are told from the text, and XCOPA's languages from their code in the file's path.
    """
    codes = [word for part in path.parts[:-4:-1] for word in re.split(r"[\W_]", part.lower())]
    if is_arabic(premises):
        codes = ["ar"]
    elif 4 * sum(bool(re.search(r"\b(?:the|my|was)\b", text, re.I)) for text in premises) > len(premises):
        codes = ["en"]
    language = next((code for code in codes if code in _CONNECTIVES), None)
    warning = (
        "The premises are joined to the options by the English `because` and `therefore`. For another "
        f"language, put its code in the file's name, as in copa_tr.jsonl: {', '.join(_CONNECTIVES)}."
    )
    return dict(zip(ASKED, _CONNECTIVES[language or "en"], strict=True)), () if language else (warning,)
