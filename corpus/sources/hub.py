"""Data sets of the Hugging Face Hub, streamed once at a pinned revision and then read from disk."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from corpus.errors import CorpusError, InputError
from corpus.files import new_folder, write_text
from corpus.recipe import Source
from corpus.records import digest
from corpus.sources import limits

CACHE = Path(".corpus-cache", "hub-v1")
#: Names under which `datasets` reads `data_files`, and not the Hub.
_BUILDERS = ("json", "csv", "parquet", "arrow", "text")


def pinned_revision(source: Source, folder: Path) -> str | None:
    """The commit that the source meant when this folder first read it; None for local data."""
    name = str(source.dataset)
    if name in _BUILDERS or (folder / name).is_dir():
        return None
    pin = _pin(source, folder)
    if not pin.exists():
        from huggingface_hub import HfApi

        with _loading(source):
            commit = HfApi().dataset_info(name, revision=source.revision).sha
        write_text(pin, json.dumps({"format_version": 1, "dataset": name, "revision": commit}))
    return str(json.loads(pin.read_text())["revision"])


def is_pinned(source: Source, folder: Path) -> bool:
    return _pin(source, folder).exists()


def _pin(source: Source, folder: Path) -> Path:
    return folder / CACHE / f"{digest(str(source.dataset), source.revision)}.json"


def hub_tables(source: Source, folder: Path, revision: str | None) -> Iterator[pa.Table]:
    import pyarrow.parquet as pq

    if revision is None:
        yield from _stream(source, folder, revision)
        return
    copy = (
        folder
        / CACHE
        / digest(source.dataset, revision, source.config, source.split, source.scan, repr(source.options))
    )
    if not copy.is_dir():
        with new_folder(copy) as staged:
            for number, table in enumerate(_stream(source, folder, revision)):
                pq.write_table(table, staged / f"{number:08}.parquet", compression="zstd")
    yield from map(pq.read_table, sorted(copy.iterdir()))


def _stream(source: Source, folder: Path, revision: str | None) -> Iterator[pa.Table]:
    import datasets

    name = str(source.dataset)
    split = source.split or "train"
    options = dict(source.options)
    if (folder / name).is_dir() and name not in _BUILDERS:
        name = str(folder / name)
    elif name in _BUILDERS:
        options["data_files"] = _beside(options.get("data_files", "**"), folder)
    with _loading(source):
        rows = datasets.load_dataset(
            name, source.config, split=split, revision=revision, streaming=True, **options
        )
        stated = (rows.info.splits or {}).get(split)
        _check_length(stated.num_examples if stated else 0, source)
        count = 0
        for table in (rows.take(source.scan) if source.scan else rows).with_format("arrow").iter(2000):
            count += len(table)
            _check_length(count, source)
            yield table


def _beside(files: Any, folder: Path) -> Any:
    if isinstance(files, dict):
        return {split: _beside(names, folder) for split, names in files.items()}
    if isinstance(files, list):
        return [_beside(name, folder) for name in files]
    return files if "://" in files else str(folder / files)


def _check_length(rows: int, source: Source) -> None:
    if rows > limits.STREAM_ROWS and not source.scan:
        raise InputError(
            f"{source.dataset} has over {limits.STREAM_ROWS:,} rows. "
            "Say how many to look at, as in scan = 200000."
        )


@contextmanager
def _loading(source: Source) -> Iterator[None]:
    try:
        yield
    except CorpusError:
        raise
    except Exception as error:  # from the network, the Hub or any of the loaders of `datasets`
        cause = " ".join(str(error).split())[:400]
        if "dataset scripts" in cause.lower():
            raise InputError(
                f"{source.dataset} has a loading script, which is never run. Download its data files and set "
                'path, or read the Hub\'s own copy with revision = "refs/convert/parquet".'
            ) from error
        raise InputError(
            f"Cannot load the data set {source.dataset} ({type(error).__name__}: {cause}). "
            "Check dataset, config, split and revision, the network, and HF_TOKEN if the data set is gated."
        ) from error
