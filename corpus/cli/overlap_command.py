"""`corpus overlap`: near duplicates and excerpts between any two data sets."""

import re
from typing import Annotated, Any

import typer

from corpus.cli.output import Json, counted, note, print_json, print_table, say
from corpus.errors import InputError

app = typer.Typer()

_SHOWN_PAIRS = 10
_SHOWN_CHARACTERS = 240
_Data = Annotated[str, typer.Argument(help="A release, or a data file, glob or folder.")]
_Column = Annotated[str | None, typer.Option(help='The column that holds the text, if not "text".')]


@app.command()
def overlap(
    a: _Data,
    b: _Data,
    containment: Annotated[
        float, typer.Option(min=0.1, max=1, help="How much of the shorter text the longer must hold.")
    ] = 0.4,
    paraphrase_model: Annotated[
        str | None, typer.Option(help="Also match by meaning, with this sentence-embedding model.")
    ] = None,
    paraphrase_cosine: Annotated[float, typer.Option(min=0.01, max=1, help="How close in meaning.")] = 0.95,
    a_column: _Column = None,
    b_column: _Column = None,
    encoding: Annotated[str, typer.Option(help="The encoding of the files.")] = "utf-8",
    limit: Annotated[
        int | None, typer.Option(min=0, help=f"Pairs to list. Default: {_SHOWN_PAIRS}, or all with --json.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find near duplicates and excerpts between two data sets. Exits 1 if there are any."""
    from pydantic import ValidationError

    from corpus.recipe import Similarity
    from corpus.releases.overlap import overlap as find_overlap

    try:
        settings = Similarity(
            containment=containment, paraphrase_model=paraphrase_model, paraphrase_cosine=paraphrase_cosine
        )
        sides = _read(a, a_column, "--a-column", encoding), _read(b, b_column, "--b-column", encoding)
    except ValidationError as error:
        raise InputError(
            f"An option is wrong: {error.errors()[0]['msg'].removeprefix('Value error, ')}"
        ) from error
    found = find_overlap(*sides, settings)
    summary = found.summary()
    if as_json:
        print_json({"summary": summary, "pairs": list(found.details(limit))})
    else:
        pairs = list(found.details(_SHOWN_PAIRS if limit is None else limit))
        _print_summary(summary, len(pairs))
        for pair in pairs:
            _print_pair(pair)
    for side in (found.a, found.b):
        if side.unread:
            note(
                f"{side.name}: {side.unread:,} rows are empty, unreadable or repeats, and were not compared."
            )
    raise typer.Exit(1 if summary["pairs"] else 0)


def _read(path: str, column: str | None, option: str, encoding: str) -> Any:
    """A source's errors give their mends as keys of a recipe, which are options here."""
    from corpus.releases.overlap import read_side

    try:
        return read_side(path, column, encoding)
    except InputError as error:
        message = re.sub(r'columns = \{ text = (".*?") \}', rf"{option} \1", str(error))
        message = message.replace('encoding = "', '--encoding "').replace("to the recipe", "to this folder")
        raise InputError(message.removeprefix(f'source "{path}": ')) from error


def _print_pair(pair: dict[str, Any]) -> None:
    a, b = (
        f"{side['id']} ({side['split']})" if side["split"] else side["id"] for side in (pair["a"], pair["b"])
    )
    measures = [
        f"{name} {pair[name]:.2f}" for name in ("containment", "jaccard", "cosine") if pair[name] is not None
    ]
    say(f"{a} ~ {b}: {', '.join(measures)}", "bold")
    for key in "ab":
        longest = max((passage["text"] for passage in pair[key]["passages"]), key=len, default="")
        if longest:
            say(f"  {key.upper()}: {longest[:_SHOWN_CHARACTERS]}{'…' * (len(longest) > _SHOWN_CHARACTERS)}")


def _print_summary(summary: dict[str, Any], shown: int) -> None:
    pairs = summary["pairs"]
    verdict = f"{counted(pairs, 'matching pair')}." if pairs else "No overlap."
    if 0 < shown < pairs:
        verdict += f" The closest {shown:,} are below; --json lists them all."
    say(f"{verdict}\n", "bold")
    rows = []
    for key in "ab":
        side = summary[key]
        share = side["matched"] / max(side["texts"], 1)
        rows.append([key.upper(), side["name"], side["texts"], side["matched"], f"{share:.1%}"])
    print_table(["", "data", "texts", "matched", "share"], rows)
