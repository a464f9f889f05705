"""Opening any detector by its folder or name. torch is imported only for those that run on it."""

from pathlib import Path
from typing import Final

from corpus.errors import InputError
from corpus.models.detectors.detector import Detector
from corpus.models.detectors.kinds import KINDS, function_at
from corpus.models.detectors.manifest import MANIFEST, read_manifest

#: Methods that need no training, written `method:model` or `method:model,model`.
ZERO_SHOT: Final = ("gltr", "log-rank", "fast-detectgpt", "binoculars")


def open_detector(model: str | Path, ai_label: str | None = None) -> Detector:
    """A folder of ours, a zero-shot method, or any sequence classifier by folder or hub name."""
    folder = Path(model)
    if (folder / MANIFEST).is_file():
        manifest = read_manifest(folder)
        detector: Detector = function_at(KINDS[manifest.kind].opener)(folder, manifest)
        return detector
    method, _, names = str(model).partition(":")
    if method in ZERO_SHOT and not folder.exists():
        from corpus.models.detectors.zero_shot import open_zero_shot

        return open_zero_shot(method, [name.strip() for name in names.split(",") if name.strip()])
    if method == "tfidf" and not folder.exists():
        raise InputError(
            f"{method} must be fitted first. Run `corpus train RELEASE --base {method} --out DIR`."
        )
    from corpus.models.detectors.classifier import open_classifier

    return open_classifier(str(model), ai_label)
