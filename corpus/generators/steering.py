"""Asking for the length that makes a model deliver the length we want.

A generator's first few drafts in a language run on PRIOR. What they deliver fixes the steering for all the
others, and the journal keeps it, so no later change to the sources alters a stored request.
"""

from collections.abc import Sequence
from statistics import quantiles
from typing import NamedTuple

PILOT_SIZE = 16


class Steering(NamedTuple):
    #: Words to ask for, for each word wanted.
    ask: float
    tokens_per_byte: float


class Delivery(NamedTuple):
    """What one reply held."""

    asked: int
    words: int
    size: int  # in UTF-8 bytes
    tokens: int
    capped: bool


PRIOR = Steering(ask=1.4, tokens_per_byte=0.28)


def steer(deliveries: Sequence[Delivery]) -> Steering:
    """Settings under which about four drafts in five reach their target before the token cap."""
    useful = [delivery for delivery in deliveries if delivery.words >= 10 and delivery.tokens]
    if len(useful) < 4:
        return PRIOR
    # A reply that hit the cap had more to say, so it counts as delivering all that was asked.
    shares = [max(d.words / d.asked, 1) if d.capped else d.words / d.asked for d in useful]
    ask = min(max(1.15 / quantiles(shares, n=5, method="inclusive")[0], 0.5), 3)
    density = quantiles([d.tokens / d.size for d in useful], n=5, method="inclusive")[3]
    return Steering(round(ask, 2), round(density, 3))
