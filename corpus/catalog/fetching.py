"""What the rest of the program reads from the catalog."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.catalog.connection import Connection, limit_memory
from corpus.catalog.invariants import FINGERPRINT
from corpus.catalog.journal import Journal
from corpus.errors import InputError
from corpus.long_columns import ROWS_AT_ONCE, gather_rows, on_disk
from corpus.records import SPANS, TEXTS
from corpus.scratch import ScratchSpace

_SPANS_AT_ONCE = 1 << 18


def fetch(connection: Connection, query: str) -> pa.Table:
    return connection.sql(query).to_arrow_table(20_000)


def texts(
    connection: Connection, scratch: ScratchSpace, where: str = "NOT retired", *, raw: bool = True
) -> pa.Table:
    """Stored rows as TEXTS, in the order of their build, and on disk. Without `raw`, `raw_text` is null."""
    connection.execute("SET arrow_large_buffer_size = true")
    limit_memory(connection)
    columns = "*" if raw else "* EXCLUDE (raw_text)"
    batches = connection.sql(f"SELECT {columns} FROM store.texts WHERE {where}").to_arrow_reader(ROWS_AT_ONCE)
    schema = TEXTS.append(pa.field("build_order", pa.int64()))
    table = on_disk(map(_with_raw_text, batches) if raw else batches, schema, scratch)
    connection.execute("SET arrow_large_buffer_size = false")
    order = np.asarray(pc.sort_indices(table["build_order"]), np.int64)
    return gather_rows(table.drop_columns("build_order"), order, scratch)


def _with_raw_text(batch: pa.RecordBatch) -> pa.RecordBatch:
    """The catalog stores a null for a `raw_text` that equals `text`."""
    raw_text = batch["text"]
    if batch["raw_text"].null_count < len(batch):
        raw_text = pc.coalesce(batch["raw_text"], batch["text"])
    return batch.drop_columns("raw_text").append_column("raw_text", raw_text)


def frozen_texts(connection: Connection, scratch: ScratchSpace) -> pa.Table:
    """Every row that a release has had, as it was last stored."""
    # Two queries, so that no join holds the texts.
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE frozen_places AS SELECT rowid FROM store.texts
        WHERE (id, split, {FINGERPRINT}) IN (SELECT (id, split, fingerprint) FROM store.release_rows)"""
    )
    return texts(connection, scratch, "rowid IN (FROM frozen_places)")


def spans(connection: Connection, ids: pa.ChunkedArray, scratch: ScratchSpace) -> pa.Table:
    """The spans of these rows, in order and on disk. An edit has dozens."""
    limit_memory(connection)
    connection.register("wanted", pa.table({"text_id": ids}))
    query = "FROM spans SEMI JOIN wanted USING (text_id) ORDER BY text_id, text_start, parent_start"
    table = on_disk(connection.sql(query).to_arrow_reader(_SPANS_AT_ONCE), SPANS, scratch)
    connection.unregister("wanted")
    return table


def releases(connection: Connection) -> list[dict[str, Any]]:
    """The recorded releases, oldest first."""
    return list(fetch(connection, "FROM store.releases ORDER BY created_at").to_pylist())


def stored_facts(connection: Connection) -> dict[str, Any]:
    return {key: json.loads(value) for key, value in connection.execute("FROM store.facts").fetchall()}


def facts(connection: Connection) -> dict[str, Any]:
    """What the last build recorded about itself: its recipe, sources and boilerplate list."""
    found = stored_facts(connection)
    if not found:
        raise InputError("The catalog is empty. Run `corpus build` first.")
    return found


def is_complete(connection: Connection) -> bool:
    return connection.execute("SELECT state FROM progress").fetchall() == [("complete",)]


def restore_journal(connection: Connection, journal: Journal) -> None:
    """Give the journal what only the catalog has, as after a copy of the folder that left it behind."""
    connection.register("known", pa.table({"id": pa.array(list(journal.replies), pa.string())}))
    lost = fetch(connection, "FROM store.replies ANTI JOIN known USING (id) ORDER BY created_at")
    connection.unregister("known")
    for batch in lost.to_batches():
        journal.append(batch.to_pylist())
    notes = fetch(connection, "FROM store.notes").to_pylist()
    journal.append(note for note in notes if note["key"] not in journal.notes)


def model_use(connection: Connection) -> list[dict[str, Any]]:
    query = """
        SELECT model, revision, engine, count(*) AS requests, sum(prompt_tokens)::BIGINT AS prompt_tokens,
            sum(completion_tokens)::BIGINT AS completion_tokens, round(sum(seconds), 1) AS seconds
        FROM requests GROUP BY ALL ORDER BY ALL"""
    return list(fetch(connection, query).to_pylist())


def ledger(connection: Connection) -> dict[str, pa.Table]:
    """What the invariants need beside the rows. It holds no text."""
    queries = {
        "links": "FROM links",
        "inputs": "FROM store.inputs",
        "rejections": "SELECT * EXCLUDE (raw_text, detail) FROM rejections",
        "requests": "SELECT id, text_id FROM requests",
        "frozen": "SELECT r.*, text_sha256 FROM store.release_rows r LEFT JOIN store.texts USING (id)",
    }
    return {name: fetch(connection, query) for name, query in queries.items()}


def uses(connection: Connection) -> dict[str, str]:
    """The row that each request went into."""
    return dict(connection.execute("FROM store.request_uses").fetchall())


def generated_rejections(connection: Connection) -> list[dict[str, Any]]:
    """The rejections of planned texts, and then those of other replies."""
    query = "FROM rejections WHERE request_ids IS NOT NULL AND group_id IS NOT NULL ORDER BY id NULLS LAST"
    return list(fetch(connection, query).to_pylist())


def lost_frozen_ids(connection: Connection) -> list[str]:
    query = "SELECT id FROM store.release_rows EXCEPT SELECT id FROM store.texts ORDER BY id"
    return [name for (name,) in connection.execute(query).fetchall()]
