"""Finding a transformers model by name or folder, and naming the exact files that were found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging

from corpus.errors import InputError
from corpus.files import file_sha256
from corpus.records import digest


@dataclass(frozen=True)
class Pretrained:
    name: str
    #: The hub's commit, or a digest of a folder's files.
    revision: str

    def load(self, kind: Any, **options: Any) -> Any:
        pinned = {} if Path(self.name).is_dir() else {"revision": self.revision}
        with _explained(self.name):
            return kind.from_pretrained(self.name, **pinned, **options)

    def config(self) -> Any:
        return self.load(AutoConfig)

    def tokenizer(self) -> Any:
        tokenizer = self.load(AutoTokenizer)
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise InputError(f"{self.name} has no fast tokenizer, which windows need. Choose another model.")
        return tokenizer


def locate(name: str, revision: str | None = None) -> Pretrained:
    folder = Path(name)
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise InputError(
                f"{name} is no transformers model: it has no config.json. Name a model's folder."
            )
        parts = ("config.json", "tokenizer.json", "*.safetensors", "pytorch_model*.bin")
        return Pretrained(name, digest([file_sha256(p) for part in parts for p in sorted(folder.glob(part))]))
    with _explained(name):
        return Pretrained(name, Path(hf_hub_download(name, "config.json", revision=revision)).parent.name)


@contextmanager
def quiet() -> Iterator[None]:
    """Without transformers' bars, and its reports on heads that are new or dropped on purpose."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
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
    try:
        with quiet():
            yield
    except (OSError, ValueError) as error:
        raise InputError(
            f'Cannot load "{name}": {str(error).strip().splitlines()[0]} '
            "Give the path of a model's folder, or its full name on the Hugging Face hub."
        ) from error
