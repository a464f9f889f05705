"""`corpus tokens`: how well a tokenizer fits each language."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from corpus.cli.output import Json, Notes, note, print_json, print_table, say
from corpus.errors import InputError

app = typer.Typer()


@app.command()
def tokens(
    tokenizer: Annotated[str, typer.Argument(help="A model's hub name or folder.")],
    data: Annotated[
        list[Path] | None,
        typer.Argument(
            help="A release, documents, or tables with a text column. Default: the catalog's texts."
        ),
    ] = None,
    sample: Annotated[int, typer.Option(min=1, help="The most texts to tokenize in each language.")] = 2000,
    as_json: Json = False,
) -> None:
    """Report a tokenizer's tokens per word and unknown rate, by language."""
    import pyarrow as pa

    from corpus.thai import tokenizer_fit

    columns = [column for path in data for column in _texts(path)] if data else [_catalog_texts()]
    texts = pa.chunked_array(
        [chunk for c in columns for chunk in c.cast("large_string").chunks], "large_string"
    )
    fits = tokenizer_fit(_load(tokenizer), texts, sample)
    if not fits:
        raise InputError("There are no words to tokenize. Name a release or files that hold text.")
    unsuitable = [fit.language for fit in fits if not fit.suitable and fit.language != "other"]
    if unsuitable:
        note(
            f"{tokenizer} loses or shatters the text in {', '.join(unsuitable)}. "
            "Train on it with a multilingual model, such as FacebookAI/xlm-roberta-base.",
            "yellow",
        )
    if as_json:
        print_json([asdict(fit) for fit in fits])
    else:
        suitable = [fit.language for fit in fits if fit.suitable]
        say(f"{tokenizer} suits {', '.join(suitable) or 'none of these languages'}.\n", "bold")
        print_table(
            ["language", "texts", "words", "tokens per word", "unknown", "parts of a character", "suitable"],
            map(_row, fits),
        )


def _row(fit: Any) -> list[object]:
    rates = [f"{rate:.1%}" for rate in (fit.unknown_rate, fit.fragment_rate)]
    ratio = round(fit.tokens_per_word, 2)
    return [fit.language, fit.texts, fit.words, ratio, *rates, "yes" if fit.suitable else "no"]


def _catalog_texts() -> Any:
    from corpus.catalog import connect

    with connect(progress=Notes()) as connection:
        table: Any = connection.sql("SELECT text FROM texts ORDER BY id").to_arrow_table()
    return table["text"]


def _texts(path: Path) -> list[Any]:
    import pyarrow as pa

    from corpus.releases.folder import MANIFEST, RELEASES, open_release
    from corpus.schema import SPLITS
    from corpus.sources import read_texts

    if any((folder / MANIFEST).is_file() for folder in (path, RELEASES / path)):
        release = open_release(path)
        return [release.read(split, ["text"])["text"] for split in SPLITS]
    if not path.exists():
        raise InputError(f"There is no release or file {path}.")
    found = list(read_texts(path))
    texts = [named.text for named in found if named.text is not None]
    if found and not texts:
        raise InputError(str(found[0].reason))
    return [pa.chunked_array([texts], pa.large_string())]


def _load(name: str) -> Any:
    from transformers import AutoTokenizer

    from corpus.pretrained import locate

    try:
        return locate(name).load(AutoTokenizer)
    except InputError as error:
        raise InputError(str(error).replace("Cannot load", "Cannot load the tokenizer", 1)) from error
