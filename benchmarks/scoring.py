"""Texts a second: our exports against a transformers pipeline, on one model and the same texts.

python benchmarks/scoring.py DATA [--study FOLDER]

With the FOLDER of detectors/study.py, the default detector is timed too. Its peer is a classifier with the
same layers of the same model, which reads as many tokens of each text.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import transformers
from detectors.sample import MODEL, sample_release

from corpus.models import export, load_config, open_detector, predict, train
from corpus.models.detectors.probe import read_reading

Runs = dict[str, Callable[[list[str]], object]]
#: The default detector is several times as slow as the encoder, so it gets fewer texts.
PROBE_TEXTS = 24


def seconds(run: Callable[[list[str]], object], texts: list[str]) -> tuple[float, float]:
    """By the wall and of CPU, once the run is warm."""
    run(texts[:2])
    wall = time.perf_counter()
    cpu = time.process_time()
    run(texts)
    return time.perf_counter() - wall, time.process_time() - cpu


def pipelines(model: object, max_length: int, **options: object) -> Runs:
    pipeline = transformers.pipeline(
        "text-classification", model, truncation=True, max_length=max_length, **options
    )
    return {"pipeline, default": pipeline, "pipeline, batches of 16": partial(pipeline, batch_size=16)}


def encoder_runs(release: object, model: str, folder: Path) -> Runs:
    train(release, load_config(base=model, max_steps=1, batch_size=2, dev_limit=2), folder / "torch")
    runs = pipelines(str(folder / "torch"), 512)
    for kind in ("torch", "int8", "int8-dynamic"):
        if kind != "torch":
            export(folder / "torch", folder / kind, kind)
        runs[f"corpus score, {kind}"] = partial(predict, open_detector(folder / kind))
    return runs


def probe_runs(study: Path) -> Runs:
    reading = read_reading(study / "default")
    classifier = transformers.AutoModelForSequenceClassification.from_pretrained(
        reading.base, num_hidden_layers=max(reading.layers), dtype="float32"
    )
    runs = pipelines(classifier, reading.window_tokens * reading.max_windows, tokenizer=reading.base)
    for kind, name in (("int8", "default-export"), ("int8-dynamic", "fast")):
        runs[f"corpus score, {kind}"] = partial(predict, open_detector(study / name))
    return runs


def compare(title: str, runs: Runs, texts: list[str], repeats: int) -> None:
    rounds = [{label: seconds(run, texts) for label, run in runs.items()} for _ in range(repeats)]
    best = {label: min(found[label] for found in rounds) for label in runs}
    peer_wall, peer_cpu = min(times for label, times in best.items() if label.startswith("pipeline"))
    print(f"\n{title}, {len(texts)} texts, best of {repeats}. Ratios are to the faster pipeline.")
    print(f"{'':30}{'texts/s':>10}{'wall s':>9}{'CPU s':>9}{'by wall':>10}{'by CPU':>10}")
    for label, (wall, cpu) in best.items():
        ratios = f"{peer_wall / wall:9.2f}x{peer_cpu / cpu:9.2f}x"
        print(f"{label:30}{len(texts) / wall:10.1f}{wall:9.2f}{cpu:9.2f}{ratios}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--study", type=Path)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--rows", type=int, default=64)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        release = sample_release(options.data, folder, options.model, options.rows)
        texts = release.read("train", ["text"])["text"].to_pylist()
        compare(options.model, encoder_runs(release, options.model, folder), texts, options.repeats)
    if options.study:
        compare("The default detector", probe_runs(options.study), texts[:PROBE_TEXTS], options.repeats)


if __name__ == "__main__":
    main()
