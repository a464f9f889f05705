"""Texts a second: our exports against a transformers pipeline, on one model and the same texts.

python benchmarks/scoring.py DATA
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


def rate(run: Callable[[list[str]], object], texts: list[str]) -> float:
    run(texts[:2])
    started = time.perf_counter()
    run(texts)
    return len(texts) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--rows", type=int, default=64)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        release = sample_release(options.data, folder, options.model, options.rows)
        texts = release.read("train", ["text"])["text"].to_pylist()
        train(
            release, load_config(base=options.model, max_steps=1, batch_size=2, dev_limit=2), folder / "torch"
        )
        pipeline = transformers.pipeline(
            "text-classification", str(folder / "torch"), truncation=True, max_length=512
        )
        runs = {"pipeline, default": pipeline, "pipeline, batches of 16": partial(pipeline, batch_size=16)}
        for kind in ("torch", "int8", "int8-dynamic"):
            if kind != "torch":
                export(folder / "torch", folder / kind, kind)
            runs[f"corpus score, {kind}"] = partial(predict, open_detector(folder / kind))
        rounds = [{label: rate(run, texts) for label, run in runs.items()} for _ in range(options.repeats)]
    rates = {label: max(found[label] for found in rounds) for label in runs}
    peer = max(value for label, value in rates.items() if label.startswith("pipeline"))
    print(f"{options.model}, {len(texts)} texts, best of {options.repeats}")
    print(f"{'':30}{'texts/s':>10}{'/ faster pipeline':>20}")
    for label, value in rates.items():
        print(f"{label:30}{value:10.1f}{value / peer:19.2f}x")


if __name__ == "__main__":
    main()
