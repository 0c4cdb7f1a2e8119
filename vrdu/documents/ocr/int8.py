"""The recogniser with its large matrix products in 8-bit integers.

Two thirds of its time goes to 1 x 1 convolutions. ONNX Runtime's own quantiser either wants calibration
pictures or picks a kernel that is slower than floats, so they are rewritten here as plain products.
"""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array

_FEWEST_CHANNELS, _FEWEST_CLASSES = 96, 1000
_CHANNELS_LAST, _CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


def quantised(data: bytes) -> bytes:
    """Weights get a scale for each output. Inputs are scaled as they come, so no line depends on another."""
    model = onnx.load_from_string(data)
    weights = {tensor.name: to_array(tensor) for tensor in model.graph.initializer}
    nodes = list(_rewritten(list(model.graph.node), weights))
    used = {name for node in nodes for name in node.input}
    tensors = [from_array(array, name) for name, array in weights.items() if name in used]
    graph = onnx.helper.make_graph(nodes, "int8", model.graph.input, model.graph.output, tensors)
    model.graph.CopyFrom(graph)
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return model.SerializeToString()


def _rewritten(nodes: list[onnx.NodeProto], weights: dict[str, np.ndarray]) -> Iterator[onnx.NodeProto]:
    """The runtime cancels the transposes between one product and the next."""
    biases = {node.input[0]: node for node in nodes if node.op_type == "Add" and node.input[1] in weights}
    folded = set()
    for node in nodes:
        matrix = weights.get(node.input[1]) if node.op_type in ("Conv", "MatMul") else None
        if matrix is None or node.output[0] not in biases or not _is_large(matrix):
            if node.output[0] not in folded:
                yield node
            continue
        add = biases[node.output[0]]
        source, target, bias = node.input[0], add.output[0], weights[add.input[1]].ravel()
        folded.add(target)
        if node.op_type == "MatMul":
            yield _product(source, matrix, bias, target, weights)
        else:
            yield make_node("Transpose", [source], [f"{target}.in"], perm=_CHANNELS_LAST)
            yield _product(f"{target}.in", matrix[:, :, 0, 0].T, bias, f"{target}.out", weights)
            yield make_node("Transpose", [f"{target}.out"], [target], perm=_CHANNELS_FIRST)


def _is_large(matrix: np.ndarray) -> bool:
    if matrix.ndim == 2:
        return matrix.shape[1] >= _FEWEST_CLASSES
    return matrix.shape[2:] == (1, 1) and min(matrix.shape[:2]) >= _FEWEST_CHANNELS


def _product(
    source: str, matrix: np.ndarray, bias: np.ndarray, target: str, weights: dict[str, np.ndarray]
) -> onnx.NodeProto:
    """`matrix` is (inputs, outputs). What the node needs is added to `weights`."""
    scales = np.maximum(np.abs(matrix).max(axis=0), np.float32(1e-12)) / np.float32(127)
    integers = np.round(matrix / scales).astype(np.int8)
    parts = {"matrix": integers, "scales": scales, "zero": np.zeros((), np.int8), "bias": bias}
    weights.update({f"{target}.{name}": array for name, array in parts.items()})
    inputs = [source, *(f"{target}.{name}" for name in parts)]
    return make_node("DynamicQuantizeMatMul", inputs, [target], domain="com.microsoft")
