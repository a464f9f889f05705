"""`corpus serve`: detecting and tracing over HTTP."""

from typing import Annotated

import typer

from corpus.cli.bars import progress_bars
from corpus.cli.checking_commands import Calibrated, Column, Encoding, PolicyFile
from corpus.cli.detector_commands import AiLabel
from corpus.cli.output import note
from corpus.cli.trace_command import REFERENCE_HELP, CopiesOnly, CrossEncoder, Translations
from corpus.errors import require
from corpus.service.service_limits import KEY_VARIABLE, Limits

app = typer.Typer()


@app.command()
def serve(
    detector: Calibrated,
    reference: Annotated[list[str] | None, typer.Option(help=f"Also trace. {REFERENCE_HELP}")] = None,
    host: Annotated[
        str, typer.Option(help=f"Any but a loopback address needs a key in {KEY_VARIABLE}.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    max_megabytes: Annotated[float, typer.Option(min=0.001, help="The largest request.")] = Limits.megabytes,
    max_requests: Annotated[int, typer.Option(min=1, help="The most in hand at once.")] = Limits.concurrency,
    max_seconds: Annotated[
        float, typer.Option(min=0.001, help="The longest that one may take.")
    ] = Limits.seconds,
    copies_only: CopiesOnly = False,
    translations: Translations = False,
    cross_encoder: CrossEncoder = None,
    policy: PolicyFile = None,
    column: Column = "text",
    encoding: Encoding = "utf-8",
    ai_label: AiLabel = None,
) -> None:
    """Answer `detect` and `trace` over HTTP. No text is logged or stored."""
    for module in ("fastapi", "uvicorn", "python_multipart"):
        require(module, "serve", "corpus serve")
    from corpus.service.listening import listen, server_for, service_key, url_of

    key = service_key(host)
    with listen(host, port) as listener:
        from corpus import models, tracing
        from corpus.service.routes import create_service

        with progress_bars() as progress:
            progress.stage("Loading the detector")
            calibrated = models.CalibratedDetector(detector, policy, ai_label)
            # The first text in each language loads its rules, which no request should wait for.
            calibrated.detect_all(["A first text.", "ข้อความแรก"])
            tracer = None
            if reference:
                index = tracing.open_index(
                    reference, translations=translations, column=column, encoding=encoding, progress=progress
                )
                progress.stage("Loading the reference")
                tracer = tracing.Tracer(index, not copies_only, cross_encoder)
                tracer.load_models()
        service = create_service(calibrated, tracer, key, Limits(max_megabytes, max_requests, max_seconds))
        note(f"Listening on {url_of(listener)}. Its page is at /docs. Stop it with Ctrl+C.")
        server_for(service).run([listener])
