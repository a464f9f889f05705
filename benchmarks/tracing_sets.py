"""The reference and the documents of benchmarks/tracing.py, drawn from real texts.

The draw has two halves, `dev` and `test`. They have the same reference, and share no document or true source.
"""

import gzip
import json
import random
from collections import defaultdict
from typing import NamedTuple

import pyarrow as pa

from corpus import thai
from corpus.recipe import Similarity
from corpus.splits.similarity import find_pairs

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
#: In DetectRL's other domains, most of DIPPER's rewrites name a wrong parent.
DIPPER_DOMAINS = ("news", "academic_abstract")
ESSAYS = "essays on the same question"
ABSTRACTS = "abstracts of the same field"
UNRELATED = {
    ESSAYS: ("en/human/ellipse", "en/matched/outfox"),
    ABSTRACTS: ("en/human/acl_abstracts",),
    "news, reviews and stories": ("en/wider/detectrl",),
    "Thai encyclopedia": ("th/human/iapp_wiki",),
}
MODEL_ESSAYS = 200
HELD_OUT = 400
#: The number of excerpts of each length in words.
EXCERPTS = {30: 1000, 60: 300}
CLASSMATES = 300
DISGUISES = ("as it is", "look-alike letters", "a tenth of the words changed")
OPENING_WORDS = 80
TRANSLATED_WORDS = 200
LOOK_ALIKES = str.maketrans({"a": "а", "e": "е", "o": "о", " ": " \u200b"})


class Document(NamedTuple):
    text: str
    #: The id of the text that it was taken from, if any.
    source: str | None = None
    #: Its own id, under which the reference may hold it.
    own_id: str | None = None
    question: str | None = None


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


def design(data, half):
    """The reference's rows, and the documents of each set."""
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
    outsiders = {name: rows[side] for name, rows in held.items()}
    # DIPPER's rewrites of essays by models are freer, and many of those essays answer one question.
    outfox = {row["id"]: row for row in read(data, "en/matched/outfox")}
    rewrites = rng.sample([row for row in outfox.values() if row["method"] == "paraphrase"], MODEL_ESSAYS)
    hosts = [row["text"] for rows in outsiders.values() for row in rows]
    sets = excerpts(sources, hosts, rng) | classmates_excerpts(sources, outsiders[ESSAYS], rng)
    sets |= paraphrases(data, sources, rng)
    sets["paraphrase, DIPPER on essays"] = [Document(row["text"], row["parent"]) for row in rewrites[side]]
    sets["paraphrase, l2r, inside another text"] = [
        one._replace(text=planted(one.text, rng.choice(hosts))) for one in sets["paraphrase, l2r"]
    ]
    sets |= unrelated(sources, outsiders)
    written = {row["id"]: row for row in read(data, "th/matched/model_written")}
    in_thai = [row for row in written.values() if row["method"] == "paraphrase"]
    sets["paraphrase, Thai"] = [Document(row["text"], row["parent"]) for row in in_thai[side]]
    drafts = [outfox[row["parent"]] for row in rewrites] + [written[row["parent"]] for row in in_thai]
    return reference + drafts, sets


def classes(sets, size):
    """The unrelated essays by learners, in classes that each answer one question."""
    by_question = defaultdict(list)
    for document in sets[f"unrelated, {ESSAYS}"]:
        if document.question:
            by_question[document.question].append(document)
    return [
        essays[start : start + size]
        for start in range(0, max(map(len, by_question.values())), size)
        for essays in by_question.values()
        if start + size <= len(essays)
    ]


def translations(data):
    """The openings of every other English news story; their Thai translations; and those of the other stories."""

    def openings(name):
        return {
            row["document"]: thai.cut(thai.canonical(row["text"]), TRANSLATED_WORDS)
            for row in read(data, name)
        }

    reference = dict(list(openings("en/human/ntrex").items())[::2])
    in_thai = openings("th/human/ntrex_translated")
    return reference, {
        "translation into Thai": [
            Document(text, story) for story, text in in_thai.items() if story in reference
        ],
        "unrelated, translations of other news": [
            Document(text) for story, text in in_thai.items() if story not in reference
        ],
    }


