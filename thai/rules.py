"""What a rule of the canonical form is: substitutions, and the signs that call for them.

A rule sees tidy text with a line break in front. Each pattern starts with a literal or a small set of them,
for speed, and none can backtrack far.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from corpus.thai.tidying import Sign

Replacement = str | Callable[[re.Match[str]], str]


class Rule(NamedTuple):
    """`apply` can change a text, on several lines or joined into one, only if it holds one of `signs`."""

    name: str
    signs: list[Sign]
    apply: Callable[[str], str]


@dataclass(frozen=True)
class Substitutions:
    """Patterns with their replacements. Calling it applies them to a text, in order."""

    steps: list[tuple[re.Pattern[str], Replacement]]

    def __call__(self, text: str) -> str:
        for pattern, replacement in self.steps:
            text = pattern.sub(replacement, text)
        return text


def replacing(*steps: tuple[str, Replacement]) -> Substitutions:
    """The substitutions for pairs of a regular expression and its replacement."""
    return Substitutions([(re.compile(pattern), replacement) for pattern, replacement in steps])
