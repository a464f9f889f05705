"""`corpus measure`: what an export costs its user, measured in a fresh process."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any, Final

from corpus.errors import CheckError, InputError
from corpus.models.detectors.manifest import read_manifest

LENGTHS: Final = (100, 400, 1600)
_FILLER: Final = (
    "The council met on Tuesday to discuss the harbour, although several members had doubts about the cost. "
    "A survey of the eastern wall found two cracks. Repairs would take about 14 weeks, weather permitting."
)


@dataclass(frozen=True)
class Latency:
    words: int
    p50_ms: float
    p95_ms: float


@dataclass(frozen=True)
class Footprint:
    megabytes: float
    #: From starting Python to the first score, with the hashes checked.
    cold_start_seconds: float
    peak_megabytes: float | None
    latencies: list[Latency]
    runtime: str
    runs: int


def measure_export(artifact: str | Path, runs: int = 20) -> Footprint:
    artifact = Path(artifact)
    manifest = read_manifest(artifact)
    if not manifest.export:
        raise InputError(f"{artifact} is not an export. `corpus export` writes one.")
    started = time.time()
    command = [sys.executable, "-P", "-m", "corpus.models.exports.footprint", str(artifact), str(runs)]
    child = subprocess.run(command, capture_output=True, text=True)
    if child.returncode:
        raise CheckError(f"{artifact} failed to score: {child.stderr.strip().rpartition(chr(10))[2]}")
    found = json.loads(child.stdout)
    size = sum((artifact / name).stat().st_size for name in manifest.files)
    latencies = [Latency(*row) for row in found["latencies"]]
    return Footprint(size / 1e6, found["ready"] - started, found["peak"], latencies, found["runtime"], runs)


def _trial(artifact: str, runs: int) -> dict[str, Any]:
    import numpy as np

    from corpus.models.detectors.lookup import open_detector
    from corpus.models.scoring import predict

    detector = open_detector(artifact)
    texts = {words: " ".join(islice(cycle(_FILLER.split()), words)) for words in LENGTHS}

    def milliseconds(text: str) -> float:
        started = time.perf_counter()
        predict(detector, [text])
        return (time.perf_counter() - started) * 1000

    milliseconds(texts[LENGTHS[0]])
    ready = time.time()
    latencies = []
    for words, text in texts.items():
        milliseconds(text)
        latencies.append([words, *np.percentile([milliseconds(text) for _ in range(runs)], [50, 95])])
    return {"ready": ready, "latencies": latencies, "peak": _peak_megabytes(), "runtime": detector.runtime}


def _peak_megabytes() -> float | None:
    # Linux's getrusage would count the parent's memory too, which a child inherits until it execs.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return None


if __name__ == "__main__":
    print(json.dumps(_trial(sys.argv[1], int(sys.argv[2]))))
