"""Asking for the length that makes a model deliver the length we want.

A generator's first few drafts in a language run on PRIOR. What they deliver fixes the steering for all the
others, and the journal keeps it, so no later change to the sources alters a stored request.
"""

from collections.abc import Sequence
from statistics import quantiles
from typing import NamedTuple


class LengthSteering(NamedTuple):
    #: Words to ask for, for each word wanted.
    ask: float
    tokens_per_byte: float


class LengthSample(NamedTuple):
    """What one reply held."""

    asked: int
    words: int
    size: int  # in UTF-8 bytes
    tokens: int
    capped: bool


PRIOR = LengthSteering(ask=1.4, tokens_per_byte=0.28)


def steer(samples: Sequence[LengthSample]) -> LengthSteering:
    """Settings under which about four drafts in five reach their target before the token cap."""
    useful = [sample for sample in samples if sample.words >= 10 and sample.tokens]
    if len(useful) < 4:
        return PRIOR
    # A reply that hit the cap had more to say, so it counts as delivering all that was asked.
    shares = [
        max(sample.words / sample.asked, 1) if sample.capped else sample.words / sample.asked
        for sample in useful
    ]
    ask = min(max(1.15 / quantiles(shares, n=5, method="inclusive")[0], 0.5), 3)
    density = quantiles([sample.tokens / sample.size for sample in useful], n=5, method="inclusive")[3]
    return LengthSteering(round(ask, 2), round(density, 3))


#: The instruction and the chat template around a request.
FRAME_TOKENS = 55


def expected_tokens(text: str) -> float:
    """About how many tokens a text has, without loading a tokenizer."""
    return len(text.encode()) * PRIOR.tokens_per_byte * 0.85
