"""A text as tracing sees it: its shingles, its words and its sentences."""

from functools import cached_property
from typing import Final

import numpy as np
from scipy.ndimage import minimum_filter1d

from corpus import thai
from corpus.splits.similarity.shingles import hash_key
from corpus.thai.key import key_lengths, matching_key
from corpus.thai.points import Array, Span
from corpus.thai.segmenting import word_bounds

# A stored index depends on all of these. Raise its format's version with any change.
SHINGLE: Final = 16
#: One shingle in each run of this many is kept, so two texts that share 31 letters share a fingerprint.
WINNOWING: Final = 16
TERM_COUNT: Final = 1 << 21
#: A word is known by its first letters, which is stemming enough for a search.
_STEM_FACTORS: Final = np.array([1_000_003**power % (1 << 31) for power in range(1, 7)])
_FEWEST_SENTENCE_WORDS: Final = 7
_MOST_SENTENCE_WORDS: Final = 50


class KeyedText:
    """A text in canonical form. Its letters are those of its matching key, so disguises do not show in them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.key = matching_key(text)

    @cached_property
    def letters_before(self) -> Array:
        """For each offset in the text, up to and with its length, the offset in the key."""
        return np.concatenate(([0], key_lengths(self.text)))

    @cached_property
    def shingles(self) -> Array:
        """A 32-bit hash of the shingle at each letter."""
        return (hash_key(self.key, SHINGLE) >> 30).astype(np.uint32)

    def fingerprints(self) -> Array:
        """The shingles that an index keeps."""
        return np.unique(minimum_filter1d(self.shingles, WINNOWING))

    @cached_property
    def words(self) -> Array:
        """The start and end of each word."""
        return word_bounds(self.text).reshape(-1, 2)

    def word_keys(self) -> list[str]:
        return [self.key[start:end] for start, end in self.letters_before[self.words]]

    def terms(self) -> Array:
        """For each word, a number under TERM_COUNT that words with its stem share."""
        letters = np.frombuffer((self.key + "\0").encode("utf-32-le"), np.int32)
        starts, ends = self.letters_before[self.words].T
        places = starts[:, None] + np.arange(len(_STEM_FACTORS))
        stems = letters[np.where(places < ends[:, None], places, -1)]
        return np.asarray((stems @ _STEM_FACTORS >> 5) % TERM_COUNT, np.int32)

    @cached_property
    def sentences(self) -> Array:
        """The start and end of each sentence. Short ones join the next, and long ones are cut."""
        spans: list[list[int]] = []
        for first, last in thai.sentences(self.text):
            for start, end in self._cut(first, last):
                if spans and self.count_words(*spans[-1]) < _FEWEST_SENTENCE_WORDS:
                    spans[-1][1] = end
                else:
                    spans.append([start, end])
        return np.array(spans, np.int64).reshape(-1, 2)

    def word_span(self, start: int, end: int) -> Span:
        """The whole words that lie between these two offsets in the key, as a span of the text."""
        first = int(self.letters_before.searchsorted(start, "right")) - 1
        last = int(self.letters_before.searchsorted(end))
        starts, ends = self.letters_before[self.words].T
        inside = self.words[(starts >= start) & (ends <= end)]
        return (int(inside[0, 0]), int(inside[-1, 1])) if len(inside) else (first, last)

    def count_words(self, start: int, end: int) -> int:
        first, last = self.words[:, 0].searchsorted([start, end])
        return int(last - first)

    def _cut(self, start: int, end: int) -> list[tuple[int, int]]:
        if self.count_words(start, end) <= _MOST_SENTENCE_WORDS:
            return [(start, end)]
        parts = thai.passages(self.text[start:end], _MOST_SENTENCE_WORDS)
        return [(start + first, start + last) for first, last in parts]
