"""The index of a reference, and the folder that keeps it between runs.

`index.json` has the format and the models. `sources.parquet` lists each text's name and digest. `parts/` holds
each distinct text with what the searches need of it, a few hundred to a file. A part is written once, so an
interrupted run loses little, and a run that adds texts computes nothing for the others.
"""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock

from corpus import thai
from corpus.errors import InputError
from corpus.files import as_paths, check_new_folder, replacing
from corpus.json_records import Record, read_record, write_record
from corpus.models.cache_home import cache_folder
from corpus.progress import SILENT, Progress
from corpus.records import digest
from corpus.splits.similarity.sentence_models import Embedder, load_embedder
from corpus.thai.points import Array
from corpus.tracing.keyed_text import KeyedText
from corpus.tracing.references import ReferenceText, read_reference

#: It reads Thai and English, and gives a sentence and its translation like vectors.
EMBEDDING_MODEL: Final = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FORMAT_VERSION: Final = 1
_MANIFEST: Final = "index.json"
_SOURCES_FILE: Final = "sources.parquet"
_TEXTS_PER_PART: Final = 512
#: `place` is the name with its whole path, by which a document is told from its own entry.
_SOURCES: Final = pa.schema(dict.fromkeys(("reference", "name", "place", "group", "digest"), pa.string()))
_TEXTS: Final = pa.schema(
    {
        "digest": pa.string(),
        "text": pa.large_string(),
        "fingerprints": pa.large_list(pa.uint32()),
        "terms": pa.large_list(pa.int32()),
        "vectors": pa.large_binary(),  # a row of half-precision floats for each sentence, or null
    }
)


class IndexManifest(Record):
    format_version: int = FORMAT_VERSION
    text_rules: str
    #: The model that has embedded every sentence, in an index that finds translations.
    embedding_model: str | None = None
    embedding_revision: str | None = None

    def embedder(self) -> Embedder | None:
        if self.embedding_model is None:
            return None
        return load_embedder(self.embedding_model, self.embedding_revision)


@dataclass(frozen=True)
class Index:
    """A row for each source, with the columns of `sources.parquet` and of the parts."""

    manifest: IndexManifest
    rows: pa.Table

    def groups(self) -> Array:
        """For each row, a number that it shares with the other versions of its text."""
        return np.asarray(pc.index_in(self.rows["group"], self.rows["group"].unique()), np.int64)


def place_of(name: str) -> str:
    return os.path.realpath(name.replace("\0", ""))


def open_index(
    references: str | Path | Sequence[str | Path] = (),
    folder: str | Path | None = None,
    *,
    translations: bool = False,
    column: str = "text",
    encoding: str = "utf-8",
    progress: Progress = SILENT,
) -> Index:
    """The index in `folder`, brought up to date with `references`. Those added earlier stay as they were.

    Without `folder`, it is kept in the user's cache. A reference that is an index's folder stands for `folder`.
    `translations` embeds every sentence, now and whenever the index grows.
    """
    references = as_paths(references)
    names = [str(reference) for reference in references if not _is_index(reference)]
    folders = {Path(reference) for reference in references if _is_index(reference)}
    if folder is not None:
        folders.add(Path(folder))
    if len(folders) > 1:
        raise InputError(f"{' and '.join(map(str, sorted(folders)))} are both indexes. Name one.")
    target = folders.pop() if folders else _cached_folder(names, translations)
    if not names and not (_is_index(target) and translations):
        return _load(target)
    if not _is_index(target):
        check_new_folder(target)
    listing = _Listing()
    for name in names:
        progress.stage(f"Reading {name}")
        listing.add(place_of(name), read_reference(name, column, encoding, progress))
    if not _is_index(target):
        progress.note(f"The index, with a copy of the reference's texts, is kept in {target}.")
    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(target / ".lock"):
        _update(target, listing, translations, progress)
        return _load(target)


def index_in_memory(
    texts: Iterable[tuple[str, str]], *, translations: bool = False, progress: Progress = SILENT
) -> Index:
    """An index of these names and texts, of which nothing is stored."""
    listing = _Listing()
    listing.add("", (ReferenceText(name, text) for name, text in texts))
    manifest = _new_manifest(translations)
    parts = _new_parts(listing.texts, manifest, progress)
    return _joined(manifest, listing.table(), pa.concat_tables([_TEXTS.empty_table(), *parts]))


