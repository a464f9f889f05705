"""What the optional paraphrase check finds, and what it links wrongly, at each cosine.

    python benchmarks/paraphrases.py DATA [--model NAME] [--count 100]

Rewrites are rows of DATA/en/matched that matching by wording does not link to their parent. Wrong links are
counted among the parents, which come from different groups, and among essays that share a few topics.
"""

import argparse
import gzip
import json
import random
from pathlib import Path

import pyarrow as pa

from corpus.recipe import Similarity
from corpus.splits.similarity import find_pairs
from corpus.thai import canonical

COSINES = (0.85, 0.9, 0.93, 0.95, 0.97)


def read_rows(file):
    with gzip.open(file) as lines:
        return {row["id"]: row for row in map(json.loads, lines)}


def link(texts, settings):
    pairs = find_pairs(pa.chunked_array([texts]), settings).pairs.to_pylist()
    return {(pair["a"], pair["b"]): pair["cosine"] for pair in pairs}


def reworded(file, count, rng):
    """Parents from different groups, each followed by a rewrite that shares too little of its wording."""
    rows = read_rows(file)
    children = {row["group"]: row for row in rows.values() if row.get("parent")}
    pairs = [[canonical(rows[row["parent"]]["text"]), canonical(row["text"])] for row in children.values()]
    rng.shuffle(pairs)
    return [
        text for pair in [pair for pair in pairs if not link(pair, Similarity())][:count] for text in pair
    ]


def report(name, cosines, total):
    shares = (sum(cosine >= least for cosine in cosines) / total for least in COSINES)
    print(f"{name:<48}" + "".join(f"{share:>7.0%}" for share in shares), flush=True)


def closest(found, rows):
    """For each of `rows`, its greatest cosine with another of them."""
    among = {pair: cosine or 0 for pair, cosine in found.items() if set(pair) <= set(rows)}
    return [max((cosine for pair, cosine in among.items() if row in pair), default=0) for row in rows]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    settings = Similarity(paraphrase_model=options.model, paraphrase_cosine=min(COSINES))
    rng = random.Random(0)
    print(f"{'cosine':<48}" + "".join(f"{least:>7}" for least in COSINES))
    for name in ("biscope", "hart_humanized"):
        texts = reworded(options.data / f"en/matched/{name}.jsonl.gz", options.count, rng)
        found, parents = link(texts, settings), range(0, len(texts), 2)
        report(f"{name}: rewrites found", [found.get((row, row + 1)) or 0 for row in parents], len(parents))
        report(f"{name}: parents linked wrongly", closest(found, parents), len(parents))
    essays = rng.sample(list(read_rows(options.data / "en/human/ellipse.jsonl.gz").values()), options.count)
    found = link([canonical(row["text"]) for row in essays], settings)
    report("ellipse: essays linked wrongly", closest(found, range(len(essays))), len(essays))


if __name__ == "__main__":
    main()
