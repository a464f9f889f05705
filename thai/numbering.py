"""List numbering at line starts, told from years, quantities, initials and wrapped lines by its neighbours."""

import re
from typing import NamedTuple

_ROMAN = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii", "xiv", "xv"]
_ALPHABETS = [list("abcdefghijklmnopqrstuvwxyz"), list("กขคงจฉชซฌญฎฏฐฑฒณดตถทธน"), _ROMAN]
_MARKER = re.compile(
    r"\n(?:\(?(?P<label>\d{1,3}|[A-Za-zก-น]|[ivx]{2,4}|[IVX]{2,4})(?:[.)]\)?(?:\s|(?<=\d.)(?=[ก-ไ]))|\)(?=\w))"
    r"|(?P<section>(?:\d{1,2}\.){1,4})(?P<last>[^\D0]\d?)[.)]?\s(?![a-z\d%]|(?:[MB]|Tr)illion|ล้าน))"
)
_INITIAL = re.compile(r"\n[A-Z]\.")
_HEADING = re.compile(r"[A-Z][a-z]{2}|(?<=[.)]\s)")


class _Place(NamedTuple):
    """A place in a list. The kind is "" for numbers, an alphabet's first letter, or a section such as "2."."""

    kind: str
    number: int


_ONE = _Place("", 1)


def strip_numbering(text: str) -> str:
    """Remove each marker that starts a list or has a neighbour in one. `text` starts with a line break."""
    if text.find("\n", 1) < 0:
        return text
    markers = [(marker, _places(marker)) for marker in _MARKER.finditer(text)]
    places = [place for _, meanings in markers for place in meanings]
    present = set(places)
    repeats_one = places.count(_ONE) > 1  # Markdown lets every item be "1."
    kept = []
    position = 0
    for marker, meanings in markers:
        if any(_is_item(marker, place, present, repeats_one) for place in meanings):
            kept.append(text[position : marker.start()])
            position = marker.end()
    return "\n".join([*kept, text[position:]])


def _is_item(marker: re.Match[str], place: _Place, present: set[_Place], repeats_one: bool) -> bool:
    text = marker.string
    kind, number = place
    if marker["section"] and not (_HEADING.match(text, marker.end()) or _parent(kind) in present):
        return False
    if marker["section"] or _INITIAL.match(marker[0]):
        # "1.5" may be a quantity and "J." an initial, so their list must be there from its start.
        return all((kind, earlier) in present for earlier in range(1, max(number, 2) + 1))
    if (kind, number - 1) in present or (kind, number + 1) in present:
        return True
    # A lone "1." after a small letter is a wrapped line, as in "see Figure\n1. It shows".
    return place == _ONE and (repeats_one or not text[marker.start() - 1 : marker.start()].islower())


def _parent(section: str) -> _Place:
    """The item above the sections "2.1.1", "2.1.2" and so on is "2.1"."""
    above, stop, number = section.removesuffix(".").rpartition(".")
    return _Place(above + stop, int(number))


def _places(marker: re.Match[str]) -> list[_Place]:
    """What a marker can mean: "i" is the ninth letter and the first numeral."""
    if marker["section"]:
        return [_Place(marker["section"], int(marker["last"]))]
    label = marker["label"].lower()
    if label.isdecimal():
        return [_Place("", int(label))]
    return [_Place(letters[0], letters.index(label) + 1) for letters in _ALPHABETS if label in letters]
