"""Thai words: the fewest dictionary words that cover a run of Thai letters, in linear time."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from corpus.errors import InputError
from corpus.files import file_sha256
from corpus.thai.points import Array, kernel, to_points, wide

#: The data that is part of the text rules, by the start of its SHA-256. Other data needs a new TEXT_RULES.
THAI_DATA = {"words_th.txt": "35f65d43ea83b5b9", "sentenceseg_crfcut.model": "b03bd7e453995615"}
PYTHAINLP_VERSION = "5.4.1"

#: Stands in for the trie where no text has a Thai letter.
NO_TRIE = np.zeros(1, np.int32)

# The trie is a hash table of its edges. An edge's slot is also the number of the node that it leads to; the
# slot holds the parent node, the letter, and in its lowest bit whether a word ends there.
_SLOT_BITS = 20
_ROOT = 1 << _SLOT_BITS
_WORD_COST = 2
_UNKNOWN_COST = 3


def pythainlp_file(name: str) -> Path:
    """A data file of PyThaiNLP, found without importing it. It has to be the one that the text rules name."""
    spec = find_spec("pythainlp")
    path = Path(spec.origin).parent / "corpus" / name if spec and spec.origin else None
    if not (path and path.is_file() and file_sha256(path).startswith(THAI_DATA[name])):
        raise other_pythainlp(name)
    return path


def other_pythainlp(lacking: str) -> InputError:
    return InputError(
        f"Thai words and sentences are counted with the {lacking} of PyThaiNLP {PYTHAINLP_VERSION}, and "
        f'the installed one differs or is missing. Run: pip install "pythainlp=={PYTHAINLP_VERSION}"'
    )


@cache
def trie() -> Array:
    return _build_trie(to_points(pythainlp_file("words_th.txt").read_text("utf-8-sig") + "\n"))


@kernel
def _edge(edges: Array, node: int, point: int) -> tuple[int, int]:
    """The slot of an edge, or the free slot where it would go, and what the slot would hold."""
    key = (node << 7 | point & 0x7F) << 1
    slot = (key * 0x9E3779B1 >> 16) & (_ROOT - 1)
    while edges[slot] and edges[slot] & ~1 != key:
        slot = (slot + 1) & (_ROOT - 1)
    return slot, key


@kernel
def _build_trie(lines: Array) -> Array:
    edges = np.zeros(_ROOT, np.int32)
    node = wide(_ROOT)
    for point in lines:
        if point == 10:
            if 0 <= node < _ROOT:
                edges[node] |= 1
            node = _ROOT
        elif node >= 0 and 0x0E01 <= point <= 0x0E4E:
            node, key = _edge(edges, node, point)
            edges[node] |= key
        else:
            node = -1  # an entry with a space or a full stop can match no run of letters
    return edges


@kernel
def _may_cut(run: Array, index: int) -> bool:
    """Whether a word may start at `index`: not inside a cluster of a consonant, its vowels and its marks."""
    if index >= len(run):
        return True
    point = run[index]
    before = run[index - 1]
    if 0x0E40 <= before <= 0x0E44 or before == 0x0E31 or not (point <= 0x0E2E or 0x0E40 <= point <= 0x0E44):
        return False
    silent = index + 1 < len(run) and run[index + 1] == 0x0E4C
    return not (silent or (index + 2 < len(run) and run[index + 2] == 0x0E4C and run[index + 1] > 0x0E2E))


@kernel
def _with_tail(run: Array, end: int) -> int:
    """`end` moved past repetition and abbreviation signs, and past a drawn-out last letter."""
    limit = min(len(run), end + 32)
    while end < limit and (
        run[end] in (0x0E46, 0x0E2F) or (run[end] == run[end - 1] and not _may_cut(run, end))
    ):
        end += 1
    return end


@kernel
def split_run(run: Array, offset: int, edges: Array, bounds: Array, size: int) -> int:
    """Append the start and end of each word of `run`, plus `offset`, to `bounds[:size]`. Returns the size.

    Neighbouring clusters that are in no dictionary word form one word.
    """
    cost = np.zeros(len(run) + 1, np.int64)
    step = np.zeros(len(run) + 1, np.int64)  # the end of the best word from here; negative if unknown
    next_cut = len(run)
    for start in range(len(run) - 1, -1, -1):
        if start and not _may_cut(run, start):
            continue
        cost[start] = cost[next_cut] + _UNKNOWN_COST * (next_cut - start)
        step[start] = -next_cut
        node = wide(_ROOT)
        for index in range(start, len(run)):
            node = _edge(edges, node, run[index])[0]
            if not edges[node]:
                break
            if edges[node] & 1:
                end = _with_tail(run, index + 1)
                if _may_cut(run, end) and cost[end] + _WORD_COST <= cost[start]:
                    cost[start] = cost[end] + _WORD_COST
                    step[start] = end
        next_cut = start
    start = 0
    unknown = False
    while start < len(run):
        if not (unknown and step[start] < 0):
            bounds[size] = offset + start
            size += 2
        start, unknown = abs(step[start]), step[start] < 0
        bounds[size - 1] = offset + start
    return size
