"""Commands that calibrate, evaluate and compare detectors."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from corpus.cli.output import Json, note, print_json, print_table, say
from corpus.errors import CheckError, InputError

if TYPE_CHECKING:
    from corpus.eval.thresholds.policy import Policy
    from corpus.reports.page import Table

app = typer.Typer()

Release = Annotated[str, Argument(help="A release's folder, or its name in releases/.")]
Predictions = Annotated[Path, Argument(help="Rows of id and score, as Parquet, JSONL, CSV or JSON.")]
Fpr = Annotated[float, Option(help="The false-positive rate to guarantee.")]
Pool = Annotated[bool, Option("--pool-th-en", help="Give Thai and code-switched text the same thresholds.")]
Split = Annotated[str, Option(help="The split to judge. Each look at test is logged.")]
Labels = Annotated[str, Option(help="The label policy: origin, any_ai, raid or mage.")]
Draws = Annotated[int, Option(help="Bootstrap draws.")]
Seed = Annotated[int, Option(help="The seed of every random choice.")]


@app.command()
def calibrate(
    release: Release,
    predictions: Predictions,
    out: Annotated[Path | None, Option(help="Where to write the policy.")] = None,
    attach: Annotated[Path | None, Option(help="An exported model to put the policy in.")] = None,
    fpr: Fpr = 0.01,
    delta: Annotated[float, Option(help="The chance allowed that a bucket exceeds that rate.")] = 0.05,
    method: Annotated[
        str, Option(help="guaranteed, expected, or a baseline: global or temperature.")
    ] = "guaranteed",
    pool_th_en: Pool = False,
    min_humans: Annotated[int, Option(help="Merge length buckets until each has this many humans.")] = 0,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Fix thresholds on the calibration split's humans."""
    from corpus.eval.thresholds import calibration

    _keep_inputs([predictions], [out])
    policy = calibration.calibrate(
        release,
        predictions,
        fpr=fpr,
        delta=delta,
        method=method,
        pool_th_en=pool_th_en,
        min_humans=min_humans,
        seed=seed,
    )
    if attach:
        note(f"Wrote {calibration.attach(policy, attach)}")
    if out:
        policy.save(out)
    if out or not attach:
        note(f"Wrote {out}" if out else "Nothing was saved. Add --out policy.json to keep the policy.")
    _show_policy(policy, as_json)


