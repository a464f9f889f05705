"""Sentence labels, carried from a human original down its edits, and how well sentence scores find them."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus import thai
from corpus.columns import Floats, Integers, Mask, mask
from corpus.errors import InputError
from corpus.eval.metrics.outcomes import Outcomes, worst_case
from corpus.eval.metrics.rates import macro_f1, rates
from corpus.eval.predictions import SENTENCE_SCORES, examples
from corpus.eval.results import Sentences, SentenceSlice
from corpus.eval.thresholds.temperature import are_probabilities
from corpus.releases import Release
from corpus.schema import AI_ORIGIN, HUMAN
from corpus.statistics import auroc

#: The columns that `label_sentences` reads.
COLUMNS: Final = ("id", "parent_id", "provenance", "perturbed", "text")
#: One row a text, with one item a sentence in each list.
SENTENCES: Final = pa.schema(
    {
        "id": pa.string(),
        "starts": pa.list_(pa.int32()),
        "ends": pa.list_(pa.int32()),
        # 1 if a machine wrote or changed any of it, in this or an earlier edit.
        "labels": pa.list_(pa.int8()),
        # The sentence of the human original that most of it came from, or -1.
        "origins": pa.list_(pa.int32()),
    }
)
Edit = tuple[int, int, int, int]


@dataclass(frozen=True)
class _Trace:
    """For each character: whether a machine touched it, its original sentence, and its sentence here."""

    edited: Mask
    origin: Integers
    sentence: Integers
    bounds: list[tuple[int, int]]


def read_sentences(release: Release, split: str) -> pa.Table:
    """`label_sentences` of a whole split."""
    rows = release.read(split, COLUMNS)
    return label_sentences(rows, release.spans(rows["id"]))


def label_sentences(rows: pa.Table, spans: pa.Table) -> pa.Table:
    """The SENTENCES of `rows`, in their order. Pass whole groups: a label needs the row's ancestors.

    Text of AI origin is 1 throughout, and human text 0. A rule-based perturbation changes no label.
    An edited human text that cannot be traced to its original has null lists.
    """
    edits: dict[str, list[Edit]] = defaultdict(list)
    names = ("text_id", "text_start", "text_end", "parent_start", "parent_end")
    for text_id, *edit in zip(*(spans[name].to_pylist() for name in names), strict=True):
        edits[text_id].append(tuple(edit))
    records = {row["id"]: row for row in rows.select(COLUMNS).to_pylist()}
    children = defaultdict(list)
    for row in records.values():
        children[row["parent_id"] if row["parent_id"] in records else None].append(row)
    labelled = {}
    # Depth first, so that only one group's traces are in memory.
    pending: list[tuple[dict[str, Any], _Trace | None]] = [(row, None) for row in children[None]]
    while pending:
        row, parent = pending.pop()
        unchanged = parent is not None and row["text"] == records[row["parent_id"]]["text"]
        trace = _trace(
            row, parent if unchanged or row["id"] in edits else None, sorted(edits.get(row["id"], []))
        )
        labelled[row["id"]] = _summary(trace) if trace else {}
        pending += [(child, trace) for child in children[row["id"]]]
    ordered = [{"id": text_id, **labelled.get(text_id, {})} for text_id in rows["id"].to_pylist()]
    return pa.Table.from_pylist(ordered, SENTENCES)


def _trace(row: dict[str, Any], parent: _Trace | None, edits: list[Edit]) -> _Trace | None:
    size = len(row["text"])
    machine = row["provenance"] in AI_ORIGIN
    if parent is None and not machine and row["provenance"] != HUMAN:
        return None
    bounds = thai.sentences(row["text"])
    sentence = np.full(size, -1)
    for index, (start, end) in enumerate(bounds):
        sentence[start:end] = index
    if machine:
        return _Trace(np.ones(size, bool), np.full(size, -1), sentence, bounds)
    if parent is None:
        return _Trace(np.zeros(size, bool), sentence, sentence, bounds)
    source = _sources(edits, size, len(parent.edited))
    edited = parent.edited[source]
    if not row["perturbed"] and row["provenance"] != HUMAN:
        _mark(edited, edits, parent.sentence)
    origin = parent.origin[source]
    for start, end, parent_start, parent_end in edits:
        if parent_start == parent_end:
            origin[start:end] = -1
    return _Trace(edited, origin, sentence, bounds)


def _sources(edits: list[Edit], size: int, parent_size: int) -> Integers:
    """For each character, the one in the parent that it stands for. A replacement is stretched evenly."""
    here = [0, *(offset for edit in edits for offset in edit[:2]), size]
    there = [0, *(offset for edit in edits for offset in edit[2:]), parent_size]
    places = np.interp(np.arange(size) + 0.5, here, there)
    return np.asarray(np.minimum(places, parent_size - 1), np.int64)


def _mark(edited: Mask, edits: list[Edit], parent_sentence: Integers) -> None:
    for start, end, parent_start, parent_end in edits:
        edited[start:end] = True
        removed = parent_sentence[parent_start:parent_end]
        removed = removed[removed >= 0]
        if not len(removed):
            continue
        # What is left of a shortened sentence is edited. The neighbours of a dropped sentence are not.
        # Two characters are marked, since the nearer may be a space that falls between sentences.
        if parent_start > 0 and parent_sentence[parent_start - 1] == removed[0]:
            edited[max(start - 2, 0) : start] = True
        if parent_end < len(parent_sentence) and parent_sentence[parent_end] == removed[-1]:
            edited[end : end + 2] = True


def _summary(trace: _Trace) -> dict[str, list[int]]:
    return {
        "starts": [start for start, _ in trace.bounds],
        "ends": [end for _, end in trace.bounds],
        "labels": [int(trace.edited[start:end].any()) for start, end in trace.bounds],
        "origins": [_commonest(trace.origin[start:end]) for start, end in trace.bounds],
    }


def _commonest(origins: Integers) -> int:
    known = origins[origins >= 0]
    return int(np.bincount(known - known.min()).argmax() + known.min()) if len(known) else -1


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
    edited = np.bincount(text, labels, count)
    sizes = np.bincount(text, minlength=count)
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
        ai = texts[text] & labels
        human = texts[text] & ~labels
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
    ids = outcomes.truth.rows["id"]
    given = outcomes.scored.predictions[SENTENCE_SCORES]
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
