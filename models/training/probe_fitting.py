"""Fitting a probe's linear parts. Their strengths are chosen by how they do on genres left out."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Final

import numpy as np
import pyarrow as pa
import torch
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import normalize

from corpus.columns import Floats, Integers, Mask, among, codes
from corpus.models.detectors.probe import TERM_ROWS, term_rows
from corpus.models.training.balance import balanced_weights, genres
from corpus.models.training.examples import dev_result
from corpus.schema import AI_ORIGIN, HUMAN

#: Penalties on the states' weights, and shares of the lexical model in the score.
PENALTIES: Final = (0.3, 1.0, 3.0)
LEXICAL_SHARES: Final = (0.2, 0.35, 0.5, 0.65, 0.8)
FOLDS: Final = 4
#: A genre with fewer rows among those read is no kind of text.
FEWEST_OF_A_KIND: Final = 25
#: How much more a lightly edited human weighs than another, as it is the hardest text not to flag.
LIGHT_EDIT_WEIGHT: Final = 3


@dataclass(frozen=True)
class Examples:
    """Training rows with their terms. The base model has read the first `len(states)` of them."""

    rows: pa.Table
    light: Mask
    cohort_weights: Floats
    terms: Any
    states: Any
    #: For each row that was read, what to aim at for AI origin in place of its label; from a teacher.
    taught: Floats | None = None


@dataclass(frozen=True)
class Question:
    """A yes or no that the probe learns, from the rows that are `used`."""

    positive: Mask
    used: Mask
    weights: Floats
    #: For the rows that were read.
    targets: Floats


@dataclass(frozen=True)
class Linear:
    weights: Any
    bias: Any

    def __call__(self, features: Any) -> Any:
        return features @ self.weights + self.bias


def term_matrix(texts: list[Integers]) -> Any:
    """Which rows of the table of terms each text has."""
    found = [np.unique(term_rows(torch.from_numpy(ids)).numpy()).astype(np.int32) for ids in texts]
    starts = np.cumsum([0, *map(len, found)])
    return csr_array(
        (np.ones(starts[-1], np.float32), np.concatenate(found), starts), (len(found), TERM_ROWS)
    )


class Fitting:
    """The fits on one set of examples. `head` gives the finished tensors."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self.read = len(examples.states)
        counts = examples.terms.sum(axis=0)
        self.rarity = (np.log(len(examples.rows) / (1 + counts)) + 1).clip(0.1).astype(np.float16)
        self.rarity[counts == 0] = 0
        self.terms = examples.terms.copy()
        self.terms.data = self.rarity[self.terms.indices].astype(np.float32)
        self.terms = normalize(self.terms)
        states = examples.states.reshape(self.read, -1)
        self.centre = states.mean(axis=0)
        # So scaled, a penalty means the same whatever the model's width.
        self.scale = (states.std(axis=0) + 1e-6) * np.float32(np.sqrt(states.shape[1]))
        self.states = (states - self.centre) / self.scale
        self.is_ai = among(examples.rows["provenance"], AI_ORIGIN)
        self.human = among(examples.rows["provenance"], [HUMAN])
        self.edited = ~self.is_ai & ~self.human

    @property
    def is_ternary(self) -> bool:
        return int(self.edited[: self.read].sum()) >= FEWEST_OF_A_KIND

    def origin(self) -> Question:
        light = self.examples.light
        weights = self.examples.cohort_weights * np.where(light, LIGHT_EDIT_WEIGHT, 1)
        taught = self.examples.taught
        targets = self.is_ai[: self.read].astype(float) if taught is None else taught
        return Question(self.is_ai, ~self.edited | light, weights, targets)

    def assistance(self) -> Question:
        everything = np.ones(len(self.human), bool)
        return Question(
            ~self.human, everything, self.examples.cohort_weights, (~self.human[: self.read]).astype(float)
        )

    def _weighted(self, question: Question, within: Mask) -> tuple[Integers, Floats]:
        """The places of the rows to fit on, and weights that sum to their effective number."""
        places = np.flatnonzero(question.used[: len(within)] & within)
        rows = self.examples.rows.take(places)
        weights = balanced_weights(rows, question.positive[places], question.weights[places])
        return places, weights / (weights**2).sum()

    def lexical(self, question: Question, within: Mask) -> Linear:
        places, weights = self._weighted(question, within)
        fit = Ridge(1.0, solver="sparse_cg", tol=0.01).fit(
            self.terms[places], question.positive[places], weights
        )
        return Linear(fit.coef_, fit.intercept_)

    def dense(self, question: Question, within: Mask) -> Linear:
        """A column for each of PENALTIES."""
        places, weights = self._weighted(question, within[: self.read])
        targets = np.repeat(question.targets[places, None], len(PENALTIES), axis=1)
        fit = Ridge(np.array(PENALTIES), solver="cholesky").fit(self.states[places], targets, weights)
        return Linear(fit.coef_.T, fit.intercept_)

    def folds(self) -> Integers:
        """Each row's fold: of whole genres where enough have both classes, else of whole clusters."""
        rows = self.examples.rows
        keys = codes(genres(rows))
        read = keys[: self.read]
        matched = np.intersect1d(read[self.is_ai[: self.read]], read[self.human[: self.read]])
        if len(matched) < FOLDS:
            return codes(rows["cluster_id"]) % FOLDS
        folds = np.arange(keys.max() + 1) % FOLDS
        machines = read[self.is_ai[: self.read]]
        for fold, (_, held) in enumerate(GroupKFold(FOLDS).split(machines, groups=machines)):
            folds[machines[held]] = fold
        return folds[keys]

    def left_out_scores(self, question: Question, folds: Integers) -> tuple[Floats, Floats]:
        """For each row that was read, the dense and the lexical scores of fits that lacked its fold."""
        dense = np.zeros((self.read, len(PENALTIES)))
        lexical = np.zeros(self.read)
        for fold in np.unique(folds[: self.read]):
            held = np.flatnonzero(folds[: self.read] == fold)
            dense[held] = self.dense(question, folds != fold)(self.states[held])
            lexical[held] = self.lexical(question, folds != fold)(self.terms[held])
        return dense, lexical

    def answer(self, question: Question) -> "Answer":
        dense, lexical = self.left_out_scores(question, self.folds())
        places, weights = self._weighted(question, np.ones(self.read, bool))
        truth = question.positive[places]
        blends = {
            (column, share): (1 - share) * dense[:, column] + share * lexical
            for column, share in product(range(len(PENALTIES)), LEXICAL_SHARES)
        }
        results = {choice: dev_result(truth, scores[places]) for choice, scores in blends.items()}
        column, share = max(results, key=lambda choice: results[choice]["partial_auroc"])
        scale = LogisticRegression(C=100).fit(blends[column, share][places, None], truth, weights)
        # A score that no fold bears out must still rise with what was learned.
        slope = max(float(scale.coef_[0, 0]), 1.0)
        offset = float(scale.intercept_[0])
        everything = np.ones(len(self.human), bool)
        on_states = self.dense(question, everything)
        on_terms = self.lexical(question, everything)
        return Answer(
            states=slope * (1 - share) * on_states.weights[:, column],
            terms=slope * share * on_terms.weights,
            bias=slope * ((1 - share) * on_states.bias[column] + share * on_terms.bias) + offset,
            left_out=slope * blends[column, share] + offset,
            record={
                "penalty": PENALTIES[column],
                "lexical_share": share,
                "left_out_auroc": results[column, share]["auroc"],
            },
        )

    def kinds(self) -> tuple[list[str], Linear]:
        """The genres that are kinds of text, and a column for each."""
        genre = np.array(genres(self.examples.rows)[: self.read].to_pylist(), str)
        names, sizes = np.unique(genre, return_counts=True)
        names = names[sizes >= min(FEWEST_OF_A_KIND, sizes.max())]
        known = np.isin(genre, names)
        fit = Ridge(0.3, solver="cholesky").fit(self.states[known], (genre[known, None] == names) * 1.0)
        return names.tolist(), Linear(fit.coef_.reshape(len(names), -1).T, np.atleast_1d(fit.intercept_))

    def classes(self, origin: "Answer", assistance: "Answer") -> Floats:
        """From the two log-odds and a constant to the labels' logits, with the classes weighing the same."""
        if not self.is_ternary:
            return np.array([[0.0, 1.0], [0.0, 0.0], [0.0, 0.0]])
        labels = (2 * self.is_ai + self.edited)[: self.read]
        scores = np.column_stack([origin.left_out, assistance.left_out])
        fit = LogisticRegression(class_weight="balanced").fit(scores, labels)
        return np.vstack([fit.coef_.T, fit.intercept_])


