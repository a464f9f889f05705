"""Values as people type them: stray spaces, placeholders, other words for a class, and licences' names."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from corpus.schema import HUMAN, PERTURBATIONS, PROVENANCES, RAW_AI
from corpus.sources.batch import TEXT

# Na and Nan are people's names; NA and NaN are not.
_NOTHING = r"(?-i:NA|NaN|NaT|nan)|null|none|nil|#?n/a|n\.a\.|\\N|undefined|[-–—?.]*"
_UNSTATED = rf"{_NOTHING}|unknown|unspecified|not (?:known|stated|available)|ไม่ระบุ|ไม่ทราบ"
_PLACEHOLDERS = {
    "parent": _NOTHING,
    "group": _NOTHING,
    "number": rf"{_NOTHING}|#(?:DIV/0|VALUE|REF|NUM|NULL)!|#NAME\?",
    "generator": rf"{_UNSTATED}|human",
    "date": rf"{_UNSTATED}|n\.?d|undated|0|0000-00-00.*",
    "author": rf"(?:{_UNSTATED}|anon|anonymous|deleted|removed|redacted|guest|various|no|นิรนาม|ไม่ปรากฏ)"
    r"(?: ?(?:authors?|user|name|ชื่อ|นาม|ผู้แต่ง|ผู้เขียน))*",
    **dict.fromkeys(
        ("document", "license", "url", "domain", "topic", "rewriter", "method", "provenance"), _UNSTATED
    ),
}
_CLASSES = {name: name for name in PROVENANCES}
_CLASSES |= dict.fromkeys(("humans", "human_written", "human_generated", "human_authored", "มนุษย์"), HUMAN)
_CLASSES |= {
    writer + suffix: RAW_AI
    for writer in ("ai", "machine", "llm")
    for suffix in ("", "_generated", "_written")
}


def map_distinct(values: pa.Array, function: Callable[[str], Any], kind: pa.DataType = TEXT) -> pa.Array:
    """`function` of each value that is not null, called once for each distinct one."""
    encoded = values.dictionary_encode()
    return pa.array([function(value) for value in encoded.dictionary.to_pylist()], kind).take(encoded.indices)


def tidy(values: pa.Array, column: str = "") -> pa.Array:
    """Trimmed and in one Unicode form, with null for blanks and for the column's placeholders."""
    if values.null_count == len(values):
        return values
    encoded = values.dictionary_encode()
    distinct = pc.utf8_trim_whitespace(encoded.dictionary)
    unusual = pc.invert(pc.string_is_ascii(distinct))
    if unusual.true_count:
        composed = [
            unicodedata.normalize("NFC", value).replace("\xa0", " ")
            for value in distinct.filter(unusual).to_pylist()
        ]
        distinct = pc.replace_with_mask(distinct, unusual, pa.array(composed, TEXT))
    if column in _PLACEHOLDERS:
        empty = pc.match_substring_regex(distinct, rf"(?i)^[\[(<]?(?:{_PLACEHOLDERS[column]})[\])>.]?$")
    else:
        empty = pc.equal(pc.binary_length(distinct), 0)
    return pc.if_else(empty, pa.scalar(None, TEXT), distinct).take(encoded.indices)


def keyword(value: str) -> str:
    """`"Raw AI."` is `raw_ai`."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", value).lower().strip(" ."))


def class_keyword(value: str) -> str:
    """pandas writes a column of whole numbers with gaps as 1.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", keyword(value))


def class_names(classes: Mapping[str, str]) -> dict[str, str]:
    """The class that each keyword names: ours, and those of a source's `classes`."""
    return _CLASSES | {class_keyword(value): name for value, name in classes.items()}


def provenances(values: pa.Array, classes: Mapping[str, str]) -> pa.Array:
    """The class that each value names. A value that names none stays as it is."""
    known = class_names(classes)
    return map_distinct(values, lambda value: known.get(class_keyword(value), value))


def methods(values: pa.Array) -> pa.Array:
    return map_distinct(values, lambda value: keyword(value) if keyword(value) in PERTURBATIONS else value)


_NON_COMMERCIAL = re.compile(
    r"\b(cc)?(by)?nc(sa|nd)?(\b|\d)|\bnon ?commercial|\b(research|academic) (use |purposes )?only"
)
_OPEN = re.compile(
    r"\b(cc ?(by|0|zero)|creative ?commons|public ?domain|pddl|pdm|odc|odbl|cdla|ogl|open government"
    r"|mit(?! press)|apache|\d?bsd|isc|psf|python|mpl|[al]?gpl|gfdl|unlicense|wtfpl|zlib)(v?\d.*)?\b"
)
_RESERVED = re.compile(
    r"\b(all rights reserved|proprietary|not|no|unknown|other|custom)\b(?! stated| ?deriv)"
)


def license_terms(name: str | None) -> Literal["open", "non-commercial", "unknown"]:
    """`open` for a well-known licence that allows commercial use. Of several, the strictest counts."""
    words = re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", name or "").lower())
    if _NON_COMMERCIAL.search(words):
        return "non-commercial"
    return "open" if _OPEN.search(words) and not _RESERVED.search(words) else "unknown"
