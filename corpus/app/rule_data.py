"""The text rules' data for the browser, read from the Python objects. static/text/ has their control flow."""

import html
import math
import re
import sys
import tempfile
from collections import defaultdict
from html.entities import html5
from importlib import import_module
from pathlib import Path
from typing import Any, Final

import numpy as np

from corpus.app.js_patterns import js_pattern, js_template
from corpus.thai import thai_sentences
from corpus.thai.characters import kinds
from corpus.thai.dictionary import pythainlp_file
from corpus.thai.rules import Rule, Substitutions

#: The modules of `corpus.thai` whose constants the browser reads.
MODULES: Final = (
    "characters",
    "dictionary",
    "escapes",
    "form",
    "formulas",
    "function_words",
    "markup",
    "measuring",
    "numbering",
    "scripts",
    "sentence_ends",
    "tags",
    "thai_sentences",
    "tidying",
    "typography",
)
_DATA = (re.Pattern, Substitutions, str, int, float, tuple, list, frozenset, dict)
_WEIGHT = re.compile(r"^  \(0\) (.*) --> ([IE]): (\S+)$", re.MULTILINE)


def rule_data() -> dict[str, Any]:
    """Each module's constants, by their names without a leading underscore, and the tables of characters."""
    table = kinds()
    starts = np.flatnonzero(np.diff(table, prepend=table[0] + 1))
    words = pythainlp_file("words_th.txt").read_text("utf-8-sig").split("\n")
    return {
        **{name: _constants(name) for name in MODULES},
        "kindRuns": list(zip(starts.tolist(), table[starts].tolist(), strict=True)),
        "digits": "".join(filter(str.isdigit, map(chr, range(sys.maxunicode)))),
        "entities": html5,
        "lowEntities": [html.unescape(f"&#{point};") for point in range(0xA0)],
        "thaiWords": " ".join(word for word in words if re.fullmatch("[\u0e01-\u0e4e]+", word)),
    }


def sentence_model() -> dict[str, Any]:
    """The crfcut model, as what each feature of a space adds to the log-odds that a sentence ends there."""
    tagger, enders, starters = thai_sentences.sentence_model()
    weights: dict[str, float] = defaultdict(float)
    with tempfile.TemporaryDirectory() as folder:
        # `Tagger.info` fails on this model.
        tagger.dump(str(Path(folder, "model.txt")))
        listing = Path(folder, "model.txt").read_text("utf-8", "replace")
    for feature, label, weight in _WEIGHT.findall(listing):
        weights[feature] += float(weight) if label == "E" else -float(weight)
    tagger.set([[], [], []])
    return {
        "base": math.log(tagger.probability(["I", "E", "I"]) / tagger.probability(["I", "I", "I"])),
        "weights": {feature: round(weight, 6) for feature, weight in weights.items()},
        "enders": sorted(enders),
        "starters": sorted(starters),
    }


def _constants(module: str) -> dict[str, Any]:
    return {
        name.lstrip("_"): _encoded(value)
        for name, value in vars(import_module(f"corpus.thai.{module}")).items()
        if isinstance(value, Substitutions) or (name.isupper() and isinstance(value, _DATA))
    }


def _encoded(value: Any) -> Any:
    """`value` as JSON. A function is sent as its name, and the browser has its twin under that name."""
    if isinstance(value, re.Pattern):
        return js_pattern(value)
    if isinstance(value, Rule):
        signs = "|".join("".join(f"[{re.escape(place)}]" for place in sign) for sign in value.signs)
        return {"name": value.name, "signs": js_pattern(re.compile(signs)), "apply": _encoded(value.apply)}
    if isinstance(value, Substitutions):
        return {"steps": [_step(pattern, replacement) for pattern, replacement in value.steps]}
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, tuple | list):
        return [_encoded(item) for item in value]
    if callable(value):
        return {"twin": value.__name__.lstrip("_")}
    return value


def _step(pattern: re.Pattern[str], replacement: Any) -> list[Any]:
    if isinstance(replacement, str):
        return [js_pattern(pattern), js_template(replacement, pattern)]
    return [js_pattern(pattern), _encoded(replacement)]
