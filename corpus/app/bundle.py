"""`corpus app`: every file of the app in one folder, with the service worker that holds their hashes."""

import hashlib
import json
import tomllib
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path, PurePosixPath
from typing import Any, Final

import jinja2

from corpus.app.answer_tables import answer_words
from corpus.app.browser_model import check_runs_in_browser, model_files, model_settings
from corpus.app.libraries import LIBRARIES, library_files
from corpus.app.rule_data import rule_data, sentence_model
from corpus.files import check_new_folder, new_folder
from corpus.models.verdicts import CalibratedDetector
from corpus.progress import SILENT, Progress
from corpus.thai.dictionary import PYTHAINLP_VERSION

SERVICE_WORKER: Final = "service_worker.js"
#: With this policy the browser itself lets no script of the app reach another site.
CONTENT_POLICY: Final = (
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; object-src 'none'; frame-src 'none'; "
    "base-uri 'none'; form-action 'none'"
)
#: The service worker adds these to every file, so a host needs no settings. Threads need the last two.
HEADERS: Final = {
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
}
MEDIA_TYPES: Final = {
    ".bin": "application/octet-stream",
    ".css": "text/css",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript",
    ".json": "application/json",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain; charset=utf-8",
    ".wasm": "application/wasm",
    ".webmanifest": "application/manifest+json",
}
_HERE = Path(__file__).parent
_TEMPLATES = ("index.html", "benchmark.html", "app.webmanifest", "licences.txt")


@dataclass(frozen=True)
class App:
    folder: Path
    model_hash: str
    #: What a visitor downloads, before any compression by the host.
    megabytes: float


def write_app(
    detector: str | Path,
    out: str | Path,
    policy: str | Path | None = None,
    libraries: str | Path | None = None,
    progress: Progress = SILENT,
) -> App:
    """Write a calibrated export as a web app, in the new folder `out`.

    The policy is the one attached to the export, unless `policy` names a file. The JavaScript libraries come
    through npm, unless `libraries` names a folder of their archives.
    """
    check_new_folder(Path(out))
    manifest = check_runs_in_browser(Path(detector))
    calibrated = CalibratedDetector(detector, policy)
    if calibrated.policy.outdated:
        progress.note(calibrated.policy.outdated)
    files = _static_files() | model_files(Path(detector))
    for library in LIBRARIES:
        files |= library_files(library, Path(libraries) if libraries else None, progress)
    settings = model_settings(Path(detector), manifest, calibrated)
    words = _words()
    files["data/words.json"] = _json(words)
    files["data/text_rules.json"] = _json(rule_data())
    reads_sentences = "windows" in settings
    if reads_sentences:
        files["data/thai_sentences.json"] = _json(sentence_model())
    values = {
        "decisions": settings["decisions"],
        "base": manifest.training.get("base"),
        "has_sentence_model": reads_sentences,
    }
    files |= _rendered(words, values)
    settings["release"] = hashlib.sha256(_json([_assets(files), settings])).hexdigest()
    files["data/detector.json"] = _json(settings)
    worker = files.pop(SERVICE_WORKER)
    release = {"headers": HEADERS, "assets": _assets(files)}
    files[SERVICE_WORKER] = b"const RELEASE = " + _json(release) + b";\n\n" + worker
    with new_folder(Path(out)) as folder:
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
    return App(Path(out), manifest.model_hash, sum(map(len, files.values())) / 1e6)


def _static_files() -> dict[str, bytes]:
    folder = _HERE / "static"
    paths = (path for path in sorted(folder.rglob("*")) if path.suffix in MEDIA_TYPES)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _words() -> dict[str, Any]:
    interface = tomllib.loads((_HERE / "interface.toml").read_text(encoding="utf-8"))
    return {tongue: words | answer_words(tongue) for tongue, words in interface.items()}


def _rendered(words: dict[str, Any], values: dict[str, Any]) -> dict[str, bytes]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    environment.globals |= {
        "english": lambda key: reduce(getitem, key.split("."), words["en"]),
        "thai": lambda key: reduce(getitem, key.split("."), words["th"]),
        "content_policy": CONTENT_POLICY,
        "libraries": LIBRARIES,
        "pythainlp": PYTHAINLP_VERSION,
    }
    return {name: environment.get_template(f"{name}.jinja").render(values).encode() for name in _TEMPLATES}


def _assets(files: dict[str, bytes]) -> dict[str, Any]:
    return {
        path: {
            "sha256": hashlib.sha256(content).hexdigest(),
            "bytes": len(content),
            "type": MEDIA_TYPES[PurePosixPath(path).suffix],
        }
        for path, content in files.items()
    }


def _json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
