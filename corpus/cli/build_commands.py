"""`init` and `build`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corpus.cli.bars import progress_bars
from corpus.cli.output import Json, note, print_entries, print_json, say
from corpus.errors import EngineError

if TYPE_CHECKING:
    from corpus.build import Summary

app = typer.Typer()
_RESUME = "Every reply so far is stored, and the other requests are pending. Run `corpus build` to resume."


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="Where to write corpus.toml.")] = Path(),
    template: Annotated[str, typer.Option(help="starter (small models, on a CPU) or h100.")] = "starter",
) -> None:
    """Write a commented recipe."""
    from corpus.recipe.loading import write_template

    say(f"Wrote {write_template(template, folder)}. Next: `corpus build --dry-run`, then `corpus build`.")


@app.command()
def build(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan; load no model, write nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Build the corpus of corpus.toml, or resume or grow it."""
    from corpus.build import build as run

    try:
        with progress_bars() as progress:
            summary = run(dry_run=dry_run, progress=progress)
    except KeyboardInterrupt:
        note(f"Stopped. {_RESUME}")
        raise
    except EngineError as error:
        raise EngineError(f"{error}\n{_RESUME}") from None
    if as_json:
        print_json(asdict(summary))
    else:
        _print_summary(summary)


def _print_summary(summary: "Summary") -> None:
    print_entries(summary.texts, "Texts so far" if summary.dry_run else "Texts")
    print_entries(summary.rejections, "Rejections")
    print_entries(summary.uneven_strata, "More than 2 points from the requested shares")
    print_entries(summary.calibration, "Human clusters in calibration")
    if summary.dry_run:
        print_entries(summary.pending, "To write (estimated, before retries)")
        requests = sum(entry["requests"] for entry in summary.pending)
        tokens = sum(entry["prompt_tokens"] + entry["completion_tokens"] for entry in summary.pending)
        say(f"A build would make about {requests:,} requests, of {tokens:,} tokens, and retries on top.")
    else:
        say(
            "{groups:,} groups: {four_class:,} with all four classes, {incomplete:,} incomplete.".format(
                **summary.groups
            )
        )
        say(f"This run made {summary.requests:,} requests, of {summary.tokens:,} tokens.")
