"""SQL on the catalog or on a release alone, which offers the catalog's views as far as its files go."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpus.catalog import CATALOG_FILE, connect, querying
from corpus.catalog.connection import Connection, scratch
from corpus.errors import InputError
from corpus.progress import SILENT, Progress
from corpus.schema import LABELS, SPLITS

if TYPE_CHECKING:
    import pyarrow as pa

    from corpus.releases.folder import Release

#: Each view, and the ledger's file behind it.
_LEDGER_VIEWS = {
    "links": "links",
    "rejections": "rejections",
    "requests": "requests",
    "store.inputs": "inputs",
    "release_rows": "frozen",
}


def sql(
    query: str,
    folder: str | Path = ".",
    *,
    release: "str | Path | Release | None" = None,
    write: bool = False,
    progress: Progress = SILENT,
) -> querying.Result:
    """Run SQL on `release`, or on `folder`, which is a project or a release. Only `write` allows changes."""
    chosen = _chosen(release, Path(folder))
    if chosen is None:
        return querying.sql(query, folder, write=write, progress=progress)
    if write:
        raise InputError("A release never changes. Leave out --write.")
    with opened(chosen, folder) as connection:
        return querying.answer(connection, query)


def group(
    key: str, folder: str | Path = ".", *, release: "str | Path | Release | None" = None
) -> dict[str, Any]:
    """The group that an id names: a text's, a group's, a source row's, or the start of one of ours."""
    with opened(release, folder) as connection:
        return querying.find_group(connection, key)


@contextmanager
def opened(release: "str | Path | Release | None", folder: str | Path) -> Iterator[Connection]:
    """A connection that has the views of the release, or with none of the catalog of `folder`."""
    chosen = _chosen(release, Path(folder))
    with connect(folder) if chosen is None else scratch() as connection:
        if chosen is not None:
            _add_views(connection, chosen)
        yield connection


def _chosen(release: "str | Path | Release | None", folder: Path) -> "Release | None":
    """A query on a catalog is spared the import of Arrow, which would double its time."""
    if release is None and (folder / CATALOG_FILE).exists():
        return None
    from corpus.releases.folder import chosen_release

    return chosen_release(release, folder)


def _add_views(connection: Connection, release: "Release") -> None:
    from pyarrow.dataset import dataset

    from corpus.records import REJECTIONS, SPANS

    def add(view: str, files: list[str], schema: "pa.Schema | None") -> None:
        name = f"files_of_{view.rpartition('.')[2]}"
        connection.register(name, dataset([str(release.checked(file)) for file in files], schema))
        connection.execute(f"CREATE VIEW {view} AS FROM {name}")

    connection.execute("CREATE SCHEMA store")
    labels = ", ".join(LABELS)
    add("texts", [f"{split}.parquet" for split in SPLITS], release.schema)
    connection.execute(f"CREATE VIEW labels AS SELECT id, {labels} FROM texts")
    add("spans", ["spans.parquet"], SPANS)
    for view, file in _LEDGER_VIEWS.items():
        add(view, [f"ledger/{file}.parquet"], REJECTIONS if view == "rejections" else None)
