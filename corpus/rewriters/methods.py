"""The methods that a model carries out, and what each has to deliver."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, get_args

from corpus.files import read_toml
from corpus.recipe.generation import Strength


@dataclass(frozen=True)
class Method:
    #: The edit ratio that editing by sentence aims for, where the recipe sets no band. It rejects nothing.
    aim: tuple[float, float]
    #: By sentence: the band from which each text draws the share of its words to send.
    coverage: tuple[float, float] = (1.0, 1.0)
    #: The band of a reply's length in words, over its original's.
    length: tuple[float, float] = (0.6, 1.6)
    #: The least share of a sentence's content words that its edit keeps.
    content: float = 0.3
    #: The same for a whole text, which a model is free to recast.
    whole_content: float = 0.1
    temperature: float = 0.8


METHODS = {
    "proofread": Method((0, 0.15), (0.2, 0.6), (0.8, 1.25), content=0.7, whole_content=0.5, temperature=0.4),
    "polish": Method((0.03, 0.35), (0.15, 0.45), content=0.45),
    "paraphrase": Method((0.35, 1), temperature=1.0),
    "seq2seq_paraphrase": Method((0.1, 1)),
    "back_translation": Method((0.05, 1), temperature=0.3),
    "style": Method((0.2, 1)),
    "simplify": Method((0.2, 1), length=(0.45, 1.4), content=0.2),
    "expand": Method((0.15, 1), length=(1.1, 2.6), content=0.45),
    "compress": Method((0.15, 1), length=(0.3, 0.92), content=0.2),
    "humanise": Method((0.2, 1), content=0.25, temperature=1.0),
}

#: Each version's method, and the share of the sentences that have been edited once it is done.
TRAJECTORY = (
    ("polish", 0.15),
    ("paraphrase", 0.25),
    ("style", 0.40),
    ("compress", 0.50),
    ("expand", 0.60),
    ("style", 0.75),
    ("paraphrase", 0.90),
    ("polish", 1.00),
)


@cache
def built_in_prompts() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("prompts.toml"))


def strengths_of(method: str) -> list[str]:
    """The strengths at which a method can be asked to edit a whole text, from the lightest."""
    prompts = built_in_prompts().get(method, {}).get("en", {})
    return [strength for strength in get_args(Strength) if strength in prompts] or ["medium"]