@app.command()
def recalibrate(
    model: Annotated[str, Argument(help="A detector's folder, or any model that `corpus score` takes.")],
    texts: Annotated[list[str], Argument(help="Files, folders, patterns or tables that people wrote.")],
    out: Annotated[Path | None, Option(help="Write the policy here, and leave the detector's own.")] = None,
    fpr: Fpr = 0.01,
    column: Annotated[str, Option(help="A table's column of text.")] = "text",
    encoding: Annotated[str, Option(help="The files' encoding, if they have no BOM.")] = "utf-8",
    ai_label: Annotated[
        str | None, Option(help="The label that means AI in someone else's classifier.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fix a detector's thresholds on your own human texts. Its earlier policy is kept beside the new one."""
    from corpus import models
    from corpus.cli.bars import progress_bars
    from corpus.eval.thresholds.calibration import attach
    from corpus.files import check_output

    if out:
        check_output(out, texts)
    elif not Path(model, "detector.json").is_file():
        raise InputError(
            f"{model} is no detector's folder, so it cannot hold a policy. Pass --out policy.json."
        )
    with progress_bars() as progress:
        policy = models.recalibrate(
            model, texts, fpr=fpr, column=column, encoding=encoding, ai_label=ai_label, progress=progress
        )
    if out:
        policy.save(out)
    note(f"Wrote {out or attach(policy, model)}")
    _show_policy(policy, as_json)


@app.command()
def evaluate(
    release: Release,
    predictions: Predictions,
    policy: Annotated[Path, Option(help="A policy file, or an artifact that has one attached.")],
    report: Annotated[Path | None, Option(help="Write an HTML report with plots.")] = None,
    decisions: Annotated[Path | None, Option(help="Write each row's decision as JSON lines.")] = None,
    by: Annotated[
        list[str] | None,
        Option(help="Show slices: source, generator, track, any column, or all. Repeatable."),
    ] = None,
    split: Split = "test",
    labels: Labels = "origin",
    max_fpr: Annotated[float, Option(help="Target: false positives, by row and by cluster.")] = 0.01,
    min_raw_recall: Annotated[float, Option(help="Target: recall on raw AI.")] = 0.92,
    min_rewriter_recall: Annotated[float, Option(help="Target: recall after each rewriter family.")] = 0.80,
    base_rate: Annotated[float, Option(help="The share of AI texts that precision assumes.")] = 0.01,
    resample_calibration: Annotated[
        bool, Option(help="Let intervals cover the thresholds' own error.")
    ] = False,
    sentences: Annotated[bool, Option(help="Judge sentence scores, if there are any.")] = True,
    sentence_threshold: Annotated[float | None, Option(help="Default: 0.5, or 0 for log-odds.")] = None,
    draws: Draws = 1000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure a detector at its policy's thresholds. Exits 1 if a target fails."""
    from corpus.eval import evaluation
    from corpus.eval.display.evaluation_report import write_report
    from corpus.eval.display.findings import opening_tables, tables_by, verdict
    from corpus.eval.results import Targets

    _keep_inputs([predictions, policy, policy / "policy.json"], [report, decisions])
    result = evaluation.evaluate(
        release,
        predictions,
        policy,
        split=split,
        labels=labels,
        targets=Targets(max_fpr, min_raw_recall, min_rewriter_recall),
        base_rate=base_rate,
        draws=draws,
        seed=seed,
        resample_calibration=resample_calibration,
        sentences=sentences,
        sentence_threshold=sentence_threshold,
        decisions=decisions,
        by=[name for name in by or () if name != "all"],
    )
    if report:
        write_report(result, report)
        note(f"Wrote {report}")
    if as_json:
        print_json(result.model_dump())
    else:
        say(verdict(result), "bold")
        for caveat in result.notes:
            say(caveat)
        say()
        _show(opening_tables(result), result.advice)
        _show(tables_by(result, by or ()), [result.scope, result.looks])
        if not (by or report):
            note("For more, add --by source, --by generator, --by all or --report FILE.")
    if not result.passed:
        raise CheckError(verdict(result))


@app.command()
def compare(
    release: Release,
    a: Predictions,
    b: Predictions,
    also_a: Annotated[list[Path] | None, Option(help="A's predictions from another training seed.")] = None,
    also_b: Annotated[list[Path] | None, Option(help="B's predictions from another training seed.")] = None,
    policy_a: Annotated[
        list[Path] | None, Option(help="One for each run of A. Default: calibrate it.")
    ] = None,
    policy_b: Annotated[
        list[Path] | None, Option(help="One for each run of B. Default: calibrate it.")
    ] = None,
    exports: Annotated[
        bool, Option("--exports", help="A and B are one model: judge both by A's policy.")
    ] = False,
    fpr: Fpr = 0.01,
    pool_th_en: Pool = False,
    split: Split = "test",
    labels: Labels = "origin",
    draws: Draws = 1000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Compare two detectors, or two exports of one, on the same rows."""
    from corpus.eval import comparison
    from corpus.eval.display.comparison_tables import comparison_tables

    result = comparison.compare(
        release,
        [a, *(also_a or ())],
        [b, *(also_b or ())],
        policies_a=policy_a or (),
        policies_b=policy_b or (),
        exports=exports,
        fpr=fpr,
        pool_th_en=pool_th_en,
        split=split,
        labels=labels,
        draws=draws,
        seed=seed,
    )
    if as_json:
        print_json(result.model_dump())
    else:
        _show(comparison_tables(result), [*result.notes, result.looks])


@app.command()
def raid(
    data: Annotated[str, Argument(help="A release, or one of RAID's own files.")],
    predictions: Predictions,
    submission: Annotated[Path | None, Option(help="Only write the leaderboard's predictions.json.")] = None,
    source: Annotated[str | None, Option(help="Use one source of the release.")] = None,
    fpr: Annotated[list[float] | None, Option(help="A target rate. Default: 0.05 and 0.01.")] = None,
    as_json: Json = False,
) -> None:
    """Run RAID's protocol, or write its submission file."""
    from corpus.eval.display.comparison_tables import raid_table
    from corpus.eval.raid import TARGETS, evaluate_raid, write_submission

    if submission:
        _keep_inputs([Path(data), predictions], [submission])
        rows = write_submission(data, predictions, submission, source)
        return print_json({"rows": rows}) if as_json else say(f"Wrote {rows:,} scores to {submission}")
    result = evaluate_raid(data, predictions, source=source, targets=fpr or TARGETS)
    return print_json(result.model_dump()) if as_json else _show([raid_table(result)], [result.looks])


def _keep_inputs(inputs: Iterable[Path], outputs: Iterable[Path | None]) -> None:
    from corpus.eval.predictions import with_meta
    from corpus.files import check_output

    read = [file for path in inputs if not path.is_dir() for file in with_meta(path)]
    written = [path for path in outputs if path]
    for path in written:
        check_output(path, read)
        if path.is_dir() or [other.resolve() for other in written].count(path.resolve()) > 1:
            raise InputError(f"{path} is a folder, or another output. Name a new file to write.")


def _show_policy(policy: "Policy", as_json: bool) -> None:
    from corpus.eval.display.result_tables import policy_table

    if as_json:
        print_json(policy.model_dump() | {"scope": policy.scope})
    else:
        _show([policy_table(policy)])


def _show(tables: Iterable["Table"], remarks: Iterable[object] = ()) -> None:
    for table in tables:
        print_table(table.columns, table.rows, table.title)
        if table.caption:
            say(table.caption + "\n")
    for remark in filter(None, remarks):
        say(remark)
