"""Whether a passage that resembles a source is a rewording of it, or only on the same subject.

Two writers on one subject often have a sentence or two alike. So the shorter a passage is, the closer it must be.
Its closeness is the mean of its embeddings' cosine and the cross-encoder's score.
"""

from typing import Final

from corpus import thai
from corpus.splits.similarity.sentence_models import PairScorer
from corpus.tracing.rewordings import Candidate

#: It reads English only. Other passages have to be closer by their embeddings instead.
CROSS_ENCODER: Final = "cross-encoder/stsb-distilroberta-base"
_FEWEST_WORDS: Final = 12
#: From this many words on, this closeness is enough.
_CLOSENESS_BY_WORDS: Final = {65: 0.68, 20: 0.78}
#: What is enough for a passage that is a large part of its document, or whose source is already named.
_LOW_CLOSENESS: Final = 0.62
_LARGE_PART: Final = 0.4
#: Taken off a cosine that no cross-encoder confirms, so that no more unrelated texts are blamed without one.
_UNCONFIRMED: Final = 0.08
#: The cross-encoder is the slow step. It reads this many pairs of sentences, unless the cosine falls this short.
_PAIRS_READ: Final = 3
_HOPELESS: Final = 0.08


def is_reworded(candidate: Candidate, document_words: int, is_named: bool, scorer: PairScorer | None) -> bool:
    """`is_named` says that another passage of the document was already traced to the candidate's source."""
    needed = _needed_closeness(candidate.words, document_words, is_named)
    if needed is None or candidate.cosine < needed - _HOPELESS:
        return False
    is_close = candidate.cosine - _UNCONFIRMED >= needed
    if scorer is None or (is_named and is_close):
        return is_close
    pairs = candidate.pairs[:_PAIRS_READ]
    if any(thai.language(" ".join(side)) != "en" for side in zip(*pairs, strict=True)):
        return is_close
    return bool((candidate.cosine + scorer.scores(pairs).mean()) / 2 >= needed)


def _needed_closeness(words: int, document_words: int, is_named: bool) -> float | None:
    if words < _FEWEST_WORDS:
        return None
    if is_named or words >= _LARGE_PART * document_words:
        return _LOW_CLOSENESS
    return next((closeness for least, closeness in _CLOSENESS_BY_WORDS.items() if words >= least), None)
