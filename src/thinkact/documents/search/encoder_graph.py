"""A BERT or RoBERTa encoder's safetensors as an ONNX graph with 8-bit weights.

The graph reads one text at a time. So nothing is padded, and a text's numbers never depend on its neighbours.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_CONTRIB = "com.microsoft"
_CONTRIB_OPERATORS = ("DynamicQuantizeMatMul", "MultiHeadAttention", "SkipLayerNormalization", "BiasGelu")
# Without VNNI, x86 adds pairs of products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63
_HEADS = (("pooler.dense", "classifier"), ("classifier.dense", "classifier.out_proj"))


def encoder_graph(folder: Path) -> ModelProto:
    """Build a graph from `ids` and `types` to a classifier's score, or else to the mean of the states."""
    config = json.loads((folder / "config.json").read_bytes())
    graph = _Graph(load_file(folder / "model.safetensors"), config["layer_norm_eps"])
    first = config["pad_token_id"] + 1 if config["model_type"] in ("roberta", "xlm-roberta") else 0
    places = graph.node("Slice", graph.weights["embeddings.position_embeddings.weight"][None, first:], [0],
                        graph.node("Shape", "ids", start=1), [1])  # fmt: skip
    types = graph.node("Gather", graph.weights["embeddings.token_type_embeddings.weight"], "types")
    states = graph.normalised("embeddings", graph.words(), graph.node("Add", places, types))
    for number in range(config["num_hidden_layers"]):
        states = graph.layer(f"encoder.layer.{number}", states, config["num_attention_heads"])
    for pooler, classifier in _HEADS:
        if f"{classifier}.weight" in graph.weights:
            pooled = graph.node("Tanh", graph.exact(pooler, graph.node("Gather", states, 0, axis=1)))
            return graph.finished(graph.exact(classifier, pooled))
    return graph.finished(graph.node("ReduceMean", states, axes=[1], keepdims=0))


def _quantised(rows: NDArray[Any], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.maximum(np.maximum(rows.max(axis=1), -rows.min(axis=1)), 1e-9) / largest
    rows /= scales[:, None]  # in place, since a vocabulary can take hundreds of megabytes
    return rows.round(out=rows).astype(np.int8), scales.astype(np.float32)


class _Graph:
    def __init__(self, weights: dict[str, NDArray[Any]], epsilon: float) -> None:
        self.weights = {name.removeprefix("bert.").removeprefix("roberta."): w for name, w in weights.items()}
        self._epsilon = epsilon
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return its name. An input is another node's name, or else a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output, domain = f"node{len(self._nodes)}", _CONTRIB if operator in _CONTRIB_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def words(self) -> str:
        table, scales = _quantised(self.weights["embeddings.word_embeddings.weight"], 127)
        rows = self.node("Cast", self.node("Gather", table, "ids"), to=TensorProto.FLOAT)
        return self.node("Mul", rows, self.node("Gather", scales[:, None], "ids"))

    def layer(self, name: str, states: str, heads: int) -> str:
        parts = [self._linear(f"{name}.attention.self.{part}", states) for part in ("query", "key", "value")]
        attended = self.node("MultiHeadAttention", *parts, num_heads=heads)
        mixed = self._linear(f"{name}.attention.output.dense", attended)
        states = self.normalised(f"{name}.attention.output", mixed, states)
        wide = self._product(f"{name}.intermediate.dense", states)
        wide = self.node("BiasGelu", wide, self.weights[f"{name}.intermediate.dense.bias"])
        return self.normalised(f"{name}.output", self._linear(f"{name}.output.dense", wide), states)

    def normalised(self, name: str, first: str, second: str) -> str:
        scale, shift = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.node("SkipLayerNormalization", first, second, scale, shift, epsilon=self._epsilon)

    def exact(self, name: str, vector: str) -> str:
        return self.node(
            "Gemm", vector, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], transB=1
        )

    def finished(self, output: str) -> ModelProto:
        inputs = [
            helper.make_tensor_value_info(n, TensorProto.INT64, [1, "length"]) for n in ("ids", "types")
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, None])]
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=9)

    def _linear(self, name: str, states: str) -> str:
        return self._product(name, states, "", self.weights[f"{name}.bias"])

    def _product(self, name: str, states: str, *zero_and_bias: Any) -> str:
        matrix, scales = _quantised(self.weights[f"{name}.weight"], _LARGEST_WEIGHT)
        return self.node("DynamicQuantizeMatMul", states, matrix.T, scales, *zero_and_bias)

    def _constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self._constants)}"))
        return self._constants[-1].name
