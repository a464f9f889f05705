"""`detect` and `score`: a detector's answers and scores for documents, and its predictions for a release."""

import shutil
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corpus.cli.bars import progress_bars
from corpus.cli.detector_commands import MODEL_HELP, AiLabel, RayAddress, RayWorkerCount, ray_settings
from corpus.cli.output import Json, note, print_json, print_table, say
from corpus.errors import InputError
from corpus.progress import Progress

if TYPE_CHECKING:
    import pyarrow as pa

    from corpus.checking.answers import Answer
    from corpus.eval.thresholds.policy import Policy
    from corpus.recipe import Ray
    from corpus.sources import NamedText

app = typer.Typer()

DOCUMENTS_HELP = "Files, folders, patterns or tables; - for standard input."
Calibrated = Annotated[str, typer.Argument(help="A detector with a policy attached.")]
PolicyFile = Annotated[Path | None, typer.Option(help="A policy file, in place of the attached one.")]
Column = Annotated[str, typer.Option(help="The column of a table that holds the text.")]
Encoding = Annotated[str, typer.Option(help="The encoding of text files that have no BOM.")]
Results = Annotated[
    Path | None, typer.Option(help="Write a report (.html) or a table (.csv, .jsonl, .json, .parquet).")
]
SHOWN_ROWS = 200


def read_documents(paths: list[str], column: str, encoding: str, progress: Progress) -> "list[NamedText]":
    """All that `paths` name. Raises InputError if none of it can be read."""
    from corpus.sources import NamedText, document_text, read_texts

    progress.stage("Reading")
    documents = list(read_texts([path for path in paths if path != "-"], column, encoding))
    if "-" in paths:
        documents.insert(0, NamedText("-", document_text(sys.stdin.buffer.read(), "-", encoding)))
    if all(document.text is None for document in documents):
        raise InputError(f"No document could be read. {documents[0].reason}")
    return documents


@app.command()
def detect(
    model: Calibrated,
    documents: Annotated[list[str], typer.Argument(help=DOCUMENTS_HELP)],
    out: Results = None,
    policy: PolicyFile = None,
    column: Column = "text",
    encoding: Encoding = "utf-8",
    ai_label: AiLabel = None,
    as_json: Json = False,
) -> None:
    """Say whether documents carry an AI-like signal."""
    from corpus.checking.answers import answers_table, check_texts
    from corpus.checking.answers_report import answers_page
    from corpus.files import write_text
    from corpus.models.verdicts import CalibratedDetector
    from corpus.reports.spreadsheets import check_results_file, is_report, write_table

    if out is None and len(documents) == 1 and _is_one_document(documents[0], column, encoding):
        return _detect_one(model, documents[0], policy, encoding, ai_label, as_json)
    with progress_bars() as progress:
        if out:
            check_results_file(out, [*files_named(documents), policy])
        texts = read_documents(documents, column, encoding, progress)
        progress.stage("Loading the detector")
        detector = CalibratedDetector(model, policy, ai_label)
        answers = check_texts(detector, texts, progress)
    if out and is_report(out):
        write_text(out, answers_page(answers, detector.policy, Path(model).resolve().name))
    elif out:
        write_table(out, answers_table(answers))
    if as_json:
        return print_json([asdict(answer) for answer in answers])
    if out is None:
        _print_answers(answers)
    _print_summary(answers, detector.policy)
    if out:
        say(f"Wrote {out}.")


def files_named(paths: list[str]) -> list[Path]:
    """The files that a command will read, so that its output takes the place of none."""
    from corpus.sources.files import find_files

    return [file for path in paths if path != "-" for file in find_files(path, Path(), "this folder")]


def _is_one_document(name: str, column: str, encoding: str) -> bool:
    from corpus.sources.batch import column_name
    from corpus.sources.files import File, is_table

    path = Path(name)
    if name == "-" or path.is_fifo():
        return True
    expected = frozenset({column_name(column), "id"})
    return path.is_file() and not is_table(File(path, name, encoding, expected=expected))


