"""Printing: results to stdout, progress to stderr, and users' text only ever as text."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from corpus.progress import Progress

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

# Without a terminal rich assumes 80 columns, and would fold ids and paths.
out = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(value: object) -> str:
    """`value` with control characters spelled out, so that it cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(value))


def say(message: object = "", style: str | None = None) -> None:
    out.print(plain(message), style=style, soft_wrap=True)


def note(message: object, style: str | None = None) -> None:
    err.print(plain(message), style=style, soft_wrap=True)


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 row" or "1,200 rows"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def print_json(result: Any) -> None:
    """JSON has no NaN or infinity, so those become null."""
    print(json.dumps(json.loads(json.dumps(result, default=str), parse_constant=lambda _: None)))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, column in enumerate(columns):
        numeric = any(type(row[index]) in (int, float) for row in rows)
        table.add_column(plain(column), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    if title:
        say(title, "bold")
    out.print(table)
    out.print()


def _cell(value: object) -> str:
    if type(value) is int:
        return f"{value:,}"
    if type(value) is float:
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return "" if value is None else plain(value)


def print_entries(entries: Sequence[Mapping[str, Any]], title: str | None = None) -> None:
    """A table of dicts that share their keys. Nothing is printed for none."""
    if entries:
        print_table(list(entries[0]), (list(entry.values()) for entry in entries), title)


class Notes(Progress):
    """The progress of a short command: its notes alone, on stderr."""

    def note(self, message: str) -> None:
        note(message)
