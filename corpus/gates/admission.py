"""A source's rows on their way in: cleaned if a machine wrote them, made canonical, measured and gated."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.caching import BuildCache
from corpus.columns import Floats, among, mask
from corpus.errors import InputError
from corpus.gates.filtered_rows import FilteredRows
from corpus.gates.final_texts import PLAIN, treat_texts, treatments_of
from corpus.gates.long_documents import cut_long_documents
from corpus.recipe import Recipe, Source
from corpus.scratch import ScratchSpace
from corpus.thai import equivalent_words


def admit(rows: pa.Table, source: Source, recipe: Recipe, cache: BuildCache | None = None) -> FilteredRows:
    """`rows` as `read_source` gives them, with `text`, its checksum, language and length filled in."""
    min_words, max_words = _word_limits(source, recipe)
    cache = cache or BuildCache(ScratchSpace(recipe.folder))
    sieve = FilteredRows(rows, cache.scratch)
    if not len(rows):
        return sieve
    treatments = treatments_of(rows)
    treat_texts(sieve, treatments, source, cache)
    long = (treatments == PLAIN) & (word_lengths(sieve.rows) > max_words)
    cut_long_documents(sieve, long, max_words, source, cache)
    gated = ~mask(sieve.rows["benchmark"])
    sieve.reject(gated & among(sieve.rows["chars"], [0]), "empty")
    # Some perturbations undo the word count. Their parent has met the limit for them.
    gated &= ~(mask(sieve.rows["perturbed"]) & (sieve.parents >= 0))
    too_short = gated & (word_lengths(sieve.rows) < min_words)
    if too_short.any():
        detail = pc.binary_join_element_wise(sieve.rows["words"].cast(pa.string()), "words", " ")
        sieve.reject(too_short, "too_short", detail=detail)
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


def word_lengths(rows: pa.Table) -> Floats:
    """Each row's length in words of English."""
    lengths = np.zeros(len(rows))
    words = rows["words"].to_numpy()
    for language in rows["language"].unique().to_pylist():
        own = among(rows["language"], [language])
        lengths[own] = equivalent_words(words[own], language)
    return lengths
