"""`corpus strike`."""

from typing import Annotated

import typer

from corpus.cli.output import Json, counted, print_json, say
from corpus.errors import InputError

app = typer.Typer()


@app.command()
def strike(
    ids: Annotated[list[str] | None, typer.Argument(help="The ids of texts.")] = None,
    where: Annotated[str | None, typer.Option(help="An SQL condition on the texts view.")] = None,
    reason: Annotated[str, typer.Option(help="Why. It is stored with each rejected row.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Let the rows with these ids back in.")] = False,
    as_json: Json = False,
) -> None:
    """Keep rows out of every later build and release, with all that descends from them."""
    from corpus.catalog import strikes

    if undo and (where or not ids):
        raise InputError("--undo takes ids. The rejections view has them, under the reason struck.")
    if undo and ids:
        strikes.unstrike(ids)
    else:
        ids = strikes.strike(ids or (), reason=reason, where=where)
    if as_json:
        return print_json({"ids": ids})
    rows = counted(len(ids), "row")
    say(f"{'Restored' if undo else 'Struck'} {rows}. Run `corpus build` to bring the catalog up to date.")
