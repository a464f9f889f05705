"""The features of surface that have names. `shapes` finds those that have none."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpus.audit.shapes import END_CHARACTERS

#: Counted through the whole text. RE2 patterns.
_COUNTED = {
    "line_breaks": r"\r\n|[\n\r\x{2028}\x{2029}]",
    "blank_lines": r"\n[ \t\r]*\n",
    "repeated_spaces": r"[ \t]{2,}|\t",
    "markdown": r"\*\*|__|```|(?m:^#{1,6} )|\]\(",
    "list_markers": r"(?m)^[ \t]*(?:[-*•]|\d{1,2}[.)]) ",
    "html": r"</?[a-zA-Z][a-zA-Z0-9]*(?: [^<>]{0,200})?/?>|&[a-z]{2,8};|&#\d+;",
    "invisible_characters": r"[\p{Cf}\p{Co}\x00-\x08\x{a0}\x{2000}-\x{200a}\x{202f}]",
    "curly_quotes": r"[‘’“”„«»]",
    "typographic_dashes": r"[‐‑‒–—―…]",
    "split_sara_am": r"\x{0e4d}[\x{0e48}-\x{0e4b}]?\x{0e32}",
}
#: Looked for at the start or the end.
_OPENINGS = {
    "leading_space": r"^\s",
    "chat_opening": r"(?i)^\W*(?:sure\b|certainly\b|of course[!,]|here(?:'s|’s| is| are)\b|title:|as an ai\b"
    r"|แน่นอน|ได้เลย|นี่คือ)",
    "lower_case_start": r"^\s*\p{Ll}",
}
_ENDINGS = {
    "trailing_space": r"\s$",
    "ends_with_full_stop": r"\.\s*$",
    "ends_with_other_mark": r"[^\p{L}\p{M}\p{N}.\s]\s*$",
    "ends_unpunctuated": r"[\p{L}\p{M}\p{N}]\s*$",
}
FEATURES = ("length", *_COUNTED, *_OPENINGS, *_ENDINGS)
#: The features that clean text should not have at all.
MARKS = (*_COUNTED, "chat_opening")


def features(texts: pa.ChunkedArray) -> NDArray[np.float64]:
    """One row a text, one column for each of FEATURES. Counts are per thousand characters."""
    length = np.maximum(pc.utf8_length(texts).to_numpy(), 1)
    heads = pc.utf8_slice_codeunits(texts, 0, 40)
    tails = pc.utf8_slice_codeunits(texts, -10)
    columns = [length]
    columns += [
        pc.count_substring_regex(texts, pattern).to_numpy() * 1000 / length for pattern in _COUNTED.values()
    ]
    for ends, patterns in ((heads, _OPENINGS), (tails, _ENDINGS)):
        columns += [pc.match_substring_regex(ends, pattern).to_numpy() for pattern in patterns.values()]
    return np.column_stack(columns).astype(np.float64)


def example(feature: str, text: str) -> str | None:
    """The place in `text` that has one of FEATURES. Length has none."""
    if feature in _OPENINGS:
        return text[:END_CHARACTERS]
    if feature in _ENDINGS:
        return text[-END_CHARACTERS:]
    if feature not in _COUNTED:
        return None
    offset = pc.find_substring_regex(text, _COUNTED[feature]).as_py()
    middle = len(text.encode()[:offset].decode())
    return text[max(middle - END_CHARACTERS // 2, 0) : middle + END_CHARACTERS // 2]
