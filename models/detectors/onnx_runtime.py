"""Scoring with an export, on onnxruntime and without torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import pyarrow as pa

from corpus.columns import Integers
from corpus.errors import require
from corpus.models.detectors.detector import EncoderDetector
from corpus.models.detectors.manifest import TOKENIZER, Inputs, Manifest
from corpus.models.detectors.probe_outputs import ProbeDetector
from corpus.models.detectors.windows import (
    CPU_PASS,
    ONE_WINDOW_PASS,
    Window,
    Windower,
    feed,
    like_length,
)
from corpus.parallel import in_parallel

GRAPH: Final = "model.onnx"
DYNAMIC: Final = "int8-dynamic"
#: From so many texts or windows at once, fp32 weights save enough time to be worth their memory.
LARGE_BATCH: Final = 200


class Sessions:
    """A graph on onnxruntime, whose weights stay in 8 bits until it is given a large batch."""

    def __init__(self, model: Path, precision: str | None) -> None:
        require("onnxruntime", "onnx", "Scoring with an export")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self.runtime = f"onnxruntime {onnxruntime.__version__} (cpu, {precision})"
        self._model = model
        self._expanded = precision != "int8"
        self._session = self._open()

    def session(self, batch: int) -> Any:
        if batch >= LARGE_BATCH and not self._expanded:
            self._expanded = True
            self._session = self._open()
        return self._session

    def _open(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = pa.cpu_count()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A pattern keeps a block of memory for each shape of input, and texts have every length.
        options.enable_mem_pattern = False
        # On a CPU the fused kernel is slower than the two that it replaces.
        disabled = ["SkipLayerNormFusion"]
        if not self._expanded:
            disabled.append("ConstantFolding")
        return onnxruntime.InferenceSession(
            self._model, options, ["CPUExecutionProvider"], disabled_optimizers=disabled
        )


class Graph:
    def __init__(self, model: Path, inputs: Inputs, precision: str | None) -> None:
        self.sessions = Sessions(model, precision)
        self.runtime = self.sessions.runtime
        self.pad_id = inputs.pad_id
        # Activations are scaled by their pass's extremes, and a score must not depend on its neighbours.
        self.pass_size = ONE_WINDOW_PASS if precision == DYNAMIC else CPU_PASS

    def run_together(self, windows: Sequence[Window]) -> Any:
        return self.sessions.session(len(windows)).run(None, feed(windows, self.pad_id))[0]

    def run(self, windows: Sequence[Window]) -> list[Any]:
        """Passes run side by side, which keeps every core busy through the parts that one thread does."""
        self.sessions.session(len(windows))
        plan = like_length(windows, self.pass_size)
        results = in_parallel(lambda places: self.run_together([windows[i] for i in places]), plan)
        rows = {
            i: row
            for places, found in zip(plan, results, strict=True)
            for i, row in zip(places, found, strict=True)
        }
        return [rows[place] for place in range(len(windows))]


def open_export(folder: Path, manifest: Manifest) -> EncoderDetector:
    assert manifest.inputs is not None
    graph = Graph(folder / GRAPH, manifest.inputs, manifest.precision)
    windower = Windower.of((folder / TOKENIZER).read_text(encoding="utf-8"), manifest.inputs)
    return EncoderDetector(manifest.model_hash, graph.runtime, manifest.labels, windower, graph.run)


def open_probe_export(folder: Path, manifest: Manifest) -> ProbeDetector:
    sessions = Sessions(folder / GRAPH, manifest.precision)

    def run(texts: Sequence[Integers]) -> list[Any]:
        session = sessions.session(len(texts))
        return list(in_parallel(lambda ids: session.run(None, {"input_ids": ids}), texts))

    return ProbeDetector.of(folder, manifest, sessions.runtime, run)
