"""A log of each look at a test split: the more looks, the less the last one proves."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from corpus.eval.predictions import Predictions
from corpus.json_records import Record
from corpus.releases import Release


class Looks(Record):
    count: int
    #: None if no log could be written; `count` still includes this look.
    log: str | None

    def __str__(self) -> str:
        where = f"logged in {self.log}" if self.log else "not logged: no folder could be written to"
        return f"Look {self.count:,} at this test split ({where})."


def log_look(release: Release, command: str, predictions: Sequence[Predictions]) -> Looks:
    """Record a look beside the release's folder or, if that is read-only, in the user's state folder."""
    folder = release.path.resolve()
    sha256 = release.sha256
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    logs = [folder.with_name(f"{folder.name}.looks.jsonl"), state / "provenance-corpus" / "looks.jsonl"]
    entry = {
        "format_version": 1,
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
        "release_sha256": sha256,
        "command": command,
        "predictions": [one.name for one in predictions],
        "model_hashes": [one.meta and one.meta.model_hash for one in predictions],
    }
    count = 1 + sum(_count(log, sha256) for log in logs)
    for log in logs:
        with suppress(OSError):
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")
            return Looks(count=count, log=str(log))
    return Looks(count=count, log=None)


def _count(log: Path, sha256: str) -> int:
    try:
        return log.read_bytes().count(f'"release_sha256": "{sha256}"'.encode())
    except OSError:
        return 0
