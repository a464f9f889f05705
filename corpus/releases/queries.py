"""SQL on the catalog or on a release alone, which offers the catalog's views as far as its files go."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from corpus.catalog import connect, querying
from corpus.catalog.connection import Connection, scratch
from corpus.errors import InputError
from corpus.progress import SILENT, Progress
from corpus.records import REJECTIONS, SPANS
from corpus.releases.folder import Release, chosen_release
from corpus.schema import LABELS, SPLITS

#: Each view, the ledger's file behind it, and its columns where the file has only some of them.
_LEDGER_VIEWS = {
    "links": ("links", None),
    "rejections": ("rejections", REJECTIONS),
    "requests": ("requests", None),
    "store.inputs": ("inputs", None),
    "release_rows": ("frozen", None),
}


def sql(
    query: str,
    folder: str | Path = ".",
    *,
    release: str | Path | Release | None = None,
    write: bool = False,
    progress: Progress = SILENT,
) -> querying.Result:
    """Run SQL on `release`, or on `folder`, which is a project or a release. Only `write` allows changes."""
    chosen = chosen_release(release, Path(folder))
    if chosen is None:
        return querying.sql(query, folder, write=write, progress=progress)
    if write:
        raise InputError("A release never changes. Leave out --write.")
    with opened(chosen, folder) as connection:
        return querying.answer(connection, query)


def group(
    key: str, folder: str | Path = ".", *, release: str | Path | Release | None = None
) -> dict[str, Any]:
    """The group that an id names: a text's, a group's, a source row's, or the start of one of ours."""
    with opened(release, folder) as connection:
        return querying.find_group(connection, key)


@contextmanager
def opened(release: str | Path | Release | None, folder: str | Path) -> Iterator[Connection]:
    """A connection that has the views of the release, or with none of the catalog of `folder`."""
    chosen = chosen_release(release, Path(folder))
    with connect(folder) if chosen is None else scratch() as connection:
        if chosen is not None:
            _add_views(connection, chosen)
        yield connection


def _add_views(connection: Connection, release: Release) -> None:
    from pyarrow.dataset import dataset

    def add(view: str, files: list[str], schema: pa.Schema | None) -> None:
        name = f"files_of_{view.rpartition('.')[2]}"
        connection.register(name, dataset([str(release.checked(file)) for file in files], schema))
        connection.execute(f"CREATE VIEW {view} AS FROM {name}")

    connection.execute("CREATE SCHEMA store")
    labels = ", ".join(LABELS)
    add("texts", [f"{split}.parquet" for split in SPLITS], release.schema)
    connection.execute(f"CREATE VIEW labels AS SELECT id, {labels} FROM texts")
    add("spans", ["spans.parquet"], SPANS)
    for view, (file, schema) in _LEDGER_VIEWS.items():
        add(view, [f"ledger/{file}.parquet"], schema)
