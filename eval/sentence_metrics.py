"""How well sentence scores find the sentences that a machine touched."""

import math

import numpy as np
import pyarrow.compute as pc

from corpus.columns import Floats, Integers, Mask, mask
from corpus.errors import InputError
from corpus.eval.metrics import macro_f1, rates
from corpus.eval.outcomes import Outcomes, worst_case
from corpus.eval.predictions import SENTENCE_SCORES
from corpus.eval.results import Sentences, SentenceSlice
from corpus.eval.scores import examples
from corpus.eval.sentences import read_sentences
from corpus.eval.temperature import are_probabilities
from corpus.releases import Release
from corpus.statistics import auroc


def evaluate_sentences(
    release: Release, split: str, outcomes: Outcomes, threshold: float | None
) -> Sentences | None:
    """Metrics over all texts, partly edited ones, and each method of those; None without scores."""
    predictions = outcomes.scored.predictions
    if SENTENCE_SCORES not in predictions.column_names or not pc.count(predictions[SENTENCE_SCORES]).as_py():
        return None
    text, labels, scores = _flattened(release, split, outcomes)
    if threshold is None:
        threshold = 0.5 if are_probabilities(scores[np.isfinite(scores)]) else 0.0
    count = len(predictions)
    edited, sizes = np.bincount(text, labels, count), np.bincount(text, minlength=count)
    partly = (edited > 0) & (edited < sizes)
    methods = sorted(pc.unique(outcomes.truth.rows["method"].filter(partly)).drop_null().to_pylist())
    groups = {"all texts": sizes > 0, "partly edited": partly}
    groups |= {f"partly edited: {name}": partly & outcomes.truth.where("method", name) for name in methods}
    within = np.full(count, np.nan)
    ends = np.cumsum(sizes)
    for row in np.flatnonzero(partly):
        own = slice(ends[row] - sizes[row], ends[row])
        within[row] = auroc(scores[own], labels[own])

    def measure(name: str, texts: Mask) -> SentenceSlice:
        ai, human = texts[text] & labels, texts[text] & ~labels
        recall, fpr = (
            rates(scores[part] > threshold, outcomes.truth.clusters[text[part]])[0] for part in (ai, human)
        )
        area = auroc(scores[ai | human], labels[ai | human])
        return SentenceSlice(
            name=name,
            texts=int(texts.sum()),
            sentences=int(sizes[texts].sum()),
            recall=recall,
            fpr=fpr,
            macro_f1=macro_f1(recall.hits, recall.rows, fpr.hits, fpr.rows) if recall and fpr else None,
            auroc=None if math.isnan(area) else area,
            auroc_within_text=within[texts & partly].mean() if (texts & partly).any() else None,
        )

    slices = [measure(name, texts) for name, texts in groups.items() if texts.any()]
    return Sentences(threshold=threshold, left_out=int((sizes == 0).sum()), slices=slices)


def _flattened(release: Release, split: str, outcomes: Outcomes) -> tuple[Integers, Mask, Floats]:
    """Each sentence's row, label and score. Those of an invalid row get the worst score."""
    ids, given = outcomes.truth.rows["id"], outcomes.scored.predictions[SENTENCE_SCORES]
    labels = read_sentences(release, split)["labels"]
    traced = mask(pc.is_valid(labels))
    scored = traced & mask(pc.is_valid(given)) & ~outcomes.invalid
    if (
        wrong := scored & mask(pc.not_equal(pc.list_value_length(given), pc.list_value_length(labels)))
    ).any():
        raise InputError(
            f"The {SENTENCE_SCORES} of id {examples(ids.filter(wrong))} are too many or too few. "
            "Give one for each of corpus.thai.sentences(text), or pass --no-sentences."
        )
    kept = scored | (traced & outcomes.invalid)
    text = np.repeat(np.flatnonzero(kept), np.asarray(pc.list_value_length(labels.filter(kept)), int))
    flat = np.asarray(pc.list_flatten(labels.filter(kept)), bool)
    scores = np.full(len(text), np.nan)
    scores[scored[text]] = np.asarray(pc.list_flatten(given.filter(scored)), float)
    if (bad := scored[text] & ~np.isfinite(scores)).any():
        raise InputError(
            f"The {SENTENCE_SCORES} of id {examples(ids.take(np.unique(text[bad])))} hold NaN or null."
        )
    return text, flat, worst_case(scores, ~flat)
