"""Warnings about the make-up of the rows, as sentences: lopsided genres, late humans and contact details."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from corpus.catalog import counts

_NAMED_SOURCES = 5


def class_gaps(rows: pa.Table) -> list[str]:
    """A sentence for each genre that has only humans, or only AI rows, in a train split that has both.

    `rows` needs the columns `split`, `domain`, `source` and `provenance`. A row's genre is its domain, or
    else its source. A detector learns to call the whole of such a genre by the one class that it saw.
    """
    with counts.counting(texts=rows.select(["split", "domain", "source", "provenance"])) as count:
        genres = count("genres")
    if not all(any(entry[side] for entry in genres) for side in ("humans", "ai")):
        return []
    gaps = []
    for entry in genres:
        if not entry["humans"]:
            gaps.append('In train, "{genre}" has AI rows ({ai:,}) and no human.'.format(**entry))
        elif not entry["ai"]:
            gaps.append('In train, "{genre}" has humans ({humans:,}) and no AI row.'.format(**entry))
    return gaps


def late_humans_remark(dates: Sequence[Mapping[str, Any]], cutoff: object) -> str | None:
    """The sentence that names humans dated after the cutoff, from the audit's `dates`. None if there are none."""
    late = [entry for entry in dates if entry["after_cutoff"]]
    if not late:
        return None
    names = [
        '{after_cutoff:,} of {humans:,} in "{source}"'.format(**entry) for entry in late[:_NAMED_SOURCES]
    ]
    if len(late) > _NAMED_SOURCES:
        names.append(f"some in {len(late) - _NAMED_SOURCES:,} more sources")
    return (
        f"Human texts are dated after the cutoff of {cutoff}, so a model may have helped with them: "
        f"{', '.join(names)}. Leave them out with the source's where, or change human_cutoff in [text]."
    )


def contacts_remark(contacts: Sequence[Mapping[str, Any]]) -> str | None:
    """The sentence that counts contact details, from the audit's `contacts`. None if there are none."""
    if not contacts:
        return None
    emails, phones = (sum(entry[kind] for entry in contacts) for kind in ("emails", "phones"))
    sources = list(dict.fromkeys(f'"{entry["source"]}"' for entry in contacts))
    others = " and others" if sources[_NAMED_SOURCES:] else ""
    return (
        f"The texts of {', '.join(sources[:_NAMED_SOURCES])}{others} hold e-mail addresses ({emails:,}) or "
        f"telephone numbers ({phones:,}). To mask them, set mask_contacts = true in the source."
    )


def late_humans(rows: pa.Table, cutoff: object) -> str | None:
    """`late_humans_remark` for rows with `source`, `provenance`, `written_at` and `generated_at`."""
    with counts.counting(texts=rows.select(["source", "provenance", "written_at", "generated_at"])) as count:
        return late_humans_remark(count("dates", str(cutoff)), cutoff)
