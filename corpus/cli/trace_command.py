"""`corpus trace`: where a document's passages come from."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corpus.cli.bars import progress_bars
from corpus.cli.checking_commands import (
    DOCUMENTS_HELP,
    SHOWN_ROWS,
    Column,
    Encoding,
    Results,
    files_named,
    read_documents,
)
from corpus.cli.output import Json, note, print_json, print_table, say
from corpus.errors import InputError

if TYPE_CHECKING:
    from corpus.tracing.traces import Trace

app = typer.Typer()

REFERENCE_HELP = "A release, catalog, index, folder, table or pattern. Repeatable."
CopiesOnly = Annotated[bool, typer.Option("--copies-only", help="Look for no rewording, and load no model.")]
Translations = Annotated[
    bool,
    typer.Option(
        "--translations", help="Embed the whole reference, to find translations too. Slow on a CPU."
    ),
]
CrossEncoder = Annotated[
    str | None, typer.Option(help="A model that gives a second opinion on doubtful rewordings in English.")
]
_SHOWN_DOCUMENTS = 10
_SHOWN_MATCHES = 5
_SHOWN_CHARACTERS = 400


@app.command()
def trace(
    documents: Annotated[list[str] | None, typer.Argument(help=DOCUMENTS_HELP)] = None,
    references: Annotated[
        list[str] | None, typer.Option("--in", help=f"{REFERENCE_HELP} Default: the documents themselves.")
    ] = None,
    index: Annotated[
        Path | None, typer.Option(help="Keep the index in this folder, adding each --in to what it holds.")
    ] = None,
    out: Results = None,
    copies_only: CopiesOnly = False,
    translations: Translations = False,
    cross_encoder: CrossEncoder = None,
    column: Column = "text",
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Find the sources of documents' copied and reworded passages."""
    if not documents and (out or not (references and index)):
        raise InputError(
            "Name the documents to trace. To only build an index, give --in and --index, and no --out."
        )
    from corpus import tracing
    from corpus.reports.spreadsheets import check_results_file

    with progress_bars() as progress:
        if out:
            check_results_file(
                out, [*files_named(documents or []), *_reference_files(references or []), index]
            )
        texts = read_documents(documents, column, encoding, progress) if documents else []
        if references or index:
            found = tracing.open_index(
                references or [],
                index,
                translations=translations,
                column=column,
                encoding=encoding,
                progress=progress,
            )
            searched = f"Compared with the {len(found.rows):,} texts of the reference."
        else:
            readable = [(one.name, one.text) for one in texts if one.text is not None]
            if len(readable) < 2:
                raise InputError("One document has no other to be compared with. Name a reference with --in.")
            found = tracing.index_in_memory(readable, translations=translations, progress=progress)
            searched = f"The {len(readable):,} documents were compared with each other."
        if texts:
            progress.stage("Loading the reference")
            tracer = tracing.Tracer(found, not copies_only, cross_encoder)
            traces = tracer.trace_texts(texts, progress)
    if texts:
        _report(traces, searched + (" Rewording was not looked for." if copies_only else ""), out, as_json)
    elif as_json:
        print_json({"index": index, "texts": len(found.rows)})
    else:
        say(f"The index {index} holds {len(found.rows):,} texts.")


def _reference_files(references: list[str]) -> list[Path]:
    from corpus.releases.overlap import is_release

    return files_named([reference for reference in references if not is_release(reference)])


def _report(traces: "list[Trace]", searched: str, out: Path | None, as_json: bool) -> None:
    from corpus.files import write_text
    from corpus.reports.spreadsheets import is_report, write_table
    from corpus.tracing.trace_report import most_matched_first, traces_page, traces_table
    from corpus.tracing.traces import TRACE_CAUTION

    if out and is_report(out):
        write_text(out, traces_page(traces, searched))
    elif out:
        write_table(out, traces_table(traces))
    if as_json:
        return print_json([asdict(one) for one in traces])
    matched = [one for one in most_matched_first(traces) if one.sources]
    if out is None:
        _print_passages(matched)
    rows = [
        [one.name, source.name, *_percents(source.copied, source.reworded)]
        for one in matched
        for source in one.sources
    ]
    if rows:
        print_table(["document", "source", "copied", "reworded"], rows[:SHOWN_ROWS])
    unread = [one.reason for one in traces if one.reason]
    for reason in unread[:SHOWN_ROWS]:
        say(f"Not read: {reason}")
    if max(len(rows), len(unread)) > SHOWN_ROWS:
        note(f"Only {SHOWN_ROWS} rows are shown. --out and --json give them all.")
    say(
        f"{searched} Documents with matching passages: {len(matched):,} of {len(traces) - len(unread):,}.",
        "bold",
    )
    if matched:
        say(TRACE_CAUTION)
    if out:
        say(f"Wrote {out}.")


def _percents(*shares: float) -> list[str]:
    return [f"{share:.0%}" for share in shares]


def _print_passages(traces: "list[Trace]") -> None:
    is_cut = len(traces) > _SHOWN_DOCUMENTS
    for one in traces[:_SHOWN_DOCUMENTS]:
        matches = [match for match in one.matches if match.kind != "common"]
        is_cut |= len(matches) > _SHOWN_MATCHES
        rows = [
            [match.kind, _shortened(match.text), f"{match.source}: {_shortened(match.source_text)}"]
            for match in matches[:_SHOWN_MATCHES]
        ]
        print_table(["", "in the document", "in the source"], rows, f"{one.name}: {one.share:.0%} matches")
    if is_cut:
        note("Only some passages are shown. --out report.html has them all.")


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
