"""Finding a transformers model by name or folder, and naming the exact files that were found."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus.errors import InputError
from corpus.files import file_sha256, write_text
from corpus.records import digest

_MODEL_FILES = ("config.json", "tokenizer.json", "*.safetensors", "pytorch_model*.bin")
#: Smaller files are hashed each time: it costs nothing, and they can change twice within a tick of the clock.
_REMEMBERED_BYTES = 1 << 20


@dataclass(frozen=True)
class Pretrained:
    name: str
    #: The hub's commit, or a digest of a folder's files.
    revision: str

    @property
    def commit(self) -> str | None:
        """The revision to ask the hub for. A folder has none."""
        return None if Path(self.name).is_dir() else self.revision

    @property
    def recorded_revision(self) -> str:
        """The revision as a generated row stores it."""
        return self.commit or f"local-{self.revision}"

    def load(self, kind: Any, **options: Any) -> Any:
        """The result of `kind.from_pretrained` on these exact files."""
        with _explained(self.name), quiet():
            return kind.from_pretrained(self.name, revision=self.commit, **options)

    def config(self) -> Any:
        from transformers import AutoConfig

        if self.commit is None and not Path(self.name, "config.json").is_file():
            raise InputError(
                f"{self.name} is no transformers model: it has no config.json. Name a model's folder."
            )
        return self.load(AutoConfig)

    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        tokenizer = self.load(AutoTokenizer)
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise InputError(f"{self.name} has no fast tokenizer, which windows need. Choose another model.")
        return tokenizer


def locate(name: str, revision: str | None = None) -> Pretrained:
    """The model in the folder `name`, or the commit that the hub has for `name` at `revision`."""
    if Path(name).is_dir():
        return Pretrained(name, _folder_digest(Path(name)))
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    with _explained(name):
        # Through a file, since that works from the cache alone when the hub cannot be reached.
        try:
            file = hf_hub_download(name, "config.json", revision=revision)
        except EntryNotFoundError:
            file = hf_hub_download(name, "params.json", revision=revision)  # Mistral's own format
    return Pretrained(name, Path(file).parent.name)


def _folder_digest(folder: Path) -> str:
    files = [file for pattern in _MODEL_FILES for file in sorted(folder.glob(pattern))]
    return digest([_remembered_sha256(file) for file in files])


def _remembered_sha256(file: Path) -> str:
    """The file's hash, kept in the user's cache for as long as its size and times stay the same."""
    status = file.stat()
    if status.st_size < _REMEMBERED_BYTES:
        return file_sha256(file)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    state = digest(str(file.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    entry = cache / "provenance-corpus" / "weights" / state
    with suppress(OSError):
        if known := entry.read_text(encoding="utf-8"):
            return known
    found = file_sha256(file)
    with suppress(OSError):  # a read-only home only costs time
        write_text(entry, found)
    return found


@contextmanager
def quiet() -> Iterator[None]:
    """Without transformers' bars, and its reports on heads that are new or dropped on purpose."""
    from transformers.utils import logging

    level = logging.get_verbosity()
    bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def _explained(name: str) -> Iterator[None]:
    from huggingface_hub.errors import EntryNotFoundError

    try:
        yield
    except (OSError, ValueError, EntryNotFoundError) as error:
        raise InputError(
            f'Cannot load "{name}": {str(error).strip().splitlines()[0]} '
            "Give the path of a model's folder, or its full name on the Hugging Face hub. "
            "Check its spelling and revision, and set HF_TOKEN if it is gated."
        ) from error
