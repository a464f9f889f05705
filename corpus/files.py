"""Files and folders that appear whole or not at all, and never in the place of something irreplaceable."""

import glob
import hashlib
import json
import os
import shutil
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import webencodings

from corpus.errors import InputError, StorageError

#: The files and folders that a command reads. Entries that are None or do not exist are ignored.
Inputs = Iterable[str | Path | None]

_RECIPE = "corpus.toml"
_RESERVED_NAMES = {
    _RECIPE: "a recipe",
    "catalog.duckdb": "a catalog",
    "catalog.duckdb.wal": "a part of a catalog",
    "catalog.journal": "the journal of paid replies",
}
#: The keys of a recipe whose values can name a file or a folder.
_PATH_KEYS = {"path", "exclude", "dataset", "reader", "engine", "method", "model", "paraphrase_model"}
_DRAFT_SUFFIX = ".partial"


def as_paths(paths: str | Path | Iterable[str | Path]) -> list[str | Path]:
    """One path or several, as a list. Python would take one string as a list of its letters."""
    return [paths] if isinstance(paths, str | Path) else list(paths)


def check_output(path: Path, inputs: Inputs = ()) -> None:
    """Raise InputError unless a file may be written at `path`. Call it before long work.

    Refused are a place inside a release, a catalog, a journal, a recipe, a file that a recipe reads, a file
    of a detector, and any of `inputs` or an existing file inside one of them. Links are followed.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Name a file.")
    _check_place(path, inputs)


def check_new_folder(target: Path) -> None:
    """Raise InputError unless a folder may be made at `target`. Call it before long work."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} already exists. Name a new folder, or remove that one.")
    _check_place(target, ())


@contextmanager
def replacing(path: Path, inputs: Inputs = ()) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if `check_output` and the block succeed."""
    check_output(path, inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A hidden folder to fill, which becomes `target` if `check_new_folder` and the block succeed."""
    check_new_folder(target)
    draft = target.resolve().with_name(f".{target.resolve().name}.{os.getpid()}{_DRAFT_SUFFIX}")
    try:
        draft.mkdir(parents=True)
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            with file.open("rb+") as opened:
                os.fsync(opened.fileno())
        draft.replace(target.resolve())
    except OSError as error:
        raise StorageError(
            f"Cannot write {target}: {error}. If the disk is full, free some space."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_text(path: Path, text: str, inputs: Inputs = ()) -> None:
    with replacing(path, inputs) as partial:
        partial.write_text(text, encoding="utf-8")


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " "))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}. Each line is a [table] or key = value; "
            "true and false are in lower case; text goes in straight quotes, "
            "and anything with a backslash in 'single' ones."
        ) from error


def _check_place(path: Path, inputs: Inputs) -> None:
    given = [Path(name) for name in inputs if name is not None]
    # A link is judged both by where it stands and by what it points to.
    for place in (path.parent.resolve() / path.name, path.resolve()):
        if what := _protected(place, given):
            raise InputError(f"{path} is {what}, and nothing is written there. Name another place.")


def _protected(path: Path, inputs: list[Path]) -> str | None:
    """What would be harmed by writing at `path`, in words."""
    for folder in path.parents:
        if {"files", "counts", "recipe"} <= _manifest(folder, "manifest.json").keys():
            return f"inside the release {folder.name}"
    if reserved := _RESERVED_NAMES.get(path.name.lower()):
        return f"the name of {reserved}"
    if not path.is_file():
        return None
    for folder in path.parents:
        detector = _manifest(folder, "detector.json")
        if detector and path.relative_to(folder).as_posix() in ("detector.json", *detector.get("files", ())):
            return f"a file of the detector {folder.name}"
    if _is_within(path, inputs):
        return "an input of this command"
    for folder in _projects(path, inputs):
        if _is_within(path, _read_by_recipe(folder)):
            return f"read by the recipe {folder / _RECIPE}"
    return _kind_by_content(path)


def _manifest(folder: Path, name: str) -> dict[str, Any]:
    """The JSON object in a file of a finished folder, or an empty one if there is none."""
    if folder.name.endswith(_DRAFT_SUFFIX):
        return {}
    try:
        content = json.loads((folder / name).read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _kind_by_content(path: Path) -> str | None:
    """Recipes, catalogs and journals under other names, such as backups."""
    with path.open("rb") as file:
        start = file.read(64)
    if path.suffix.lower() == ".toml":
        return "a recipe or a file of settings"
    if start[8:12] == b"DUCK":
        return "a catalog"
    if start.startswith(b'{"format":"corpus-journal"'):
        return "a journal of paid replies"
    return None


def _is_within(path: Path, others: Iterable[Path]) -> bool:
    places = (path, *path.parents)
    return any(os.path.exists(other) and any(map(other.samefile, places)) for other in others)  # noqa: PTH110 (it accepts any text)


def _projects(path: Path, inputs: list[Path]) -> list[Path]:
    """The folders with a recipe that hold the output, an input or the working directory."""
    starts = [path, Path.cwd(), *(given.absolute() for given in inputs)]
    folders = dict.fromkeys(folder for start in starts for folder in (start, *start.parents))
    return [folder for folder in folders if os.path.isfile(folder / _RECIPE)]  # noqa: PTH113 (it accepts any text)


def _read_by_recipe(folder: Path) -> Iterator[Path]:
    try:
        recipe = read_toml(folder / _RECIPE)
    except InputError:
        return
    for name in _path_values(recipe):
        pattern = os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111 (it may be a pattern)
        plugin_file = pattern.rpartition(":")[0]
        if plugin_file.endswith(".py"):
            pattern = plugin_file
        yield folder / pattern
        for match in glob.iglob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207 (it may be absolute)
            yield folder / match


def _path_values(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _path_values(inner, inner_key)
    elif isinstance(value, list):
        for inner in value:
            yield from _path_values(inner, key)
    elif value and isinstance(value, str) and key in _PATH_KEYS:
        yield value
