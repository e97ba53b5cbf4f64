"""DeBERTa-v3 as an ONNX graph, written from its weights so that neither torch nor an export is needed.

The graph takes one unpadded pair, so it has no mask. Word embeddings are looked up outside it, which
keeps their table (half the model) out of memory.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from providers.local.weights import Floats, Weights

_BLOCK = 128


def build_graph(weights: Weights, config: dict[str, Any], *, quantised: bool) -> bytes:
    return _Builder(weights, config, quantised).build()


class _Builder:
    def __init__(self, weights: Weights, config: dict[str, Any], quantised: bool) -> None:
        self._weights = weights
        self._quantised = quantised
        self._layers: int = config["num_hidden_layers"]
        self._width: int = config["hidden_size"]
        self._heads: int = config["num_attention_heads"]
        self._head_size = self._width // self._heads
        self._epsilon: float = config["layer_norm_eps"]
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self) -> bytes:
        positions = self._relative_positions()
        x = self._layer_norm("embeddings", "deberta.embeddings.LayerNorm")
        for index in range(self._layers):
            layer = f"deberta.encoder.layer.{index}"
            attended = self._attention(x, f"{layer}.attention.self", positions)
            if index == self._layers - 1:  # only the first token reaches the classifier
                attended, x = (self._op("Gather", rows, self._integers(0)) for rows in (attended, x))
            x = self._add_and_norm(attended, x, f"{layer}.attention.output")
            hidden = self._op("Gelu", self._linear(x, f"{layer}.intermediate.dense", self._quantised))
            x = self._add_and_norm(hidden, x, f"{layer}.output")
        logits = self._linear(self._op("Gelu", self._linear(x, "pooler.dense")), "classifier")

        tensor = helper.make_tensor_value_info
        inputs = [
            tensor("embeddings", TensorProto.FLOAT, ["length", self._width]),
            tensor("content_to_position", TensorProto.INT64, [self._heads, "length", "length"]),
            tensor("position_to_content", TensorProto.INT64, [self._heads, "length", "length"]),
            tensor("first_position", TensorProto.INT64, [1]),
            tensor("end_position", TensorProto.INT64, [1]),
        ]
        outputs = [tensor(logits, TensorProto.FLOAT, [1, "labels"])]
        graph = helper.make_graph(self._nodes, "deberta", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())

    def _attention(self, x: str, name: str, positions: Floats) -> str:
        query, key, value = (
            self._split_heads(self._linear(x, f"{name}.{part}_proj", self._quantised))
            for part in ("query", "key", "value")
        )
        by_key = self._position_scores(query, f"{name}.key_proj", positions, "content_to_position")
        by_query = self._position_scores(key, f"{name}.query_proj", positions, "position_to_content")
        scores = self._op("MatMul", query, self._op("Transpose", key, perm=[0, 2, 1]))
        scores = self._op("Sum", scores, by_key, self._op("Transpose", by_query, perm=[0, 2, 1]))
        scale = self._constant(np.array((3 * self._head_size) ** -0.5, dtype=np.float32))
        attended = self._op("MatMul", self._op("Softmax", self._op("Mul", scores, scale)), value)
        merged = self._op("Transpose", attended, perm=[1, 0, 2])
        return self._op("Reshape", merged, self._integers(-1, self._width))

    def _position_scores(self, content: str, projection: str, positions: Floats, indexes: str) -> str:
        projected = positions @ self._weights[f"{projection}.weight"].T + self._weights[f"{projection}.bias"]
        table = self._constant(projected.reshape(-1, self._heads, self._head_size).transpose(1, 2, 0))
        in_use = self._op("Slice", table, "first_position", "end_position", self._integers(2))
        return self._op("GatherElements", self._op("MatMul", content, in_use), indexes, axis=2)

    def _relative_positions(self) -> Floats:
        table = self._weights["deberta.encoder.rel_embeddings.weight"]
        centred = table - table.mean(-1, keepdims=True)
        normal = centred / np.sqrt(table.var(-1, keepdims=True) + self._epsilon)
        norm = "deberta.encoder.LayerNorm"
        scaled: Floats = normal * self._weights[f"{norm}.weight"] + self._weights[f"{norm}.bias"]
        return scaled

    def _split_heads(self, x: str) -> str:
        split = self._op("Reshape", x, self._integers(-1, self._heads, self._head_size))
        return self._op("Transpose", split, perm=[1, 0, 2])

    def _add_and_norm(self, x: str, residual: str, name: str) -> str:
        projected = self._linear(x, f"{name}.dense", self._quantised)
        return self._layer_norm(self._op("Add", projected, residual), f"{name}.LayerNorm")

    def _layer_norm(self, x: str, name: str) -> str:
        scale, bias = (self._constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        return self._op("LayerNormalization", x, scale, bias, epsilon=self._epsilon)

    def _linear(self, x: str, name: str, quantised: bool = False) -> str:
        weight = self._weights[f"{name}.weight"]
        product = self._quantised_product(x, weight) if quantised else self._op("MatMul", x, self._constant(weight.T))
        return self._op("Add", product, self._constant(self._weights[f"{name}.bias"]))

    def _quantised_product(self, x: str, weight: Floats) -> str:
        # Eight bits by blocks keeps the model's answers; ordinary dynamic int8 is faster but changes them.
        outputs, inputs = weight.shape
        blocks = weight.reshape(outputs, -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(-1), 1e-12) / 127
        codes = (np.round(blocks / scales[..., None]) + 128).astype(np.uint8)
        layout = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        operands = (x, self._constant(codes), self._constant(scales.ravel()))
        return self._op("MatMulNBits", *operands, domain="com.microsoft", **layout)

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def _integers(self, *values: int) -> str:
        return self._constant(np.array(values, dtype=np.int64))

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name