@dataclass(frozen=True)
class Answer:
    """The weights that give one question's log-odds."""

    states: Floats
    terms: Floats
    bias: float
    #: The log-odds of each row that was read, from fits that lacked its fold.
    left_out: Floats
    record: dict[str, float]


@dataclass(frozen=True)
class FittedHead:
    #: The tensors of a ProbeHead.
    tensors: dict[str, torch.Tensor]
    kinds: list[str]
    is_ternary: bool
    record: dict[str, Any]


def fit_head(examples: Examples) -> FittedHead:
    fitting = Fitting(examples)
    origin = fitting.answer(fitting.origin())
    assistance = fitting.answer(fitting.assistance()) if fitting.is_ternary else origin
    names, kinds = fitting.kinds()
    dense = np.column_stack([origin.states, assistance.states, kinds.weights]) / fitting.scale[:, None]
    arrays = {
        "dense": dense.astype(np.float32),
        "bias": (np.array([origin.bias, assistance.bias, *kinds.bias]) - fitting.centre @ dense).astype(
            np.float32
        ),
        "terms": np.column_stack([fitting.rarity, origin.terms, assistance.terms]).astype(np.float16),
        "classes": fitting.classes(origin, assistance).astype(np.float32),
    }
    tensors = {name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in arrays.items()}
    record = {"origin": origin.record} | ({"assistance": assistance.record} if fitting.is_ternary else {})
    return FittedHead(tensors, names, fitting.is_ternary, record)
