"""The service's endpoints."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated, Any, Final, Literal

from fastapi import APIRouter, Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from corpus.checking.answers import BATCH, Answer, answers_of
from corpus.models.verdicts import CalibratedDetector
from corpus.service.api_page import api_page
from corpus.service.batching import Batcher
from corpus.service.gatekeeping import Gatekeeper, refusal_response
from corpus.service.service_limits import BATCH_TEXTS, TEXT_CHARACTERS, Limits, RefusalError
from corpus.service.uploads import UPLOAD_BODY, uploaded_texts
from corpus.sources import NamedText
from corpus.tracing.traces import Trace

if TYPE_CHECKING:
    from corpus.tracing.tracer import Tracer

Text = Annotated[str, Field(max_length=TEXT_CHARACTERS)]
Tongue = Annotated[Literal["en", "th"], Query(description="The language of the answer's plain words.")]
Encoding = Annotated[
    Literal["utf-8", "windows-874", "windows-1252"],
    Query(description="The encoding of text files with no BOM."),
]
_REFUSALS: Final = {
    400: "The body cannot be read as JSON.",
    401: "The key is missing or wrong.",
    403: "The service has no key, and the request names another host or comes from a web page.",
    408: "The request took too long.",
    413: "The request is too large.",
    415: "An upload is not multipart/form-data.",
    422: "The request does not fit its schema.",
    429: "The service is busy. Retry-After says when to try again.",
}


class OneText(BaseModel):
    model_config = ConfigDict(extra="forbid")
    text: Text


class ManyTexts(BaseModel):
    model_config = ConfigDict(extra="forbid")
    texts: list[Text] = Field(min_length=1, max_length=BATCH_TEXTS)

    def named(self) -> list[NamedText]:
        return [NamedText(str(number), text) for number, text in enumerate(self.texts)]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    detector: str
    can_trace: bool


class Refusal(BaseModel):
    detail: str


def create_service(
    detector: CalibratedDetector,
    tracer: "Tracer | None" = None,
    key: str | None = None,
    limits: Limits | None = None,
) -> FastAPI:
    """The ASGI application. Without `key`, it answers only requests that are addressed to a loopback name."""
    limits = limits or Limits()
    # FastAPI's own pages load their scripts from another site.
    service = FastAPI(
        title="provenance-corpus", version=version("provenance-corpus"), docs_url=None, redoc_url=None
    )
    service.add_middleware(Gatekeeper, limits=limits, key=key)
    service.add_exception_handler(RequestValidationError, _refuse_invalid)
    # One thread runs every model, since each uses all the cores. Another reads uploads meanwhile.
    models = ThreadPoolExecutor(1, "models")
    reader = ThreadPoolExecutor(1, "uploads")

    async def uploads(request: Request, encoding: Encoding = "utf-8") -> list[NamedText]:
        return await uploaded_texts(request, encoding, reader)

    router = APIRouter(
        prefix="/v1",
        responses={status: {"model": Refusal, "description": about} for status, about in _REFUSALS.items()},
        # For the schema alone: the gatekeeper has checked the key before the body is read.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if key else [],
    )
    _add_detecting(router, detector, models, uploads)
    if tracer:
        _add_tracing(router, tracer, models, uploads)
    service.include_router(router)

    @service.get("/health")
    async def health() -> Health:
        """Whether the service is up, and with which detector. It answers at once, even when busy."""
        return Health(detector=detector.detector.model_hash, can_trace=tracer is not None)

    @service.get("/", include_in_schema=False)
    @service.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return HTMLResponse(api_page(service.openapi(), limits, has_key=key is not None))

    return service


_Uploads = Callable[..., Awaitable[list[NamedText]]]


def _add_detecting(
    router: APIRouter, detector: CalibratedDetector, thread: ThreadPoolExecutor, uploads: _Uploads
) -> None:
    batcher = Batcher(detector.detect_all, thread, BATCH)

    async def answers(documents: list[NamedText], tongue: str) -> list[Answer]:
        detections = await batcher.results([one.text for one in documents if one.text is not None])
        return answers_of(documents, detections, detector.policy, tongue)

    @router.post("/detect")
    async def detect(body: OneText, tongue: Tongue = "en") -> Answer:
        """Say whether one text carries an AI-like signal."""
        return (await answers([NamedText("0", body.text)], tongue))[0]

    @router.post("/detect/batch")
    async def detect_batch(body: ManyTexts, tongue: Tongue = "en") -> list[Answer]:
        """An answer for each text, in order."""
        return await answers(body.named(), tongue)

    @router.post("/detect/files", openapi_extra=UPLOAD_BODY)
    async def detect_files(
        files: Annotated[list[NamedText], Depends(uploads)], tongue: Tongue = "en"
    ) -> list[Answer]:
        """An answer for each Word, PDF, RTF, HTML, Markdown or text file, or the reason why it was not read."""
        return await answers(files, tongue)


def _add_tracing(router: APIRouter, tracer: "Tracer", thread: ThreadPoolExecutor, uploads: _Uploads) -> None:
    batcher = Batcher(lambda texts: [tracer.trace(text) for text in texts], thread, 1)

    async def traces(documents: list[NamedText]) -> list[Trace]:
        found = iter(await batcher.results([one.text for one in documents if one.text is not None]))
        return [
            Trace(one.name, None, reason=one.reason)
            if one.text is None
            else replace(next(found), name=one.name)
            for one in documents
        ]

    @router.post("/trace")
    async def trace(body: OneText) -> Trace:
        """Find the sources of one text's copied and reworded passages."""
        return (await traces([NamedText("0", body.text)]))[0]

    @router.post("/trace/batch")
    async def trace_batch(body: ManyTexts) -> list[Trace]:
        """The sources of each text, in order. The texts are not compared with each other."""
        return await traces(body.named())

    @router.post("/trace/files", openapi_extra=UPLOAD_BODY)
    async def trace_files(files: Annotated[list[NamedText], Depends(uploads)]) -> list[Trace]:
        """The sources of each file, or the reason why it was not read."""
        return await traces(files)


async def _refuse_invalid(_: Request, error: Any) -> Response:
    """FastAPI's own answer would send the text back."""
    faults = [f"{'.'.join(map(str, fault['loc']))[:80]}: {fault['msg']}" for fault in error.errors()[:5]]
    return refusal_response(RefusalError(422, "; ".join(faults).encode(errors="replace").decode()))
