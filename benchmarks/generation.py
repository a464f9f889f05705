"""What generation delivers and what it costs.

    python benchmarks/generation.py able DATA FOLDER       four classes from a stand-in for an able model
    python benchmarks/generation.py groups DATA FOLDER     the same from a real, tiny model on vLLM
    python benchmarks/generation.py throughput DATA FOLDER tokens a second, against a bare LLM.chat
    python benchmarks/generation.py overhead               texts a second on an instant stand-in engine

DATA holds en/human/ and en/wider/. FOLDER keeps the replies, so a run resumes; give each mode a folder of its own.
`able --peer COMMAND` also builds with another version's `corpus` command, and compares the tokens.
`groups --url URL --model NAME` uses a server, such as Ollama, in place of vLLM.
"""

import argparse
import gzip
import json
import re
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import tomli_w

import corpus
from corpus.build import Progress, build
from corpus.records import Request
from corpus.releases.auditing import audit
from corpus.thai import canonical, count_words

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from project import Project
from standin import draft, prose

SOURCES = ("acl_abstracts", "elife_digests", "stackexchange", "wikipedia")
#: Of the stand-in's prose.
CHARS_A_WORD = 6
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
#: For vLLM's CPU build.
OPTIONS = {
    "dtype": "float32",
    "enforce_eager": True,
    "enable_chunked_prefill": False,
    "max_num_batched_tokens": 4096,
    "max_model_len": 2048,
    "max_num_seqs": 128,
    "block_size": 32,
}
REPLAY = f"{Path(__file__).with_name('replay.py')}:Replay"


