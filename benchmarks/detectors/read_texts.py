"""Rows beside their states and terms, for studies that fit a probe's head many times."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.preprocessing import normalize

from corpus.columns import among
from corpus.labels import total_edit_ratios
from corpus.models import load_config
from corpus.models.detectors.state_cache import StateCache
from corpus.models.training.precision import learning_dtype
from corpus.models.training.probe_base import Base
from corpus.models.training.probe_fitting import Examples, Fitting, term_matrix
from corpus.schema import AI_EDITED_HUMAN, MAX_HUMAN_EDIT_RATIO


@dataclass(frozen=True)
class ReadTexts:
    rows: pa.Table
    terms: Any
    #: Of the first rows.
    states: Any

    @classmethod
    def of(cls, base: Base, rows: pa.Table, read: int | None = None) -> "ReadTexts":
        tokens = base.tokens(rows["text"])
        cache = StateCache(base.reading, dtype=learning_dtype(load_config()))
        wanted = tokens[:read]
        states = [cache.states(wanted[start : start + 64]) for start in range(0, len(wanted), 64)]
        return cls(rows, term_matrix(tokens), np.concatenate(states))

    def only(self, kept: np.ndarray) -> "ReadTexts":
        return ReadTexts(self.rows.filter(kept), self.terms[kept], self.states[kept[: len(self.states)]])


def probe_scores(train: ReadTexts, *judged: ReadTexts) -> list[np.ndarray]:
    """The scores for AI origin that a probe fitted on `train` gives each of the others."""
    rows = train.rows
    light = among(rows["provenance"], [AI_EDITED_HUMAN]) & (total_edit_ratios(rows) <= MAX_HUMAN_EDIT_RATIO)
    fitting = Fitting(Examples(rows, light, np.ones(len(rows)), train.terms, train.states))
    answer = fitting.answer(fitting.origin())
    scores = []
    for texts in judged:
        states = (texts.states.reshape(len(texts.states), -1) - fitting.centre) / fitting.scale
        terms = normalize(texts.terms.multiply(fitting.rarity.astype(np.float32)).tocsr())
        scores.append(states @ answer.states + terms @ answer.terms + answer.bias)
    return scores
