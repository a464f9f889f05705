"""The language and the length of a text, and lengths that mean the same amount of text in every language."""

from bisect import bisect_right
from collections.abc import Sized
from typing import Any

import numpy as np
import pyarrow as pa

from corpus.schema import LANGUAGES
from corpus.thai.characters import (
    DIGIT,
    INVISIBLE,
    LATIN,
    LOWER,
    OTHER_SCRIPT,
    SPACE,
    THAI,
    kinds,
    kinds_in,
    plain_forms,
    visible,
)
from corpus.thai.dictionary import NO_TRIE, trie
from corpus.thai.function_words import ENDING, ENGLISH, FOREIGN, look_up, word_table
from corpus.thai.points import Array, Strings, decoded, kernel, map_batches, to_points, unpack, wide
from corpus.thai.scripts import count_letters
from corpus.thai.segmenting import scan_words, tables_for

_EN, _TH, _TH_EN, _OTHER = range(4)

_MEASURES = pa.schema({"language": pa.string(), "chars": pa.int32(), "words": pa.int32()})
_MIN_THAI_SHARE = 0.1
_MIN_LATIN_SHARE = 1 / 3
_MIN_SWITCHED_SHARE = 0.1
_SAMPLED_WORDS = 100
# English prose has about 0.45 signs of English a word. The allowance spares short texts.
_MIN_ENGLISH_SHARE = 0.1
_ALLOWANCE = 1.2


def language(text: str) -> str:
    """`en`, `th`, `th-en` or `other`.

    Thai is `th-en` when a tenth of its letters are English words other than names, or a third are Latin.
    """
    return LANGUAGES[_measure_text(text)[0]]


def count_words(text: str, words: Sized | None = None) -> int:
    """The length of `text` in words.

    Spaces are optional in Thai, and writers differ in them, so a Thai text is counted without its spaces.
    Its count can therefore differ a little from `len(words(text))`, which it equals in other languages.
    A caller who has its `words` already can pass them, to save time.
    """
    return len(words) if words is not None and text.isascii() else _measure_text(text)[1]


def measure(texts: Strings) -> pa.Table:
    """The `language`, `chars` and `words` of each text. A null counts as an empty text."""
    return pa.Table.from_batches(map_batches(_measure_batch, texts), _MEASURES).combine_chunks()


def _measure_text(text: str) -> tuple[int, int]:
    points = to_points(text)
    return _measure(points, *tables_for(points, text.isascii()), word_table())


def _measure_batch(batch: pa.Array) -> pa.RecordBatch:
    data, offsets = unpack(batch.fill_null("") if batch.null_count else batch)
    edges = trie() if _may_hold_thai(data) else NO_TRIE
    languages, chars, words = _measure_each(data, offsets, kinds(), plain_forms(), edges, word_table())
    return pa.record_batch([pa.array(LANGUAGES).take(languages), chars, words], schema=_MEASURES)


@kernel
def _may_hold_thai(data: Array) -> bool:
    """Whether a character of these UTF-8 bytes lies from U+0E00 to U+0E7F, or among the glyphs from U+F700."""
    found = False
    for index in range(len(data) - 1):
        first = data[index]
        second = data[index + 1]
        found |= ((first == 0xE0) & ((second == 0xB8) | (second == 0xB9))) | (
            (first == 0xEF) & (second == 0x9C)
        )
    return found


@kernel
def _measure_each(
    data: Array, offsets: Array, kind_of: Array, plain: Array, edges: Array, listed: Array
) -> tuple[Array, Array, Array]:
    languages = np.empty(len(offsets) - 1, np.int32)
    chars = np.empty_like(languages)
    words = np.empty_like(languages)
    for row in range(len(languages)):
        points = decoded(data[offsets[row] : offsets[row + 1]])
        chars[row] = len(points)
        languages[row], words[row] = _measure(points, kind_of, plain, edges, listed)
    return languages, chars, words


