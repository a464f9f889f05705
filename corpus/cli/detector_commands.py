"""Commands that train, export and run detectors."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from corpus.cli.bars import is_first_process, progress_bars
from corpus.cli.output import Json, print_json, print_table, say

if TYPE_CHECKING:
    from corpus.recipe import Ray

app = typer.Typer()

Release = Annotated[str, typer.Argument(help="A release's folder or name.")]
Folder = Annotated[Path, typer.Option(help="The folder to write.")]
AiLabel = Annotated[str | None, typer.Option(help="The label that means AI in someone else's classifier.")]
RayAddress = Annotated[
    str | None,
    typer.Option(
        "--ray", metavar="ADDRESS", help="Run the model on this Ray cluster; `local` starts one here."
    ),
]
RayWorkerCount = Annotated[
    int | None, typer.Option(min=1, help="How many workers; one for each GPU, or else for each core.")
]
MODEL_HELP = (
    "A trained or exported folder, a hub classifier, or gltr:LM, log-rank:LM, "
    "fast-detectgpt:LM[,LM] or binoculars:LM,LM."
)


def ray_settings(address: str | None, workers: int | None) -> "Ray | None":
    """What --ray and --ray-workers ask for. Either one turns Ray on."""
    from corpus.recipe import Ray

    if address is None and workers is None:
        return None
    return Ray(address=None if address == "local" else address, workers=workers)


@app.command()
def train(
    release: Release,
    out: Folder,
    base: Annotated[
        str | None, typer.Option(help="An encoder to tune, or tfidf. With --preset frozen, any model.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(help="frozen (the default), small, draftmark, sentences, ...")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings, over the preset's.")] = None,
    teacher: Annotated[str | None, typer.Option(help="A trained detector to distil.")] = None,
    ai_label: AiLabel = None,
    seed: Annotated[int | None, typer.Option(help="Seeds the order, the head and dropout.")] = None,
    max_steps: Annotated[int | None, typer.Option(help="End the schedule after this many steps.")] = None,
    minutes: Annotated[float | None, typer.Option(help="The default detector's time limit; 30.")] = None,
    ray: RayAddress = None,
    ray_workers: RayWorkerCount = None,
    as_json: Json = False,
) -> None:
    """Train a detector. With no option: the best that fits 30 minutes, calibrated. Run it again to resume."""
    from corpus import models

    overrides = {"base": base, "teacher": teacher, "ai_label": ai_label, "seed": seed, "max_steps": max_steps}
    settings = models.load_config(
        config, preset, probe=None if minutes is None else {"minutes": minutes}, **overrides
    )
    with progress_bars() as progress:
        manifest = models.train(release, settings, out, progress, ray_settings(ray, ray_workers))
    if not is_first_process():
        return
    if as_json:
        return print_json(manifest.model_dump())
    if manifest.kind == "probe":
        return _describe_probe(manifest.training, out)
    history = manifest.training["history"]
    best = manifest.training["dev"]
    rows = ([*result.values(), "kept" if result == best else ""] for result in history)
    print_table([*best, ""], rows, "On dev")
    say(f"Wrote {out}, from {manifest.training['train']['rows']:,} rows of train.")


def _describe_probe(record: dict[str, Any], out: Path) -> None:
    say(f"Wrote {out}: AUROC {record['dev']['auroc']:.3f} on {record['dev']['rows']:,} rows of dev.", "bold")
    say(
        f"{record['base']} read {record['rows_read']:,} of the {record['train']['rows']:,} rows of train, "
        f"and the lexical model {record['lexical_rows']:,}."
    )
    _say_what_is_next(out)


def _say_what_is_next(folder: Path) -> None:
    from corpus.eval.thresholds.policy import POLICY_FILE, load_policy

    if (folder / POLICY_FILE).exists():
        say(load_policy(folder).scope)
        say(f"Check a document with: corpus detect {shlex.quote(str(folder))} FILE")
    else:
        say("It has no thresholds yet. Run `corpus score` and `corpus calibrate`, or `corpus recalibrate`.")


@app.command()
def adopt(
    path: Annotated[Path, typer.Argument(help="DraftMark's .safetensors file, or HAT-Bench's folder.")],
    out: Folder,
    base: Annotated[
        str | None, typer.Option(help="The model that it was trained on, if not the usual.")
    ] = None,
    revision: Annotated[str | None, typer.Option(help="That model's pinned revision.")] = None,
    sha256: Annotated[str | None, typer.Option(help="The published hash of the file, or of head.pt.")] = None,
    as_json: Json = False,
) -> None:
    """Turn a published detector's files into a folder that every command takes."""
    from corpus import models

    manifest = models.adopt(path, out, base, revision, sha256)
    if as_json:
        return print_json(manifest.model_dump())
    say(
        "Wrote {out} from {layout}'s layout: {parameters:,} parameters, SHA-256 {sha256}.".format(
            out=out, **manifest.training
        )
    )


@app.command()
def export(
    model: Annotated[Path, typer.Argument(help="A folder that `corpus train` wrote.")],
    out: Folder,
    precision: Annotated[
        str, typer.Option(help="int8; int8-dynamic, which is about twice as fast on a CPU; or fp32.")
    ] = "int8",
    max_megabytes: Annotated[float | None, typer.Option(min=0, help="The size limit; 160 for INT8.")] = None,
    release: Annotated[
        str | None, typer.Option(help="Calibrate the export on its own scores for this release's humans.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a detector as ONNX, with its tokenizer and input rules, and check it against torch."""
    from corpus import models

    with progress_bars() as progress:
        manifest = models.export(model, out, precision, max_megabytes, release, progress)
    if as_json:
        return print_json(manifest.model_dump())
    record = manifest.export
    say(f"Wrote {out}: {record['bytes'] / 1e6:.1f} MB, with logits within {record['parity']:.2g} of torch's.")
    if record["pruned"]:
        say(f"To meet the size limit, the vocabulary was pruned to {record['vocabulary']:,} tokens.")
    _say_what_is_next(out)


@app.command()
def stack(
    release: Release,
    members: Annotated[list[str], typer.Argument(help=f"Two or more. {MODEL_HELP}")],
    out: Folder,
    ai_label: AiLabel = None,
    as_json: Json = False,
) -> None:
    """Fit a logistic stack of detectors on dev. The result is a detector like any other."""
    from corpus import models

    with progress_bars() as progress:
        manifest = models.fit_stack(release, members, out, ai_label, progress)
    if as_json:
        return print_json(manifest.model_dump())
    say(f"Wrote {out}, fitted on {manifest.training['dev_rows']['rows']:,} rows of dev.")


@app.command()
def measure(
    artifact: Annotated[Path, typer.Argument(help="A folder that `corpus export` wrote.")],
    runs: Annotated[int, typer.Option(min=1, help="Timed runs at each length.")] = 20,
    as_json: Json = False,
) -> None:
    """Measure an export's size, cold start, latency and peak memory on this machine."""
    from corpus import models

    found = models.measure_export(artifact, runs)
    if as_json:
        return print_json(asdict(found))
    totals = [[found.megabytes, found.cold_start_seconds, found.peak_megabytes]]
    print_table(["size MB", "cold start s", "peak memory MB"], totals, found.runtime)
    print_table(
        ["words", "p50 ms", "p95 ms"], [[row.words, row.p50_ms, row.p95_ms] for row in found.latencies]
    )
