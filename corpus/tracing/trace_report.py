"""Traces as a table, and as one HTML page with the passages side by side."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Final

import pyarrow as pa
from rapidfuzz.distance import LCSseq

from corpus import thai
from corpus.reports.page import Block, Card, Cards, Paragraph, Passage, Passages, Section, Table, render_page
from corpus.thai.points import Span
from corpus.tracing.keyed_text import KeyedText
from corpus.tracing.traces import TRACE_CAUTION, Match, Trace

KIND_NAMES: Final = {
    "copied": "Copied",
    "reworded": "Reworded",
    "common": "Common wording or a quotation, not counted",
}
_SHORTEST_MARK: Final = 3
_COLUMNS: Final = pa.schema(
    {
        "name": pa.string(),
        "share": pa.float64(),
        "reason": pa.string(),
        "source": pa.string(),
        "source_share": pa.float64(),
        "kind": pa.string(),
        "start": pa.int64(),
        "end": pa.int64(),
        "text": pa.string(),
        "source_start": pa.int64(),
        "source_end": pa.int64(),
        "source_text": pa.string(),
        "also_in": pa.list_(pa.string()),
    }
)


def most_matched_first(traces: Sequence[Trace]) -> list[Trace]:
    return sorted(traces, key=lambda trace: -(trace.share or 0))


def traces_table(traces: Sequence[Trace]) -> pa.Table:
    """A row for each match, and one for each document that has none."""
    rows = []
    for trace in traces:
        document = {"name": trace.name, "share": trace.share, "reason": trace.reason}
        shares = {source.name: source.share for source in trace.sources}
        for match in trace.matches:
            rows.append(document | asdict(match) | {"source_share": shares.get(match.source, 0.0)})
        if not trace.matches:
            rows.append(document)
    return pa.Table.from_pylist(rows, _COLUMNS)


def traces_page(traces: Sequence[Trace], searched: str) -> str:
    """The page. `searched` says in a sentence what the documents were compared with."""
    ordered = most_matched_first(traces)
    matched = sum(bool(trace.sources) for trace in traces)
    unread = [[trace.name, trace.reason] for trace in traces if trace.reason]
    cards = [
        Card("With matching passages", f"{matched:,}", tone="warning"),
        Card("With none found", f"{len(traces) - matched - len(unread):,}"),
    ]
    rows = [_overview(trace) for trace in ordered if not trace.reason]
    caption = (
        "A share is the part of the document's characters. A source outside the reference cannot be found."
    )
    summary: list[Block] = [
        Table("Documents", ["Document", "Matched", "Copied", "Reworded", "Main source"], rows, caption)
    ]
    if unread:
        cards.append(Card("Could not be read", f"{len(unread):,}", tone="bad"))
        summary.append(Table("Could not be read", ["Document", "Why"], unread))
    sections = [Section("Summary", [Paragraph(TRACE_CAUTION, "warning"), Cards(cards), *summary])]
    sections += [Section(trace.name, _details(trace)) for trace in ordered if trace.matches]
    return render_page("Sources of passages", searched, sections)


def _overview(trace: Trace) -> list[str]:
    copied = sum(source.copied for source in trace.sources)
    reworded = sum(source.reworded for source in trace.sources)
    main = trace.sources[0].name if trace.sources else ""
    return [trace.name, f"{trace.share:.0%}", f"{copied:.0%}", f"{reworded:.0%}", main]


def _details(trace: Trace) -> list[Block]:
    blocks: list[Block] = []
    if trace.sources:
        rows = [
            [one.name, *(f"{part:.0%}" for part in (one.share, one.copied, one.reworded))]
            for one in trace.sources
        ]
        blocks.append(Table("Sources", ["Source", "Share", "Copied", "Reworded"], rows))
    shown: list[Match] = []
    for match in trace.matches:
        # A copy inside a reworded passage is marked there.
        is_inside = shown and shown[-1].source == match.source and shown[-1].end >= match.end
        if match.also_in or not is_inside:
            shown.append(match)
    return blocks + [_side_by_side(trace.name, match) for match in shown]


def _side_by_side(name: str, match: Match) -> Passages:
    own, theirs = _shared_words(match.text, match.source_text)
    others = f"Also in {', '.join(match.also_in)}" if match.also_in else ""
    sides = [
        Passage(name, "", _pieces(match.text, own), thai.language(match.text)),
        Passage(match.source, others, _pieces(match.source_text, theirs), thai.language(match.source_text)),
    ]
    return Passages(KIND_NAMES[match.kind], sides)


def _shared_words(one: str, other: str) -> tuple[list[Span], list[Span]]:
    """The spans in each text of the runs of words that both have."""
    ours = KeyedText(one)
    theirs = KeyedText(other)
    own_spans = []
    their_spans = []
    for block in LCSseq.opcodes(ours.word_keys(), theirs.word_keys()):
        if block.tag == "equal" and block.src_end - block.src_start >= _SHORTEST_MARK:
            own_spans.append((ours.words[block.src_start, 0], ours.words[block.src_end - 1, 1]))
            their_spans.append((theirs.words[block.dest_start, 0], theirs.words[block.dest_end - 1, 1]))
    return own_spans, their_spans


def _pieces(text: str, marked: list[Span]) -> list[tuple[str, str]]:
    edges = [0, *(edge for span in marked for edge in span), len(text)]
    spans = enumerate(pairwise(edges))
    return [("marked" if number % 2 else "kept", text[start:end]) for number, (start, end) in spans]
