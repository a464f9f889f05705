"""The files that a path, a folder or a pattern names, and the kind of each."""

import glob
import os
import re
from pathlib import Path

from corpus.errors import InputError
from corpus.sources.files.decoding import extension

PRINTABLE = (".docx", ".pdf", ".rtf")
KINDS = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    ".parquet": "parquet",
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".txt", ".md", ".markdown", ".rst", ".html", ".htm"), "document"),
    **dict.fromkeys(PRINTABLE, "document"),
}
_LITTER = re.compile(r"\.|~\$|__MACOSX|_SUCCESS$|(Thumbs\.db|desktop\.ini)$")
_ABOUT_THE_FOLDER = re.compile(r"(readme|licen[cs]e|copying)(\.\w+)?", re.IGNORECASE)


def kind_of(path: Path) -> str | None:
    return KINDS.get(extension(path))


def find_files(pattern: str, folder: Path, folder_name: str = "the recipe") -> list[Path]:
    """Sorted. A folder's hidden files, lock files, README and LICENSE are not among them."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 (Path would drop a pattern's trailing slash)
    for spelling in (pattern, pattern.replace("\\", "/")):
        if (folder / spelling).exists():
            matches = [folder / spelling]
        else:
            names = glob.glob(spelling, root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
            matches = [folder / name for name in names if not _LITTER.match(Path(name).name)]
        if matches:
            break
    else:
        raise InputError(f'No file matches "{pattern}". A path is relative to {folder_name}: correct it.')
    files = {file for match in matches for file in (_inside(match) if match.is_dir() else [match])}
    if not files:
        raise InputError(f'"{pattern}" holds no files. Correct the path.')
    return sorted(files)


def _inside(folder: Path) -> list[Path]:
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _LITTER.match(name)]
        files += [
            Path(parent, name)
            for name in names
            if not (_LITTER.match(name) or _ABOUT_THE_FOLDER.fullmatch(name))
        ]
    return [file for file in files if file.is_file()]
