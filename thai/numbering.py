"""List numbering at line starts, told from years, initials and wrapped sentences by its neighbours."""

import re

_ROMAN = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii", "xiv", "xv"]
_ALPHABETS = [list("abcdefghijklmnopqrstuvwxyz"), list("กขคงจฉชซฌญฎฏฐฑฒณดตถทธน"), _ROMAN]
_MARKER = re.compile(
    r"\n(?:\(?(?P<label>\d{1,3}|[A-Za-zก-น]|[ivx]{2,4}|[IVX]{2,4})(?:[.)]\)?(?:\s|(?<=\d.)(?=[ก-ไ]))|\)(?=\w))"
    r"|(?P<section>(?:\d{1,2}\.){1,4})(?P<last>\d{1,2})[.)]?\s)"
)

#: A place in a list: which kind of list, and the item's number.
_Place = tuple[str, int]


def strip_numbering(text: str) -> str:
    """Remove each marker that is a "1" or has a neighbour in its list. `text` starts with a line break."""
    if text.find("\n", 1) < 0:
        return text
    taken = {place for marker in _MARKER.finditer(text) for place in _places(marker)}

    def replacement(marker: re.Match[str]) -> str:
        listed = any(
            (kind, number) == ("", 1) or (kind, number - 1) in taken or (kind, number + 1) in taken
            for kind, number in _places(marker)
        )
        return "\n" if listed else marker[0]

    return _MARKER.sub(replacement, text) if taken else text


def _places(marker: re.Match[str]) -> list[_Place]:
    if marker["section"]:
        return [(marker["section"], int(marker["last"]))]
    label = marker["label"].lower()
    if label.isdecimal():
        return [("", int(label))]
    return [(alphabet[0], alphabet.index(label)) for alphabet in _ALPHABETS if label in alphabet]
