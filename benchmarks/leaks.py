"""Plant disguised copies among real texts, build, and check the result against all pairs.

    python benchmarks/leaks.py DATA [--planted 1000] [--compared 20000]

DATA holds {en,th}/{human,matched}/*.jsonl.gz. The first build has the human texts alone, without authors and
documents, so that only text links them. The second adds the planted copies. The third is of real texts of
every class, and a sparse matrix product over their shingles then looks for pairs that cross splits.
"""

import argparse
import gzip
import json
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import duckdb
import numpy as np
from scipy import sparse

from corpus.build import build
from corpus.recipe import Similarity, load_recipe
from corpus.releases.freezing import freeze
from corpus.thai import canonical, sentences, words
from corpus.thai.key import matching_key

# The look-alikes of the RAID benchmark's attack.
HOMOGLYPHS = str.maketrans("aAeEcCpPoOxXyiIBHKMNTZ", "аАеЕсСрРоОхХуіІВНКМΝТΖ")
RECIPE = '[text]\nmin_words = 1\nmax_words = 1000000\n[[sources]]\nname = "all"\npath = "all.jsonl"\n'


def change_words(share):
    def change(text, other, rng):
        spans, spare = words(text), [other[start:end] for start, end in words(other)]
        for start, end in sorted(rng.sample(spans, round(share * len(spans))), reverse=True):
            text = text[:start] + rng.choice([word for word in spare if word != text[start:end]]) + text[end:]
        return text

    return change


def reorder(text, other, rng):
    parts = [text[start:end] for start, end in sentences(text)]
    return " ".join(rng.sample(parts, len(parts)))


def excerpt(text, other, rng):
    start = rng.randrange(len(text) - 300)
    return text[start : start + 300]


