"""Storing an ONNX graph's weights in 8 bits."""

from typing import Any, Final

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BLOCK: Final = 64
#: A byte for the weight, and its share of a block's 16-bit scale.
BYTES_A_WEIGHT: Final = 1 + 2 / BLOCK
SMALLEST: Final = 4096


def quantise_weights(model: onnx.ModelProto) -> None:
    """Replace each large float matrix by 8-bit blocks and the nodes that restore it.

    Only standard operators are used, and arithmetic stays in fp32, so every runtime gives the same
    scores. An embedding table is restored after its Gather, a few rows at a time.
    """
    graph = model.graph
    large = [tensor for tensor in graph.initializer if _is_large_matrix(tensor)]
    nodes = list(graph.node)
    for tensor in large:
        name, shape = tensor.name, list(tensor.dims)
        values, scales = _blocks(numpy_helper.to_array(tensor))
        readers = [node for node in nodes if name in node.input]
        graph.initializer.remove(tensor)
        constants = {"values": values, "scales": scales}
        if all(_gathers_rows(node, name) for node in readers):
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


def quantise_products(model: onnx.ModelProto, path: str) -> onnx.ModelProto:
    """The graph with its matrix products in integers. `path` is a scratch file."""
    from onnxruntime.quantization import quantize_dynamic

    # With weights of 7 bits, since AVX2's integer product saturates on 8.
    quantize_dynamic(model, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
    return onnx.load(path)


def _is_large_matrix(tensor: TensorProto) -> bool:
    return (
        tensor.data_type == TensorProto.FLOAT and len(tensor.dims) == 2 and np.prod(tensor.dims) >= SMALLEST
    )


def _gathers_rows(node: onnx.NodeProto, name: str) -> bool:
    return node.op_type == "Gather" and node.input[0] == name and not any(a.i for a in node.attribute)


def _blocks(matrix: Any) -> tuple[Any, Any]:
    rows, width = matrix.shape
    blocks = matrix.reshape(rows, -1, BLOCK if width % BLOCK == 0 else width)
    scales = np.maximum(np.abs(blocks).max(axis=2, keepdims=True) / 127, 1e-7).astype(np.float16)
    return np.clip(np.rint(blocks / scales.astype(np.float32)), -127, 127).astype(np.int8), scales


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
