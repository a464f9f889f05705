"""The answers in plain words, in English and Thai. `tongue` is the reader's language, `language` the text's."""

import math
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, Final

from corpus import thai
from corpus.eval.thresholds.policy import Bucket, Policy

TONGUES: Final = ("en", "th")


def headline(decision: str, tongue: str = "en") -> str:
    """The decision in a few words."""
    return str(_words()[tongue]["headline"][decision])


def meaning(decision: str, tongue: str = "en") -> str:
    """What a reader may conclude from the decision."""
    return str(_words()[tongue]["meaning"][decision])


def caution(tongue: str = "en") -> str:
    """The warning that goes with every answer."""
    return str(_words()[tongue]["caution"])


def coverage(policy: Policy, language: str, words: int, kind: str | None = None, tongue: str = "en") -> str:
    """How often the answer for such a text is wrong, and about whom; or why the text gets no answer.

    `words` counts only through its bucket, and through being far more, or fewer, than any calibration human had.
    """
    return " ".join(coverage_points(policy, language, words, kind, tongue))


def coverage_points(
    policy: Policy, language: str, words: int, kind: str | None = None, tongue: str = "en"
) -> list[str]:
    """`coverage` as separate points of a sentence or two, for a page that lists them."""
    phrases: dict[str, str] = _words()[tongue]["coverage"]
    place = policy.locate([language], [words])[0]
    if place < 0:
        return [_why_unsupported(policy, language, phrases)]
    bucket = policy.buckets[place]
    if policy.outdated:
        return [phrases["outdated"]]
    length = thai.equivalent_words(words, language)
    least, most = bucket.covered
    if not least <= length <= most:
        return [phrases["much_shorter" if length < least else "too_long"]]
    if not policy.bounds_false_positives:
        return [phrases["baseline"]]
    points = [*_claim(policy, bucket, language, kind, phrases), phrases["other_writers"]]
    if policy.worst_source_rate > policy.fpr:
        points.append(phrases["worst_source"].format(rate=_frequency(policy.worst_source_rate, phrases)))
    return points


def _claim(
    policy: Policy, bucket: Bucket, language: str, kind: str | None, phrases: dict[str, str]
) -> list[str]:
    rate = _frequency(policy.fpr, phrases)
    general = phrases[policy.method].format(humans=f"{bucket.humans:,}", rate=rate)
    if not (policy.kinds and kind):
        return [general]
    spoken = kind.replace("_", " ")
    for known in policy.kinds:
        if known.name == kind and language in known.languages and known.guaranteed:
            return [phrases["guaranteed_kind"].format(kind=spoken, humans=f"{known.humans:,}", rate=rate)]
    return [phrases["rare_kind"].format(kind=spoken), general]


def _why_unsupported(policy: Policy, language: str, phrases: dict[str, str]) -> str:
    starts = [bucket.min_words for bucket in policy.buckets if language in bucket.languages]
    if not starts:
        return phrases["language"]
    words = math.ceil(min(starts) / thai.equivalent_words(1, language))
    return phrases["too_short"].format(words=f"{words:,}")


def _frequency(share: float, phrases: dict[str, str]) -> str:
    """A share as "3 in 100", rounded up, since people read counts better than percentages."""
    total = 100
    while round(share * total, 6) < 1:
        total *= 10
    return phrases["rate"].format(count=math.ceil(round(share * total, 6)), total=f"{total:,}")


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads(files("corpus.checking").joinpath("wording.toml").read_text(encoding="utf-8"))
