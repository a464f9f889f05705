"""A tiny calibrated export that needs no training. Its classes are two made-up vocabularies, not writing."""

import json
import tarfile
from pathlib import Path
from types import SimpleNamespace

from corpus import thai
from corpus.eval.thresholds.policy import load_policy


def unpack(folder):
    """Its `folder`, and a text for each of the decisions `flagged` and `unflagged`."""
    with tarfile.open(Path(__file__).parent / "formats/detectors/1.tar.xz") as opened:
        opened.extractall(folder, filter="data")
    export = folder / "export"
    load_policy(export).model_copy(update={"text_rules": thai.TEXT_RULES}).save(export / "policy.json")
    cases = json.loads((folder / "verdicts.json").read_text())["export"]
    return SimpleNamespace(folder=export, **{case["decision"]: case["text"] for case in cases})
