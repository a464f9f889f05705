"""The append-only file that every reply reaches before anything else is done with it.

JSON lines: a header with the format version, then replies (the columns of `store.replies`) and notes
(`key`, `value`). Only a line that ends in a newline counts, so a write that was cut short does no harm.
"""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.json
from pydantic_core import from_json, to_json

from corpus.errors import InputError, StorageError
from corpus.records import Reply

JOURNAL_FILE = "catalog.journal"
FORMAT_VERSION = 1
Record = dict[str, Any]
_BLOCK = 32 << 20


class Journal:
    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self.path = folder / JOURNAL_FILE
        self.replies: dict[str, Reply] = {}
        #: The requests of each job.
        self.jobs: dict[str, list[str]] = {}
        #: The split that each group was in when it last got a reply.
        self.splits: dict[str, str] = {}
        #: The revision of each model that answered first.
        self.revisions: dict[str, str] = {}
        self.notes: dict[str, Any] = {}
        self.size = 0
        self._failed_under: dict[str, str] = {}
        self._read_only = read_only
        self._synced = 0.0
        for end, record in self._read():
            self._index(record)
            self.size = end

    def _read(self) -> Iterator[tuple[int, Record]]:
        """The whole records, each with the offset of its end."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            start = 0
            for line in file:
                if not line.endswith(b"\n"):
                    return
                try:
                    record = from_json(line)
                except ValueError:
                    raise StorageError(
                        f"{self.path} is damaged in the line at byte {start}. Delete that line: its reply "
                        "comes back from the catalog, or is requested again."
                    ) from None
                start += len(line)
                yield start, record

    def tables(self, start: int, stop: int, schema: pa.Schema) -> Iterator[pa.Table]:
        """The records between two earlier values of `size`. Arrow parses them without holding up the build."""
        fields = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
        while start < stop:
            with self.path.open("rb") as file:
                file.seek(start)
                block = file.read(min(_BLOCK, stop - start) - 1) + file.readline()
            start += len(block)
            whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block))
            yield pyarrow.json.read_json(pa.BufferReader(block), whole, fields)

    def reply(self, request_id: str, setup: str) -> Reply | None:
        """The stored reply. A refused prompt is tried again once the engine's `setup` has changed."""
        return self.replies.get(request_id) if self._failed_under.get(request_id, setup) == setup else None

    def start(self) -> None:
        """Create the file, so that a later build can tell an empty journal from a lost one."""
        if not self.size:
            self.note("started", True)

    def note(self, key: str, value: Any) -> None:
        self.append([{"key": key, "value": to_json(value).decode()}])

    def append(self, records: Iterable[Record]) -> None:
        records = list(records)
        if records and not self._read_only:
            header = [] if self.size else [{"format": "corpus-journal", "format_version": FORMAT_VERSION}]
            self._write(b"".join(to_json(record) + b"\n" for record in header + records))
        for record in records:
            self._index(record)

    def _write(self, data: bytes) -> None:
        try:
            with self.path.open("ab") as file:
                if file.tell() != self.size:
                    file.truncate(self.size)
                file.write(data)
                file.flush()
                # A killed process loses nothing once it has written. Syncing guards against power cuts.
                if time.monotonic() - self._synced > 1:
                    os.fsync(file.fileno())
                    self._synced = time.monotonic()
        except OSError as error:
            raise StorageError(
                f"Cannot write {self.path}: {error.strerror}. Free some disk space and build again: "
                "every earlier reply is kept."
            ) from error
        self.size += len(data)

    def _index(self, record: Record) -> None:
        if "key" in record:
            self.notes[record["key"]] = from_json(record["value"])
        elif "reply" in record:
            self._index_reply(record)
        elif record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.path} has format {record['format_version']}. Upgrade provenance-corpus.")

    def _index_reply(self, record: Record) -> None:
        request = record["id"]
        if request not in self.replies:
            self.jobs.setdefault(record["job"], []).append(request)
        self.replies[request] = Reply(
            request,
            record["reply"],
            record["finish_reason"],
            record["prompt_tokens"],
            record["completion_tokens"],
            record["revision"],
            record["created_at"],
            record.get("reasoning_tokens") or 0,
            record.get("sent"),
            record.get("dollars"),
        )
        if record["finish_reason"] == "prompt_too_long":
            self._failed_under[request] = record["setup"]
        else:
            self._failed_under.pop(request, None)
        if record["split"]:
            self.splits[record["group_id"]] = record["split"]
        if record["revision"] and record["engine"] != "server":
            self.revisions.setdefault(record["model"], record["revision"])
