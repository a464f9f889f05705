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
_LONGEST_TAIL = 32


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
def _cuts(run: Array) -> Array:
    """For each place, whether a word may start: not inside a cluster of a consonant, its vowels and its marks.

    This and `split_run` use `&` and `|`, since the processor would guess wrong at most branches.
    """
    may_cut = np.ones(len(run) + 1, np.bool_)
    second = third = 0
    for index in range(len(run) - 1, 0, -1):
        point = run[np.uint64(index)]
        before = run[np.uint64(index - 1)]
        opens = (point <= 0x0E2E) | ((point >= 0x0E40) & (point <= 0x0E44))
        is_bound = ((before >= 0x0E40) & (before <= 0x0E44)) | (before == 0x0E31)
        is_silent = (second == 0x0E4C) | ((third == 0x0E4C) & (second > 0x0E2E))
        may_cut[np.uint64(index)] = opens & (not (is_bound | is_silent))
        third = second
        second = point
    return may_cut


@kernel
def _word_ends(run: Array, may_cut: Array) -> Array:
    """For each place, where a word ends whose dictionary entry stops there, or 0 if none may.

    A word takes in repetition and abbreviation signs, and a drawn-out last letter.
    """
    ends = np.zeros(len(run) + 1, np.int64)
    ends[-1] = tail_end = len(run)
    for index in range(len(run) - 1, 0, -1):
        point = run[np.uint64(index)]
        is_drawn_out = (point == run[np.uint64(index - 1)]) & (not may_cut[np.uint64(index)])
        in_tail = (point == 0x0E46) | (point == 0x0E2F) | is_drawn_out
        tail_end = tail_end if in_tail else index
        end = min(tail_end, index + _LONGEST_TAIL)
        ends[np.uint64(index)] = end * may_cut[np.uint64(end)]
    return ends


@kernel
def split_run(run: Array, offset: int, edges: Array, bounds: Array, size: int) -> int:
    """Append the start and end of each word of `run`, plus `offset`, to `bounds[:size]`. Returns the size.

    Neighbouring clusters that are in no dictionary word form one word.
    """
    may_cut = _cuts(run)
    ends = _word_ends(run, may_cut)
    cost = np.zeros(len(run) + 1, np.int64)
    step = np.zeros(len(run) + 1, np.int64)  # the end of the best word from here; negative if unknown
    next_cut = len(run)
    for start in range(len(run) - 1, -1, -1):
        if not may_cut[np.uint64(start)]:
            continue
        least = cost[np.uint64(next_cut)] + _UNKNOWN_COST * (next_cut - start)
        best = -next_cut
        node = wide(_ROOT)
        for index in range(start, len(run)):
            node = _edge(edges, node, run[np.uint64(index)])[0]
            edge = edges[np.uint64(node)]
            if not edge:
                break
            end = ends[np.uint64(index + 1)]
            total = cost[np.uint64(end)] + _WORD_COST
            is_better = (edge & 1 == 1) & (end > 0) & (total <= least)
            least = total if is_better else least
            best = end if is_better else best
        cost[np.uint64(start)] = least
        step[np.uint64(start)] = best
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
