"""List numbering at line starts, told from years, initials and wrapped sentences by its neighbours."""

import re
from functools import lru_cache

_ROMAN = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii", "xiv", "xv"]
_ALPHABETS = [list("abcdefghijklmnopqrstuvwxyz"), list("กขคงจฉชซฌญฎฏฐฑฒณดตถทธน"), _ROMAN]
_MARKER = re.compile(
    r"\n(?:\(?(?P<label>\d{1,3}|[A-Za-zก-น]|[ivx]{2,4}|[IVX]{2,4})(?:[.)]\)?(?:\s|(?<=\d.)(?=[ก-ไ]))|\)(?=\w))"
    r"|(?P<section>(?:\d{1,2}\.){1,4})(?P<last>\d{1,2})[.)]?\s)"
)

#: A place in a list: which kind of list, and the item's number.
_Place = tuple[str, int]
_ONE = ("", 1)


def strip_numbering(text: str) -> str:
    """Remove each marker that starts a list or has a neighbour in one. `text` starts with a line break."""
    if text.find("\n", 1) < 0:
        return text
    markers = [(marker.span(), _places(*marker.groups())) for marker in _MARKER.finditer(text)]
    if not markers:
        return text
    places = [place for _, meanings in markers for place in meanings]
    listed = {(kind, number + step) for kind, number in places for step in (-1, 1)}
    if places.count(_ONE) > 1:  # Markdown lets every item be "1."
        listed.add(_ONE)
    kept = []
    position = 0
    for (start, end), meanings in markers:
        # A lone "1." after a small letter is a wrapped line, as in "see Figure\n1. It shows".
        if not listed.isdisjoint(meanings) or (_ONE in meanings and not text[start - 1 : start].islower()):
            kept.append(text[position:start])
            position = end
    return "\n".join([*kept, text[position:]])


@lru_cache(1024)
def _places(label: str | None, section: str | None, last: str) -> list[_Place]:
    """What a marker can mean: "i" is the ninth letter and the first numeral."""
    if label is None:
        return [(str(section), int(last))]
    if label.isdecimal():
        return [("", int(label))]
    return [(letters[0], letters.index(label.lower())) for letters in _ALPHABETS if label.lower() in letters]
