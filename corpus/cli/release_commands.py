"""`freeze`, `verify`, `diff` and `fill`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import corpus
from corpus.cli.output import Json, Notes, counted, print_entries, print_json, say

if TYPE_CHECKING:
    from corpus.releases.verification import Verification

app = typer.Typer()
_STYLES = {"FAILED": "red", "partly checked": "yellow", "not checked": "yellow"}
ReleaseOrCatalog = Annotated[
    str | None, typer.Argument(help="A release's name or folder. Default: the catalog.")
]


@app.command()
def freeze(
    name: Annotated[str, typer.Argument(help="The release's name, such as v1.")],
    accept_shortcuts: Annotated[
        bool,
        typer.Option("--accept-shortcuts", help="Freeze despite the shortcut probe, and say so in the card."),
    ] = False,
    complete_groups: Annotated[
        bool, typer.Option("--complete-groups", help="Leave out the groups that lost a class.")
    ] = False,
    exclude_license: Annotated[
        list[str] | None,
        typer.Option(help="Leave out rows whose licence is non-commercial, or unknown. Repeatable."),
    ] = None,
    without_text: Annotated[
        bool, typer.Option("--without-text", help="Withhold the sources' text; `corpus fill` restores it.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write a verified release to releases/NAME."""
    release = corpus.freeze(
        name,
        accept_shortcuts=accept_shortcuts,
        complete_groups=complete_groups,
        exclude_licenses=exclude_license or (),
        without_text=without_text,
        progress=Notes(),
    )
    counts = release.manifest["counts"]
    if as_json:
        return print_json({"path": release.path, "sha256": release.sha256, "counts": counts})
    say(f"Froze {release.path}: " + ", ".join(f"{count:,} {split}" for split, count in counts.items()) + ".")


@app.command()
def verify(release: ReleaseOrCatalog = None, as_json: Json = False) -> None:
    """Prove the invariants from the stored rows, and say what could not be checked."""
    result = corpus.verify(release)
    if as_json:
        print_json({"ok": result.ok, "statuses": result.statuses} | asdict(result))
    else:
        _print_verification(result, release or "The catalog")
    raise typer.Exit(0 if result.ok else 1)


def _print_verification(result: "Verification", name: str) -> None:
    from corpus.releases.coverage import INVARIANTS

    rows = counted(result.texts, "row")
    if not result.ok:
        say(f"{name} FAILS: {counted(len(result.violations), 'fault')} in {rows}.", "bold red")
    elif result.unchecked:
        say(f"{name} passes every check that its {rows} allow.", "bold")
    else:
        say(f"{name} passes every check, on {rows}.", "bold")
    for violation in result.violations:
        say(violation)
    say()
    for number, status in result.statuses.items():
        say(f"{status:<14} {number}. {INVARIANTS[number]}", _STYLES.get(status))
        for gap in result.unchecked:
            if gap.invariant == number:
                say(f"{'':<17} {gap.reason}")


@app.command()
def diff(
    old: Annotated[str | None, typer.Argument(help="Default: the last release but one.")] = None,
    new: Annotated[str | None, typer.Argument(help="Default: the last release.")] = None,
    as_json: Json = False,
) -> None:
    """Compare two releases. Exits 1 if a row that they share has moved or changed."""
    found = corpus.diff(old, new)
    if as_json:
        print_json(found)
    else:
        _print_difference(found)
    raise typer.Exit(1 if found["moved"] or found["changed"] else 0)


def _print_difference(found: dict[str, Any]) -> None:
    added = sum(entry["texts"] for entry in found["added"])
    removed = sum(entry["texts"] for entry in found["removed"])
    change = f"{found['old']} to {found['new']}: {added:,} added, {removed:,} removed, {found['shared']:,} in both."
    if found["moved"] or found["changed"]:
        moved = len(found["moved"])
        changed = len(found["changed"])
        say(f"The comparison FAILS: frozen rows have moved ({moved:,}) or changed ({changed:,}).", "bold red")
        say(change)
    else:
        say(f"{change} No frozen row moved or changed.", "bold")
    if found["new_track"]:
        say(f"On a new track, since train has changed: {counted(found['new_track'], 'test row')}.")
    for key in ("moved", "changed", "recipe_changes"):
        if found[key]:
            say(f"{key.replace('_', ' ').capitalize()}: {', '.join(found[key][:20])}")
    say()
    print_entries(found["added"], "Added")
    print_entries(found["removed"], "Removed")
    print_entries(found["corrected"], "Corrected")


@app.command()
def fill(
    release: Annotated[str, typer.Argument(help="A release that was frozen --without-text.")],
    out: Annotated[Path, typer.Option(help="The folder for the filled copy.")],
) -> None:
    """Fill a release's withheld text from the sources in corpus.toml, and verify it."""
    say(f"Wrote and verified {corpus.fill(release, out).path}.")