@kernel
def _measure(points: Array, kind_of: Array, plain: Array, edges: Array, listed: Array) -> tuple[int, int]:
    present = kinds_in(points, kind_of)
    if present & THAI:
        unspaced = visible(points, wide(INVISIBLE | SPACE), kind_of, plain)[0]
        thai, latin, other, switched = count_letters(unspaced, kind_of)
        if thai >= max(other, _MIN_THAI_SHARE * (thai + latin + other)):
            mixed = max(latin / _MIN_LATIN_SHARE, switched / _MIN_SWITCHED_SHARE) >= thai + latin
            return _TH_EN if mixed else _TH, _count_unspaced(unspaced, kind_of, edges)
    if present & (THAI | INVISIBLE):
        points = visible(points, wide(INVISIBLE), kind_of, plain)[0]
    bounds = scan_words(points, kind_of, edges)
    return _EN if _is_english(points, bounds, kind_of, listed) else _OTHER, len(bounds) // 2


@kernel
def _count_unspaced(points: Array, kind_of: Array, edges: Array) -> int:
    """English words have run together here: a run is one word up to 12 letters, and one more for every 5."""
    bounds = scan_words(points, kind_of, edges)
    count = 0
    for index in range(0, len(bounds), 2):
        start = bounds[index]
        end = bounds[index + 1]
        count += 1 if kind_of[points[start]] & THAI else max(1, (end - start - 3) // 5)
    return count


@kernel
def _is_english(points: Array, bounds: Array, kind_of: Array, listed: Array) -> bool:
    """Whether an even sample of the words has the signs of English, and few of any other language.

    No list can hold every other language, so the lack of English words and endings is evidence too.
    Names, symbols and words that have run together are in no language.
    """
    latin = other = ordinary = 0
    english = foreign = 0.0
    sample = range(0, len(bounds), 2 * max(1, len(bounds) // (2 * _SAMPLED_WORDS)))
    for seen, index in enumerate(sample):
        left = len(sample) - seen
        is_settled = other + left < latin and foreign + left <= 2 * english
        if is_settled and english + _ALLOWANCE >= _MIN_ENGLISH_SHARE * (ordinary + left):
            return True  # whatever the other words are
        start = bounds[index]
        end = bounds[index + 1]
        present = highest = 0
        for place in range(start, end):
            present |= kind_of[points[place]]
            highest |= points[place] if kind_of[points[place]] & LATIN else 0
        if not present & LATIN:
            other += present & OTHER_SCRIPT != 0
            continue
        latin = latin + 1
        is_name = not kind_of[points[start]] & LOWER and kind_of[points[end - 1]] & LOWER
        ordinary += 2 <= end - start <= 20 and not is_name and not present & DIGIT
        bits = look_up(listed, points, start, end)
        ending = look_up(listed, points, end - 3, end) if end - start > 3 else 0
        if bits & ENGLISH:
            english += 1.0
        # Look-alike letters inside Latin words are a disguise, and must not take a text out of English.
        elif ending & ENDING or present & OTHER_SCRIPT:
            english += 0.5
        foreign += 1.0 if bits & FOREIGN else 0.5 if highest > 0x7F else 0.0
    if other >= latin or (foreign > 2 * english and foreign >= max(1.5, 0.08 * latin)):
        return False
    return english + _ALLOWANCE >= _MIN_ENGLISH_SHARE * ordinary


#: Where each length bucket after the first starts, in English words.
LENGTH_EDGES: tuple[int, ...] = (50, 100, 200, 400, 800)

# Thai words for each English word in NTREX's translations. benchmarks/thai.py measures it.
_THAI_WORDS_PER_WORD = 1.11


def equivalent_words(words: Any, language: Any) -> Any:
    """How many English words say as much. Either argument may be a numpy array."""
    is_thai = (language == "th") | (language == "th-en")
    return words / _THAI_WORDS_PER_WORD**is_thai


def length_bucket(words: int, language: str) -> int:
    """From 0, below the first of LENGTH_EDGES, to `len(LENGTH_EDGES)`."""
    return bisect_right(LENGTH_EDGES, equivalent_words(words, language))
