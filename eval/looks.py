"""A log of each look at a test split: the more looks, the less the last one proves."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from corpus.eval.predictions import Predictions
from corpus.json_records import Record
from corpus.records import sha256
from corpus.releases import Release

#: How many of a split's keys a look records, by which a later release is known to hold the same rows.
_SAMPLE = 64


class Looks(Record):
    count: int
    #: None if no log could be written; `count` still includes this look.
    log: str | None

    def __str__(self) -> str:
        where = f"logged in {self.log}" if self.log else "not logged: no folder could be written to"
        return f"Look {self.count:,} at this test split ({where})."


def log_look(release: Release, command: str, predictions: Sequence[Predictions]) -> Looks:
    """Record a look beside the release's folder or, if that is read-only, in the user's state folder.

    The count includes looks at other releases beside it whose test split shares rows with this one's.
    """
    folder = release.path.resolve()
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    logs = [folder.with_name(f"{folder.name}.looks.jsonl"), state / "provenance-corpus" / "looks.jsonl"]
    keys = _row_keys(release)
    entry = {
        "format_version": 2,
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
        "release_sha256": release.sha256,
        "rows": sorted(keys)[:_SAMPLE],
        "command": command,
        "predictions": [one.name for one in predictions],
        "model_hashes": [one.meta and one.meta.model_hash for one in predictions],
    }
    # A log of format 1 has no sample of rows, so there a release's ancestry must stand in.
    lineage = {release.sha256, *(one["sha256"] for one in release.manifest.get("earlier_releases", ()))}
    count = 1
    for log in {*logs, *folder.parent.glob("*.looks.jsonl")}:
        for look in _entries(log):
            count += (
                not keys.isdisjoint(look["rows"]) if "rows" in look else look["release_sha256"] in lineage
            )
    for log in logs:
        with suppress(OSError):
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")
            return Looks(count=count, log=str(log))
    return Looks(count=count, log=None)


def _row_keys(release: Release) -> set[str]:
    """A short hash of each test row's id and of its text, since either can outlast the other."""
    rows = release.read("test", ["id", "text_sha256"])
    return {sha256(value)[:16] for column in rows.columns for value in column.drop_null().to_pylist()}


def _entries(log: Path) -> Iterator[dict[str, Any]]:
    """A line that a kill cut short is passed over."""
    with suppress(OSError):
        for line in log.read_bytes().splitlines():
            with suppress(ValueError):
                yield json.loads(line)