def embed(text, other, rng):
    """Among words in random order, which link the copy to no other text."""
    filler = [other[start:end] for start, end in words(other)]
    before, after = (" ".join(rng.choices(filler, k=len(text) // 3)) for _ in range(2))
    return f"{before} {text} {after}"


def respace(text, other, rng):
    return "".join(letter + " " * (rng.random() < 0.15) for letter in re.sub(r"\s", "", text))


def disguise_letters(text, other, rng):
    """Thai has no Cyrillic twins: it is disguised with its own look-alike sequences and PDF glyphs."""
    thai = str.maketrans({"แ": "เเ", "ำ": "\u0e4d\u0e32", "\u0e48": "\uf70a", "\u0e49": "\uf70b"})
    return text.translate(HOMOGLYPHS | thai)


KINDS = {
    "3% of words changed": change_words(0.03),
    "10% of words changed": change_words(0.10),
    "sentences reordered": reorder,
    "300-character excerpt": excerpt,
    "embedded in a longer text": embed,
    "homoglyphs": disguise_letters,
    "zero-width characters": lambda text, other, rng: "\u200b".join(text),
    "respaced": respace,
    "recased": lambda text, other, rng: "".join(
        rng.choice((letter.upper(), letter.lower())) for letter in text
    ),
}


def read_texts(data, pattern):
    texts = []
    for file in sorted(data.glob(f"{pattern}/*.jsonl.gz")):
        with gzip.open(file) as lines:
            texts += [json.loads(line)["text"] for line in lines]
    return texts


def build_from(texts, folder):
    """Build these texts under their numbers. Returns the cluster of each that was kept or merged."""
    folder.mkdir()
    with (folder / "all.jsonl").open("w") as file:
        file.writelines(json.dumps({"id": str(row), "text": text}) + "\n" for row, text in enumerate(texts))
    (folder / "corpus.toml").write_text(RECIPE)
    build(load_recipe(folder))
    with duckdb.connect(folder / "catalog.duckdb", read_only=True) as catalog:
        found = catalog.sql("""
            SELECT source_id::INT, cluster_id FROM texts
            UNION ALL SELECT merged.source_id::INT, kept.cluster_id
            FROM rejections merged JOIN texts kept ON kept.id = merged.duplicate_of
        """)
        return dict(found.fetchall())


def report_planted(humans, count, folder, rng):
    texts = [text for language in humans for text in humans[language]]
    alone = build_from(texts, folder / "alone")
    linked = sum(size for size in Counter(alone.values()).values() if size > 1)
    print(f"Linked or merged by text alone: {linked:,} of {len(alone):,} ({linked / len(alone):.1%})\n")
    plants, first = {}, 0
    for language, own in humans.items():
        clean = {first + row: canonical(text) for row, text in enumerate(own)}
        rows = [row for row, text in clean.items() if len(text) >= 500 and row in alone]
        first += len(own)
        for kind, plant in KINDS.items():
            plants[kind, language] = [
                (row, len(texts) + at) for at, row in enumerate(rng.sample(rows, count))
            ]
            texts += [plant(clean[row], clean[rng.choice(rows)], rng) for row, _ in plants[kind, language]]
    clusters = build_from(texts, folder / "planted")
    print(f"{f'Found, of {count:,} each':<28}" + "".join(f"{language:>9}" for language in humans))
    for kind in KINDS:
        found = [
            sum(clusters.get(copy) == clusters[row] for row, copy in plants[kind, one]) for one in humans
        ]
        print(f"{kind:<28}" + "".join(f"{hits / count:>9.2%}" for hits in found), flush=True)


def shingle_matrix(keys, length):
    """A row for each key and a column for each distinct shingle. It compares letters, never hashes."""
    alphabet = {ord(letter): number for number, letter in enumerate(sorted(set("".join(keys))))}
    letters = np.frombuffer("".join(key.translate(alphabet) for key in keys).encode("utf-32-le"), np.uint32)
    rows = np.repeat(np.arange(len(keys), dtype=np.int32), list(map(len, keys)))
    names, width = letters.astype(np.int64), 1
    while width < length:  # name each window by the names of two narrower ones that cover it
        step = min(width, length - width)
        names, width = names[:-step] * (names.max() + 1) + names[step:], width + step
        if names.max() >= 1 << 31 or width == length:
            names = np.unique(names, return_inverse=True)[1]
    whole = rows[: len(names)] == rows[length - 1 :]
    marks = np.ones(whole.sum(), np.bool_)
    return sparse.csr_array((marks, (rows[: len(names)][whole], names[whole]))).astype(np.int32)


def all_pairs(texts, passages, settings):
    """The pairs that reach the threshold, and which of them have enough in common beyond boilerplate."""
    matrix = shingle_matrix([*map(matching_key, texts), *passages], settings.shingle)
    is_own = np.ones(matrix.shape[1], np.int32)
    is_own[matrix[len(texts) :].indices] = 0
    matrix = matrix[: len(texts)]
    sizes, transposed, found = matrix.sum(axis=1), matrix.T.tocsr(), []
    for start in range(0, len(texts), 1000):
        shared = (matrix[start : start + 1000] @ transposed).tocoo()
        a, b = shared.row + start, shared.col
        over = (a < b) & (shared.data >= settings.containment * np.minimum(sizes[a], sizes[b]) - 1e-9)
        found.append((a[over], b[over]))
    a, b = np.hstack(found)
    own = matrix[a].multiply(matrix[b]) @ is_own
    return a, b, own >= settings.containment / 2 * np.minimum(sizes[a], sizes[b]) - 1e-9


def report_all_pairs(texts, folder):
    build_from(texts, folder)
    freeze("v1", folder)
    release = folder / "releases" / "v1"
    files = [str(release / f"{split}.parquet") for split in ("train", "dev", "calibration", "test")]
    rows = duckdb.execute("SELECT text, split, cluster_id FROM read_parquet(?)", [files]).fetchnumpy()
    passages = json.loads((release / "manifest.json").read_text())["boilerplate"]["passages"]
    a, b, beyond = all_pairs(rows["text"].tolist(), passages, Similarity())
    print(f"\nAll pairs of {len(rows['text']):,} texts, with {len(passages)} passages of boilerplate")
    print(f"{'':<28}{'pairs':>9}{'across clusters':>17}{'across splits':>15}")
    for name, chosen in (("over the threshold", beyond), ("only through boilerplate", ~beyond)):
        apart = [(rows[column][a] != rows[column][b])[chosen].sum() for column in ("cluster_id", "split")]
        print(f"{name:<28}{chosen.sum():>9,}{apart[0]:>17,}{apart[1]:>15,}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--planted", type=int, default=1000, help="copies of each kind in each language")
    parser.add_argument("--compared", type=int, default=20_000, help="texts to compare pair by pair")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as scratch:
        if options.planted:
            humans = {language: read_texts(options.data, f"{language}/human") for language in ("en", "th")}
            report_planted(humans, options.planted, Path(scratch), rng)
        if options.compared:
            texts = sorted(set(map(canonical, read_texts(options.data, "*/*"))) - {""})
            report_all_pairs(rng.sample(texts, options.compared), Path(scratch, "compared"))


if __name__ == "__main__":
    main()
