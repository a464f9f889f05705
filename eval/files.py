"""Writing files whole, and reading the versioned JSON ones."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from corpus.errors import InputError


class Record(BaseModel):
    """Data that is saved as JSON. Unknown keys are ignored, so a key can be added within a format."""

    model_config = ConfigDict(frozen=True, protected_namespaces=(), allow_inf_nan=False)


R = TypeVar("R", bound=Record)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_record(path: Path, record: Record) -> None:
    write_text(path, record.model_dump_json(indent=2) + "\n")


def read_record(path: Path, kind: type[R], what: str, mend: str) -> R:
    """The record in a JSON file, unless its `format_version` is later than the default of `kind`."""
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format_version", 1)
        if version > kind.model_fields["format_version"].default:
            raise InputError(f"{path} has format {version}. Upgrade provenance-corpus to read it.")
        return kind.model_validate(content)
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. {mend}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path} is not {what} ({place}: {fault['msg']}). {mend}") from error
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is not {what}. {mend}") from error
