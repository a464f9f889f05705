"""`init` and `build`."""

from dataclasses import asdict
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any

import typer

from corpus.cli.bars import progress_bars
from corpus.cli.output import Json, counted, note, print_entries, print_json, say
from corpus.errors import CheckError, EngineError

if TYPE_CHECKING:
    from corpus.build import Summary

app = typer.Typer()
_RESUME = "Every reply so far is stored, and the other requests are pending. Run `corpus build` to resume."
_SAMPLE_CHARS = 700


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="Where to write corpus.toml.")] = Path(),
    template: Annotated[
        str, typer.Option(help="starter (small models, on a CPU), api (paid services) or h100.")
    ] = "starter",
) -> None:
    """Write a commented recipe."""
    from corpus.recipe.loading import write_template

    say(f"Wrote {write_template(template, folder)}. Next: `corpus build --dry-run`, then `corpus build`.")


@app.command()
def build(
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run", help="Print the plan, its price and some prompts. Call no model, write nothing."
        ),
    ] = False,
    replace_paid: Annotated[
        bool, typer.Option("--replace-paid", help="Go on although paid rows would be replaced.")
    ] = False,
    forget_release: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Go on without a release that is lost for good.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Build the corpus of corpus.toml, or resume or grow it."""
    from corpus.build import build as run

    try:
        with progress_bars() as progress:
            summary = run(
                dry_run=dry_run,
                replace_paid=replace_paid,
                forget_releases=forget_release or (),
                progress=progress,
            )
    except KeyboardInterrupt:
        note(f"Stopped. {_RESUME}")
        raise
    except EngineError as error:
        raise EngineError(f"{error}\n{_RESUME}") from None
    if as_json:
        print_json(asdict(summary))
    elif dry_run:
        _print_plan(summary)
    else:
        _print_result(summary)
    if not dry_run and summary.lost and not summary.written:
        raise CheckError(
            f"None of the {summary.lost:,} planned texts was accepted. The view `rejections` says why."
        )


def _print_result(summary: "Summary") -> None:
    total = sum(entry["texts"] for entry in summary.texts)
    groups = summary.groups
    say(f"The corpus has {total:,} texts in {groups['groups']:,} groups.", "bold")
    if summary.written or summary.lost:
        accepted = f"Of {summary.written + summary.lost:,} planned texts, {summary.written:,} were accepted"
        if groups["four_class"]:
            accepted += f", and {groups['four_class']:,} groups have all four classes"
        say(f"{accepted}.")
        cost = "" if summary.dollars is None else f", for {_dollars(summary.dollars)}"
        say(f"This run made {counted(summary.requests, 'request')}, of {summary.tokens:,} tokens{cost}.")
    _print_counts(summary, "Texts")


def _print_plan(summary: "Summary") -> None:
    for line in _forecast(summary):
        say(line, "bold")
    _print_counts(summary, "Texts so far")
    print_entries([_shown(entry) for entry in summary.models], "By model")
    print_entries([_shown(entry) for entry in summary.pending], "By step")
    for sample in summary.samples:
        say(f"A prompt of {sample['step']}", "bold")
        if sample["system"]:
            say(indent(f"[system] {sample['system']}", "  "))
        prompt = sample["prompt"]
        if len(prompt) > _SAMPLE_CHARS:
            prompt = f"{prompt[:_SAMPLE_CHARS]} [...]"
        say(indent(prompt, "  ") + "\n")


def _forecast(summary: "Summary") -> list[str]:
    models = summary.models
    if not models:
        return ["A build would make no request."]
    requests = sum(entry["requests"] for entry in models)
    tokens = sum(entry["prompt_tokens"] + entry["completion_tokens"] for entry in models)
    verdict = f"A build would make about {counted(requests, 'request')}, of {tokens:,} tokens"
    priced = [entry["dollars"] for entry in models if entry["dollars"] is not None]
    if priced:
        verdict += f", for {_dollars(sum(priced))}"
    if all(entry["hours"] is not None for entry in models):
        verdict += f", in {_duration(sum(entry['hours'] for entry in models))}"
    lines = [f"{verdict}."]
    if any(entry["hours"] is None for entry in models):
        lines.append("Batches go in several rounds, each of which can take a day.")
    unpriced = [entry["model"] for entry in models if entry["dollars"] is None]
    if unpriced and (priced or summary.budget is not None):
        lines.append(f"No price is known for: {', '.join(unpriced)}.")
    if unseen := [entry["model"] for entry in models if not entry["learnt"]]:
        lines.append(
            f"Retries and reasoning come on top until these have written some texts: {', '.join(unseen)}."
        )
    if summary.budget is not None:
        lines.append(f"The build stops before the project's total passes {_dollars(summary.budget)}.")
    return lines


def _print_counts(summary: "Summary", title: str) -> None:
    from corpus.reports.remarks import calibration_remark

    for entry in summary.calibration:
        say(calibration_remark(entry))
    if summary.late_humans:
        say(summary.late_humans, "yellow")
    say()
    print_entries(summary.texts, title)
    print_entries(_without_zero_columns(summary.rejections), "Rejections")
    print_entries(summary.uneven_strata, "More than 2 points from the requested shares")


def _without_zero_columns(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """So that a plain import has no counts of planned texts and replies."""
    used = {key for entry in entries for key, value in entry.items() if value}
    return [{key: value for key, value in entry.items() if key in used} for entry in entries]


def _shown(entry: dict[str, Any]) -> dict[str, Any]:
    shown = {key.removesuffix("_tokens"): value for key, value in entry.items() if key != "learnt"}
    if entry["dollars"] is not None:
        shown["dollars"] = _dollars(entry["dollars"])
    if entry["hours"] is not None:
        shown["hours"] = round(float(entry["hours"]), 2)
    return shown


def _dollars(amount: float) -> str:
    from corpus.generators.engines.prices import in_dollars

    return in_dollars(amount)


def _duration(hours: float) -> str:
    if hours >= 1.5:
        return f"{hours:,.1f} hours"
    if hours * 60 >= 1.5:
        return f"{hours * 60:.0f} minutes"
    return "a minute or less"
