"""An export in Chromium: its parity with Python, its WebAssembly heap, and its speed beside transformers.js.

python benchmarks/browser.py EXPORT DATA [--texts 200] [--runs 20]

DATA is a folder of real text, laid out as for the tests. The baseline is all-MiniLM-L6-v2 in q8 on the same
300 words. Both run in a worker of the same browser, in turns, with the runtime's own choice of threads.
"""

import argparse
import gzip
import json
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from itertools import islice
from pathlib import Path

from huggingface_hub import hf_hub_download
from playwright.sync_api import sync_playwright

from corpus import thai
from corpus.app import write_app
from corpus.models import CalibratedDetector

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browsers import DETECT_ALL, chromium, open_page, serving

TRANSFORMERS_JS = "@huggingface/transformers@4.3.2"
MINILM = "Xenova/all-MiniLM-L6-v2"
#: The browser compiles the hot parts of a runtime again during its first scans.
WARM_UP = 6
BASELINE = """
import { env, pipeline } from "./transformers.min.js";
const here = new URL(".", import.meta.url);
Object.assign(env, { allowLocalModels: true, allowRemoteModels: false, localModelPath: here.pathname });
Object.assign(env, { useBrowserCache: false, useWasmCache: false });
env.backends.onnx.wasm.wasmPaths = here.href;
const extract = await pipeline("feature-extraction", "minilm", { dtype: "q8", device: "wasm" });
export const embed = async (text) => (await extract(text, { pooling: "mean" })).dims;
"""
START_BASELINE = """async () => {
    window.baseline = new (await import("./background.js")).Background("./baseline/baseline.js");
}"""
SCANS = {
    "ours": "(text) => detector.call('detect', text)",
    "baseline": "(text) => baseline.call('embed', text)",
}


def real_texts(data, count):
    """The first texts of every English and Thai file, taken in turn."""
    by_file = []
    for path in sorted(data.glob("*/*/*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8", newline="\n") as file:
            by_file.append([json.loads(line)["text"] for line in islice(file, 100)])
    return [texts[0] for place in range(100) for texts in (one[place:] for one in by_file) if texts][:count]


def unpack(spec, folder):
    packed = subprocess.run(
        ["npm", "pack", "--silent", spec], cwd=folder, check=True, capture_output=True, text=True
    )
    with tarfile.open(folder / packed.stdout.strip()) as archive:
        archive.extractall(folder, filter="data")
    return folder / "package"


def add_baseline(folder):
    """transformers.js with the onnxruntime-web that it was built for, and its model."""
    (folder / "minilm" / "onnx").mkdir(parents=True)
    package = unpack(TRANSFORMERS_JS, folder)
    shutil.copy(package / "dist" / "transformers.min.js", folder)
    runtime = json.loads((package / "package.json").read_text())["dependencies"]["onnxruntime-web"]
    for path in unpack(f"onnxruntime-web@{runtime}", folder).glob("dist/ort-wasm-*"):
        path.rename(folder / path.name)
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "onnx/model_quantized.onnx"):
        shutil.copy(hf_hub_download(MINILM, name), folder / "minilm" / name)
    (folder / "baseline.js").write_text(BASELINE)


def report_parity(page, export, texts):
    pairs = list(
        zip(page.evaluate(DETECT_ALL, texts), CalibratedDetector(export).detect_all(texts), strict=True)
    )
    for name in ("language", "words", "kind", "decision", "marked"):
        print(
            f"{name}: the same for {sum(ours[name] == getattr(theirs, name) for ours, theirs in pairs)} of {len(pairs)}"
        )
    for name in ("score", "assistance"):
        gap = max(abs((ours[name] or 0) - (getattr(theirs, name) or 0)) for ours, theirs in pairs)
        print(f"{name}: largest gap {gap:.1e}")


def report_heap(page, text):
    """After a text that fills every window."""
    page.evaluate(DETECT_ALL, [" ".join([text] * 10)])
    footprint = page.evaluate("detector.call('footprint')")
    print(f"heap: {footprint['heapBytes'] / 1e6:.0f} MB, on {footprint['threads']} threads")


def report_speed(page, text, runs):
    page.evaluate(START_BASELINE)
    browser = page.context.browser.new_browser_cdp_session()

    def processor_seconds():
        return sum(process["cpuTime"] for process in browser.send("SystemInfo.getProcessInfo")["processInfo"])

    times = {name: [] for name in SCANS}
    for _ in range(WARM_UP + runs):
        for name, scan in SCANS.items():
            used = processor_seconds()
            started = time.perf_counter()
            page.evaluate(scan, text)
            times[name].append((time.perf_counter() - started, processor_seconds() - used))
    for place, clock in enumerate(("wall clock", "processor time")):
        ours, baseline = (statistics.median(row[place] for row in rows[WARM_UP:]) for rows in times.values())
        print(
            f"300 words, {clock}: {ours:.3f} s, and transformers.js {baseline:.3f} s ({baseline / ours:.2f} times)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--texts", type=int, default=200, help="texts for parity; 0 skips it")
    parser.add_argument("--runs", type=int, default=20, help="timed scans; 0 skips them")
    options = parser.parse_args()
    forms = map(thai.canonical, real_texts(options.data, 200))
    long = next(form for form in forms if thai.language(form) == "en" and len(form.split()) >= 300)
    text = " ".join(long.split()[:300])
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        app = write_app(options.export, Path(folder, "app"))
        print(f"download: {app.megabytes:.0f} MB")
        if options.runs:
            add_baseline(app.folder / "baseline")
        with serving(app.folder) as address, chromium(playwright, Path(folder, "profile")) as context:
            page = open_page(context, address)
            print(page.inner_text("#status"), page.inner_text("#fault"))
            report_heap(page, text)
            if options.runs:
                report_speed(page, text, options.runs)
            if options.texts:
                report_parity(page, options.export, real_texts(options.data, options.texts))


if __name__ == "__main__":
    main()
