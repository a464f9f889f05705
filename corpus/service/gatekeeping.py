"""The checks that every request passes before any of its body is parsed: key, size, concurrency and time."""

import asyncio
import ipaddress
import logging
import secrets
import traceback
from typing import Final

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from corpus.service.service_limits import KEY_VARIABLE, Limits, RefusalError

_OPEN_PATHS: Final = ("/", "/docs", "/openapi.json", "/health")
_HEADERS: Final = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
_log = logging.getLogger("corpus.service")


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach the address. No name but localhost is trusted to resolve to one."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def refusal_response(refusal: RefusalError) -> JSONResponse:
    return JSONResponse({"detail": refusal.detail}, refusal.status, _HEADERS.get(refusal.status))


class Gatekeeper:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, limits: Limits, key: str | None) -> None:
        self._app = app
        self._limits = limits
        self._key = key
        self._in_hand = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["path"] in _OPEN_PATHS and scope["method"] == "GET"):
            return await self._app(scope, receive, send)
        try:
            self._check_sender(Headers(scope=scope))
            messages = await self._answer(scope, receive)
        except RefusalError as refusal:
            return await refusal_response(refusal)(scope, receive, send)
        except ClientDisconnect:
            return
        except Exception as error:
            # An exception's message can quote the text, so only its kind and its place are logged.
            _log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            failure = RefusalError(500, "The service failed. Its log says where.")
            return await refusal_response(failure)(scope, receive, send)
        for message in messages:
            await send(message)

    def _check_sender(self, headers: Headers) -> None:
        if self._key is not None:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(
                given.strip().encode(), self._key.encode()
            ):
                raise RefusalError(401, "Send the service's key, in the header `Authorization: Bearer KEY`.")
            return
        # A web page can make a browser call this machine, under the page's own name or from its own origin.
        for address in (headers.get("host", ""), headers.get("origin", "localhost").rpartition("//")[2]):
            if not is_loopback(_without_port(address)):
                detail = (
                    f"Without a key, the service answers only this machine. Start it with {KEY_VARIABLE} set."
                )
                raise RefusalError(403, detail)

    async def _answer(self, scope: Scope, receive: Receive) -> list[Message]:
        """The response's messages. They are held back, so that the time limit cannot cut a response in two."""
        if self._in_hand >= self._limits.concurrency:
            raise RefusalError(429, "The service is busy. Try again in a moment.")
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        self._in_hand += 1
        try:
            async with asyncio.timeout(self._limits.seconds):
                body = await self._read(Request(scope, receive))
                await self._app(scope, _replay(body, receive), keep)
        except TimeoutError:
            detail = (
                f"The request took over {self._limits.seconds:g} seconds. Send less at once, or try later."
            )
            raise RefusalError(408, detail) from None
        finally:
            self._in_hand -= 1
        return messages

    async def _read(self, request: Request) -> bytes:
        most = self._limits.megabytes * 1e6
        too_large = RefusalError(
            413, f"The request is over {self._limits.megabytes:g} MB. Send less at once."
        )
        declared = request.headers.get("content-length", "")
        if declared.isdecimal() and int(declared) > most:
            raise too_large
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise too_large
        return bytes(body)


def _replay(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replayed() -> Message:
        return waiting.pop() if waiting else await receive()

    return replayed


def _without_port(address: str) -> str:
    if address.startswith("["):
        return address[1:].partition("]")[0]
    return address.partition(":")[0]
