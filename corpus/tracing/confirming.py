"""Whether a passage that resembles a source is a rewording of it, or only on the same subject."""

from typing import Final

from corpus import thai
from corpus.splits.similarity.sentence_models import PairScorer
from corpus.tracing.rewordings import Candidate

#: It reads English only. Other passages have to be closer by their embeddings instead.
CROSS_ENCODER: Final = "cross-encoder/stsb-distilroberta-base"
_FEWEST_WORDS: Final = 25
_CLOSE_COSINE: Final = 0.8
_PAIRS_READ: Final = 3
_LEAST_PAIR_SCORE: Final = 0.7


def is_reworded(candidate: Candidate, scorer: PairScorer | None) -> bool:
    """The cross-encoder decides if there is one and it can read the passage, and otherwise the embeddings do."""
    if candidate.words < _FEWEST_WORDS:
        return False
    pairs = candidate.pairs[:_PAIRS_READ]
    if scorer is None or any(thai.language(" ".join(side)) != "en" for side in zip(*pairs, strict=True)):
        return candidate.cosine >= _CLOSE_COSINE
    return bool(scorer.scores(pairs).mean() >= _LEAST_PAIR_SCORE)
