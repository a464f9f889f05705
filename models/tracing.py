"""A torch network as an ONNX graph, and the windows on which the two must agree."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

import onnx
import torch

from corpus.models import passes
from corpus.models.network import Network
from corpus.models.windows import Window, Windower

OPSET: Final = 20
_PROBE: Final = (
    "The ferry left at 6:40, ten minutes late.",
    "Nobody on the quay seemed to mind; it's rarely on time in winter!",
    "เรือออกจากท่าช้ากว่ากำหนดเล็กน้อย",
    "Could the timetable (revised in 2019) simply be wrong?",
    "ผู้โดยสารตรวจสอบเวลาได้จาก app ของบริษัท",
)


def probe_windows(windower: Windower) -> list[Window]:
    """From one sentence to the longest window there can be, in English and Thai."""
    texts = [" ".join((_PROBE * 40)[:count]) for count in (1, 2, 5, 12, 200)]
    texts.append("word " * windower.budget * 2)
    return [windows[0] for windows in windower.windows(texts)]


def trace(network: Network, windower: Windower) -> onnx.ModelProto:
    """The graph, traced on two short windows of unequal length; every axis of its inputs is free."""
    texts = ["It rained. We left. So did they.", "Go. Now."]
    sample = passes.feed([windows[0] for windows in windower.windows(texts)], network.inputs.pad_id)
    shapes = {
        name: dict.fromkeys(range(array.ndim), torch.export.Dim.DYNAMIC) for name, array in sample.items()
    }
    tensors = {name: torch.from_numpy(array) for name, array in sample.items()}
    with unremarked():
        program = torch.onnx.export(
            network,
            kwargs=tensors,
            dynamic_shapes=shapes,
            output_names=["logits"],
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    graph.ClearField("value_info")
    # The exporter notes a stack trace on each node, with the paths of this machine.
    for part in (graph, *graph.node, *graph.initializer, *graph.input, *graph.output):
        part.ClearField("metadata_props")
    return model


@contextmanager
def unremarked() -> Iterator[None]:
    """Without the exporter's and quantiser's advice, which is for their own users. Parity is our check."""
    earlier = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(earlier)
