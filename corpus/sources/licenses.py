"""What a licence's name says about commercial use."""

import re
import unicodedata
from typing import Literal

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
