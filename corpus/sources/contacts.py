"""E-mail addresses and telephone numbers: the audit counts them, and a source can have them masked."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Column, mask

EMAIL_MASK = "[email]"
PHONE_MASK = "[phone]"

# Letters are ASCII throughout, because Thai puts no space between a word and the address after it.
_EMAIL = r"""(?x)
    (?<![A-Za-z0-9]) (?!git@)
    [A-Za-z0-9] (?:[A-Za-z0-9_%+-] | \\_ | [.'](?=[A-Za-z0-9_])){0,63}+
    (?:@ | &\#0*64; | &\#x0*40; | &commat; | %40 | [ ]?[\[(]at[\])][ ]?)
    (?:[A-Za-z0-9-]{1,63}+ (?:\. | [ ]?[\[(]dot[\])][ ]?)){1,8}
    (?!(?:png|jpe?g|gif|svg|webp)(?![A-Za-z])) (?:[a-z]{2,24} | [A-Z]{2,24} | Com) (?![a-z0-9])
"""
_GAP = r"(?:[ \xa0]?[-‐‑–][ \xa0]?|[ \xa0\u2009\u202f])"
_PHONE = rf"""(?x)
    (?=[+(\d])
    # Neither a part of a longer number or name, nor an ISBN.
    (?<![A-Za-z\d_$€£฿=+\#] | \d[.:–-] | \d(?<!\d{{4}}), | \d(?<![-\d ]\d{{4}})/ | [A-Za-z][/-])
    (?<!(?i:isbn|issn|doi)[^\n]{{0,6}}) (?!0-[78]\d{{3}}-\d{{4}}-[\dX](?!\d))
    (?:
        # With a country code: +66 2 123 4567, +1 (202) 555-0143, +44 (0)20 7946 0958.
        (?! \+\d{{1,3}} (?:[ ]\d{{3}})* [ ]000 (?!\d) )
        (?: \+[1-9]\d{{0,2}} | \(\+[1-9]\d{{0,2}}\) ) {_GAP}?
        (?: \(\d{{1,4}}\) (?:{_GAP}?\d){{6,10}} | \d (?:{_GAP}?\d){{7,10}} ) (?<=\d\d)
      | \+[1-9]\d{{0,2}} (?:\.\d{{1,4}}){{3,5}}
        # North American: (202) 555-0143, 1-800-555-0143, 202.555.0143.
      | (?:1{_GAP}?)? \([2-9]\d\d\) {_GAP}? \d{{3}} {_GAP}? \d{{4}}
      | (?:1[-. ])? [2-9]\d\d (?: [-‐‑–]\d{{3}}[-‐‑–] | \.\d{{3}}\. ) \d{{4}}
        # With a trunk zero, as in Thailand and Europe: 0 2123 4567, 081-234-5678, 020 7946 0958.
      | (?<!\d(?<!\d{{4}})[ ]) (?=(?:[-‐‑–\xa0 ()]{{0,3}}\d){{9}})
        (?: [0๐] {_GAP}? [1-9๑-๙]\d{{0,3}} {_GAP} | \([0๐]\d{{1,4}}\) {_GAP}? )
        (?: \d{{3,4}} {_GAP} \d{{3,4}} | \d{{6,8}} | \d\d (?:{_GAP}\d\d){{3}} )
      | (?<!\d(?<!\d{{4}})[ ]) [0๐] {_GAP} [2-7๒-๗]\d{{3}} {_GAP} \d{{4}}
      | [0๐]\d\d? \. \d{{3}} \. \d{{4}}
        # Thai, with no gaps.
      | [0๐] (?: [689๖๘๙]\d{{8}} | [2-57๒-๕๗]\d{{7}} )
        # Any other shape, where a word says what it is.
      | (?<= (?: (?<![A-Za-z]) (?i:tel|telephone|phone|mobile|fax|whatsapp)
               | โทร | โทรศัพท์ | โทรสาร | มือถือ | เบอร์ ) (?i:[ ](?:no|number))? (?:[ ]is)? [.: ]{{0,3}} )
        (?! (?:19|20)\d\d{_GAP}(?:19|20)\d\d ) \d (?:{_GAP}?\d){{6,13}}
    )
    (?:-\d{{1,2}}(?!\d))?  # an office's further lines: 0 2123 4567-9
    (?![A-Za-z\d%] | [.,]\d(?<!,[0๐]))
"""
#: What a text must hold to be worth searching, in the syntax of Arrow's much faster engine.
_MAY_HOLD = r"@|&#x?0*(?:64|40);|&commat;|%40|[\[(]at[\])]|\pN(?:[-‐‑–. \x{a0}\x{2009}\x{202f}()]{0,3}\pN){6}"


@cache
def _patterns() -> tuple[Any, Any]:
    import regex

    return regex.compile(_EMAIL), regex.compile(_PHONE)


def _masked(text: str) -> tuple[str, int, int]:
    email, phone = _patterns()
    text, emails = email.subn(EMAIL_MASK, text)
    text, phones = phone.subn(PHONE_MASK, text)
    return text, emails, phones


def mask_contacts(text: str) -> str:
    """`text` with `[email]` for each e-mail address and `[phone]` for each telephone number."""
    return _masked(text)[0]


def mask_column(texts: Column) -> Column:
    """`mask_contacts` of each text. Nulls stay null."""
    if isinstance(texts, pa.ChunkedArray):
        return pa.chunked_array(map(mask_column, texts.chunks), texts.type)
    candidates = mask(pc.match_substring_regex(texts, _MAY_HOLD))
    if not candidates.any():
        return texts
    masked = [mask_contacts(text) for text in texts.filter(candidates).to_pylist()]
    return pc.replace_with_mask(texts, pa.array(candidates), pa.array(masked, texts.type))


def count_contacts(texts: Column) -> pa.Table:
    """For each text, how many `emails` and `phones` it holds: those that masking would replace."""
    counts = np.zeros((len(texts), 2), np.int64)
    candidates = mask(pc.match_substring_regex(texts, _MAY_HOLD))
    for row, text in zip(np.flatnonzero(candidates), texts.filter(candidates), strict=True):
        counts[row] = _masked(text.as_py())[1:]
    return pa.table({"emails": counts[:, 0], "phones": counts[:, 1]})
