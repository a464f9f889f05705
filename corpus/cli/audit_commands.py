"""`audit`, `report` and `study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from corpus.cli.output import Json, note, print_entries, print_json, say
from corpus.cli.release_commands import ReleaseOrCatalog

if TYPE_CHECKING:
    from corpus.audit.findings import Audit, ProbeResult, Shortcuts

app = typer.Typer()
_SHORTCUT_MEND = (
    "Mend the source with strip, where or its word limits. If you cannot, freeze with --accept-shortcuts."
)


@app.command()
def audit(
    release: ReleaseOrCatalog = None,
    raw: Annotated[bool, typer.Option("--raw", help="Run the shortcut probe on raw_text instead.")] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Add the tables of balance, licences, marks and openings.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Look for leaks, shortcuts and imbalance. Exits 1 on anything that `freeze` would refuse."""
    from corpus.releases import auditing

    found = auditing.audit(release, raw=raw)
    shortcuts = found["shortcuts"]
    if as_json:
        print_json(found)
    else:
        _print_verdict(found)
        if full or not shortcuts["passed"]:
            _print_probes(shortcuts)
        if full:
            _print_balance(found)
        else:
            note("For all the tables, add --full, or run `corpus report`.")
    raise typer.Exit(1 if found["violations"] or not shortcuts["passed"] else 0)


def _print_verdict(found: "Audit") -> None:
    from corpus.audit.balance import contacts_remark, late_humans_remark
    from corpus.audit.shortcuts import probe_remark, unmatched_remark
    from corpus.releases.verification import Violation
    from corpus.reports.remarks import calibration_remark, groups_remark

    shortcuts = found["shortcuts"]
    remarks = [
        shortcuts["unmatched"] and unmatched_remark(shortcuts["unmatched"]),
        *found["class_gaps"],
        late_humans_remark(found["dates"], found["human_cutoff"]),
        contacts_remark(found["contacts"]),
    ]
    warnings = [remark for remark in remarks if remark]
    if found["violations"] or not shortcuts["passed"]:
        say("The audit FAILS: `corpus freeze` would refuse these rows.", "bold red")
    elif warnings:
        say("The audit passes, with warnings.", "bold")
    else:
        say("The audit passes.", "bold")
    for violation in found["violations"]:
        say(Violation(**violation), "red")
    if not found["violations"]:
        say("Leaks: none found.")
    for gap in found["unchecked"]:
        say(f"  Not checked: {gap['reason']}")
    if shortcuts["passed"]:
        say(f"Shortcuts: {probe_remark(shortcuts)}")
    else:
        say(f"Shortcuts: {probe_remark(shortcuts)} The limit is {shortcuts['limit']}.", "red")
        say(f"  {_SHORTCUT_MEND}")
    say(f"Groups: {groups_remark(found['groups'], found['rejections'])}")
    for entry in found["calibration"]:
        say(calibration_remark(entry))
    for warning in warnings:
        say(f"Warning: {warning}", "yellow")
    say()


def _print_balance(found: "Audit") -> None:
    titles = {
        "classes": "split",
        "languages": "language",
        "lengths": "length in words",
        "tracks": "test track",
    }
    for key, title in titles.items():
        print_entries(found["balance"][key], f"By {title}")
    print_entries(found["uneven_strata"], "More than 2 points from the requested shares")
    print_entries(found["licenses"], "Licences")
    late = [entry for entry in found["dates"] if entry["after_cutoff"]]
    print_entries(late, f"Human sources with texts dated after {found['human_cutoff']}")
    print_entries(found["contacts"], "E-mail addresses and telephone numbers")
    print_entries(found["shortcuts"]["marks"], "Texts with a mark, as they arrived and in canonical form")
    print_entries(found["shortcuts"]["openings"], "Shared openings")


def _print_probes(shortcuts: "Shortcuts") -> None:
    pairs = [
        {"classes": " / ".join(entry["classes"])} | _probe(entry) for entry in shortcuts["by_class_pair"]
    ]
    print_entries(pairs, f"Shortcut probe on {shortcuts['column']} (AUROC; 0.5 is chance)")
    sources = [{"source": entry["source"]} | _probe(entry) for entry in shortcuts["by_source"]]
    print_entries(sources, "The same for human / raw_ai, by source")
    examples = [
        {"source": entry["source"]} | feature
        for entry in shortcuts["by_source"]
        for feature in entry["features"]
        if feature["example"]
    ]
    print_entries(examples, "Examples of the features at fault")


def _probe(entry: "ProbeResult") -> dict[str, Any]:
    features = ", ".join(f"{one['feature']} {one['auroc']:.2f}" for one in entry["features"][:4])
    return {
        "auroc": entry["auroc"],
        "low": entry["low"],
        "high": entry["high"],
        "texts": entry["texts"],
        "features at fault": features,
    }


@app.command()
def report(
    release: ReleaseOrCatalog = None,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
) -> None:
    """Write the audit, and more, as one HTML file."""
    from corpus.reports.curator import write_report

    say(f"Wrote {write_report(out, release=release)}.")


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
    usual = results[0]
    strict = next(entry for entry in results if entry["split"] == "the release")
    say(
        f"A detector that scores AUROC {usual['auroc']:.3f} on a random split of the raw text "
        f"scores {strict['auroc']:.3f} on the release's own test split.\n",
        "bold",
    )
    print_entries(results, "TF-IDF and logistic regression, human against AI origin")
    say(
        "low, high: 95% cluster bootstrap. recall, fpr: at a guaranteed 1%, if calibration has enough humans."
    )
    say("leaked: the share of test rows whose cluster is in train too.")
