"""Knowing a source row again by its text, whatever its source is called and wherever it stands in it."""

from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

from corpus.catalog.journal import Journal
from corpus.recipe import Recipe, Source
from corpus.records import Row, digest, sha256

_NOTE = "originals "
#: The keys of a source that decide which text its `raw_text` becomes.
_TRIMMING_KEYS = {"strip", "mask_contacts", "markup"}


class Original(NamedTuple):
    """What the journal knows of a source row that models may work on."""

    #: The name that its paid work is stored under. It never changes.
    identity: str
    text_hash: str
    #: A hash of the text as it arrived, which finds the row again after the text rules have changed.
    raw_hash: str
    #: Its split, unless a holdout decided that; and a hash of the settings under which it got the split.
    split: str | None
    layout: str
    #: The name of its source and a hash of its topic, which tell it from a copy in another source.
    source: str
    topic: str


class Originals:
    """The journal's register of source rows."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._by_text: dict[str, Original] = {}
        self._by_raw: dict[str, Original] = {}
        for number in range(journal.count_notes(_NOTE)):
            self._index(map(Original._make, journal.notes[f"{_NOTE}{number}"]))

    def __bool__(self) -> bool:
        return bool(self._by_text)

    def find(self, text_hash: str, raw_hash: str) -> Original | None:
        return self._by_text.get(text_hash) or self._by_raw.get(raw_hash)

    def register(self, rows: Iterable[Row], recipe: Recipe) -> None:
        """Give each row its `identity`, and note those that are new or have moved.

        A row needs `text_hash`, `raw_hash`, `source`, `topic`, `split` and `forced`.
        """
        layouts = layouts_of(recipe)
        taken = set()
        changed = []
        for row in sorted(rows, key=lambda row: (row["text_hash"] not in self._by_text, row["text_hash"])):
            known = self.find(row["text_hash"], row["raw_hash"])
            if known is None or known.identity in taken:
                known = Original(row["text_hash"], "", "", None, "", "", "")
            row["identity"] = known.identity
            taken.add(known.identity)
            today = known._replace(
                text_hash=row["text_hash"],
                raw_hash=row["raw_hash"],
                source=row["source"],
                topic=digest(row["topic"])[:8],
            )
            if not row["forced"]:
                today = today._replace(split=row["split"], layout=layouts.get(row["source"], ""))
            if today != known:
                changed.append(today)
        if changed:
            self._journal.note(f"{_NOTE}{self._journal.count_notes(_NOTE)}", changed)
            self._index(changed)

    def _index(self, originals: Iterable[Original]) -> None:
        for original in originals:
            self._by_text[original.text_hash] = original
            self._by_raw[original.raw_hash] = original


def kept_split(original: Original, layout: str, paid: Container[str]) -> str | None:
    """The split that a row should stay in. One without paid work is free to move once the shares change."""
    return original.split if original.layout == layout or original.identity in paid else None


def layouts_of(recipe: Recipe) -> dict[str, str]:
    """By source, a hash of the settings that decide its rows' splits."""
    return {
        source.name: digest(recipe.seed, (source.shares or recipe.splits).as_tuple())[:8]
        for source in recipe.sources
    }


def trimming_of(source: Source) -> str:
    """A hash of the settings that cut or mask a source's texts."""
    return digest(source.model_dump(mode="json", include=_TRIMMING_KEYS, exclude_defaults=True))


def with_hashes(row: Row, trimmings: Mapping[str, str]) -> Row:
    """`row` with the two hashes that it is known by, in place of its `raw_text`."""
    raw_text = row.pop("raw_text")
    row["text_hash"] = row["text_sha256"][:20]
    row["raw_hash"] = sha256(trimmings.get(row["source"], "") + raw_text)[:20]
    return row
