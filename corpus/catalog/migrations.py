"""The catalog's schema, as the numbered SQL files beside this one. A released file never changes."""

from pathlib import Path

import duckdb

from corpus.errors import InputError

MIGRATIONS = sorted(Path(__file__).parent.glob("[0-9][0-9][0-9]_*.sql"))


def schema_version(connection: duckdb.DuckDBPyConnection) -> int:
    """How many migrations the catalog has had. Refuses one that a later version wrote."""
    try:
        (version,) = connection.execute("SELECT max(version) FROM store.migrations").fetchall()[0]
    except duckdb.CatalogException:
        return 0
    if version > len(MIGRATIONS):
        raise InputError(
            f"The catalog has schema version {version}, and this program knows {len(MIGRATIONS)}. "
            "Upgrade provenance-corpus."
        )
    return int(version)


def migrate(connection: duckdb.DuckDBPyConnection) -> None:
    done = schema_version(connection)
    for version, script in enumerate(MIGRATIONS[done:], done + 1):
        connection.execute(
            f"""BEGIN;
            {script.read_text(encoding="utf-8")};
            CREATE TABLE IF NOT EXISTS store.migrations (version INTEGER, name VARCHAR);
            INSERT INTO store.migrations VALUES ({version}, '{script.stem}');
            COMMIT"""
        )
