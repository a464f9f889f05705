"""The shortcut probe on clean pairs, on planted artefacts, and on real matched sets.

Usage: python benchmarks/probe.py DATA

DATA holds en/human, th/human, en/matched, en/wider and th/matched, as for the tests.
"""

import argparse
import random
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from corpus.audit.probe import Sample, probe, read_sample
from corpus.gates.admission import admit
from corpus.recipe import Recipe
from corpus.records import Row, digest
from corpus.sources import read_source

HUMANS = ("en/human/wikipedia", "en/human/ellipse", "en/human/stackexchange", "th/human/thaigov")
MATCHED = (
    "en/matched/biscope",
    "en/matched/outfox",
    "en/wider/glimpse",
    "en/wider/imbd",
    "th/matched/model_drafts",
    "th/matched/model_written",
)
ARTEFACTS: dict[str, Callable[[str], str]] = {
    "a space before commas": lambda text: text.replace(", ", " , "),
    "one glued sentence": lambda text: re.sub(r"([a-z])\. ([A-Z])", r"\1.\2", text, count=1),
    "one citation mark": lambda text: text.replace(" ", " {12} ", 1),
    "a dateline": lambda text: f"NEW YORK (AP) - {text}",
    "a signature": lambda text: f"{text} Sent from my phone.",
    "lower-case sentences": lambda text: re.sub(r"\. [A-Z]", lambda match: match[0].lower(), text),
    "Cyrillic look-alikes": lambda text: text.replace("e", "\u0435", 3),
    "no commas": lambda text: text.replace(",", ""),
}
Pairs = list[tuple[str, str]]


def admitted(data: Path, name: str, limit: int) -> list[Row]:
    source = {"name": "source", "path": str(data / f"{name}.jsonl.gz"), "limit": limit}
    if "human" not in name:
        source["where"] = "provenance IN ('human', 'raw_ai')"
    recipe = Recipe.model_validate({"sources": [source]})
    sieve = admit(read_source(recipe.sources[0], recipe).rows, recipe.sources[0], recipe)
    return sorted(sieve.rows.filter(sieve.keep).to_pylist(), key=lambda row: row["id"])


def matched_pairs(rows: list[Row]) -> Pairs:
    """Each original with the draft nearest to it in length, where that is within a quarter."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["group_id"], row["provenance"]].append(row["text"])
    pairs = []
    for row in rows:
        drafts = groups[row["group_id"], "raw_ai"]
        if row["provenance"] == "human" and drafts:
            draft = min(drafts, key=lambda text: abs(len(text) - row["chars"]))
            if 0.8 <= len(draft) / row["chars"] <= 1.25:
                pairs.append((row["text"], draft))
    return pairs


def as_sample(pairs: Pairs) -> Sample:
    rows = [
        {"text": text, "provenance": provenance, "group_id": digest(number), "cluster_id": digest(number)}
        for number, pair in enumerate(pairs)
        for provenance, text in zip(("human", "raw_ai"), pair, strict=True)
    ]
    return read_sample(pa.Table.from_pylist(rows), "text")


def measure(name: str, pairs: Pairs) -> None:
    sample = as_sample(pairs)
    found = probe(sample, "human", "raw_ai")
    named = probe(replace(sample, patterns=[], has_pattern=sample.has_pattern[:, :0]), "human", "raw_ai")
    if not found or not named:
        print(f"| {name} | {len(pairs)} | too few | | |")
        return
    features = ", ".join(entry["feature"] for entry in found["features"][:3])
    interval = f"{found['auroc']:.2f} ({found['low']:.2f} to {found['high']:.2f})"
    print(f"| {name} | {len(pairs)} | {named['auroc']:.2f} | {interval} | {features} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data.resolve()
    print("| set | pairs | named features | whole probe | features at fault |")
    for name in HUMANS:
        texts = [row["text"] for row in admitted(data, name, 1000)]
        random.Random(0).shuffle(texts)
        pairs = list(zip(texts[::2], texts[1::2], strict=False))
        measure(f"{name}, clean", pairs)
        if name in HUMANS[:2]:
            for artefact, plant in ARTEFACTS.items():
                measure(f"{name}, {artefact}", [(human, plant(other)) for human, other in pairs])
    for name in MATCHED:
        measure(name, matched_pairs(admitted(data, name, 600)))


if __name__ == "__main__":
    main()
