"""The catalog's schema, as the numbered SQL files beside this one. A released table is changed by a new file."""

import json
from pathlib import Path

import duckdb

from corpus.errors import InputError
from corpus.schema import TEXT_COLUMNS, TextColumn

MIGRATIONS = sorted(Path(__file__).parent.glob("[0-9][0-9][0-9]_*.sql"))
_VIEWS = Path(__file__).with_name("views.sql")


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


def is_current(connection: duckdb.DuckDBPyConnection) -> bool:
    return schema_version(connection) == len(MIGRATIONS) and not _missing_columns(connection)


def migrate(connection: duckdb.DuckDBPyConnection) -> None:
    """Run the scripts that the catalog has not had, and add the columns of `texts` that it lacks."""
    if is_current(connection):
        return
    done = schema_version(connection)
    connection.execute("BEGIN")
    for version, script in enumerate(MIGRATIONS[done:], done + 1):
        connection.execute(script.read_text(encoding="utf-8"))
        connection.execute("CREATE TABLE IF NOT EXISTS store.migrations (version INTEGER, name VARCHAR)")
        connection.execute(f"INSERT INTO store.migrations VALUES ({version}, '{script.stem}')")
    for column in _missing_columns(connection):
        connection.execute(f"ALTER TABLE store.texts ADD COLUMN {column.name} {column.type}")
    create_views(connection)
    connection.execute("COMMIT")


def create_views(connection: duckdb.DuckDBPyConnection) -> None:
    """Make the views anew, with a column in `texts` for each that a source keeps of its own."""
    stored = connection.execute("SELECT value FROM store.facts WHERE key = 'own_columns'").fetchall()
    columns = ""
    for name, kind in json.loads(stored[0][0] if stored else "{}").items():
        pointer = name.replace("~", "~0").replace("/", "~1").replace("'", "''")
        quoted = name.replace('"', '""')
        columns += f""", json_extract_string(own_columns, '/{pointer}')::{kind} AS "{quoted}" """
    connection.execute(_VIEWS.read_text(encoding="utf-8").replace("/* own columns */", columns))


def _missing_columns(connection: duckdb.DuckDBPyConnection) -> list[TextColumn]:
    present = connection.sql("FROM store.texts").columns
    return [column for column in TEXT_COLUMNS if column.name not in present]
