"""A seeded subsample of the matched sets: every human and light edit, and a share of the other rows."""

import gzip
import json
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from corpus.records import digest
from corpus.schema import MAX_HUMAN_EDIT_RATIO

#: The shares of drafts, with their rewrites, and of heavy edits that stay.
KEPT = {
    "matched/biscope": (0.55, 0.08),
    "matched/outfox": (0.8, 0),
    "wider/detectrl": (1, 0.2),
    "wider/evobench": (0.25, 0),
    "wider/glimpse": (0.35, 0),
    "wider/imbd": (1, 0.08),
    "wider/l2r": (0, 0.1),
}
#: This held-out editor's light edits are few, so their groups go in a file that is all for test.
TEST_EDITOR = "Deepseek-7b"


def thin(data: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, shares in KEPT.items():
        with gzip.open(data / f"en/{name}.jsonl.gz", "rt", encoding="utf-8", newline="\n") as file:
            rows = {row["id"]: row for row in map(json.loads, file)}
        kept = [row for row in rows.values() if _stays(row, rows, *shares)]
        apart = {row["group"] for row in kept if row["rewriter"] == TEST_EDITOR and _is_light(row, rows)}
        _write(folder / f"{Path(name).name}.jsonl", [row for row in kept if row["group"] not in apart])
        if apart:
            edits = [row for row in kept if row["rewriter"] == TEST_EDITOR or row["provenance"] == "human"]
            _write(folder / "light_edits.jsonl", [row for row in edits if row["group"] in apart])


def _stays(row: dict, rows: dict[str, dict], drafts: float, edits: float) -> bool:
    if row["provenance"] == "human":
        return True
    parent = rows.get(row["parent"])
    if parent and parent["provenance"] != "human":
        return _stays(parent, rows, drafts, edits)
    draw = int(digest(row["id"]), 16) / 16**20
    if row["provenance"] == "ai_edited_human":
        return draw < edits or _is_light(row, rows)
    return draw < drafts


def _is_light(row: dict, rows: dict[str, dict]) -> bool:
    original = rows[row["parent"]]["text"]
    return Levenshtein.normalized_distance(row["text"].split(), original.split()) <= MAX_HUMAN_EDIT_RATIO


def _write(path: Path, rows: list[dict]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
