"""The append-only file that every reply reaches before anything else is done with it.

JSON lines: a header with the format version, then replies (the columns of `store.replies`) and notes
(`key`, `value`). Only a line that ends in a newline counts, so a write that was cut short does no harm.
A note replaces any earlier one with its key. A later header raises the version of an older journal.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.json
from pydantic_core import from_json, to_json

from corpus.errors import InputError, StorageError
from corpus.records import Reply

JOURNAL_FILE = "catalog.journal"
FORMAT_VERSION = 2
Record = dict[str, Any]
_BLOCK = 32 << 20


@dataclass
class ModelUse:
    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    reasoning_tokens: int = 0
    dollars: float = 0.0
    seconds: float = 0.0

    def add(self, reply: Reply, seconds: float) -> None:
        self.requests += 1
        self.prompt_tokens += reply.prompt_tokens
        self.completion_tokens += reply.completion_tokens
        self.reasoning_tokens += reply.reasoning_tokens
        self.dollars += reply.dollars or 0
        self.seconds += seconds


class Journal:
    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self.path = folder / JOURNAL_FILE
        self.replies: dict[str, Reply] = {}
        #: The requests of each job.
        self.jobs: dict[str, list[str]] = {}
        #: What each model has been used for so far, by its name on its hub or server.
        self.use = defaultdict[str, ModelUse](ModelUse)
        #: The revision of each model that answered first.
        self.revisions: dict[str, str] = {}
        self.notes: dict[str, Any] = {}
        self.size = 0
        self._failed_under: dict[str, str] = {}
        self._read_only = read_only
        self._synced = 0.0
        self.version = 0
        #: Whether it has replies of format 1, which stored no finished jobs beside them.
        self.has_format_1_replies = False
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
        """The stored reply. A prompt that got no text is tried again once the engine's `setup` has changed."""
        return self.replies.get(request_id) if self._failed_under.get(request_id, setup) == setup else None

    def start(self) -> None:
        """Create the file, so that a later build can tell an empty journal from a lost one."""
        if not self.size:
            self.note("started", True)

    def note(self, key: str, value: Any) -> None:
        self.note_all({key: value})

    def note_all(self, notes: Mapping[str, Any]) -> None:
        self.append({"key": key, "value": to_json(value).decode()} for key, value in notes.items())

    def count_notes(self, prefix: str) -> int:
        """How many notes there are in the series whose keys are `prefix` and a number from 0."""
        return next(number for number in count() if f"{prefix}{number}" not in self.notes)

    def append(self, records: Iterable[Record]) -> None:
        records = list(records)
        if records and not self._read_only:
            if self.version < FORMAT_VERSION:
                records.insert(0, {"format": "corpus-journal", "format_version": FORMAT_VERSION})
            self._write(b"".join(to_json(record) + b"\n" for record in records))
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
        else:
            self.version = record["format_version"]

    def _index_reply(self, record: Record) -> None:
        request = record["id"]
        self.has_format_1_replies |= self.version == 1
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
            record["model"],
        )
        if record["finish_reason"] != "stop" and not record["reply"]:
            self._failed_under[request] = record["setup"]
        else:
            self._failed_under.pop(request, None)
        self.use[record["model"]].add(self.replies[request], record["seconds"])
        if record["revision"] and record["engine"] != "server":
            self.revisions.setdefault(record["model"], record["revision"])
