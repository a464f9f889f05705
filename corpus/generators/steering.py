"""Asking for the length at which a model's whole reply is as long as we want.

A generator's first few drafts in a language are its pilot. What they deliver fixes the steering for all the
others, and the journal keeps it, so no later change to the sources alters a stored request.
"""

from collections.abc import Sequence
from math import exp, log
from statistics import fmean, linear_regression, median, quantiles, stdev
from typing import NamedTuple

#: A draft's length in characters, over its original's.
LENGTH_BAND = (0.7, 1.43)
#: The instruction and the chat template around a request.
FRAME_TOKENS = 55
#: Few tokenizers need more than this.
TOKENS_PER_BYTE = 0.28

#: A model writes whole drafts if this share of its pilot's would have been in the band, once steered.
_ABLE_SHARE = 0.7
_LEAST_SAMPLES = 4
#: A slope under 1 is believed when it is this many standard errors away, since a false one spreads the lengths.
_SLOPE_ERRORS = 3
#: A few replies can agree by chance more closely than this, which no model's lengths do.
_LEAST_SPREAD = 0.1


class LengthObservation(NamedTuple):
    """What one reply held."""

    asked: int  # in words
    chars: int
    size: int  # in UTF-8 bytes
    tokens: int
    capped: bool


class LengthSteering(NamedTuple):
    """How a model answers a request for a length."""

    #: The characters that it writes for each word asked for, when asked for `centre` words.
    chars_per_word: float
    centre: float = 200
    #: Under 1 for a model that draws every length towards one of its own.
    slope: float = 1
    #: The standard deviation of the logarithm of its lengths, around those expected.
    spread: float = 0.1
    tokens_per_byte: float = TOKENS_PER_BYTE
    #: False for a model that keeps to a length so badly that its drafts have to be cut.
    whole: bool = True

    def words_for(self, chars: float) -> float:
        """How many words to ask for, to be given this many characters."""
        in_step = chars / self.chars_per_word
        fitted = self.centre * exp(log(in_step / self.centre) / self.slope)
        return min(max(fitted, in_step / 2), in_step * 2)


def steer(samples: Sequence[LengthObservation]) -> LengthSteering | None:
    """The steering that fits a pilot's replies, or None if too few of them held a text."""
    useful = [sample for sample in samples if sample.chars >= 40]
    if len(useful) < _LEAST_SAMPLES:
        return None
    asked = [log(sample.asked) for sample in useful]
    given = [log(sample.chars) for sample in useful]
    centre = fmean(asked)
    offsets = [length - centre for length in asked]
    slope = _slope(offsets, given)
    levels = [length - slope * offset for offset, length in zip(offsets, given, strict=True)]
    middle = median(levels)
    # A stray reply would move a mean, and a median alone is too rough for so few.
    level = fmean([one for one in levels if abs(one - middle) <= log(LENGTH_BAND[1])] or levels)
    in_band = sum(
        LENGTH_BAND[0] <= exp(one - level) <= LENGTH_BAND[1] and not sample.capped
        for one, sample in zip(levels, useful, strict=True)
    )
    densities = [sample.tokens / sample.size for sample in useful]
    return LengthSteering(
        chars_per_word=round(exp(level - centre), 3),
        centre=round(exp(centre)),
        slope=round(slope, 2),
        spread=round(fmean((one - level) ** 2 for one in levels) ** 0.5, 3),
        tokens_per_byte=round(quantiles(densities, n=5, method="inclusive")[3], 3) or TOKENS_PER_BYTE,
        whole=in_band >= _ABLE_SHARE * len(useful),
    )


def _slope(offsets: list[float], given: list[float]) -> float:
    """How the lengths given grow with those asked for. Both are logarithms, and `offsets` have a mean of 0."""
    reach = sum(offset**2 for offset in offsets)
    if reach < 1e-6:
        return 1
    slope, level = linear_regression(offsets, given)
    misses = [length - level - slope * offset for offset, length in zip(offsets, given, strict=True)]
    error = max(stdev(misses), _LEAST_SPREAD) / reach**0.5
    return max(slope, 0.5) if 1 - slope > _SLOPE_ERRORS * error else 1


def expected_tokens(text: str) -> float:
    """About how many tokens a text has, without loading a tokenizer."""
    return len(text.encode()) * TOKENS_PER_BYTE * 0.85
