"""Typed records that are saved as JSON files with a format version."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from corpus.errors import InputError
from corpus.files import write_text


class Record(BaseModel):
    """Data that is saved as JSON. Unknown keys are ignored, so a key can be added within a format."""

    model_config = ConfigDict(
        frozen=True, protected_namespaces=(), allow_inf_nan=False, serialize_by_alias=True
    )


R = TypeVar("R", bound=Record)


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
