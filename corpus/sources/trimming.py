"""What is cut from a text as it arrived: `strip`, contact details, and the human opening of a continuation."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import among, mask
from corpus.errors import InputError
from corpus.recipe import Source
from corpus.schema import HUMAN, RAW_AI
from corpus.scratch import ScratchSpace
from corpus.sources.batch import TEXT
from corpus.sources.contacts import mask_column, mask_contacts

_SECONDS_A_TEXT = 10
#: Fewer words in common with the original may be chance.
_MIN_OPENING_WORDS = 5
_ORIGINALS_COMPARED = 100


def _compiled(patterns: Sequence[str]) -> list[Any]:
    if not patterns:
        return []
    import regex

    compiled = []
    for pattern in patterns:
        try:
            compiled.append(regex.compile(pattern))
        except regex.error as error:
            raise InputError(
                f"strip has the pattern '{pattern}', which is no regular expression ({error}). "
                "Put a backslash before ( [ * + ? where you mean the character."
            ) from error
    return compiled


class Trimmer:
    """A source's `strip` and `mask_contacts`, as a function from a text to what is left of it."""

    def __init__(self, source: Source) -> None:
        self._patterns = _compiled(source.strip)
        self.masks = source.mask_contacts
        self.strips = bool(source.strip)
        #: The patterns that have matched nothing so far.
        self.idle = set(source.strip)

    def __call__(self, text: str) -> str:
        text = self.stripped(text)
        return mask_contacts(text) if self.masks else text

    def stripped(self, text: str) -> str:
        for pattern in self._patterns:
            try:
                text, count = pattern.subn("", text, timeout=_SECONDS_A_TEXT)
            except TimeoutError as error:
                raise InputError(
                    f"The strip pattern '{pattern.pattern}' took over {_SECONDS_A_TEXT} seconds on one text. "
                    "Anchor it with ^ or $, and do not nest repeats."
                ) from error
            if count:
                self.idle.discard(pattern.pattern)
        return text


def trimmer(source: Source) -> Callable[[str], str]:
    """The source's `strip` and `mask_contacts`, for any text of its groups, a model's reply included.

    The function raises InputError if a pattern takes too long on one text.
    """
    return Trimmer(source)


def trimmed(
    rows: pa.Table, stated_openings: pa.Array, trim: Trimmer, scratch: ScratchSpace
) -> pa.ChunkedArray:
    """`raw_text` after every cut. Chunks in which nothing is cut are shared with it."""
    openings = _Openings(rows.append_column("opening", stated_openings))
    chunks = []
    first = 0
    for raw in rows["raw_text"].chunks:
        chunk = raw
        own = openings.within(first, first + len(raw))
        first += len(raw)
        if trim.strips or own:
            before = raw.to_pylist()
            after = [
                trim.stripped(_after(text, own[row]) if row in own else text)
                for row, text in enumerate(before)
            ]
            if after != before:
                chunk = pa.array(after, TEXT)
        if trim.masks:
            chunk = mask_column(chunk)
        chunks.append(raw if chunk is raw else scratch.put(chunk))
    return pa.chunked_array(chunks, TEXT)


class _Openings:
    """For each continuation, a text that begins with its opening: the column, else its group's original."""

    def __init__(self, rows: pa.Table) -> None:
        self._rows = rows
        drafts = mask(pc.equal(rows["provenance"], RAW_AI))
        self._stated = drafts & mask(rows["opening"].is_valid())
        continues = mask(pc.match_substring_regex(rows["method"], "(?i)continu|opening"))
        self._continued = drafts & ~self._stated & continues
        #: The rows of each group's human originals.
        self._originals: dict[str, list[int]] = {}
        if self._continued.any():
            groups = rows["group_id"]
            original = mask(pc.equal(rows["provenance"], HUMAN)) & mask(rows["parent_id"].is_null())
            original &= among(groups, groups.filter(self._continued))
            for row, group in zip(np.flatnonzero(original).tolist(), groups.filter(original), strict=True):
                self._originals.setdefault(group.as_py(), []).append(row)

    def within(self, start: int, end: int) -> dict[int, str]:
        """The openings of these rows, by their place from `start`."""
        places = np.flatnonzero(self._stated[start:end] | self._continued[start:end]).tolist()
        return {place: opening for place in places if (opening := self._of(start + place))}

    def _of(self, row: int) -> str | None:
        if self._stated[row]:
            return self._value("opening", row)
        originals = self._originals.get(self._value("group_id", row), [])[:_ORIGINALS_COMPARED]
        return _longest_shared(
            self._value("raw_text", row), [self._value("raw_text", other) for other in originals]
        )

    def _value(self, column: str, row: int) -> str:
        return str(self._rows[column][row].as_py())


def _longest_shared(text: str, originals: list[str]) -> str | None:
    from rapidfuzz.distance import Prefix

    from corpus.thai import count_words

    own = " ".join(text.split())
    shared = max((Prefix.similarity(own, " ".join(other.split())) for other in originals), default=0)
    longest = own[:shared]
    if re.match("[A-Za-z0-9]", own[len(longest) :]):
        longest = longest.rpartition(" ")[0]  # the two part within a word
    return longest if count_words(longest) >= _MIN_OPENING_WORDS else None


def _after(text: str, opening: str) -> str:
    """From the first sentence that starts after the opening: half a sentence would give the class away."""
    from corpus.sources.openings import without_repeats_of
    from corpus.thai import sentences

    letters = "".join(opening.split())
    if not "".join(text.split()).startswith(letters):
        return without_repeats_of(opening, text)
    end = 0
    for letter in letters:
        end = text.index(letter, end) + 1
    unwrapped = re.sub(r"\s", " ", text[: end + 2000])
    first = next((start for start, _ in sentences(unwrapped) if start >= end), end)
    return without_repeats_of(opening, text[first:].lstrip())
