"""`sql` and `show`."""

import csv
import sys
from types import SimpleNamespace
from typing import Annotated, Any

import typer
from rich.text import Text

from corpus.cli.output import Json, Notes, note, out, plain, print_json, print_table

app = typer.Typer()
OnRelease = Annotated[
    str | None, typer.Option("--release", help="A release's name or folder, to read in place of the catalog.")
]
_TABLE_ROWS = 200
#: Where columns would be narrower than this, each row is shown as a list.
_READABLE = 16
# The brackets keep the edits visible where there is no colour.
_MARKS = {"kept": ("{}", ""), "removed": ("[-{}-]", "red"), "added": ("{{+{}+}}", "green")}


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL on the catalog's views.")],
    release: OnRelease = None,
    as_json: Json = False,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")
    ] = False,
    write: Annotated[
        bool, typer.Option("--write", help="Allow changes, such as a view of your own.")
    ] = False,
) -> None:
    """Query the catalog, or a release."""
    from corpus.releases import queries

    result = queries.sql(query, release=release, write=write, progress=Notes())
    if as_json:
        print_json(result.records())
    elif as_csv:
        # Not lineterminator="\n", under which a cell with a bare carriage return would go unquoted.
        lines = SimpleNamespace(write=lambda line: print(line.removesuffix("\r\n")))
        csv.writer(lines).writerows(map(_spreadsheet_row, [result.columns, *result.rows]))
    elif result.columns:
        # As SQL gave them: a year or an id is no quantity to round or group.
        cells = [
            [None if value is None else str(value) for value in row] for row in result.rows[:_TABLE_ROWS]
        ]
        widths = [
            max(len(cell or "") for cell in column) for column in zip(result.columns, *cells, strict=True)
        ]
        if not cells or sum(min(width, _READABLE) + 3 for width in widths) <= out.width:
            print_table(result.columns, cells)
        else:
            for number, row in enumerate(cells, 1):
                print_table([f"row {number}", ""], zip(result.columns, row, strict=True))
        if len(result.rows) > _TABLE_ROWS:
            note(f"Showing {_TABLE_ROWS} of {len(result.rows):,} rows. --csv and --json give them all.")


def _spreadsheet_row(row: Any) -> list[Any]:
    from corpus.reports.spreadsheets import spreadsheet_row

    cells = spreadsheet_row(row)
    return [plain(cell) if sys.stdout.isatty() and cell else cell for cell in cells]


@app.command()
def show(
    id: Annotated[str, typer.Argument(help="A text's, a group's or a source row's id, or the start of one.")],
    release: OnRelease = None,
    as_json: Json = False,
) -> None:
    """Show one group as a tree, with its edits marked."""
    from rich.tree import Tree

    from corpus.releases.queries import group

    found = group(id, release=release)
    if as_json:
        return print_json(found)
    texts = {row["id"]: row for row in found["texts"]}
    first: dict[str, Any] = next(iter(texts.values()), {})
    about = [f"group {found['group_id']}", *(first.get(key) for key in ("source", "split", "topic"))]
    root = Tree(Text(plain(" · ".join(filter(None, about))), "bold"))
    waiting = [(root, None)]
    for branch, parent in waiting:
        for row in (row for row in texts.values() if row["parent_id"] == parent):
            waiting.append((branch.add(_node(row, texts.get(parent, {}).get("text", ""))), row["id"]))
    for lost in found["rejections"]:
        if lost["id"] or lost["request_ids"] is None:
            who = lost["rewriter"] or lost["generator"] or lost["source_id"]
            root.add(
                Text(plain(f"rejected: {who}: {lost['reason']} ({lost['detail'] or 'no detail'})"), "dim")
            )
    out.print(root)


def _node(row: dict[str, Any], parent: str) -> Text:
    from corpus.catalog.querying import describe, marked

    node = Text.assemble((plain(f"{row['provenance']} · {describe(row)}\n"), "bold cyan"))
    for change, piece in marked(row, parent):
        form, style = _MARKS[change]
        node.append(form.format(plain(piece)), style)
    return node.append("\n")
