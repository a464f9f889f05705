"""What is cut from a text as it arrived: `strip`, contact details, and the human opening of a continuation."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import among, mask
from corpus.errors import InputError
from corpus.recipe import Source
from corpus.schema import HUMAN, RAW_AI
from corpus.sources.batch import TEXT
from corpus.sources.contacts import mask_column, mask_contacts

_SECONDS_A_TEXT = 10
#: Fewer words in common with the original may be chance.
_MIN_OPENING_WORDS = 5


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


def trimmed(rows: pa.Table, trim: Trimmer) -> pa.ChunkedArray:
    """`raw_text` after every cut. Chunks in which nothing is cut are shared with it."""
    openings = _openings(rows)
    chunks = []
    first = 0
    for chunk in rows["raw_text"].chunks:
        own = openings.slice(first, len(chunk))
        first += len(chunk)
        if trim.strips or own.null_count < len(own):
            before = chunk.to_pylist()
            after = [
                trim.stripped(_after(text, opening) if opening else text)
                for text, opening in zip(before, own.to_pylist(), strict=True)
            ]
            chunk = chunk if after == before else pa.array(after, TEXT)
        chunks.append(mask_column(chunk) if trim.masks else chunk)
    return pa.chunked_array(chunks, TEXT)


def _openings(rows: pa.Table) -> pa.ChunkedArray:
    """For each continuation, a text that begins with its opening: the column, else its group's original."""
    drafts = mask(pc.equal(rows["provenance"], RAW_AI))
    stated = drafts & mask(rows["opening"].is_valid())
    continued = drafts & ~stated & mask(pc.match_substring_regex(rows["method"], "(?i)continu|opening"))
    openings = pc.if_else(stated, rows["opening"], pa.scalar(None, TEXT))
    if not continued.any():
        return openings
    groups = rows["group_id"].filter(continued).to_pylist()
    original = mask(pc.equal(rows["provenance"], HUMAN)) & mask(rows["parent_id"].is_null())
    humans = rows.filter(original & among(rows["group_id"], groups))
    starts: dict[str, list[str]] = {}
    for group, text in zip(humans["group_id"].to_pylist(), humans["raw_text"].to_pylist(), strict=True):
        starts.setdefault(group, []).append(text)
    shared = [
        _longest_shared(text, starts.get(group, []))
        for group, text in zip(groups, rows["raw_text"].filter(continued).to_pylist(), strict=True)
    ]
    return pa.chunked_array(
        [pc.replace_with_mask(openings.combine_chunks(), pa.array(continued), pa.array(shared, TEXT))]
    )


def _longest_shared(text: str, originals: list[str]) -> str | None:
    from rapidfuzz.distance import Prefix

    from corpus.thai import count_words

    own = " ".join(text.split())
    longest = own[
        : max((Prefix.similarity(own, " ".join(other.split())) for other in originals[:100]), default=0)
    ]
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