class _Listing:
    """The texts that were just read, by digest, and a row of `sources.parquet` for each name."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self._rows: list[dict[str, str]] = []

    def add(self, reference: str, texts: Iterable[ReferenceText]) -> None:
        for name, text, group in texts:
            key = digest(text)
            self.texts[key] = text
            row = {"reference": reference, "name": name, "place": place_of(name), "group": group or key}
            self._rows.append(row | {"digest": key})

    def table(self) -> pa.Table:
        return pa.Table.from_pylist(self._rows, _SOURCES)


def _is_index(path: str | Path) -> bool:
    return os.path.isfile(Path(path, _MANIFEST)) and os.path.isdir(Path(path, "parts"))  # noqa: PTH112, PTH113 (it may be a pattern)


def _cached_folder(references: list[str], translations: bool) -> Path:
    if not references:
        raise InputError("There is nothing to trace against. Name a reference or an index.")
    places = sorted(map(place_of, references))
    return cache_folder() / "trace" / digest(FORMAT_VERSION, thai.TEXT_RULES, places, translations)


def _new_manifest(translations: bool) -> IndexManifest:
    if not translations:
        return IndexManifest(text_rules=thai.TEXT_RULES)
    commit = load_embedder(EMBEDDING_MODEL, None).source.commit
    return IndexManifest(
        text_rules=thai.TEXT_RULES, embedding_model=EMBEDDING_MODEL, embedding_revision=commit
    )


def _read_manifest(folder: Path) -> IndexManifest:
    mend = f"Make one with: corpus trace --in REFERENCE --index {shlex.quote(str(folder))}"
    manifest = read_record(folder / _MANIFEST, IndexManifest, "an index", mend)
    if manifest.text_rules != thai.TEXT_RULES:
        raise InputError(
            f"The index {folder} was made under text rules {manifest.text_rules}, and this version has "
            f"{thai.TEXT_RULES}. Index its references again, in a new folder."
        )
    return manifest


def _update(folder: Path, listing: _Listing, translations: bool, progress: Progress) -> None:
    manifest = _read_manifest(folder) if _is_index(folder) else None
    if manifest is None or (translations and manifest.embedding_model is None):
        manifest = _new_manifest(translations)
        (folder / "parts").mkdir(exist_ok=True)
        write_record(folder / _MANIFEST, manifest)
    sources = listing.table()
    if (folder / _SOURCES_FILE).exists():
        earlier = _read_table(folder / _SOURCES_FILE)
        is_replaced = pc.is_in(earlier["reference"], sources["reference"])
        sources = pa.concat_tables([earlier.filter(pc.invert(is_replaced)), sources])
    missing = dict(listing.texts)
    done = set()
    for part in _parts(folder):
        table = _read_table(part, ["digest", "text", "vectors"] if manifest.embedding_model else ["digest"])
        if manifest.embedding_model and table["vectors"].null_count:
            missing |= zip(table["digest"].to_pylist(), table["text"].to_pylist(), strict=True)
        else:
            done.update(table["digest"].to_pylist())
    for table in _new_parts({key: missing[key] for key in missing if key not in done}, manifest, progress):
        _write_part(folder, table)
    with replacing(folder / _SOURCES_FILE) as partial:
        pq.write_table(sources, partial)
    _forget_others(folder, sources["digest"], manifest)


def _new_parts(texts: dict[str, str], manifest: IndexManifest, progress: Progress) -> Iterator[pa.Table]:
    if not texts:
        return
    embedder = manifest.embedder()
    progress.stage("Indexing", len(texts))
    rows = []
    for done, (key, text) in enumerate(texts.items(), 1):
        keyed = KeyedText(thai.canonical(text))
        row = {
            "digest": key,
            "text": keyed.text,
            "fingerprints": keyed.fingerprints(),
            "terms": keyed.terms(),
        }
        if embedder:
            sentences = [keyed.text[start:end] for start, end in keyed.sentences]
            row["vectors"] = embedder.sentence_vectors(sentences).astype(np.float16).tobytes()
        rows.append(row)
        progress.update(done)
        if len(rows) == _TEXTS_PER_PART or done == len(texts):
            yield pa.Table.from_pylist(rows, _TEXTS)
            rows = []


def _write_part(folder: Path, table: pa.Table) -> None:
    name = digest(table["digest"].to_pylist(), table["vectors"].null_count)
    with replacing(folder / "parts" / f"{name}.parquet") as partial:
        pq.write_table(table, partial, use_dictionary=False)


def _forget_others(folder: Path, wanted: pa.ChunkedArray, manifest: IndexManifest) -> None:
    """A text that has left the references leaves the disk too, as does one that was since embedded."""
    digests = set(wanted.to_pylist())
    for part in _parts(folder):
        table = _read_table(part, ["digest", "vectors"])
        kept = np.array([key in digests for key in table["digest"].to_pylist()])
        if manifest.embedding_model and table["vectors"].null_count:
            part.unlink()
        elif not kept.all():
            if kept.any():
                _write_part(folder, _read_table(part).filter(kept))
            part.unlink()


def _parts(folder: Path) -> list[Path]:
    return sorted((folder / "parts").glob("[!.]*.parquet"))


def _read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    try:
        return pq.ParquetFile(path).read(columns)
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} is damaged. Remove it, and index the references again.") from error


def _load(folder: Path) -> Index:
    manifest = _read_manifest(folder)
    unfinished = InputError(f"The index {folder} is not whole. Name its references again, to finish it.")
    if not (folder / _SOURCES_FILE).exists():
        raise unfinished
    sources = _read_table(folder / _SOURCES_FILE)
    texts = pa.concat_tables(
        [_TEXTS.empty_table(), *(_read_table(part).cast(_TEXTS) for part in _parts(folder))]
    )
    index = _joined(manifest, sources, texts)
    if index.rows["text"].null_count or (manifest.embedding_model and index.rows["vectors"].null_count):
        raise unfinished
    return index


def _joined(manifest: IndexManifest, sources: pa.Table, texts: pa.Table) -> Index:
    rows = texts.take(pc.index_in(sources["digest"], texts["digest"]))
    for name in ("name", "place", "group"):
        rows = rows.append_column(name, sources[name])
    return Index(manifest, rows)
