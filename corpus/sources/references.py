"""Reading a source only to compare its texts with others."""

from contextlib import suppress

from corpus.errors import InputError
from corpus.recipe import Recipe, Source
from corpus.sources.reading import SourceRows, read_source

_UNREAD = dict.fromkeys(("date", "provenance", "parent", "generator", "rewriter", "method"), "")


def read_references(source: Source, recipe: Recipe) -> SourceRows:
    """Every text, whatever its labels and dates say.

    A build drops different texts that share an id. A comparison must see them, so they go by their hashes.
    """

    def read(columns: dict[str, str]) -> SourceRows:
        return read_source(source.model_copy(update={"role": "benchmark", "columns": columns}), recipe)

    if source.format:
        return read(source.columns)
    with suppress(InputError):  # if the ids were not the cause, the second reading raises it again
        found = read(_UNREAD | source.columns)
        if "id_conflict" not in found.rejections["reason"].unique().to_pylist():
            return found
    return read(_UNREAD | source.columns | {"id": ""})
