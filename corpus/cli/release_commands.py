"""`freeze`, `verify`, `diff` and `fill`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import corpus
from corpus.cli.output import Json, Notes, print_entries, print_json, say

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
    from corpus.releases.coverage import INVARIANTS

    result = corpus.verify(release)
    if as_json:
        print_json({"ok": result.ok, "statuses": result.statuses} | asdict(result))
    else:
        for number, status in result.statuses.items():
            say(f"{status:<14} {number}. {INVARIANTS[number]}", _STYLES.get(status))
            for gap in result.unchecked:
                if gap.invariant == number:
                    say(f"{'':<17} {gap.reason}")
        for violation in result.violations:
            say(violation)
        say(f"Read {result.texts:,} rows.")
    raise typer.Exit(0 if result.ok else 1)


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
        print_entries(found["added"], "Added")
        print_entries(found["removed"], "Removed")
        print_entries(found["corrected"], "Corrected")
        added, removed = (sum(entry["texts"] for entry in found[key]) for key in ("added", "removed"))
        say(
            f"{found['old']} to {found['new']}: {added:,} added, {removed:,} removed, {found['shared']:,} in both."
        )
        moved = len(found["moved"])
        changed = len(found["changed"])
        say(f"Of those in both: {moved:,} moved, {changed:,} changed, {found['new_track']:,} on a new track.")
        for key in ("moved", "changed", "recipe_changes"):
            if found[key]:
                say(f"{key.replace('_', ' ').capitalize()}: {', '.join(found[key][:20])}")
    raise typer.Exit(1 if found["moved"] or found["changed"] else 0)


@app.command()
def fill(
    release: Annotated[str, typer.Argument(help="A release that was frozen --without-text.")],
    out: Annotated[Path, typer.Option(help="The folder for the filled copy.")],
) -> None:
    """Fill a release's withheld text from the sources in corpus.toml, and verify it."""
    say(f"Wrote and verified {corpus.fill(release, out).path}.")
