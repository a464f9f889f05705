"""A source's rows on their way in: cleaned if a machine wrote them, made canonical, measured and gated."""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Mask, among, mask, pick, positions, to_table, with_columns
from corpus.errors import InputError
from corpus.gates.cleaning import clean, unwrap_perturbed
from corpus.gates.faults import fault_of, lower_words
from corpus.gates.filtered_rows import FilteredRows, depths
from corpus.gates.passages import cut_document
from corpus.recipe import Recipe, Source
from corpus.records import TEXTS
from corpus.schema import HUMAN
from corpus.sources.contacts import mask_column
from corpus.thai import canonical, canonical_array, equivalent_words, measure


def admit(rows: pa.Table, source: Source, recipe: Recipe) -> FilteredRows:
    """`rows` as `read_source` gives them, with `text`, its checksum, language and length filled in."""
    min_words, max_words = _word_limits(source, recipe)
    as_received = mask(rows["benchmark"]) | mask(rows["perturbed"])
    received = rows["text"]
    sieve = FilteredRows(with_columns(rows, text=canonical_array(received, source.markup)))
    machine = ~as_received & ~among(rows["provenance"], [HUMAN])
    if machine.any():
        _clean_machine_text(sieve, received, machine, source.markup)
    perturbed = mask(rows["perturbed"]) & ~mask(rows["benchmark"]) & ~among(rows["provenance"], [HUMAN])
    if perturbed.any():
        received = _unwrap_perturbed_text(sieve, received, perturbed, source.markup)
    if source.mask_contacts:  # markup or an invisible character may have hidden one until now
        sieve.update(text=mask_column(sieve.rows["text"]))
    sieve.rows = measured(sieve.rows)
    if as_received.any():
        text = pc.if_else(pa.array(as_received), received, sieve.rows["text"])
        sieve.update(text=text, chars=pc.utf8_length(text))
    _cut_long_documents(sieve, as_received | machine, max_words)
    gated = ~mask(sieve.rows["benchmark"])
    sieve.reject(gated & among(sieve.rows["chars"], [0]), "empty")
    detail = pc.binary_join_element_wise(sieve.rows["words"].cast(pa.string()), "words", " ")
    # Some perturbations undo the word count. Their parent has met the limit for them.
    gated &= ~(mask(sieve.rows["perturbed"]) & (sieve.parents >= 0))
    sieve.reject(gated & (_lengths(sieve.rows) < min_words), "too_short", detail=detail)
    sieve.update(text_sha256=checksums(sieve.rows["text"]))
    return sieve


def _word_limits(source: Source, recipe: Recipe) -> tuple[int, int]:
    """The source need not be one of the recipe's."""
    min_words, max_words = recipe.model_copy(update={"sources": (source,)}).word_limits(source.name)
    if min_words > max_words:
        raise InputError(
            f'source "{source.name}": min_words is {min_words}, above max_words ({max_words}). '
            "Set both in the source."
        )
    return min_words, max_words


def measured(rows: pa.Table) -> pa.Table:
    found = measure(rows["text"])
    return with_columns(rows, **{name: found[name] for name in ("language", "chars", "words")})


def checksums(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    chunks = [
        [hashlib.sha256(text).hexdigest() for text in chunk.view(pa.large_binary()).to_pylist()]
        for chunk in texts.chunks
    ]
    return pa.chunked_array(chunks, pa.string())


def _lengths(rows: pa.Table) -> np.ndarray:
    return np.asarray(equivalent_words(rows["words"].to_numpy(), rows["language"].to_numpy()))


def _clean_machine_text(sieve: FilteredRows, received: pa.ChunkedArray, machine: Mask, markup: str) -> None:
    rows = sieve.rows
    texts = sieve.rows["text"].to_pylist()
    reasons = {}
    details = {}
    order = np.argsort(depths(sieve.parents), kind="stable")
    for index in order[machine[order]]:
        parent = sieve.parents[index]
        original = texts[parent] if parent >= 0 else ""
        arrived = received[index].as_py()
        cleaned = clean(arrived, original)
        text = texts[index] if cleaned == arrived.strip() else canonical(cleaned, markup)
        texts[index] = text
        if fault := fault_of(text, lower_words(text), original):
            reasons[index], details[index] = fault
    sieve.update(text=texts)
    reason = pa.array(map(reasons.get, range(len(rows))), pa.string())
    detail = pa.array(map(details.get, range(len(rows))), pa.string())
    sieve.reject(mask(reason.is_valid()), reason, detail=detail)


def _unwrap_perturbed_text(
    sieve: FilteredRows, received: pa.ChunkedArray, perturbed: Mask, markup: str
) -> pa.ChunkedArray:
    """`received` without the chat around perturbed texts, which no other machine text keeps either."""
    texts = sieve.rows["text"].to_pylist()
    unwrapped = received.to_pylist()
    order = np.argsort(depths(sieve.parents), kind="stable")
    for index in order[perturbed[order]]:
        parent = sieve.parents[index]
        kept = unwrap_perturbed(unwrapped[index], texts[parent] if parent >= 0 else "")
        if kept != unwrapped[index]:
            unwrapped[index] = kept
            texts[index] = canonical(kept, markup)
    sieve.update(text=texts)
    return pa.chunked_array([unwrapped], received.type)


def _cut_long_documents(sieve: FilteredRows, spared: Mask, max_words: int) -> None:
    """Only a text that is alone in its group is cut: a passage has no counterpart among its relatives."""
    long = ~spared & (_lengths(sieve.rows) > max_words)
    if not long.any():
        return
    groups = positions(sieve.rows["group_id"], sieve.rows["group_id"])
    long &= np.bincount(groups)[groups] == 1
    documents = pick(sieve.rows, np.flatnonzero(long)).to_batches(1000)
    sieve.keep &= ~long
    parts = (
        [part for row in batch.to_pylist() for part in cut_document(row, max_words)] for batch in documents
    )
    sieve.extend(*(FilteredRows(measured(to_table(rows, TEXTS))) for rows in parts))
