"""A policy as a table: the thresholds and the claim for each language, range of lengths and kind of text.

Python works out every case, so the browser only has to look one up and compare the scores with it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from corpus import thai
from corpus.checking import wording
from corpus.eval.thresholds.policy import Policy
from corpus.models.verdicts import ANSWERS


def answer_words(tongue: str) -> dict[str, Any]:
    """The headline and the meaning of each decision, and the caution that goes with all of them."""
    answers = {
        decision: {
            "headline": wording.headline(decision, tongue),
            "meaning": wording.meaning(decision, tongue),
        }
        for decision in ANSWERS
    }
    return {"answers": answers, "caution": wording.caution(tongue)}


def answer_tables(policy: Policy, kinds: Sequence[str]) -> dict[str, Any]:
    """The `ranges` of each language, and a summary of them for the page."""
    ranges = {language: _ranges(policy, language, [*kinds] or [None]) for language in thai.LANGUAGES}
    supported = [_supported(policy, language) for language in thai.LANGUAGES]
    tells_assistance = any(bucket.assisted_threshold is not None for bucket in policy.buckets)
    return {
        "ranges": ranges,
        "supported": [one for one in supported if one],
        "humans": sum(bucket.humans for bucket in policy.buckets),
        "decisions": [decision for decision in ANSWERS if tells_assistance or decision != "assisted"],
    }


def _ranges(policy: Policy, language: str, kinds: Sequence[str | None]) -> list[dict[str, Any]]:
    """Each range holds from its number of words up to the next one's."""
    ranges: list[dict[str, Any]] = []
    for words in _lengths_near_edges(policy, language):
        cases = [_case(policy, language, words, kind) for kind in kinds]
        if not ranges or cases != ranges[-1]["cases"]:
            ranges.append({"from": words, "cases": cases})
    return ranges


def _case(policy: Policy, language: str, words: int, kind: str | None) -> dict[str, Any]:
    found = policy.limits([language], [words], [kind or ""])[0]
    limits = None
    if not np.isnan(found[0]):
        # JSON has no infinity, and no score passes the largest number either.
        limits = dict(
            zip(("flagged", "assisted", "inconclusive"), np.nan_to_num(found).tolist(), strict=True)
        )
    claims = {
        tongue: wording.coverage_points(policy, language, words, kind, tongue) for tongue in wording.TONGUES
    }
    return {"kind": kind, "limits": limits, "claim": claims}


def _supported(policy: Policy, language: str) -> dict[str, Any] | None:
    """From the shortest text that gets an answer, to the longest that the claim covers."""
    lengths = _lengths_near_edges(policy, language)
    places = policy.locate([language] * len(lengths), lengths)
    answered = [words for words, place in zip(lengths, places, strict=True) if place >= 0]
    if not answered:
        return None
    _, most = policy.buckets[places.max()].covered
    last = int(most / thai.equivalent_words(1, language)) if np.isfinite(most) else None
    return {"language": language, "from": max(1, answered[0]), "to": last}


def _lengths_near_edges(policy: Policy, language: str) -> list[int]:
    """Every number of words at which a case can start, and its neighbours."""
    edges: list[float] = [0]
    for bucket in policy.buckets:
        edges += [bucket.min_words, bucket.max_words or 0, *filter(np.isfinite, bucket.covered)]
    middles = (round(edge / thai.equivalent_words(1, language)) for edge in edges)
    return sorted({max(0, middle + step) for middle in middles for step in (-1, 0, 1)})
