"""Serving an app to this machine alone."""

import shlex
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Final

from corpus.app.bundle import HEADERS, MEDIA_TYPES, SERVICE_WORKER
from corpus.errors import InputError

LOOPBACK: Final = "127.0.0.1"


class _AppFiles(SimpleHTTPRequestHandler):
    extensions_map = MEDIA_TYPES

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        # Another site could otherwise point its own name at this machine, and read the model.
        if self.headers.get("Host", "").partition(":")[0] not in (LOOPBACK, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN, "Open this app as localhost.")
            return False
        return True

    def end_headers(self) -> None:
        for name, value in HEADERS.items():
            self.send_header(name, value)
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def open_server(app: str | Path, port: int = 0) -> ThreadingHTTPServer:
    """A server for the app in this folder, bound to loopback. Port 0 takes a free one.

    Call its `serve_forever`, and read the port from its `server_port`.
    """
    if not Path(app, SERVICE_WORKER).is_file():
        raise InputError(
            f"{app} is not an app. `corpus app DETECTOR --out {shlex.quote(str(app))}` writes one."
        )
    try:
        return ThreadingHTTPServer((LOOPBACK, port), partial(_AppFiles, directory=str(app)))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from error
