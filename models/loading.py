"""Opening any detector by its folder or name. torch is imported only for those that run on it."""

from pathlib import Path
from typing import Final

from corpus.errors import InputError
from corpus.models.config import TFIDF
from corpus.models.detector import Detector
from corpus.models.manifest import MANIFEST, read_manifest

#: Methods that need no training, written `method:model` or `method:model,model`.
ZERO_SHOT: Final = ("gltr", "log-rank", "fast-detectgpt", "binoculars")


def open_detector(model: str | Path, ai_label: str | None = None) -> Detector:
    """A folder of ours, a zero-shot method, or any sequence classifier by folder or hub name."""
    folder = Path(model)
    if (folder / MANIFEST).is_file():
        return _open_folder(folder)
    method, _, names = str(model).partition(":")
    if method in ZERO_SHOT and not folder.exists():
        from corpus.models.zero_shot import open_zero_shot

        return open_zero_shot(method, [name.strip() for name in names.split(",") if name.strip()])
    if method == TFIDF and not folder.exists():
        raise InputError("TF-IDF must be fitted first. Run `corpus train RELEASE --base tfidf --out DIR`.")
    from corpus.models.classifier import open_classifier

    return open_classifier(str(model), ai_label)


def _open_folder(folder: Path) -> Detector:
    manifest = read_manifest(folder)
    if manifest.kind == "onnx":
        from corpus.models.runtime import open_export

        return open_export(folder, manifest)
    if manifest.kind == "tfidf":
        from corpus.models.tfidf import open_tfidf

        return open_tfidf(folder, manifest)
    if manifest.kind == "stack":
        from corpus.models.stack import open_stack

        return open_stack(folder, manifest)
    from corpus.models.network import open_encoder

    return open_encoder(folder, manifest)
