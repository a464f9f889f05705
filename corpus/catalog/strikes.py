"""Rows that the curator has struck. The journal knows them by their text, so they stay out under any name."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import duckdb

from corpus.catalog.connection import connect, exclusive
from corpus.catalog.fetching import restore_journal
from corpus.catalog.journal import Journal
from corpus.columns import as_list
from corpus.errors import InputError
from corpus.records import sha256

_NOTE = "strikes"


class Strike(NamedTuple):
    #: The id that the row had.
    id: str
    text_sha256: str
    #: This one finds the row again after the text rules or a strip pattern have changed its text.
    raw_sha256: str
    reason: str


def strikes_in(journal: Journal) -> list[Strike]:
    return [Strike(*entry) for entry in journal.notes.get(_NOTE, ())]


def strike(
    ids: str | Iterable[str] = (), folder: str | Path = ".", *, reason: str, where: str | None = None
) -> list[str]:
    """Keep rows out of every later build, with all that descends from them, and return their ids.

    The rows are those with these ids, and those of the `texts` view for which the SQL condition `where` holds.
    """
    ids = as_list(ids)
    if not reason.strip():
        raise InputError("Give the reason, which is stored with each rejected row.")
    if not ids and not where:
        raise InputError("Name the rows to strike by their ids, or with a condition in --where.")
    with exclusive(Path(folder)), connect(folder) as connection:
        journal = Journal(Path(folder))
        restore_journal(connection, journal)
        chosen = connection.sql(
            "SELECT id, text_sha256, raw_text FROM texts WHERE id IN ?", params=[ids]
        ).fetchall()
        if missing := sorted(set(ids) - {row[0] for row in chosen}):
            raise InputError(
                f'No text has the id "{missing[0]}". `corpus sql` and `corpus show` give whole ids.'
            )
        try:
            if where:
                chosen += (
                    connection.table("texts").filter(where).select("id, text_sha256, raw_text").fetchall()
                )
        except duckdb.Error as error:
            raise InputError(f"The condition is no SQL on the texts view: {error}") from error
        new = {row_id: Strike(row_id, checksum, sha256(raw), reason) for row_id, checksum, raw in chosen}
        earlier = [entry for entry in strikes_in(journal) if entry.id not in new]
        journal.note(_NOTE, [*earlier, *new.values()])
    return sorted(new)


def unstrike(ids: str | Iterable[str], folder: str | Path = ".") -> None:
    """Let struck rows back into the next build. `rejections` has their ids."""
    ids = as_list(ids)
    with exclusive(Path(folder)), connect(folder) as connection:
        journal = Journal(Path(folder))
        restore_journal(connection, journal)
        query = "SELECT id, raw_text FROM rejections WHERE reason = 'struck' AND id IN ?"
        raw_hashes = {row_id: sha256(raw) for row_id, raw in connection.execute(query, [ids]).fetchall()}
        entries = strikes_in(journal)
        if missing := sorted(set(ids) - raw_hashes.keys() - {entry.id for entry in entries}):
            raise InputError(f'No struck row has the id "{missing[0]}".')
        rest = [
            entry for entry in entries if entry.id not in ids and entry.raw_sha256 not in raw_hashes.values()
        ]
        journal.note(_NOTE, rest)
