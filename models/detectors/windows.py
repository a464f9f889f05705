"""Cutting texts into windows of whole sentences, and batching windows of like length for a forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Final

import numpy as np
from tokenizers import Encoding, Tokenizer

from corpus import thai
from corpus.columns import Integers
from corpus.models.detectors.manifest import Inputs

#: A sentence's number in its text, and the range of its tokens.
Piece = tuple[int, int, int]


@dataclass(frozen=True)
class Window:
    #: The tokens, with the model's special ones around them.
    ids: Integers
    #: How many of them are the text's own.
    weight: int
    #: The characters that it covers.
    start: int
    end: int
    #: Its sentences, as ranges of `ids`; empty unless they were asked for.
    pieces: tuple[Piece, ...] = ()


def plain_tokenizer(tokenizer_json: str) -> Tokenizer:
    """The tokenizer, set to neither pad nor cut."""
    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    # "[SEP]" in a user's text is five characters, and no instruction to the model.
    tokenizer.encode_special_tokens = True
    return tokenizer


class Windower:
    def __init__(self, tokenizer_json: str, max_tokens: int, by_sentence: bool = False) -> None:
        self.tokenizer = plain_tokenizer(tokenizer_json)
        probe = self.tokenizer.encode("a")
        content = [place for place, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self.prefix = probe.ids[: content[0]]
        self.suffix = probe.ids[content[-1] + 1 :]
        self.budget = max_tokens - len(self.prefix) - len(self.suffix)
        self.by_sentence = by_sentence

    @classmethod
    def of(cls, tokenizer_json: str, inputs: Inputs) -> "Windower":
        return cls(tokenizer_json, inputs.max_tokens, inputs.head == "sentence")

    def windows(self, texts: Sequence[str]) -> list[list[Window]]:
        """Each canonical text's windows. Every token is in exactly one; a text without tokens has none."""
        encodings = self.tokenizer.encode_batch(list(texts), add_special_tokens=False)
        return [self._cut(text, encoding) for text, encoding in zip(texts, encodings, strict=True)]

    def _cut(self, text: str, encoding: Encoding) -> list[Window]:
        ids = encoding.ids
        if not ids:
            return []
        if len(ids) <= self.budget and not self.by_sentence:
            return [Window(self._framed(ids), len(ids), 0, len(text))]
        offsets = encoding.offsets
        pieces = self._pieces(text, [end for _, end in offsets])
        packs = thai.pack([end - start for _, start, end in pieces], self.budget)
        return [self._window(ids, offsets, pieces[pack.start : pack.stop]) for pack in packs]

    def _pieces(self, text: str, token_ends: list[int]) -> list[Piece]:
        """The sentences as ranges of tokens, an over-long one in equal parts."""
        # By their ends, since a token's start may be the space before its sentence.
        starts = np.searchsorted(token_ends, [start for start, _ in thai.sentences(text)[1:]], side="right")
        pieces = []
        for number, (start, end) in enumerate(pairwise([0, *starts.tolist(), len(token_ends)])):
            parts = -((start - end) // self.budget)
            cuts = [start + (end - start) * part // parts for part in range(parts)]
            pieces += [(number, first, last) for first, last in pairwise([*cuts, end])]
        return pieces

    def _window(self, ids: list[int], offsets: list[tuple[int, int]], pieces: list[Piece]) -> Window:
        first = pieces[0][1]
        last = pieces[-1][2]
        shift = len(self.prefix) - first
        inner = tuple((n, start + shift, end + shift) for n, start, end in pieces if self.by_sentence)
        return Window(
            self._framed(ids[first:last]), last - first, offsets[first][0], offsets[last - 1][1], inner
        )

    def _framed(self, ids: list[int]) -> Integers:
        return np.array([*self.prefix, *ids, *self.suffix], np.int64)


def window_at(windows: Sequence[Window], position: float) -> Window:
    """The window that holds the token at `position`, from 0 to under 1, so that a stub is rarely drawn."""
    ends = np.cumsum([window.weight for window in windows])
    return windows[int(np.searchsorted(ends, position * ends[-1], side="right"))]


Feed = dict[str, np.ndarray[Any, Any]]


@dataclass(frozen=True)
class PassSize:
    tokens: int
    #: Padding that costs about as much as starting another pass.
    padding: int


# A CPU is fastest while the activations fit its cache; a GPU needs large passes to be busy.
CPU_PASS: Final = PassSize(tokens=768, padding=24)
GPU_PASS: Final = PassSize(tokens=32768, padding=4096)
ONE_WINDOW_PASS: Final = PassSize(tokens=0, padding=0)


def like_length(windows: Sequence[Window], size: PassSize) -> list[list[int]]:
    """The places of `windows`, shared among passes, the longest first."""
    lengths = [len(window.ids) for window in windows]
    passes: list[list[int]] = []
    width = padding = 0
    for place in sorted(range(len(lengths)), key=lambda place: -lengths[place]):
        padding += width - lengths[place]
        if not passes or padding > size.padding or width * (len(passes[-1]) + 1) > size.tokens:
            passes.append([])
            width = lengths[place]
            padding = 0
        passes[-1].append(place)
    return passes


def feed(windows: Sequence[Window], pad_id: int) -> Feed:
    """A model's inputs. `pooling` holds, for each sentence, the weights that average its tokens."""
    lengths = np.array([len(window.ids) for window in windows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, np.int64)
    ids[mask] = np.concatenate([window.ids for window in windows])
    inputs: Feed = {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
    if sentences := max(len(window.pieces) for window in windows):
        inputs["pooling"] = np.zeros((len(windows), sentences, mask.shape[1]), np.float32)
        for row, window in enumerate(windows):
            for place, (_, start, end) in enumerate(window.pieces):
                inputs["pooling"][row, place, start:end] = 1 / (end - start)
    return inputs
