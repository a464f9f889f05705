"""Requests a second: `corpus serve` against a plain FastAPI wrapper of a transformers pipeline, on one model.

    python benchmarks/service.py DATA --folder FOLDER [--study FOLDER] [--seconds 8] [--memory | --schemathesis]

The first run trains MiniLM for one step and exports it into FOLDER. Its scores mean nothing, and its threshold
is their median. Each server then gets the same real texts from 16 clients, on loopback. Ours must give the
decisions of `corpus detect`.

With the FOLDER of detectors/study.py, the default detector is served instead. Its peer is a classifier with the
same layers of the same model, which reads as many tokens of each text.
"""

import argparse
import gzip
import itertools
import json
import random
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

CLIENTS = 16
CORPUS = [sys.executable, "-m", "corpus.cli"]


class Models(NamedTuple):
    """Our two exports of one model, and the detector that they were made from."""

    trained: Path
    default: Path
    fast: Path


def write_sample(data, folder):
    from detectors.sample import MODEL, sample_release

    folder.mkdir(parents=True, exist_ok=True)
    texts = sample_release(data, folder, MODEL, 64).read("train", ["text"])["text"].to_pylist()
    (folder / "texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def write_encoder(folder):
    from detectors.sample import MODEL

    from corpus import open_release, thai
    from corpus.eval.thresholds.policy import Bucket, Policy
    from corpus.models import export, load_config, open_detector, predict, train

    release = open_release("sample", folder)
    texts = release.read("train", ["text"])["text"].to_pylist()
    train(release, load_config(base=MODEL, max_steps=1, batch_size=2, dev_limit=2), folder / "torch")
    for precision in ("int8", "int8-dynamic"):
        export(folder / "torch", folder / precision, precision)
        detector = open_detector(folder / precision)
        scores = sorted(predict(detector, texts)["score"].to_pylist())
        middle = statistics.mean(scores[len(scores) // 2 - 1 :][:2])
        bucket = Bucket(languages=("en",), humans=len(texts), threshold=middle, inconclusive_threshold=middle)
        policy = Policy(
            method="global",
            fpr=0.5,
            model_hash=detector.model_hash,
            text_rules=thai.TEXT_RULES,
            release=release.name,
            release_sha256=release.sha256,
            buckets=(bucket,),
        )
        policy.save(folder / precision / "policy.json")


def pipeline_of(trained, is_probe):
    import transformers

    from corpus.models.detectors.probe import read_reading

    if not is_probe:
        return transformers.pipeline("text-classification", str(trained), truncation=True, max_length=512)
    reading = read_reading(trained)
    classifier = transformers.AutoModelForSequenceClassification.from_pretrained(
        reading.base, num_hidden_layers=max(reading.layers), dtype="float32"
    )
    tokens = reading.window_tokens * reading.max_windows
    return transformers.pipeline(
        "text-classification", classifier, tokenizer=reading.base, truncation=True, max_length=tokens
    )


def serve_pipeline(pipeline, port):
    """The wrapper that one would write first. Both ways of declaring its endpoint are tried."""
    import uvicorn
    from fastapi import FastAPI

    app = FastAPI()
    app.get("/health")(lambda: "ok")

    @app.post("/threads")
    def in_threads(body: dict):
        return pipeline(body["text"])[0]

    @app.post("/loop")
    async def in_the_loop(body: dict):
        return pipeline(body["text"])[0]

    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


@contextmanager
def running(command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = psutil.Popen([*map(str, command), "--port", str(port)], stderr=subprocess.DEVNULL)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False) as client:
            while True:
                try:
                    client.get("/health")
                    break
                except httpx.TransportError:
                    if process.poll() is not None:
                        raise
                    time.sleep(0.2)
            yield client, process
    finally:
        process.terminate()
        process.wait()


def load(client, process, path, texts, seconds):
    """The responses as pairs of a text's number and a response, their rate, and the memory at each quarter."""
    numbers = itertools.count()
    memory = []

    def keep_asking(until):
        responses = []
        while time.perf_counter() < until:
            number = next(numbers) % len(texts)
            responses.append((number, client.post(path, json={"text": texts[number]})))
        return responses

    client.post(path, json={"text": texts[0]})
    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_asking, started + seconds) for _ in range(CLIENTS)]
        for _ in range(4):
            time.sleep(seconds / 4)
            memory.append(round(process.memory_info().rss / 1e6))
        responses = [response for one in clients for response in one.result()]
    return responses, len(responses) / (time.perf_counter() - started), memory


def report(name, responses, rate, memory, more=""):
    statuses = dict(Counter(response.status_code for _, response in responses))
    print(f"{name:32}{rate:7.1f} a second, statuses {statuses}, MB {memory}{more}", flush=True)


def compare(models, table, seconds):
    texts = [json.loads(line)["text"] for line in table.read_text().splitlines()]
    peer = 0
    with running([sys.executable, *sys.argv]) as server:
        for path in ("/threads", "/loop"):
            responses, rate, memory = load(*server, path, texts, seconds)
            report(f"pipeline, {path[1:]}", responses, rate, memory)
            peer = max(peer, rate)
    for name, export in (("int8", models.default), ("int8-dynamic", models.fast)):
        decisions = decisions_of_the_command(export, table)
        with running([*CORPUS, "serve", export]) as server:
            responses, rate, memory = load(*server, "/v1/detect", texts, seconds)
        differing = sum(
            response.json().get("decision") != decisions[number] for number, response in responses
        )
        more = f", {differing} decisions differ, {rate / peer:.2f}x the faster pipeline"
        report(f"corpus serve, {name}", responses, rate, memory, more)


def decisions_of_the_command(export, table):
    printed = subprocess.check_output([*CORPUS, "detect", export, table, "--json"])
    return [answer["decision"] for answer in json.loads(printed)]


def watch_memory(export, data, seconds):
    """Whole texts of every length, so that the service seldom sees one twice."""
    with gzip.open(data / "en/matched/biscope.jsonl.gz", "rt", encoding="utf-8", newline="\n") as file:
        texts = [json.loads(line)["text"] for line in file]
    random.Random(0).shuffle(texts)
    with running([*CORPUS, "serve", export]) as server:
        report("corpus serve, int8-dynamic", *load(*server, "/v1/detect", texts, seconds))


def fuzz(export, table):
    with running([*CORPUS, "serve", export, "--reference", table, "--copies-only"]) as (client, _):
        schema = str(client.base_url.join("/openapi.json"))
        program = [sys.executable, "-m", "schemathesis.cli"]
        subprocess.run(
            [*program, "run", schema, "--max-examples", "40", "--seed", "0"], cwd=table.parent, check=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--study", type=Path)
    parser.add_argument("--seconds", type=float, default=8, help="of load on each server")
    parser.add_argument("--memory", action="store_true", help="load only the fast export, with many texts")
    parser.add_argument("--schemathesis", action="store_true", help="run that in place of the load")
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    folder = options.folder.resolve()
    if not (folder / "texts.jsonl").exists():
        write_sample(options.data, folder)
    if options.study:
        models = Models(*(options.study / name for name in ("default", "default-export", "fast")))
    else:
        models = Models(*(folder / name for name in ("torch", "int8", "int8-dynamic")))
        if not (models.fast / "policy.json").exists():
            write_encoder(folder)
    if options.port:
        serve_pipeline(pipeline_of(models.trained, is_probe=bool(options.study)), options.port)
    elif options.schemathesis:
        fuzz(models.fast, folder / "texts.jsonl")
    elif options.memory:
        watch_memory(models.fast, options.data, options.seconds)
    else:
        compare(models, folder / "texts.jsonl", options.seconds)


if __name__ == "__main__":
    main()
