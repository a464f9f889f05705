"""ONNX graphs: tracing a torch network into one, and storing its weights in 8 bits."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from corpus.models.detectors.network import Network
from corpus.models.detectors.windows import (
    Window,
    Windower,
    feed,
)

OPSET: Final = 20
PROBE_SENTENCES: Final = (
    "The ferry left at 6:40, ten minutes late.",
    "Nobody on the quay seemed to mind; it's rarely on time in winter!",
    "เรือออกจากท่าช้ากว่ากำหนดเล็กน้อย",
    "Could the timetable (revised in 2019) simply be wrong?",
    "ผู้โดยสารตรวจสอบเวลาได้จาก app ของบริษัท",
)
SAMPLE_TEXT: Final = " ".join(PROBE_SENTENCES)


def probe_windows(windower: Windower) -> list[Window]:
    """From one sentence to the longest window there can be, in English and Thai."""
    texts = [" ".join((PROBE_SENTENCES * 40)[:count]) for count in (1, 2, 5, 12, 200)]
    texts.append("word " * windower.budget * 2)
    return [windows[0] for windows in windower.windows(texts)]


def trace(network: Network, windower: Windower) -> onnx.ModelProto:
    """The graph, traced on two short windows of unequal length; every axis of its inputs is free."""
    texts = ["It rained. We left. So did they.", "Go. Now."]
    sample = feed([windows[0] for windows in windower.windows(texts)], network.inputs.pad_id)
    return trace_module(
        network, {name: torch.from_numpy(array) for name, array in sample.items()}, ["logits"]
    )


def trace_module(
    module: torch.nn.Module, sample: dict[str, torch.Tensor], outputs: Sequence[str]
) -> onnx.ModelProto:
    shapes = {
        name: dict.fromkeys(range(value.ndim), torch.export.Dim.DYNAMIC) for name, value in sample.items()
    }
    with _unremarked():
        program = torch.onnx.export(
            module,
            kwargs=sample,
            dynamic_shapes=shapes,
            output_names=outputs,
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
def _unremarked() -> Iterator[None]:
    """Without the exporter's advice, which is for its own users. Parity is our check."""
    earlier = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(earlier)


BLOCK: Final = 64
#: A byte for the weight, and its share of a block's 16-bit scale.
BYTES_A_WEIGHT: Final = 1 + 2 / BLOCK
SMALLEST: Final = 4096


#: From a matrix to its 8-bit values and their scales, both in three dimensions; None leaves it as it is.
Rounding = Callable[[Any], tuple[Any, Any] | None]


def block_rounding(matrix: Any) -> tuple[Any, Any]:
    rows, width = matrix.shape
    blocks = matrix.reshape(rows, -1, BLOCK if width % BLOCK == 0 else width)
    scales = np.maximum(np.abs(blocks).max(axis=2, keepdims=True) / 127, 1e-7).astype(np.float16)
    return np.clip(np.rint(blocks / scales.astype(np.float32)), -127, 127).astype(np.int8), scales


def exact_rounding(matrix: Any) -> tuple[Any, Any] | None:
    """For a matrix whose rows, or columns once it is transposed, are whole multiples of a scale already."""
    blocks = matrix[:, None, :]
    for axis in (2, 0):
        scales = np.maximum(np.abs(blocks).max(axis=axis, keepdims=True) / 127, 1e-12)
        multiples = blocks / scales
        if np.abs(multiples - np.rint(multiples)).max() < 1e-3:
            return np.rint(multiples).astype(np.int8), scales
    return None


def quantise_weights(model: onnx.ModelProto, rounding: Rounding = block_rounding) -> None:
    """Replace each large float matrix by 8-bit blocks and the nodes that restore it.

    Only standard operators are used, and arithmetic stays in fp32, so every runtime gives the same
    scores. An embedding table is restored after its Gather, a few rows at a time.
    """
    graph = model.graph
    large = [tensor for tensor in graph.initializer if is_large_matrix(tensor)]
    nodes = list(graph.node)
    for tensor in large:
        name = tensor.name
        shape = list(tensor.dims)
        if (rounded := rounding(numpy_helper.to_array(tensor))) is None:
            continue
        values, scales = rounded
        readers = [node for node in nodes if name in node.input]
        graph.initializer.remove(tensor)
        constants = {"values": values, "scales": scales}
        if len(scales) == len(values) and all(_gathers_rows(node, name) for node in readers):
            for node in readers:
                place = nodes.index(node)
                nodes[place : place + 1] = _restored_rows(name, node.input[1], node.output[0])
            constants["width"] = np.array(shape[1:], np.int64)
        else:
            nodes[:0] = _restored(f"{name}.values", f"{name}.scales", f"{name}.shape", name)
            constants["shape"] = np.array(shape, np.int64)
        graph.initializer.extend(numpy_helper.from_array(v, f"{name}.{key}") for key, v in constants.items())
    graph.ClearField("node")
    graph.node.extend(nodes)


def count_int8(model: onnx.ModelProto) -> int:
    return sum(t.data_type == TensorProto.INT8 and len(t.dims) > 1 for t in model.graph.initializer)


def is_large_matrix(tensor: TensorProto) -> bool:
    return (
        tensor.data_type == TensorProto.FLOAT and len(tensor.dims) == 2 and np.prod(tensor.dims) >= SMALLEST
    )


def _gathers_rows(node: onnx.NodeProto, name: str) -> bool:
    return node.op_type == "Gather" and node.input[0] == name and not any(a.i for a in node.attribute)


def _restored(values: str, scales: str, shape: str, output: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Cast", [values], [f"{output}.a"], to=TensorProto.FLOAT),
        helper.make_node("Cast", [scales], [f"{output}.b"], to=TensorProto.FLOAT),
        helper.make_node("Mul", [f"{output}.a", f"{output}.b"], [f"{output}.blocks"]),
        helper.make_node("Reshape", [f"{output}.blocks", shape], [output]),
    ]


def _restored_rows(table: str, ids: str, output: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Gather", [f"{table}.values", ids], [f"{output}.values"]),
        helper.make_node("Gather", [f"{table}.scales", ids], [f"{output}.scales"]),
        helper.make_node("Shape", [ids], [f"{output}.rows"]),
        helper.make_node("Concat", [f"{output}.rows", f"{table}.width"], [f"{output}.shape"], axis=0),
        *_restored(f"{output}.values", f"{output}.scales", f"{output}.shape", output),
    ]
