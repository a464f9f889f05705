"""Cutting a long human document into passages."""

import re
from collections.abc import Iterator
from itertools import pairwise

from corpus.generators.cuts import cut_ends
from corpus.records import Row, digest
from corpus.thai import canonical, equivalent_words, passages
from corpus.thai.key import key_lengths, matching_key

#: Markup that has letters of its own: tags, entities and link targets.
_LETTERED = re.compile(r"</?[A-Za-z!?][^<>]*+>|&#?\w{1,31};|\]\([^()\s]*+\)")
_LANDMARK = 24  # letters
_TRIES = 10


def cut_document(row: Row, max_words: int) -> Iterator[Row]:
    """Each passage is a group of its own. They share a `document`, and so a split.

    A passage's `cut` names the ends of the document that it lacks.
    """
    budget = int(max_words * row["words"] / equivalent_words(row["words"], row["language"]))
    spans = passages(row["text"], budget)
    raws = _raw_parts(row["raw_text"], row["text"], [start for start, _ in spans[1:]])
    for number, ((start, end), raw) in enumerate(zip(spans, raws, strict=True)):
        text = canonical(row["text"][start:end], "none")
        yield row | {
            "id": digest(row["id"], number, text),
            "group_id": digest(row["group_id"], number),
            "document": row["document"] or f"{row['source']}:{row['source_id']}",
            "text": text,
            "raw_text": raw,
            "cut": cut_ends(start=number > 0, end=number < len(spans) - 1),
        }


def _raw_parts(raw: str, text: str, starts: list[int]) -> list[str]:
    """`raw` cut where its `text` is cut, at `starts`. Joined again, the parts are exactly what arrived."""
    bare = _LETTERED.sub(lambda markup: "\0" * len(markup[0]), raw)
    ours = key_lengths(text)
    theirs = matching_key(bare)
    lengths = key_lengths(bare)
    cuts = [0]
    for place in _places(matching_key(text), theirs, [int(ours[start - 1]) for start in starts]):
        # Between the letters on either side, and at the last space there, so that opening marks go along.
        first, last = (int(lengths.searchsorted(place, side)) for side in ("left", "right"))
        space = max(bare.rfind(mark, first, last) for mark in " \n")
        cuts.append(max(cuts[-1], space + 1 if space >= 0 else last))
    return [raw[start:end] for start, end in pairwise([*cuts, len(raw)])]


def _places(ours: str, theirs: str, starts: list[int]) -> Iterator[int]:
    """Where each of `starts` in `ours` lies in `theirs`, which has much the same letters and some more."""
    place = 0
    for before, start in pairwise([0, *starts]):
        size = start - before
        left = len(ours) - before
        exact = place + size
        surplus = max(len(theirs) - place - left, 0)
        # Where no landmark is found, the passage's share of what is left stands in.
        place += size * (len(theirs) - place) // max(left, 1)
        for offset in range(0, min(_TRIES * _LANDMARK, len(ours) - start), _LANDMARK):
            landmark = ours[start + offset : start + offset + _LANDMARK]
            at = exact + offset
            if (found := theirs.find(landmark, at, at + surplus + size + _LANDMARK)) < 0:
                found = theirs.rfind(landmark, at - size // 2, at + _LANDMARK)
            if found >= 0:
                place = found - offset
                break
        yield place
