"""`report` and `study`."""

from pathlib import Path
from typing import Annotated

import typer

from corpus.cli.output import Json, print_entries, print_json, say

app = typer.Typer()


@app.command()
def report(out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html")) -> None:
    """Write the audit, and more, as one HTML file."""
    from corpus.reports.curator import write_report

    say(f"Wrote {write_report(out)}.")


@app.command()
def study(
    release: Annotated[str, typer.Argument(help="A release's name or folder.")],
    seed: Annotated[int, typer.Option(min=0, help="Seeds the random splits.")] = 0,
    as_json: Json = False,
) -> None:
    """Show how much of a detector's score on a random split is leaks and shortcuts."""
    from corpus.models.study import study as run

    results = run(release, seed)
    if as_json:
        return print_json(results)
    print_entries(results, "TF-IDF and logistic regression, human against AI origin")
    say(
        "low, high: 95% cluster bootstrap. recall, fpr: at a guaranteed 1%, if calibration has enough humans."
    )
    say("leaked: the share of test rows whose cluster is in train too.")
