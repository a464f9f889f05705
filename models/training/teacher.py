"""A teacher's logits, computed once and kept on disk."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpus import thai
from corpus.columns import Floats
from corpus.errors import InputError
from corpus.files import replacing
from corpus.models.cache_home import cache_folder
from corpus.models.detectors.detector import TERNARY, Detector, Outputs
from corpus.models.detectors.lookup import open_detector
from corpus.models.detectors.manifest import MANIFEST, read_manifest
from corpus.models.detectors.probe import open_probe
from corpus.models.training.config import Config
from corpus.models.training.precision import learning_dtype
from corpus.records import digest, sha256

FORMAT_VERSION: Final = 1
PART_TEXTS: Final = 1024


def open_teacher(config: Config, labels: tuple[str, ...]) -> "Teacher":
    """The teacher that the settings name, for a student with these labels."""
    cache = config.distillation.cache
    folder = Path(cache).expanduser() if cache else cache_folder() / "teachers"
    return Teacher(_open_for_teaching(config), labels, folder)


def _open_for_teaching(config: Config) -> Detector:
    """A probe reads as it did in its own training, which is quicker and finds the states that it cached."""
    folder = Path(str(config.teacher))
    if (folder / MANIFEST).is_file() and (manifest := read_manifest(folder)).kind == "probe":
        return open_probe(folder, manifest, learning_dtype(config))
    return open_detector(str(config.teacher))


class Teacher:
    """The cache's folder is named for the model hash, which covers revision, tokenizer and window size."""

    def __init__(self, detector: Detector, labels: tuple[str, ...], cache: Path) -> None:
        if detector.labels not in (labels, TERNARY):
            raise InputError(
                f"The teacher's classes are {', '.join(detector.labels) or 'none'}, and the student's are "
                f"{', '.join(labels)}. Choose a teacher that was trained on the same labels."
            )
        self.detector: Detector | None = detector
        self.labels = labels
        self.model_hash = detector.model_hash
        self.folder = cache / f"v{FORMAT_VERSION}" / digest(detector.model_hash, labels, thai.TEXT_RULES)
        self._known: dict[str, list[float]] = {}
        self.reload()

    def reload(self) -> None:
        for part in self.folder.glob("part-*.parquet"):
            table = pq.read_table(part)
            self._known.update(
                zip(table["text_sha256"].to_pylist(), table["logits"].to_pylist(), strict=True)
            )

    def learn(self, texts: Sequence[str]) -> None:
        """Score the texts that the cache lacks, and store them as one part."""
        missing = {key: text for text in texts if (key := sha256(text)) not in self._known}
        if not missing:
            return
        assert self.detector is not None
        outputs = self.detector.predict(list(missing.values()))
        if self.detector.labels != self.labels:
            outputs = Outputs.of_log_odds(outputs.scores)
        logits = np.nan_to_num(np.asarray(outputs.logits)).tolist()
        with replacing(self.folder / f"part-{digest(list(missing))}.parquet") as partial:
            pq.write_table(pa.table({"text_sha256": list(missing), "logits": logits}), partial)
        self._known.update(zip(missing, logits, strict=True))

    def dismiss(self) -> None:
        """Free the model's memory for the student, and read what other processes have added."""
        self.detector = None
        self.reload()

    def logits(self, texts: Sequence[str]) -> Floats:
        return np.array([self._known[sha256(text)] for text in texts])
