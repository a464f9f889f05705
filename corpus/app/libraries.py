"""The JavaScript libraries that an app bundles: pinned by hash, fetched once with npm, and cached."""

import base64
import hashlib
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Final

from corpus.errors import CheckError, InputError
from corpus.models.cache_home import cache_folder
from corpus.progress import SILENT, Progress


@dataclass(frozen=True)
class Library:
    name: str
    version: str
    #: Of the package's archive, in base 64, as `npm view NAME dist.integrity` prints it.
    sha512: str
    licence: str
    home: str
    #: The files that are taken from the archive.
    files: tuple[str, ...]

    @property
    def spec(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def stem(self) -> str:
        return self.name.removeprefix("@").replace("/", "-")

    @property
    def archive(self) -> str:
        """The name that `npm pack` gives it."""
        return f"{self.stem}-{self.version}.tgz"

    @property
    def licence_path(self) -> str:
        return f"lib/{self.stem}.LICENSE.txt"


LIBRARIES: Final = (
    Library(
        "onnxruntime-web",
        "1.31.1",
        "5GeH+bWQ+HxM10z7erGlsWqryrwMbSvm/1tkIsKTT48g0fI19VXVVC435t4t7VsPdSQeS7NmuZPXrQ73k82URw==",
        "MIT",
        "https://github.com/microsoft/onnxruntime",
        # The package has no licence file, so static/lib has it.
        ("dist/ort.wasm.min.mjs", "dist/ort-wasm-simd-threaded.mjs", "dist/ort-wasm-simd-threaded.wasm"),
    ),
    Library(
        "@huggingface/tokenizers",
        "0.2.0",
        "LidMHe1FpcSYH4vcSjXooda34pC0M8m1gmDOv7SQi6Iv+ib1zX7J3sHBCC9/3FPCkn2k1b55FneVqMRxrr99pg==",
        "Apache-2.0",
        "https://github.com/huggingface/tokenizers.js",
        ("dist/tokenizers.min.mjs", "LICENSE"),
    ),
    Library(
        "mammoth",
        "1.13.1",
        "DfEUYgI3VP4nJtY8zcW+0+u1yHC2lthlfLYVPDQHQhISwGIqHZiBqIvdMBNOslADb0PHipJG7IvhFe6snZlAuw==",
        "BSD-2-Clause",
        "https://github.com/mwilliamson/mammoth.js",
        # The minified file lacks the notices of the components in it.
        ("mammoth.browser.js", "LICENSE"),
    ),
    Library(
        "pdfjs-dist",
        "6.5.438",
        "vg8Pw1x+AFKy4AMDvhuWl5cOYV8d698UoEANoFFhc79hqXDnZQqnOXoxw3HG907WHOg1JYOvLhP756boddFxpA==",
        "Apache-2.0",
        "https://github.com/mozilla/pdf.js",
        ("legacy/build/pdf.min.mjs", "legacy/build/pdf.worker.min.mjs", "LICENSE"),
    ),
)
_BY_HAND = (
    f"On any machine with npm, run `npm pack {' '.join(library.spec for library in LIBRARIES)}`, "
    "and name the folder of those files with --libraries."
)


def library_files(
    library: Library, folder: Path | None = None, progress: Progress = SILENT
) -> Mapping[str, bytes]:
    """A library's files by their paths in the app, from its archive in `folder` or else from the cache."""
    if folder is None:
        path = cache_folder() / "npm" / library.archive
        if not _is_intact(path, library):
            progress.note(f"Fetching {library.spec} with npm.")
            _fetch(library, path)
    else:
        path = folder / library.archive
        if not path.is_file():
            raise InputError(f"{folder} has no {library.archive}. {_BY_HAND}")
        if not _is_intact(path, library):
            raise CheckError(f"{path} differs from the hash that is pinned for it. Fetch it again.")
    files = {}
    with tarfile.open(path, "r|gz") as archive:
        for member in archive:
            name = member.name.removeprefix("package/")
            if name in library.files and (content := archive.extractfile(member)):
                place = library.licence_path if name == "LICENSE" else f"lib/{PurePosixPath(name).name}"
                files[place] = content.read()
    return files


def _is_intact(path: Path, library: Library) -> bool:
    return path.is_file() and hashlib.sha512(path.read_bytes()).digest() == base64.b64decode(library.sha512)


def _fetch(library: Library, path: Path) -> None:
    """`npm pack` uses the registry that the user has set, installs nothing and runs none of the package's code."""
    npm = shutil.which("npm")
    if npm is None:
        raise InputError(
            f"The app needs {library.spec}, and npm is not installed. Install Node.js. Or: {_BY_HAND}"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        command = [npm, "pack", "--ignore-scripts", "--loglevel=error", library.spec]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if result.returncode:
            cause = " ".join(result.stderr.splitlines()[:3])
            raise InputError(f"npm could not fetch {library.spec} ({cause}). {_BY_HAND}")
        fetched = Path(folder, library.archive)
        if not _is_intact(fetched, library):
            raise CheckError(
                f"The {library.spec} that npm fetched differs from the hash that is pinned for it, and was "
                "not used. Check which registry `npm config get registry` names."
            )
        fetched.replace(path)
