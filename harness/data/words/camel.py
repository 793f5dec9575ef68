"""Labels from CAMeL Tools: the top analysis of each word, under the probing study's filter."""

import os
import sys
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from harness.core.errors import InputError

MODEL = "calima-msa-r13"
_INSTALL = f"Install it with `camel_data -i disambig-mle-{MODEL}`, or set CAMELTOOLS_DATA to its folder."

_FEATURES = {
    "gender": ("gen", {"m": "masc", "f": "fem"}),
    "number": ("num", {"s": "sg", "d": "du", "p": "pl"}),
    "case": ("cas", {"n": "nom", "a": "acc", "g": "gen"}),
    "definite": ("stt", {"d": "def", "i": "ind", "c": "cons"}),
    "aspect": ("asp", {"p": "perf", "i": "imp", "c": "command"}),
    "mood": ("mod", {"i": "ind", "s": "sub", "j": "jus"}),
    "person": ("per", {"1": "1", "2": "2", "3": "3"}),
    "voice": ("vox", {"a": "act", "p": "pass"}),
}
"""One letter means different things in different features. Other values (`na`, `u`) are no label."""


def labels_from(analysis: Mapping[str, Any]) -> dict[str, str] | str:
    """A word's columns, or the reason to drop it."""
    if analysis.get("pos") not in ("noun", "verb", "adj"):
        return f"that CAMeL tags {analysis['pos']}" if analysis.get("pos") else "that CAMeL cannot analyse"
    lexical = {"lemma": analysis.get("lex"), "root": analysis.get("root"), "pattern": analysis.get("pattern")}
    if missing := [column for column, value in lexical.items() if not value]:
        return f"with no {missing[0]} from CAMeL"
    features = {column: names.get(analysis.get(key, "")) for column, (key, names) in _FEATURES.items()}
    labels = lexical | {"pos": analysis["pos"].upper()} | features
    return {column: value for column, value in labels.items() if value}


def camel_analyser(database: str | None) -> Callable[[list[str]], list[dict[str, str] | str]]:
    """A function that labels a sentence's words. With a `database`, its own frequencies rank them."""
    disambiguator = _disambiguator(database)

    def analyse(forms: list[str]) -> list[dict[str, str] | str]:
        words = disambiguator.disambiguate(forms)
        return [labels_from(word.analyses[0].analysis if word.analyses else {}) for word in words]

    return analyse


def _disambiguator(database: str | None) -> Any:
    if not find_spec("camel_tools"):
        raise InputError(
            "--analyzer camel needs CAMeL Tools, which comes with Miqyas only on Python 3.11 and 3.12: later "
            "versions must compile one of its dependencies. Install a C++ compiler and run `pip install "
            "camel-tools`, or build the file under Python 3.12, or leave --analyzer out to use the "
            f"treebank's own labels. CAMeL also needs its data. {_INSTALL}"
        )
    usual = "~/AppData/Roaming/camel_tools" if sys.platform == "win32" else "~/.camel_tools"
    folder = Path(os.environ.get("CAMELTOOLS_DATA", usual)).expanduser()
    if not (folder / "catalogue.json").is_file():  # Without it, the imports below start a download.
        raise InputError(f"{folder}: CAMeL's data is not here. {_INSTALL}")

    from camel_tools.disambig.mle import MLEDisambiguator
    from camel_tools.morphology.analyzer import Analyzer
    from camel_tools.morphology.database import MorphologyDB
    from camel_tools.morphology.errors import DatabaseParseError

    try:
        if database:
            return MLEDisambiguator(Analyzer(MorphologyDB(database, "a")))
        return MLEDisambiguator.pretrained(MODEL)
    except (OSError, ValueError, DatabaseParseError) as error:
        remedy = "Give --camel-db a CAMeL morphology database." if database else _INSTALL
        raise InputError(
            f"{database or folder}: CAMeL could not load its data ({error!s:.150}). {remedy}"
        ) from None
