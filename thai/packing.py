"""Fitting sentences into a length budget."""

from collections.abc import Sequence

from corpus.thai.first import count_words, sentences


def pack(sizes: Sequence[int], budget: int) -> list[range]:
    packs, start, used = [], 0, 0
    for index, size in enumerate(sizes):
        if index > start and used + size > budget:
            packs.append(range(start, index))
            start, used = index, 0
        used += size
    return [*packs, range(start, len(sizes))] if len(sizes) else []


def passages(text: str, max_words: int) -> list[tuple[int, int]]:
    spans = sentences(text)
    packs = pack([count_words(text[a:b]) for a, b in spans], max_words)
    return [(spans[p[0]][0], spans[p[-1]][1]) for p in packs]


def cut(text: str, target_words: int) -> str:
    ends = [end for _, end in sentences(text)]
    return text[: min(ends, key=lambda end: abs(count_words(text[:end]) - target_words), default=0)]
