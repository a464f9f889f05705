"""The `corpus` command. Each module holds a few commands, which import what is heavy only when they run."""

import sys
from typing import Annotated

import typer

from corpus.cli import (
    app_command,
    audit_commands,
    build_commands,
    checking_commands,
    detector_commands,
    evaluation_commands,
    overlap_command,
    query_commands,
    release_commands,
    serve_command,
    strike_command,
    tokens_command,
    trace_command,
)
from corpus.cli.output import note, say
from corpus.errors import CorpusError

app = typer.Typer(
    help="Build matched, leak-proof data for detecting AI-written text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (
    build_commands,
    query_commands,
    strike_command,
    audit_commands,
    release_commands,
    overlap_command,
    tokens_command,
    detector_commands,
    evaluation_commands,
    checking_commands,
    trace_command,
    serve_command,
    app_command,
):
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"provenance-corpus {version('provenance-corpus')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="corpus")
    except CorpusError as error:
        note(error, "red")
        sys.exit(error.exit_code)
    except OSError as error:
        note(f"{error.filename}: {error.strerror}." if error.filename else error, "red")
        sys.exit(2)
