"""How often `corpus trace` names the right source, and how often it blames an unrelated text.

    python benchmarks/tracing.py DATA --index FOLDER [--count 100] [--half test]

The reference is 15,000 real human texts, of which no two are near duplicates, and 200 essays by models.
The documents are excerpts of them
planted in other texts, real paraphrases of them, and human texts from the same collections and essay questions
that were kept out of the reference. Thresholds were chosen on `--half dev`, which shares no document or source
with `test`.
"""

import argparse
import copy
import gzip
import json
import random
import re
import statistics
import time
from pathlib import Path

import pyarrow as pa

from corpus import thai
from corpus.recipe import Similarity
from corpus.splits.similarity import find_pairs
from corpus.tracing import Tracer, open_index

REFERENCE_TEXTS = 15_000
#: Each gives all its humans, in this order, until the reference is full.
HUMANS = (
    "en/wider/l2r",
    "en/wider/imbd",
    "en/wider/detectrl",
    "en/human/ellipse",
    "en/matched/outfox",
    "en/human/acl_abstracts",
    "th/human/iapp_wiki",
    "th/matched/model_written",
    "en/human/wikipedia",
)
#: The file and the method of each set of paraphrases.
PARAPHRASES = {
    "l2r": ("en/wider/l2r", "full_rewrite"),
    "imbd": ("en/wider/imbd", "full_rewrite"),
    "DIPPER": ("en/wider/detectrl", "paraphrase"),
}
UNRELATED = {
    "essays on the same question": ("en/human/ellipse", "en/matched/outfox"),
    "abstracts of the same field": ("en/human/acl_abstracts",),
    "news, reviews and stories": ("en/wider/detectrl",),
    "Thai encyclopedia": ("th/human/iapp_wiki",),
}
MODEL_ESSAYS = 200
HELD_OUT = 400
EXCERPT_WORDS = 30
LONG_EXCERPT_WORDS = 60
DISGUISES = ("as it is", "look-alike letters", "a tenth of the words changed")
OPENING_WORDS = 80
LOOK_ALIKES = str.maketrans({"a": "а", "e": "е", "o": "о", " ": " \u200b"})


def read(data, name):
    with gzip.open(data / f"{name}.jsonl.gz", "rt", encoding="utf-8", newline="\n") as lines:
        return [json.loads(line) | {"file": name} for line in lines]


def distinct_humans(data):
    """Of each pair of near duplicates, the later one is dropped."""
    rows = [row for name in HUMANS for row in read(data, name) if row.get("provenance", "human") == "human"]
    texts = thai.canonical_array(pa.chunked_array([[row["text"] for row in rows]]))
    repeats = set(find_pairs(texts, Similarity()).pairs["b"].to_pylist())
    forms = enumerate(zip(rows, texts.to_pylist(), strict=True))
    return [row | {"text": form} for number, (row, form) in forms if number not in repeats]


