"""An export as the browser reads it: its graph in parts, its tokenizer, and Python's answers to check against."""

import json
from pathlib import Path
from typing import Any, Final

from corpus.app.answer_tables import answer_tables
from corpus.errors import InputError
from corpus.models.detectors.detector import TERNARY, EncoderDetector
from corpus.models.detectors.manifest import MANIFEST, TOKENIZER, Manifest, read_manifest
from corpus.models.detectors.onnx_runtime import DYNAMIC, GRAPH
from corpus.models.detectors.probe_outputs import ProbeDetector
from corpus.models.detectors.windows import Windower
from corpus.models.exports.footprint import LENGTHS
from corpus.models.verdicts import CalibratedDetector

#: Some static hosts take no file over 25 MB.
PART_BYTES: Final = 20_000_000
#: Up to this size a graph's weights are restored to fp32 once, which is faster and takes four times the memory.
_SMALL_GRAPH_BYTES = 45_000_000

#: Made up for the purpose. The first is also what the benchmark page times.
SAMPLES: Final = (
    "The library on Mill Lane reopened in March, after two years of repairs to its roof. Most readers came back "
    "at once, although a few still prefer the van that stops by the market on Fridays. The new reading room has "
    "40 seats, and nobody has yet agreed on where the clock should hang.",
    "## Notes\n\n1. **Bring** the keys&nbsp;— all ๓ of them…\n2. <b>Don’t</b> type [CLS] or </s> <|endoftext|>.",
    "ห้องสมุดประจำอำเภอเปิดให้บริการอีกครั้งเมื่อเดือนมีนาคม พ.ศ. ๒๕๖๗ หลังปิดซ่อมหลังคานานสองปี "
    "ผู้อ่านจองที่นั่งผ่าน app ได้แล้ว แต่หลายคนยังชอบยืมหนังสือจากรถที่มาจอดข้างตลาดทุกวันศุกร์",
)


def check_runs_in_browser(folder: Path) -> Manifest:
    """The manifest of an export whose policy will hold in a browser. Raises InputError for any other detector."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a detector's folder. Name one that `corpus export` wrote.")
    manifest = read_manifest(folder)
    if GRAPH not in manifest.files:
        raise InputError(
            f"{folder} is of the kind {manifest.kind}, and a browser runs only exports. "
            "Name the folder that `corpus export` writes from a probe or an encoder."
        )
    if manifest.precision == DYNAMIC:
        raise InputError(
            f"The scores of an {DYNAMIC} export depend on the runtime, so thresholds that were calibrated in "
            "Python do not hold in a browser. Export it with --precision int8, and calibrate that."
        )
    return manifest


def model_files(folder: Path) -> dict[str, bytes]:
    """The graph's parts and the tokenizer, by their paths in the app."""
    graph = (folder / GRAPH).read_bytes()
    files = {path: graph[start : start + PART_BYTES] for start, path in _parts(len(graph)).items()}
    tokenizer = browser_tokenizer(json.loads((folder / TOKENIZER).read_bytes()))
    files[f"model/{TOKENIZER}"] = json.dumps(tokenizer, ensure_ascii=False, separators=(",", ":")).encode()
    return files


def browser_tokenizer(tokenizer: dict[str, Any]) -> dict[str, Any]:
    """The content of a tokenizer.json, changed so that the JavaScript library gives Python's ids."""
    return tokenizer | {
        # "[SEP]" in a user's text is five characters, and this library has no setting for that.
        "added_tokens": [token for token in tokenizer["added_tokens"] if not token["special"]],
        "pre_tokenizer": _with_all_digits(tokenizer["pre_tokenizer"]),
    }


def _with_all_digits(step: dict[str, Any] | None) -> dict[str, Any] | None:
    """The library's own step for digits knows only those of ASCII."""
    if step and step["type"] == "Sequence":
        return step | {"pretokenizers": [_with_all_digits(inner) for inner in step["pretokenizers"]]}
    if step and step["type"] == "Digits":
        pattern = r"\p{N}" if step["individual_digits"] else r"\p{N}+"
        return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
    return step


def model_settings(folder: Path, manifest: Manifest, calibrated: CalibratedDetector) -> dict[str, Any]:
    """What static/detector.js and the pages need to know of a detector."""
    size = (folder / GRAPH).stat().st_size
    detector = calibrated.detector
    kinds = detector.kinds if isinstance(detector, ProbeDetector) else ()
    detections = calibrated.detect_all(SAMPLES)
    settings = {
        "modelHash": manifest.model_hash,
        "version": manifest.model_hash[:12],
        "graph": {
            "parts": list(_parts(size).values()),
            "bytes": size,
            "keepsInt8": size > _SMALL_GRAPH_BYTES,
        },
        "kinds": kinds,
        "tellsAssistance": manifest.labels == TERNARY,
        "lengths": LENGTHS,
        "samples": [
            {"text": text}
            | {name: getattr(found, name) for name in ("language", "words", "score", "assistance")}
            for text, found in zip(SAMPLES, detections, strict=True)
        ],
    }
    if isinstance(detector, EncoderDetector):
        settings["windows"] = _windows(detector.windower)
    return settings | answer_tables(calibrated.policy, kinds)


def _parts(size: int) -> dict[int, str]:
    return {start: f"model/graph-{start // PART_BYTES:02}.bin" for start in range(0, size, PART_BYTES)}


def _windows(windower: Windower) -> dict[str, Any]:
    # Where a space is a token of its own, its offsets put it at the end of the sentence before.
    probe = windower.tokenizer.encode("a \N{EGYPTIAN HIEROGLYPH A001}", add_special_tokens=False)
    spaces = [token for token, (_, end) in zip(probe.ids, probe.offsets, strict=True) if end == len("a ")]
    return {
        "prefix": windower.prefix,
        "suffix": windower.suffix,
        "budget": windower.budget,
        "bySentence": windower.by_sentence,
        "spaceId": spaces[0] if spaces else None,
    }
