"""What generation delivers and what it costs.

    python benchmarks/generation.py groups DATA FOLDER     complete groups and the shortcut probe
    python benchmarks/generation.py tokens DATA FOLDER     tokens per accepted word, against plain prompting
    python benchmarks/generation.py throughput DATA FOLDER tokens a second, against a bare LLM.chat
    python benchmarks/generation.py overhead               texts a second on an instant stand-in engine

The first three need vLLM and take DATA, which holds en/human/*.jsonl.gz. FOLDER keeps the replies, so each
resumes, and `tokens` reuses the drafts of `groups`. Give `throughput` a folder of its own.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import tomli_w

import corpus
from corpus.build import Progress, build
from corpus.generators.drafts import LENGTH_BAND
from corpus.generators.engines import open_engine
from corpus.generators.prompts import genre_phrase
from corpus.recipe import Sampling
from corpus.records import Request
from corpus.releases.auditing import audit
from corpus.thai import count_words

SOURCES = ("acl_abstracts", "elife_digests", "stackexchange", "wikipedia")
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
TRIES = 2
REPLAY = f"{Path(__file__).with_name('replay.py')}:Replay"


def write_recipe(data, folder, groups):
    where = r"len(regexp_extract_all(regexp_replace(text, '<[^>]*>', ' ', 'g'), '\S+')) BETWEEN 160 AND 285"
    sources = [
        {
            "name": name,
            "path": str(data.resolve() / f"en/human/{name}.jsonl.gz"),
            "where": where,
            "limit": groups // 4,
        }
        for name in SOURCES
    ]
    recipe = {
        "seed": 7,
        "text": {"min_words": 100},
        "sources": sources,
        "models": [{"name": "smollm", "model": MODEL, "engine": "vllm", "options": OPTIONS}],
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

    def seconds(self, prefix):
        return sum(
            b[1] - a[1] for a, b in zip(self.marks, self.marks[1:], strict=False) if a[0].startswith(prefix)
        )


def groups(arguments):
    write_recipe(arguments.data, arguments.folder, arguments.groups or 400)
    summary = build(arguments.folder, progress=Clock())
    query = "SELECT count(*), min(words), max(words) FROM texts WHERE provenance = 'human' AND split <> 'calibration'"
    ((planned, shortest, longest),) = corpus.sql(query, arguments.folder).rows
    complete = summary.groups["four_class"]
    print(f"{summary.groups['groups']} groups, {planned} planned, of {shortest} to {longest} words")
    print(f"complete within the bands: {complete} ({complete / planned:.1%})")
    for raw in (False, True):
        probe = audit(folder=arguments.folder, raw=raw)["shortcuts"]["probe"]
        print(
            f"probe on {'raw_text' if raw else 'text'}: {probe['auroc']} ({probe['low']} to {probe['high']})"
        )


def tokens(arguments):
    """Both arms get the same topics, target lengths, length band and decoding settings."""
    write_recipe(arguments.data, arguments.folder, arguments.groups or 400)
    build(arguments.folder, progress=Clock())
    query = """
        WITH spent AS (SELECT group_id, sum(prompt_tokens + completion_tokens) AS tokens FROM requests
            WHERE examples = [] GROUP BY 1)
        SELECT h.group_id, h.topic, h.domain, h.words, tokens, coalesce(d.words, 0) AS accepted
        FROM texts h JOIN spent USING (group_id)
        LEFT JOIN texts d ON d.group_id = h.group_id AND d.provenance = 'raw_ai'
        WHERE h.provenance = 'human' ORDER BY h.group_id LIMIT 100"""
    topics = corpus.sql(query, arguments.folder).records()
    stored = arguments.folder / "plain.json"
    if not stored.exists():
        stored.write_text(json.dumps(plain_prompting(topics, corpus.load_recipe(arguments.folder))))
    costs = []
    for name, arm in (("plain prompting", json.loads(stored.read_text())), ("corpus build", topics)):
        spent, words = (sum(topic[key] for topic in arm) for key in ("tokens", "accepted"))
        costs.append(spent / words)
        print(
            f"{name:16} {sum(t['accepted'] > 0 for t in arm):3} of {len(arm)} accepted, {costs[-1]:.2f} tokens a word"
        )
    print(f"ratio {costs[1] / costs[0]:.2f}")


def plain_prompting(topics, recipe):
    """Ask for the length, allow two tokens a word, and take any finished reply within the band."""
    results = [{"tokens": 0, "accepted": 0} for _ in topics]
    with closing(open_engine(recipe.models[0], recipe, print)) as engine:

        def ask(index, attempt):
            topic = topics[index]
            prompt = f"Write {genre_phrase(topic['domain'], 'en')} of about {topic['words']} words on: {topic['topic']}"
            settings = Sampling().model_dump(), 2 * topic["words"], index * 100 + attempt
            engine.submit([Request(f"{index} {attempt}", "smollm", prompt, (), *settings)])

        for index in range(flying := len(topics)):
            ask(index, 1)
        while flying:
            for reply in engine.collect():
                index, attempt = map(int, reply.request_id.split())
                words = count_words(reply.text)
                results[index]["tokens"] += reply.prompt_tokens + reply.completion_tokens
                if (
                    reply.finish_reason == "stop"
                    and LENGTH_BAND[0] <= words / topics[index]["words"] <= LENGTH_BAND[1]
                ):
                    results[index]["accepted"] = words
                elif attempt < TRIES:
                    ask(index, attempt + 1)
                    continue
                flying -= 1
    return results


def throughput(arguments):
    """The bare call is handed every request at once, retries and rewrites included. Loading is not timed."""
    write_recipe(arguments.data, arguments.folder, arguments.groups or 200)
    build(arguments.folder, progress=Clock())
    rows = corpus.sql("FROM requests ORDER BY created_at", arguments.folder).records()
    # The requests' seconds add up to the time from the first submission to the last reply.
    ours = sum(row["completion_tokens"] for row in rows) / sum(row["seconds"] for row in rows)
    work = {
        "model": MODEL,
        "options": OPTIONS,
        "chats": [Request("", "", row["prompt"], row["examples"], {}, 0, 0).messages for row in rows],
        "settings": [json.loads(row["sampling"]) | {"seed": row["seed"]} for row in rows],
    }
    peer = [sys.executable, Path(__file__).with_name("bare_chat.py")]
    printed = subprocess.check_output(peer, input=json.dumps(work), text=True)
    bare = float(re.search(r"tokens a second: (.+)", printed)[1])
    print(f"{len(rows)} requests: build {ours:.0f} tokens/s, LLM.chat {bare:.0f}, ratio {ours / bare:.2f}")


def overhead(arguments):
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from project import Project
    from standin import prose

    plans = {
        "drafts": None,
        "four classes, by text": "text",
        "four classes, by sentence": "sentences",
    }
    for name, scope in plans.items():
        with tempfile.TemporaryDirectory() as folder:
            count = arguments.groups or 2000
            rows = [{"id": n, "topic": f"topic {n}", "text": prose(n, 220, 20)} for n in range(count)]
            project, clock = Project(Path(folder)).source("made-up", rows).four_classes(log=""), Clock()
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
    modes = {mode.__name__: mode for mode in (groups, tokens, throughput, overhead)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=modes)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--groups", type=int)
    parsed = parser.parse_args()
    modes[parsed.mode](parsed)
