"""Everything that changes the catalog. Only the schema `store` is touched, so users' own tables survive."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from corpus.caching import worth_keeping
from corpus.catalog.connection import Connection, limit_memory
from corpus.catalog.invariants import FINGERPRINT
from corpus.catalog.journal import Journal
from corpus.catalog.migrations import create_views
from corpus.catalog.unchanged_texts import keep_unchanged
from corpus.columns import among, mask, with_columns


class Snapshot(NamedTuple):
    """All that a build computes: whole tables by name, and facts about the build itself."""

    tables: Mapping[str, pa.Table]
    facts: Mapping[str, Any]


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    # Compressing prose takes longer than the rest of a build, and the catalog is locked meanwhile.
    connection.execute("SET disabled_compression_methods = 'fsst'")
    limit_memory(connection)
    # The commit then goes straight into the file, and not through the log first.
    connection.execute("SET checkpoint_threshold = '1MB'; BEGIN")
    yield
    connection.execute("COMMIT")


def append(connection: Connection, name: str, table: pa.Table) -> None:
    """Add rows. A table of texts has a column `kept`, which spares the caller a filtered copy."""
    if not len(table):
        return
    query = "FROM incoming"
    if name == "texts":
        query = (
            "SELECT * EXCLUDE (kept) REPLACE (nullif(raw_text, text) AS raw_text) FROM incoming WHERE kept"
        )
    connection.register("incoming", table)
    connection.execute(f"INSERT INTO store.{name} BY NAME {query}")
    connection.unregister("incoming")


def replace(connection: Connection, snapshot: Snapshot) -> None:
    """Make the catalog hold `snapshot`, and nothing of an earlier build."""
    tables = dict(snapshot.tables)
    facts = snapshot.facts
    _replace_texts(connection, tables.pop("texts"))
    entries = pa.table(
        {"key": list(facts), "value": [json.dumps(fact, default=str) for fact in facts.values()]}
    )
    for name, table in {**tables, "facts": entries}.items():
        connection.execute(f"DELETE FROM store.{name}")
        append(connection, name, table)
    create_views(connection)


def _replace_texts(connection: Connection, texts: pa.Table) -> None:
    texts = with_columns(texts, build_order=np.arange(len(texts)))
    is_empty = not connection.execute("SELECT 1 FROM store.texts LIMIT 1").fetchall()
    if is_empty or not worth_keeping(texts["text"].nbytes):
        connection.execute("DELETE FROM store.texts")
    else:
        texts = with_columns(texts, kept=mask(texts["kept"]) & ~keep_unchanged(connection, texts))
    append(connection, "texts", texts)


def set_progress(connection: Connection, state: str, planned: int, finished: int) -> None:
    connection.execute("DELETE FROM store.progress")
    row = {"state": state, "texts_planned": planned, "texts_finished": finished}
    append(connection, "progress", pa.Table.from_pylist([row | {"updated_at": now()}]))


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def copy_journal(connection: Connection, journal: Journal, start: int, stop: int) -> None:
    """Add the journal's records between two byte offsets, but for those that the catalog has."""
    replies, notes = (
        connection.sql(f"FROM store.{name} LIMIT 0").to_arrow_table().schema for name in ("replies", "notes")
    )
    for records in journal.tables(start, stop, pa.schema([*replies, *notes])):
        connection.register("new_replies", records.filter(records["id"].is_valid()).select(replies.names))
        found = records.filter(records["key"].is_valid()).select(notes.names)
        connection.register("new_notes", with_columns(found, line=np.arange(len(found))))
        connection.execute(
            """INSERT INTO store.replies FROM new_replies ANTI JOIN store.replies s USING (id, created_at);
            CREATE OR REPLACE TEMP TABLE changed AS
                SELECT key, arg_max(value, line) AS value FROM new_notes GROUP BY key EXCEPT FROM store.notes;
            DELETE FROM store.notes WHERE key IN (SELECT key FROM changed);
            INSERT INTO store.notes FROM changed"""
        )
        connection.unregister("new_replies")
        connection.unregister("new_notes")


def record_release(
    connection: Connection,
    sha256: str,
    manifest: Mapping[str, Any],
    rows: pa.Table,
    boilerplate: Mapping[str, Any],
) -> None:
    """Fingerprints are of the catalog's rows with these ids, since a release hides local paths in its own."""
    name = manifest["name"]
    connection.execute(
        "INSERT INTO store.releases VALUES (?, ?, ?, ?)",
        [name, manifest["created_at"], sha256, json.dumps(boilerplate)],
    )
    connection.register("frozen", rows)
    connection.execute(
        f"INSERT INTO store.release_rows SELECT ?, id, split, {FINGERPRINT} FROM store.texts "
        "WHERE id IN (SELECT id FROM frozen)",
        [name],
    )
    connection.unregister("frozen")


def adopt_rows(connection: Connection, rows: pa.Table, requests: pa.Table) -> None:
    """Store a release's rows that no known release has, in place of any unfrozen rows with their ids."""
    connection.register("adopted", rows.select(["id"]))
    connection.execute(
        """DELETE FROM store.texts WHERE id IN (FROM adopted);
        DELETE FROM store.request_uses WHERE text_id IN (FROM adopted);
        UPDATE store.progress SET state = 'stopped'"""
    )
    connection.unregister("adopted")
    append(connection, "texts", with_columns(rows, kept=True))
    uses = requests.filter(among(requests["text_id"], rows["id"]))
    append(connection, "request_uses", uses.rename_columns(["request_id", "text_id"]))
