"""Speed and quality of the text functions, beside PyThaiNLP's.

Usage: python benchmarks/thai.py DATA, where DATA holds en/human, th/human and th/segmentation.
"""

import argparse
import gzip
import json
import os
import time
from collections import deque
from itertools import accumulate, groupby
from pathlib import Path

import pyarrow as pa

from corpus import thai

os.environ.setdefault("PYTHAINLP_READ_ONLY", "1")
os.environ.setdefault("PYTHAINLP_OFFLINE", "1")


def lines(path):
    return gzip.decompress(path.read_bytes()).decode().rstrip("\n").split("\n")


def rows(folder, pattern="*.jsonl.gz"):
    return [json.loads(line) for path in sorted(folder.glob(pattern)) for line in lines(path)]


def seconds(work, repeats=3):
    """The best wall time of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def each(function, texts, repeats=3):
    function(texts[0])
    return seconds(lambda: deque(map(function, texts), maxlen=0), repeats)


def gold_documents(folder):
    """Lists of sentences: NTREX's articles, and TUD's shuffled sentences ten at a time."""
    tud = [line[9:].strip() for line in lines(folder / "tud-test.conllu.gz") if line.startswith("# text = ")]
    names, ntrex = lines(folder / "ntrex-documents.tsv.gz"), lines(folder / "ntrex-sentences.txt.gz")
    articles = groupby(zip(names, ntrex, strict=True), key=lambda pair: pair[0])
    return {
        "TUD test": [tud[start : start + 10] for start in range(0, len(tud), 10)],
        "NTREX": [[sentence.strip() for _, sentence in pairs] for _, pairs in articles],
    }


def boundary_f1(documents, split):
    """F1 of the boundaries inside documents whose sentences are joined by one space."""

    def boundaries(pieces):
        ends = list(accumulate(len("".join(piece.split())) for piece in pieces))
        return set(ends) - {0, ends[-1]}

    right = total = 0
    for sentences in documents:
        gold, found = boundaries(sentences), boundaries(split(" ".join(sentences)))
        right, total = right + len(gold & found), total + len(gold) + len(found)
    return 2 * right / total


def our_sentences(text):
    return [text[start:end] for start, end in thai.sentences(text)]


def words_per_english_word(data):
    english = {row["document"]: row["text"] for row in rows(data / "en/human", "ntrex.jsonl.gz")}
    pairs = [
        (row["text"], english[row["document"]])
        for row in rows(data / "th/human", "ntrex_translated.jsonl.gz")
        if row["document"] in english
    ]
    totals = [
        sum(thai.count_words(thai.canonical(text)) for text in side) for side in zip(*pairs, strict=True)
    ]
    return totals[0] / totals[1], len(pairs)


def report_thai(data):
    from pythainlp import word_tokenize
    from pythainlp.tokenize.crfcut import segment

    texts = [text for row in rows(data / "th/human")[::10] if (text := thai.canonical(row["text"]))]
    print(f"{'Thai':<32}{'ours':>10}{'PyThaiNLP':>12}{'ratio':>8}")
    for name, ours, theirs in [
        ("words", thai.count_words, word_tokenize),
        ("sentences", thai.sentences, segment),
    ]:
        fast, slow = len(texts) / each(ours, texts), len(texts) / each(theirs, texts, 1)
        print(f"{name + ', texts a second':<32}{fast:>10,.0f}{slow:>12,.0f}{fast / slow:>8.1f}")
    for name, documents in gold_documents(data / "th/segmentation").items():
        ours, theirs = boundary_f1(documents, our_sentences), boundary_f1(documents, segment)
        print(f"{'sentence F1, ' + name:<32}{ours:>10.3f}{theirs:>12.3f}{ours / theirs:>8.2f}")
    print("Thai words per English word: {:.3f} ({} articles)".format(*words_per_english_word(data)))


def report_english(data):
    texts = pa.array([row["text"] for row in rows(data / "en/human")])
    elapsed = seconds(lambda: thai.measure(thai.canonical_array(texts)))
    print(f"\nEnglish: canonical_array and measure of {len(texts):,} texts in {elapsed:.2f} s")
    sample = [text[:1500] for text in thai.canonical_array(texts).to_pylist() if len(text) >= 1500][::10]
    functions = [thai.canonical, thai.language, thai.count_words, thai.words, thai.word_list, thai.sentences]
    for name, function in [*((f.__name__, f) for f in functions), ("cut", lambda text: thai.cut(text, 150))]:
        print(f"{name:<14}{each(function, sample) / len(sample) * 1e6:>6.0f} µs for 1,500 characters")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    report_thai(folder)
    report_english(folder)
