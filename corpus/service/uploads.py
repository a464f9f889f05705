"""Uploaded documents, read without ever touching the disk."""

import asyncio
import sys
from concurrent.futures import Executor
from typing import Any, Final

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from corpus.errors import InputError
from corpus.service.service_limits import BATCH_TEXTS, TEXT_CHARACTERS, RefusalError
from corpus.sources import NamedText, document_text

_FILES: Final = {
    "type": "array",
    "items": {"type": "string", "format": "binary"},
    "minItems": 1,
    "maxItems": BATCH_TEXTS,
}
_FORM: Final = {"type": "object", "properties": {"files": _FILES}, "required": ["files"]}
#: The body's description for OpenAPI, which FastAPI cannot work out since it does not parse the form.
UPLOAD_BODY: Final[dict[str, Any]] = {
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
}


class _InMemoryParser(MultiPartParser):
    """By default, a file over a megabyte is written to a temporary file."""

    spool_max_size = sys.maxsize


async def uploaded_texts(request: Request, encoding: str, thread: Executor) -> list[NamedText]:
    """The text of each file in the form's field `files`, or the reason why it has none."""
    mend = f"Send 1 to {BATCH_TEXTS} files as multipart/form-data, each in a field named files."
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise RefusalError(415, mend)
    try:
        form = await _InMemoryParser(request.headers, request.stream(), max_files=BATCH_TEXTS).parse()
    except (MultiPartException, ValueError):
        raise RefusalError(422, mend) from None
    parts = form.getlist("files")
    files = [
        (part.filename or "The file", await part.read()) for part in parts if isinstance(part, UploadFile)
    ]
    await form.close()
    if not files or len(files) < len(parts):
        raise RefusalError(422, mend)
    loop = asyncio.get_running_loop()
    return [await loop.run_in_executor(thread, _read, name, data, encoding) for name, data in files]


def _read(name: str, data: bytes, encoding: str) -> NamedText:
    try:
        text = document_text(data, name, encoding)
    except InputError as error:
        return NamedText(name, None, str(error))
    if not text:
        return NamedText(name, None, f"{name} has no text.")
    if len(text) > TEXT_CHARACTERS:
        return NamedText(name, None, f"{name} has over {TEXT_CHARACTERS:,} characters. Send it in parts.")
    return NamedText(name, text)
