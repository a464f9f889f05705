"""Whether a passage that resembles a source is a rewording of it, or only on the same subject.

Closeness of meaning cannot tell the two apart, since two writers on one subject often have a sentence or two alike.
A rewording follows its source for several sentences, leaves little of it out, and resembles no other source as much.
The weights are those of a logistic regression on the `dev` half of benchmarks/tracing.py, rounded. The
least evidence is set so that under 1% of unrelated texts get a source, which costs a few short paraphrases.
"""

import math
from typing import Final

from corpus.splits.similarity.sentence_models import PairScorer
from corpus.tracing.leads import Standing
from corpus.tracing.rewordings import Candidate

_LEAST_EVIDENCE: Final = 18.75
#: A passage must have this many words, or this many and be a large part of its document.
_FEWEST_WORDS: Final = 20
_FEWEST_OF_A_LARGE_PART: Final = 8
_LARGE_PART: Final = 0.3
#: A subject counts as no more crowded than this, or a text that a whole class reworded could not be named.
_MOST_CROWDED: Final = 0.25
#: The embedding model gives higher cosines to unrelated sentences in Thai than in English.
_NOT_ENGLISH: Final = 2
#: A translation is judged by its cosine alone: the first if it is this long or a large part, or else the second.
_LONG_TRANSLATION_WORDS: Final = 65
_LONG_TRANSLATION_COSINE: Final = 0.72
_SHORT_TRANSLATION_COSINE: Final = 0.86
#: Once its source is named, a passage needs only this cosine and length.
_FURTHER_COSINE: Final = 0.68
_FURTHER_WORDS: Final = 12
#: A cross-encoder reads this many pairs of sentences. It moves the evidence by at most _CROSS_ENCODER_SWAY, and not
#: at all with its usual score for a doubtful passage.
_PAIRS_READ: Final = 3
_CROSS_ENCODER_SWAY: Final = 2
_USUAL_SCORE: Final = 2 / 3


def names_its_source(candidate: Candidate, document_words: int, scorer: PairScorer | None) -> bool:
    """Whether the candidate alone shows that the document follows its source.

    `scorer` has a say in doubtful passages that are in English on both sides.
    """
    is_large_part = candidate.words >= _LARGE_PART * document_words
    if candidate.words < (_FEWEST_OF_A_LARGE_PART if is_large_part else _FEWEST_WORDS):
        return False
    if candidate.standing is None:
        is_long = is_large_part or candidate.words >= _LONG_TRANSLATION_WORDS
        return candidate.cosine >= (_LONG_TRANSLATION_COSINE if is_long else _SHORT_TRANSLATION_COSINE)
    languages = candidate.languages
    surplus = _evidence(candidate, candidate.standing, document_words) - _LEAST_EVIDENCE
    if "en" not in languages:
        surplus -= _NOT_ENGLISH
    if scorer and languages == {"en"} and abs(surplus) < _CROSS_ENCODER_SWAY:
        score = float(scorer.scores(candidate.pairs[:_PAIRS_READ]).mean())
        surplus += _CROSS_ENCODER_SWAY * (score / _USUAL_SCORE - 1)
    return surplus >= 0


def adds_to_its_source(candidate: Candidate) -> bool:
    """Whether the candidate counts, given that another passage has named its source."""
    return candidate.words >= _FURTHER_WORDS and candidate.cosine >= _FURTHER_COSINE


def _evidence(candidate: Candidate, standing: Standing, document_words: int) -> float:
    return (
        10 * candidate.cosine
        + 15 * candidate.source_cosine
        + 1.4 * math.log(len(candidate.pairs))
        + 3 * candidate.words / document_words
        + 5.5 * math.log(standing.margin)
        - 30 * min(standing.rivals, _MOST_CROWDED)
    )
