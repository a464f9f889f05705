"""Analysts' questions: any SQL, and one group with its edits."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from corpus.catalog.connection import CATALOG_FILE, Connection, connect
from corpus.errors import InputError
from corpus.progress import SILENT, Progress


@dataclass(frozen=True)
class Result:
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def sql(query: str, folder: str | Path = ".", *, write: bool = False, progress: Progress = SILENT) -> Result:
    """Run SQL on the catalog of `folder`. It is opened read-only unless `write` is set."""
    write = write and (Path(folder) / CATALOG_FILE).exists()
    with connect(folder, write=write, progress=progress) as connection:
        return answer(connection, query)


def answer(connection: Connection, query: str) -> Result:
    """Run a user's SQL. A mistake in it is an InputError."""
    try:
        return run(connection, query)
    except duckdb.Error as error:
        mend = " Pass --write to change the catalog." if "read-only" in str(error) else ""
        raise InputError(f"{error}{mend}") from error


def find_group(connection: Connection, key: str) -> dict[str, Any]:
    """`read_group` of the group that an id, or the start of one, belongs to."""
    found = run(
        connection,
        """WITH known AS (
            SELECT id, group_id, source_id FROM texts
            UNION ALL SELECT id, group_id, source_id FROM rejections
        ), matching AS (
            SELECT coalesce(group_id, source_id) AS name, $key IN (id, group_id, source_id) AS exact
            FROM known WHERE source_id = $key OR starts_with(id, $key) OR starts_with(group_id, $key))
        SELECT DISTINCT name FROM matching QUALIFY exact IS TRUE OR NOT bool_or(exact IS TRUE) OVER ()
        ORDER BY name LIMIT 6""",
        {"key": key},
    ).rows
    if not found:
        raise InputError(f'No text, group or source row has the id "{key}".')
    if len(found) > 1:
        names = ", ".join(name for (name,) in found)
        raise InputError(f'"{key}" fits several groups. Name one of them: {names}')
    return read_group(connection, found[0][0])


def read_group(connection: Connection, group_id: str) -> dict[str, Any]:
    """A group's texts (humans first), each with its `spans`, and its rejections."""
    texts = run(
        connection,
        """SELECT *, (SELECT coalesce(list(s ORDER BY text_start), []) FROM spans s WHERE text_id = id) AS spans
        FROM texts WHERE group_id = ? ORDER BY provenance <> 'human', generator, rewriter, method, id""",
        [group_id],
    )
    rejections = run(connection, "FROM rejections WHERE coalesce(group_id, source_id) = ?", [group_id])
    return {"group_id": group_id, "texts": texts.records(), "rejections": rejections.records()}


def marked(row: dict[str, Any], parent: str) -> Iterator[tuple[str, str]]:
    """A text of `read_group` in pieces, each `kept`, `removed` from its parent, or `added`."""
    text = row["text"]
    if text is None:
        yield "kept", "(The text is withheld.)"
        return
    position = 0
    for span in row["spans"]:
        pieces = {
            "kept": text[position : span["text_start"]],
            "removed": parent[span["parent_start"] : span["parent_end"]],
            "added": text[span["text_start"] : span["text_end"]],
        }
        yield from ((change, piece) for change, piece in pieces.items() if piece)
        position = span["text_end"]
    yield "kept", text[position:]


def describe(row: dict[str, Any]) -> str:
    """Who made a text, and how long it is and how far from its parent."""
    ratio = None if row["edit_ratio"] is None else f"edit ratio {row['edit_ratio']:.2f}"
    return " · ".join(
        filter(None, (row["id"], row["rewriter"] or row["generator"], ratio, f"{row['words']} words"))
    )


def run(connection: Connection, query: str, parameters: Any = None) -> Result:
    cursor = connection.execute(query, parameters)
    if cursor is None or cursor.description is None:
        return Result([], [])
    return Result([column[0] for column in cursor.description], cursor.fetchall())
