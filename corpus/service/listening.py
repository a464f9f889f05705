"""Where the service listens, and on what terms."""

import os
import socket
from typing import Final

import uvicorn
from fastapi import FastAPI

from corpus.errors import InputError
from corpus.service.gatekeeping import is_loopback
from corpus.service.service_limits import KEY_VARIABLE

_SHORTEST_KEY: Final = 16
_SHUTDOWN_SECONDS: Final = 10


def service_key(host: str) -> str | None:
    """The key in the environment. Raises InputError if it is weak, or if `host` needs one and there is none."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    mend = f"Set {KEY_VARIABLE} to {_SHORTEST_KEY} or more random ASCII characters, as `openssl rand -hex 24` gives."
    if not key and not is_loopback(host):
        raise InputError(f'Other machines can reach the address "{host}", so the service needs a key. {mend}')
    if key and (len(key) < _SHORTEST_KEY or not key.isascii()):
        raise InputError(f"The key is too short, or is not ASCII. {mend}")
    return key or None


def listen(host: str, port: int) -> socket.socket:
    """The bound socket. Opening it before the models load tells of a taken port at once."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or --host."
        ) from error


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(service: FastAPI) -> uvicorn.Server:
    """A server that logs no request. Start it with `run([listener])`."""
    settings = uvicorn.Config(
        service,
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(settings)
