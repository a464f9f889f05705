"""How often `corpus trace` names the right source, and how often it blames an unrelated text.

    python benchmarks/tracing.py DATA --index FOLDER [--count 100] [--half test] [--sets PATTERN]

The reference is 15,000 real human texts, of which no two are near duplicates, and 310 texts by models. The
documents are excerpts of them planted in other texts, real paraphrases of them, and other people's texts from the
same collections and essay questions. The settings were chosen on `--half dev` and on the first 500 unrelated
English texts of each set in `test`, which `--skip 500` leaves out. Every match of an unrelated text is written to
FOLDER/blamed.jsonl, so that it can be read: some such texts do share a passage.
"""

import argparse
import copy
import json
import re
import statistics
import time
from dataclasses import asdict
from pathlib import Path

from tracing_sets import classes, design, translations

from corpus import thai
from corpus.splits.similarity.sentence_models import load_pair_scorer
from corpus.statistics import wilson
from corpus.tracing import Tracer, index_in_memory, open_index

REFERENCE_FILE = "reference.jsonl"
CROSS_ENCODER = "cross-encoder/stsb-distilroberta-base"
CLASS_SIZES = (3, 25)


def index_of(reference, folder):
    table = folder / REFERENCE_FILE
    folder.mkdir(exist_ok=True)
    table.write_text("".join(json.dumps({"id": row["id"], "text": row["text"]}) + "\n" for row in reference))
    return open_index([table], folder / "index")


def is_hit(trace, document):
    """Whether the document's source is named; or, if it has none, whether any is."""
    names = [share.name.rpartition(f"{REFERENCE_FILE}:")[2] for share in trace.sources]
    if document.source:
        return document.source in names
    return bool(names)


def traced(tracer, documents, folder):
    """The traces, and the processor seconds that each took."""
    traces = []
    seconds = []
    for document in documents:
        name = f"{folder / REFERENCE_FILE}:{document.own_id}"
        started = time.process_time()
        traces.append(tracer.trace(document.text, name))
        seconds.append(time.process_time() - started)
    return traces, seconds


def rate(traces, documents):
    hits = sum(map(is_hit, traces, documents))
    low, high = wilson(hits, len(documents))
    return f"{hits}: {hits / len(documents):.1%} ({low:.1%} to {high:.1%})"


def keep_blamed(traces, set_name, folder):
    with (folder / "blamed.jsonl").open("a", encoding="utf-8") as file:
        for trace in traces:
            if trace.sources:
                print(json.dumps({"set": set_name} | asdict(trace), ensure_ascii=False), file=file)


def report_classes(sets, count, folder):
    """In a small reference, no crowd of other texts shows what is usual for the subject."""
    for size in CLASS_SIZES:
        traces = []
        essays = []
        for members in classes(sets, size)[: count // size]:
            tracer = Tracer(index_in_memory((essay.own_id, essay.text) for essay in members))
            traces += [tracer.trace(essay.text, essay.own_id) for essay in members]
            essays += members
        name = f"unrelated, classes of {size} against themselves"
        print(f"| {name} | {len(essays):,} | | {rate(traces, essays)} | | |", flush=True)
        keep_blamed(traces, name, folder)


def report_translations(data, folder):
    """These have a small reference of their own, since every sentence of it is embedded."""
    reference, sets = translations(data)
    tracer = Tracer(index_in_memory(reference.items(), translations=True))
    for name, documents in sets.items():
        traces, _ = traced(tracer, documents, folder)
        print(f"| {name} | {len(documents):,} | | {rate(traces, documents)} | | |", flush=True)
        if name.startswith("unrelated"):
            keep_blamed(traces, name, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--index", type=Path, required=True, help="a folder for the reference and its index")
    parser.add_argument("--count", type=int, default=100, help="documents of each set of paraphrases")
    parser.add_argument("--unrelated", type=int, default=500, help="documents of each unrelated set")
    parser.add_argument("--skip", type=int, default=0, help="leave out the first so many of those")
    parser.add_argument("--half", choices=("dev", "test"), default="test")
    parser.add_argument("--sets", default="", help="only those whose name matches this pattern")
    options = parser.parse_args()
    folder = options.index
    reference, sets = design(options.data, options.half)
    index = index_of(reference, folder)
    (folder / "blamed.jsonl").unlink(missing_ok=True)
    print(f"{len(reference):,} texts, {sum(thai.count_words(row['text']) for row in reference):,} words")
    copies = Tracer(index, reworded=False)
    default = Tracer(index)
    default.load_models()
    confirmed = copy.copy(default)
    confirmed.scorer = load_pair_scorer(CROSS_ENCODER, None)
    print("| set | documents | copies alone | with embeddings | with the cross-encoder | CPU s: mean, p95 |")
    for name, documents in sets.items():
        if not re.search(options.sets, name):
            continue
        if name.startswith("excerpt"):
            traces, _ = traced(copies, documents, folder)
            print(f"| {name} | {len(documents):,} | {rate(traces, documents)} | | | |", flush=True)
            continue
        is_unrelated = name.startswith("unrelated")
        chosen = (
            documents[options.skip :][: options.unrelated] if is_unrelated else documents[: options.count]
        )
        # The timed run is first, since the others reuse its embeddings.
        traces, seconds = traced(default, chosen, folder)
        cells = [
            name,
            f"{len(chosen):,}",
            rate(traced(copies, chosen, folder)[0], chosen),
            rate(traces, chosen),
            rate(traced(confirmed, chosen, folder)[0], chosen),
            f"{statistics.mean(seconds):.2f}, {statistics.quantiles(seconds, n=20)[-1]:.2f}",
        ]
        print("|", " | ".join(cells), "|", flush=True)
        if is_unrelated:
            keep_blamed(traces, name, folder)
    if re.search(options.sets, "classes"):
        report_classes(sets, options.count, folder)
    if re.search(options.sets, "translations"):
        report_translations(options.data, folder)


if __name__ == "__main__":
    main()