def _detect_one(
    model: str, name: str, policy: Path | None, encoding: str, ai_label: str | None, as_json: bool
) -> None:
    from corpus.checking.answers import Answer
    from corpus.models.verdicts import CalibratedDetector
    from corpus.sources import document_text

    text = document_text(sys.stdin.buffer.read() if name == "-" else name, name, encoding)
    detector = CalibratedDetector(model, policy, ai_label)
    answer = Answer.of(name, detector.detect(text), detector.policy)
    if as_json:
        return print_json(asdict(answer))
    say(f"{answer.answer} ({answer.language}, {answer.words:,} words)", "bold")
    for paragraph in filter(
        None, (answer.meaning, answer.coverage, detector.policy.outdated, answer.caution)
    ):
        say(paragraph)
    for sentence in answer.marked or ():
        say(f"  marked: {sentence}")


def _print_answers(answers: "list[Answer]") -> None:
    shown = answers[:SHOWN_ROWS]
    coverages = list(dict.fromkeys(answer.coverage for answer in shown if answer.coverage))
    notes = {coverage: f"[{number}]" for number, coverage in enumerate(coverages, 1)}
    rows = [[one.name, one.answer, one.words, one.reason or notes[one.coverage or ""]] for one in shown]
    print_table(["document", "answer", "words", "note"], rows)
    for coverage, number in notes.items():
        say(f"{number} {coverage}")
    if len(answers) > len(shown):
        note(f"Showing {len(shown)} of {len(answers):,} documents. --out and --json give them all.")
    say()


def _print_summary(answers: "list[Answer]", policy: "Policy") -> None:
    from corpus.checking import wording
    from corpus.checking.answers_report import by_chance

    for (answer, meaning), count in Counter((one.answer, one.meaning) for one in answers).most_common():
        say(f"{count:,} × {answer}. {meaning or ''}".rstrip())
    for paragraph in filter(None, (by_chance(answers, policy), policy.outdated)):
        say(paragraph)
    say(wording.caution(), "bold")


@app.command()
def score(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    inputs: Annotated[list[str], typer.Argument(help=f"A release's folder or name. Or: {DOCUMENTS_HELP}")],
    out: Annotated[
        Path, typer.Option(help="The scores: .parquet, .jsonl, .json or .csv; or .html for documents.")
    ],
    split: Annotated[list[str] | None, typer.Option(help="Score only this split. Repeatable.")] = None,
    column: Column = "text",
    encoding: Encoding = "utf-8",
    ai_label: AiLabel = None,
    ray: RayAddress = None,
    ray_workers: RayWorkerCount = None,
    as_json: Json = False,
) -> None:
    """Score every split of a release but train, or any documents."""
    from corpus.models import scoring
    from corpus.releases.overlap import is_release

    is_for_release = bool(split) or any(map(is_release, inputs))
    if is_for_release and len(inputs) > 1:
        raise InputError(
            "A release is scored alone, and --split is for a release. Name one, or only documents."
        )
    cluster = ray_settings(ray, ray_workers)
    with progress_bars() as progress:
        if is_for_release:
            splits = split or scoring.SCORED_SPLITS
            table = scoring.score(model, inputs[0], out, splits, ai_label, progress, cluster)
        else:
            table = _score_documents(model, inputs, out, column, encoding, ai_label, progress, cluster)
    rows = len(table)
    invalid = table["score"].null_count
    if as_json:
        return print_json({"predictions": out, "rows": rows, "invalid": invalid})
    say(f"Wrote {out}: {rows:,} rows" + (f", of which {invalid:,} could not be scored." if invalid else "."))


def _score_documents(
    model: str,
    paths: list[str],
    out: Path,
    column: str,
    encoding: str,
    ai_label: str | None,
    progress: Progress,
    cluster: "Ray | None",
) -> "pa.Table":
    from corpus.checking.answers_report import scores_page
    from corpus.checking.document_scores import score_texts
    from corpus.files import write_text
    from corpus.models.scoring import open_scorer
    from corpus.reports.spreadsheets import check_results_file, is_report, write_table

    check_results_file(out, files_named(paths))
    documents = read_documents(paths, column, encoding, progress)
    progress.stage("Loading the detector")
    parts = out.with_name(f".{out.name}.parts")
    table = score_texts(open_scorer(model, ai_label, cluster), documents, progress, parts)
    if is_report(out):
        write_text(out, scores_page(table, Path(model).name))
    else:
        write_table(out, table)
    shutil.rmtree(parts)
    return table