def planted(source, host, disguise, rng, length=EXCERPT_WORDS):
    words = thai.words(source["text"])
    first = rng.randrange(len(words) - length + 1)
    excerpt = source["text"][words[first][0] : words[first + length - 1][1]]
    if disguise == "look-alike letters":
        excerpt = excerpt.translate(LOOK_ALIKES)
    if disguise == "a tenth of the words changed":
        spans = thai.words(excerpt)
        others = thai.word_list(host)
        for start, end in sorted(rng.sample(spans, len(spans) // 10), reverse=True):
            excerpt = excerpt[:start] + rng.choice(others) + excerpt[end:]
    middle = len(thai.cut(host, thai.count_words(host) // 2))
    return f"{host[:middle]} {excerpt} {host[middle:]}"


def design(data, half):
    """The reference's rows, and for each set its documents as pairs of a text and its source's id."""
    rng = random.Random(0)
    humans = distinct_humans(data)
    side = slice(half == "test", None, 2)
    held = {
        name: rng.sample([row for row in humans if row["file"] in files], HELD_OUT)
        for name, files in UNRELATED.items()
    }
    held_ids = {row["id"] for rows in held.values() for row in rows}
    reference = [row for row in humans if row["id"] not in held_ids][:REFERENCE_TEXTS]
    sources = rng.sample(reference, len(reference))[side]
    source_ids = {row["id"] for row in sources}
    sets = {}
    hosts = [row["text"] for rows in held.values() for row in rows[side]]
    long_enough = [row for row in sources if len(thai.words(row["text"])) >= EXCERPT_WORDS]
    for disguise in DISGUISES:
        chosen = rng.sample(long_enough, 1000)
        sets[f"excerpt, {disguise}"] = [
            (planted(row, rng.choice(hosts), disguise, rng), row["id"]) for row in chosen
        ]
    for name, (file, method) in PARAPHRASES.items():
        rows = [row for row in read(data, file) if row["method"] == method and row["parent"] in source_ids]
        if name == "DIPPER":  # in its other domains, the file gives most rewrites a wrong parent
            rows = [row for row in rows if row["domain"] in ("news", "academic_abstract")]
        rng.shuffle(rows)
        one_each = {row["parent"]: row["text"] for row in rows}
        sets[f"paraphrase, {name}"] = [(text, parent) for parent, text in one_each.items()]
    for name, rows in held.items():
        sets[f"unrelated, {name}"] = [(row["text"], None) for row in rows[side]]
    hardest = [held["essays on the same question"][side], held["abstracts of the same field"][side]]
    openings = [thai.cut(row["text"], OPENING_WORDS) for pair in zip(*hardest, strict=True) for row in pair]
    sets["unrelated, openings of those essays and abstracts"] = [(text, None) for text in openings]
    # DIPPER's rewrites of essays by models are freer, and many of those essays answer one question.
    outfox = {row["id"]: row for row in read(data, "en/matched/outfox")}
    rewrites = rng.sample([row for row in outfox.values() if row["method"] == "paraphrase"], MODEL_ESSAYS)
    sets["paraphrase, DIPPER on essays"] = [(row["text"], row["parent"]) for row in rewrites[side]]
    long_enough = [row for row in long_enough if len(thai.words(row["text"])) >= LONG_EXCERPT_WORDS]
    for disguise in DISGUISES:
        sets[f"excerpt of {LONG_EXCERPT_WORDS} words, {disguise}"] = [
            (planted(row, rng.choice(hosts), disguise, rng, LONG_EXCERPT_WORDS), row["id"])
            for row in rng.sample(long_enough, 300)
        ]
    return reference + [outfox[row["parent"]] for row in rewrites], sets


def index_of(reference, folder):
    table = folder / "reference.jsonl"
    folder.mkdir(exist_ok=True)
    table.write_text("".join(json.dumps({"id": row["id"], "text": row["text"]}) + "\n" for row in reference))
    return open_index([table], folder / "index")


def is_hit(trace, source):
    """Whether the source is named; or, with none, whether any is."""
    names = [share.name.partition(".jsonl:")[2] for share in trace.sources]
    return source in names if source else bool(names)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--index", type=Path, required=True, help="a folder for the reference and its index")
    parser.add_argument("--count", type=int, default=100, help="documents of each set but the excerpts")
    parser.add_argument("--half", choices=("dev", "test"), default="test")
    parser.add_argument("--sets", default="", help="only those whose name matches this pattern")
    options = parser.parse_args()
    reference, sets = design(options.data, options.half)
    index = index_of(reference, options.index)
    print(f"{len(reference):,} texts, {sum(thai.count_words(row['text']) for row in reference):,} words")
    copies = Tracer(index, reworded=False)
    sets = {name: documents for name, documents in sets.items() if re.search(options.sets, name)}
    full = Tracer(index, reworded=not all(name.startswith("excerpt") for name in sets))
    unconfirmed = copy.copy(full)
    unconfirmed.scorer = None
    print(
        "| set | documents | copies alone | with embeddings | with the cross-encoder | s a document | CPU s |"
    )
    for name, documents in sets.items():
        if name.startswith("excerpt"):
            hits = sum(is_hit(copies.trace(text), source) for text, source in documents)
            print(f"| {name} | {len(documents):,} | {hits} | | | | |", flush=True)
            continue
        results = []
        count = options.count // 4 if name.endswith("on essays") else options.count  # they are long
        for text, source in documents[:count]:
            wall = time.perf_counter()
            cpu = time.process_time()
            found = full.trace(text)
            seconds = (time.perf_counter() - wall, time.process_time() - cpu)
            traces = (copies.trace(text), unconfirmed.trace(text), found)
            results.append([*(is_hit(trace, source) for trace in traces), *seconds])
        *hits, walls, cpus = zip(*results, strict=True)
        cells = [
            name,
            len(results),
            *map(sum, hits),
            f"{statistics.mean(walls):.2f}",
            f"{statistics.mean(cpus):.2f}",
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
