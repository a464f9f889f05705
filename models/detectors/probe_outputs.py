"""What a probe and its export share: a text's tokens in, and four outputs out. Nothing here needs torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import numpy as np
from tokenizers import Tokenizer

from corpus.columns import Integers
from corpus.json_records import Record, read_record
from corpus.models.detectors.detector import TERNARY, Outputs
from corpus.models.detectors.manifest import TOKENIZER, Manifest
from corpus.models.detectors.windows import plain_tokenizer

KINDS_FILE: Final = "kinds.json"
#: The outputs for one text: two log-odds, a logit for each label, and a number for each kind of text.
OUTPUT_NAMES: Final = ("score", "assistance", "logits", "kinds")
Run = Callable[[Sequence[Integers]], Sequence[Sequence[Any]]]


class KindNames(Record):
    """The kinds of text, in the order of the output `kinds`. A text's kind is the one with the largest."""

    format_version: int = 1
    kinds: tuple[str, ...]


def token_ids(tokenizer: Tokenizer, texts: Sequence[str]) -> list[Integers]:
    encodings = tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
    return [np.array(encoding.ids, np.int64) for encoding in encodings]


@dataclass(frozen=True)
class ProbeDetector:
    model_hash: str
    runtime: str
    labels: tuple[str, ...]
    kinds: tuple[str, ...]
    tokenizer: Tokenizer
    #: For each text's tokens, the outputs in the order of OUTPUT_NAMES.
    run: Run

    @classmethod
    def of(cls, folder: Path, manifest: Manifest, runtime: str, run: Run) -> "ProbeDetector":
        names = read_record(folder / KINDS_FILE, KindNames, "a list of kinds", "Copy the detector again.")
        tokenizer = plain_tokenizer((folder / TOKENIZER).read_text(encoding="utf-8"))
        return cls(manifest.model_hash, runtime, manifest.labels, names.kinds, tokenizer, run)

    def predict(self, texts: Sequence[str]) -> Outputs:
        tokens = token_ids(self.tokenizer, texts)
        readable = [row for row, ids in enumerate(tokens) if len(ids)]
        scores = np.full(len(texts), np.nan)
        assistance = scores.copy()
        logits = np.full((len(texts), len(self.labels)), np.nan)
        kinds = [""] * len(texts)
        results = self.run([tokens[row] for row in readable]) if readable else []
        for row, result in zip(readable, results, strict=True):
            scores[row], assistance[row], logits[row], likeness = result
            kinds[row] = self.kinds[int(np.argmax(likeness))]
        return Outputs(scores, logits, assistance=assistance if self.labels == TERNARY else None, kinds=kinds)
