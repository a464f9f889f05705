"""`corpus app`."""

import shlex
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from corpus.cli.output import Notes, say
from corpus.errors import InputError

app = typer.Typer()


@app.command("app")
def web_app(
    detector: Annotated[Path, typer.Argument(help="A calibrated export; or, with --serve alone, an app.")],
    out: Annotated[Path | None, typer.Option(help="The new folder for the app.")] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Serve the app to this machine.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to serve on.")] = 8350,
    policy: Annotated[Path | None, typer.Option(help="A policy, if not the export's own.")] = None,
    libraries: Annotated[
        Path | None, typer.Option(help="A folder with the libraries' archives, in place of npm.")
    ] = None,
) -> None:
    """Write a web app that checks texts in the browser, and works offline."""
    from corpus.app import write_app
    from corpus.app.bundle import SERVICE_WORKER

    if out is None and not serve:
        raise InputError("Name a folder for the app with --out, or try it on this machine with --serve.")
    if out is None and policy is None and (detector / SERVICE_WORKER).is_file():
        return _serve(detector, port)
    with ExitStack() as stack:
        folder = out or Path(stack.enter_context(tempfile.TemporaryDirectory()), "app")
        written = write_app(detector, folder, policy, libraries, Notes())
        if out:
            say(f"Wrote {out}: {written.megabytes:.0f} MB, model {written.model_hash[:12]}.")
        if serve:
            return _serve(folder, port)
    say(f"Copy it to any host of static files, or try it here: corpus app {shlex.quote(str(out))} --serve")


def _serve(folder: Path, port: int) -> None:
    from corpus.app import open_server

    with open_server(folder, port) as server, suppress(KeyboardInterrupt):
        say(f"Open http://localhost:{server.server_port}/ in a browser. Press Ctrl+C to stop.")
        server.serve_forever()
