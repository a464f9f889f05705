"""Cutting a long human document into passages."""

import re
from collections.abc import Iterator
from itertools import pairwise

from corpus.records import Row, digest
from corpus.thai import canonical, equivalent_words, passages, word_list

_LANDMARK_WORDS = 5


def cut_document(row: Row, max_words: int) -> Iterator[Row]:
    """Each passage is a group of its own. They share a `document`, and so a split."""
    budget = int(max_words * row["words"] / equivalent_words(row["words"], row["language"]))
    texts = [canonical(row["text"][start:end], "none") for start, end in passages(row["text"], budget)]
    for number, (text, raw) in enumerate(zip(texts, _raw_parts(row["raw_text"], texts), strict=True)):
        yield row | {
            "id": digest(row["id"], number, text),
            "group_id": digest(row["group_id"], number),
            "document": row["document"] or f"{row['source']}:{row['source_id']}",
            "text": text,
            "raw_text": raw,
        }


def _raw_parts(raw: str, texts: list[str]) -> list[str]:
    """`raw` cut where each passage begins. Joined again, the parts are exactly what arrived."""
    cuts, left = [0], sum(map(len, texts))
    for before, text in pairwise(texts):
        # Where markup hides a passage's first words, its share of the remaining length stands in.
        guess = cuts[-1] + (len(raw) - cuts[-1]) * len(before) // left
        left -= len(before)
        first = [re.escape(word) for word in word_list(text[:200])[:_LANDMARK_WORDS]]
        landmark = re.compile(r"\W{0,20}".join(first))
        found = landmark.finditer(raw, cuts[-1] + 1, guess + 2 * len(before))
        cuts.append(
            min((match.start() for match in found), key=lambda start: abs(start - guess), default=guess)
        )
    return [raw[start:end] for start, end in pairwise([*cuts, len(raw)])]