def short_sources(data, groups):
    """Originals of 60 to 90 words: the lead paragraphs of articles, and reviews and abstracts without titles."""
    is_short = r"len(regexp_extract_all({}, '\S+')) BETWEEN 60 AND 90"
    untitled = {"path": str(data / "en/wider/l2r.jsonl.gz"), "limit": groups * 3 // 20}
    humans = f"provenance = 'human' AND {is_short.format('text')}"
    return [
        {"name": "reviews", "where": f"{humans} AND domain = 'product_review'", **untitled},
        {"name": "abstracts", "where": f"{humans} AND domain = 'academic_research'", **untitled},
        {
            "name": "wikipedia",
            "path": str(data / "en/human/wikipedia.jsonl.gz"),
            "where": is_short.format("split_part(text, chr(10), 1)"),
            "strip": r"(?s)\n.*",
            "limit": groups - 2 * untitled["limit"],
        },
    ]


def write_recipe(arguments, groups):
    folder = arguments.folder
    model = {"engine": "vllm", "options": OPTIONS}
    if arguments.url:
        model = {"url": arguments.url, "concurrency": 4, "options": {"timeout": 3600}}
    recipe = {
        "seed": 7,
        "splits": {"train": 0.8, "test": 0.2},
        "sources": short_sources(arguments.data.resolve(), groups),
        "models": [{"name": "smollm", "model": arguments.model, **model}],
        "generators": [{"name": "draft", "model": "smollm"}],
        "rewriters": [
            {"name": "polish", "method": "polish", "model": "smollm", "applies_to": ["human"]},
            {"name": "paraphrase", "method": "paraphrase", "model": "smollm", "applies_to": ["raw_ai"]},
        ],
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "corpus.toml").write_text(tomli_w.dumps(recipe))


class Clock(Progress):
    """The time of each stage."""

    def __init__(self):
        self.marks = []

    def stage(self, name, total=None):
        self.marks.append((name, time.perf_counter()))
        print(name, file=sys.stderr)

    def note(self, message):
        print(message, file=sys.stderr)

    def seconds(self, prefix):
        return sum(
            b[1] - a[1] for a, b in zip(self.marks, self.marks[1:], strict=False) if a[0].startswith(prefix)
        )


def able(arguments):
    """The originals are made up, as the stand-in's replies are, with the topics and sizes of real texts."""
    rows = []
    for name in SOURCES:
        with gzip.open(arguments.data / f"en/human/{name}.jsonl.gz", "rt", newline="\n") as file:
            real = [json.loads(line) for line in file]
        texts = ((row, canonical(row["text"])) for row in real)
        fitting = ((row, text) for row, text in texts if count_words(text) <= 600)
        for row, text in islice(fitting, (arguments.groups or 1200) // len(SOURCES)):
            made_up = draft(row["id"], len(text) // CHARS_A_WORD, row["topic"])
            rows.append({"id": row["id"], "topic": row["topic"], "text": made_up})
    arguments.folder.mkdir(parents=True, exist_ok=True)
    ours = Project(arguments.folder / "ours").source("made-up", rows).four_classes(log="", spread=0.15)
    ours.build(progress=Clock())
    report(ours.folder)
    if arguments.peer:
        theirs = Project(arguments.folder / "peer").source("made-up", rows).four_classes(log="", spread=0.15)
        subprocess.run([arguments.peer, "build"], cwd=theirs.save().folder, check=True, capture_output=True)
        query = "SELECT count(*), sum(prompt_tokens), sum(completion_tokens) FROM requests"
        printed = subprocess.check_output(
            [arguments.peer, "sql", "--csv", query], cwd=theirs.folder, text=True
        )
        peer = [int(cell) for cell in printed.splitlines()[1].split(",")]
        (own,) = ours.sql(query)
        print(f"requests, prompt tokens and completion tokens: {list(own)} against the peer's {peer}")
        print(f"tokens over the peer's: {sum(own[1:]) / sum(peer[1:]):.2f}")


def groups(arguments):
    write_recipe(arguments, arguments.groups or 100)
    build(arguments.folder, progress=Clock())
    report(arguments.folder)


def report(folder):
    def ask(query):
        return corpus.sql(query, folder).rows

    ((planned, complete),) = ask(
        """SELECT count(*), count(*) FILTER (classes = 4) FROM (
            SELECT count(DISTINCT provenance) AS classes FROM texts WHERE split <> 'calibration' GROUP BY group_id)"""
    )
    ((whole,),) = ask(
        "SELECT avg((cut IS NULL OR cut = 'start')::INT) FROM texts WHERE provenance = 'raw_ai'"
    )
    ((requests, tokens, used),) = ask(
        """SELECT count(*), sum(prompt_tokens + completion_tokens),
            sum(completion_tokens) FILTER (text_id NOT NULL) / sum(completion_tokens) FROM requests"""
    )
    print(f"{complete} of {planned} groups are complete ({complete / planned:.1%})")
    print(f"drafts that keep their ending: {whole:.1%}")
    print(f"a group takes {requests / planned:.2f} requests and {tokens / planned:.0f} tokens")
    print(f"completion tokens in accepted replies: {used:.1%}")
    edits = """SELECT method, edit_scope, count(*), median(edit_ratio) FROM texts
        WHERE rewriter NOT NULL GROUP BY ALL ORDER BY ALL"""
    for method, scope, count, ratio in ask(edits):
        print(f"{method} by {scope}: {count} texts, median edit ratio {ratio:.2f}")
    if probe := audit(folder=folder)["shortcuts"]["probe"]:
        print(f"probe: {probe['auroc']} ({probe['low']} to {probe['high']}), {probe['features']}")


def throughput(arguments):
    """The bare call is handed every request at once, retries and rewrites included. Loading is not timed."""
    write_recipe(arguments, arguments.groups or 200)
    build(arguments.folder, progress=Clock())
    rows = corpus.sql("FROM requests ORDER BY created_at", arguments.folder).records()
    # The requests' seconds add up to the time from the first submission to the last reply.
    ours = sum(row["completion_tokens"] for row in rows) / sum(row["seconds"] for row in rows)
    work = {
        "model": arguments.model,
        "options": OPTIONS,
        "chats": [
            Request("", "", row["prompt"], row["examples"], {}, 0, 0, row["system"]).messages for row in rows
        ],
        "settings": [json.loads(row["sampling"]) | {"seed": row["seed"]} for row in rows],
    }
    peer = [sys.executable, Path(__file__).with_name("bare_chat.py")]
    printed = subprocess.check_output(peer, input=json.dumps(work), text=True)
    bare = float(re.search(r"tokens a second: (.+)", printed)[1])
    print(f"{len(rows)} requests: build {ours:.0f} tokens/s, LLM.chat {bare:.0f}, ratio {ours / bare:.2f}")


def overhead(arguments):
    plans = {
        "drafts": None,
        "four classes, by text": "text",
        "four classes, by sentence": "sentences",
    }
    for name, scope in plans.items():
        with tempfile.TemporaryDirectory() as folder:
            count = arguments.groups or 2000
            rows = [{"id": n, "topic": f"topic {n}", "text": prose(n, 220, 20)} for n in range(count)]
            project = Project(Path(folder)).source("made-up", rows).four_classes(log="")
            clock = Clock()
            project.recipe["rewriters"] = [
                step | {"scope": scope} for step in project.recipe["rewriters"] if scope
            ]
            project.build(progress=(first := Clock()))
            # Making up a reply takes time, so a second build is answered from the first one's journal.
            (project.folder / "catalog.journal").rename(replies := project.folder / "replies.jsonl")
            (project.folder / "catalog.duckdb").unlink()
            project.recipe["models"][0] |= {"engine": REPLAY, "options": {"journal": str(replies)}}
            summary = project.build(progress=clock)
            made = sum(entry["texts"] - entry["human"] for entry in summary.texts)
            # Planning makes the first requests.
            seconds, slower = (one.seconds(("Planning", "Writing with")) for one in (clock, first))
            print(
                f"{name}: {made} texts, {made / seconds:.0f} a second ({summary.requests / seconds:.0f} requests); "
                f"{made / slower:.0f} where the stand-in makes its replies up"
            )


if __name__ == "__main__":
    modes = {mode.__name__: mode for mode in (able, groups, throughput, overhead)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=modes)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--groups", type=int)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--url")
    parser.add_argument("--peer")
    parsed = parser.parse_args()
    modes[parsed.mode](parsed)
