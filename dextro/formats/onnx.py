"""An adapter as an ONNX graph, from `rows` to `mapped`: both float32, with any number of rows."""

import math
from typing import Any

import numpy as np

from dextro.adapter import Adapter, tensor_names
from dextro.errors import require
from dextro.kernels.maps import Map, Network

# Old enough for runtimes from 2022 on. It has no Gelu, so that is spelled out.
_OPSET, _IR_VERSION = 17, 8


def encode(adapter: Adapter) -> bytes:
    graph = _Graph()
    rows, length = graph.unit_and_length("rows")
    for index, one in enumerate(adapter.maps):
        rows = graph.mapped(rows, one, index)
    graph.node("Identity", graph.node("Mul", rows, length) if adapter.keeps_lengths else rows)
    return graph.serialized(adapter.input_dims, adapter.output_dims)


class _Graph:
    """Values are known by their names. Each method adds nodes, and returns its result's name."""

    def __init__(self) -> None:
        self._onnx = require("onnx", "onnx")
        self._nodes: list[Any] = []
        self._constants: dict[str, np.ndarray] = {}

    def node(self, kind: str, *inputs: str | float, **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self._constant(repr(one), one) for one in inputs]
        name = f"{kind.lower()}{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(kind, names, [name], name, **attributes))
        return name

    def unit_and_length(self, rows: str) -> tuple[str, str]:
        """Dividing by the largest value first keeps the squares within float32's range."""
        peak = self.node("ReduceMax", self.node("Abs", rows), axes=[1])
        unit, length = self._unit(self._divided(rows, peak))
        return unit, self.node("Mul", length, peak)

    def mapped(self, rows: str, one: Map, index: int) -> str:
        out = rows
        for place, layer in enumerate(one.layers):
            if place and isinstance(one, Network):
                out = self._activated(out, one.activation)
            out = self.node("Gemm", out, *map(self._constant, tensor_names(index, place), layer))
        if isinstance(one, Network):
            moved = self.node("Mul", self._unit(self.node("Add", rows, out))[0], one.share)
            out = self.node("Add", moved, self.node("Mul", rows, 1 - one.share))
        nonzero = self.node("Sign", self.node("ReduceL2", rows, axes=[1]))
        return self.node("Mul", self._unit(out)[0], nonzero)

    def serialized(self, input_dims: int, output_dims: int) -> bytes:
        """The last node's result is the output."""
        onnx, helper = self._onnx, self._onnx.helper
        self._nodes[-1].output[0] = "mapped"
        inputs, outputs = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", dims])]
            for name, dims in (("rows", input_dims), ("mapped", output_dims))
        )
        constants = [onnx.numpy_helper.from_array(one, key) for key, one in self._constants.items()]
        model = helper.make_model(
            helper.make_graph(self._nodes, "adapter", inputs, outputs, constants),
            producer_name="dextro",
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", _OPSET)],
        )
        return model.SerializeToString(deterministic=True)

    def _constant(self, name: str, value: np.ndarray | float) -> str:
        self._constants[name] = np.asarray(value, np.float32)
        return name

    def _unit(self, rows: str) -> tuple[str, str]:
        length = self.node("ReduceL2", rows, axes=[1])
        return self._divided(rows, length), length

    def _divided(self, rows: str, sizes: str) -> str:
        """A zero row is divided by one."""
        return self.node("Div", rows, self.node("Where", self.node("Greater", sizes, 0), sizes, 1))

    def _activated(self, values: str, activation: str) -> str:
        node = self.node
        if activation == "gelu":
            cubed = node("Mul", node("Mul", values, values), values)
            inner = node("Add", values, node("Mul", cubed, 0.044715))
            gate = node("Tanh", node("Mul", inner, math.sqrt(2 / math.pi)))
        elif activation == "gelu_erf":
            gate = node("Erf", node("Div", values, math.sqrt(2)))
        else:
            return node({"relu": "Relu", "tanh": "Tanh"}[activation], values)
        return node("Mul", node("Mul", values, node("Add", gate, 1)), 0.5)
