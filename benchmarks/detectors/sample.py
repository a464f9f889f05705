"""A small release of real texts that each fit one window, so that we and our peers read the same tokens."""

import gzip
import json
import random
from pathlib import Path

from transformers import AutoTokenizer

import corpus
from corpus import thai
from corpus.build import build
from corpus.models.detectors.windows import Windower
from corpus.releases import Release

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
RECIPE = """
[[sources]]
name = "sample"
path = "sample.jsonl"

[splits]
train = 0.8
dev = 0.2
"""


def sample_release(data: Path, folder: Path, model: str, rows: int) -> Release:
    """About `rows` training rows from BiScope's reviews, abstracts and stories, human and AI."""
    with gzip.open(data / "en/matched/biscope.jsonl.gz", "rt", encoding="utf-8", newline="\n") as file:
        found = [row for row in map(json.loads, file) if row["provenance"] in ("human", "raw_ai")]
    found = random.Random(0).sample(found, rows * 5 // 4)
    windower = Windower(AutoTokenizer.from_pretrained(model).backend_tokenizer.to_str(), 512)
    texts = [thai.canonical(row["text"]) for row in found]
    lines = [
        json.dumps({"text": text[: windows[0].end], "provenance": row["provenance"]})
        for row, text, windows in zip(found, texts, windower.windows(texts), strict=True)
    ]
    (folder / "sample.jsonl").write_text("\n".join(lines), encoding="utf-8")
    (folder / "corpus.toml").write_text(RECIPE)
    build(folder)
    corpus.freeze("sample", folder, accept_shortcuts=True)
    return corpus.open_release("sample", folder)
