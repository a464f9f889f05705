"""Keeping a person's opening out of the text that a model continued it with."""

from corpus.thai import sentences, word_list

#: A sentence is known again by this many of its first words.
_KNOWN_BY_WORDS = 8
#: A shorter one could begin another sentence by chance, so it counts only where it stands whole.
_LEAST_WORDS = 5


def without_repeats_of(opening: str, text: str) -> str:
    """`text` less each sentence in which the model began one of the opening's sentences again."""
    # Line ends are read as spaces, since a text may be wrapped in the middle of a sentence.
    opening = " ".join(opening.split())
    starts = [_folded(opening[start:end])[:_KNOWN_BY_WORDS] for start, end in sentences(opening)]
    marks = [_joined(words) for words in starts if len(words) >= _LEAST_WORDS]
    short = [words for words in starts if 1 < len(words) < _LEAST_WORDS]
    whole = _joined(_folded(text))
    if not any(mark in whole for mark in [*marks, *map(_joined, short)]):
        return text
    bounds = sentences(text.replace("\n", " ").replace("\r", " "))
    nexts = [start for start, _ in bounds[1:]] + [len(text)]
    kept = []
    for (start, end), next_start in zip(bounds, nexts, strict=True):
        words = _folded(text[start:end])
        if words not in short and not any(mark in _joined(words) for mark in marks):
            kept.append(text[start:next_start])
    return "".join(kept).rstrip()


def _folded(text: str) -> list[str]:
    return word_list(text.lower())


def _joined(words: list[str]) -> str:
    return f" {' '.join(words)} "