def planted(passage, host):
    middle = len(thai.cut(host, thai.count_words(host) // 2))
    return f"{host[:middle]} {passage} {host[middle:]}"


def excerpt_of(text, length, rng):
    words = thai.words(text)
    first = rng.randrange(len(words) - length + 1)
    return text[words[first][0] : words[first + length - 1][1]]


def disguised(excerpt, disguise, host, rng):
    if disguise == "look-alike letters":
        return excerpt.translate(LOOK_ALIKES)
    if disguise == "a tenth of the words changed":
        spans = thai.words(excerpt)
        others = thai.word_list(host)
        for start, end in sorted(rng.sample(spans, len(spans) // 10), reverse=True):
            excerpt = excerpt[:start] + rng.choice(others) + excerpt[end:]
    return excerpt


def excerpts(sources, hosts, rng):
    sets = {}
    for length, count in EXCERPTS.items():
        long_enough = [row for row in sources if len(thai.words(row["text"])) >= length]
        for disguise in DISGUISES:
            documents = []
            for row in rng.sample(long_enough, count):
                host = rng.choice(hosts)
                excerpt = disguised(excerpt_of(row["text"], length, rng), disguise, host, rng)
                documents.append(Document(planted(excerpt, host), row["id"]))
            sets[f"excerpt, {length} words, {disguise}"] = documents
    return sets


def classmates_excerpts(sources, essays, rng):
    """Excerpts of essays, each in the outside essay whose words are most like its source's."""
    vocabularies = {row["text"]: set(thai.word_list(row["text"].lower())) for row in essays}

    def most_like(text):
        words = set(thai.word_list(text.lower()))
        likeness = {host: len(words & theirs) / len(words | theirs) for host, theirs in vocabularies.items()}
        return max(likeness, key=likeness.get)

    rows = [row for row in sources if row["file"] in UNRELATED[ESSAYS]]
    rows = [row for row in rows if len(thai.words(row["text"])) >= max(EXCERPTS)][:CLASSMATES]
    hosts = [most_like(row["text"]) for row in rows]
    return {
        f"excerpt, {length} words, in a classmate's essay": [
            Document(planted(excerpt_of(row["text"], length, rng), host), row["id"])
            for row, host in zip(rows, hosts, strict=True)
        ]
        for length in EXCERPTS
    }


def paraphrases(data, sources, rng):
    source_ids = {row["id"] for row in sources}
    sets = {}
    for name, (file, method) in PARAPHRASES.items():
        rows = [row for row in read(data, file) if row["method"] == method and row["parent"] in source_ids]
        if name == "DIPPER":
            rows = [row for row in rows if row["domain"] in DIPPER_DOMAINS]
        rng.shuffle(rows)
        one_each = {row["parent"]: row["text"] for row in rows}
        sets[f"paraphrase, {name}"] = [Document(text, parent) for parent, text in one_each.items()]
    return sets


def unrelated(sources, outsiders):
    """The texts that were kept out of the reference, and then its own, each to be traced against the rest."""
    sets = {}
    for name, files in UNRELATED.items():
        rows = outsiders[name] + [row for row in sources if row["file"] in files]
        sets[f"unrelated, {name}"] = [
            Document(row["text"], own_id=row["id"], question=row.get("topic")) for row in rows
        ]
    pairs = zip(sets[f"unrelated, {ESSAYS}"], sets[f"unrelated, {ABSTRACTS}"], strict=False)
    sets["unrelated, openings of those essays and abstracts"] = [
        one._replace(text=thai.cut(one.text, OPENING_WORDS)) for pair in pairs for one in pair
    ]
    return sets
