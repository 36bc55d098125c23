"""`python check.py LIBRARY` runs the kernels through the engine, and fails unless they agree with numpy."""

import ctypes
import itertools
import sys
from collections.abc import Callable
from ctypes import c_bool, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from numpy.typing import NDArray

Array = NDArray[Any]
_THREADS = 3


class _Memory(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("buffer", c_void_p), ("unallocated", c_bool)]


class Graphs:
    """Runs single operations through ggml's public functions."""

    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)
        self._call("ggml_cpu_init")
        self._context = self._call("ggml_init", _Memory(2**28))

    def _call(self, name: str, *arguments: object) -> c_void_p:
        function = self._library[name]
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def tensor(self, values: Array, kind: Kind) -> c_void_p:
        shape = (c_int64 * values.ndim)(*reversed(values.shape))
        tensor = self._call("ggml_new_tensor", self._context, c_int(kind), values.ndim, shape)
        data = gguf.quantize(values, kind).tobytes()
        ctypes.memmove(self._call("ggml_get_data", tensor), data, len(data))
        return tensor

    def compute(self, operation: str, shape: tuple[int, ...], *arguments: object) -> Array:
        taken = ctypes.c_long.in_dll(self._library, "thinkact_operations")
        before, graph = taken.value, self._call("ggml_new_graph", self._context)
        tensor, result = self._call(operation, self._context, *arguments), np.empty(shape, np.float32)
        self._call("ggml_build_forward_expand", graph, tensor)
        self._call("ggml_graph_compute_with_ctx", self._context, graph, _THREADS)
        if taken.value == before:
            sys.exit(f"The engine did not call the kernel for {operation}.")
        ctypes.memmove(result.ctypes.data, self._call("ggml_get_data", tensor), result.nbytes)
        return result


def _rounded(values: Array, kind: Kind) -> Array:
    return gguf.dequantize(gguf.quantize(values, kind), kind)


def product_error(graphs: Graphs, draw: Callable[..., Array], kind: Kind, tokens: int) -> float:
    weights, inputs = draw(160, 608), draw(tokens, 608)
    inputs[0, :32] = 0
    operands = graphs.tensor(weights, kind), graphs.tensor(inputs, Kind.F32)
    expected = inputs @ _rounded(weights, kind).T
    return _error(graphs.compute("ggml_mul_mat", expected.shape, *operands), expected)


def attention_error(graphs: Graphs, draw: Callable[..., Array], group: int, tokens: int) -> float:
    queries, keys, values = draw(2 * group, tokens, 64), draw(2, 256, 64), draw(2, 256, 128)
    mask = np.triu(np.full((tokens, 256), -np.inf, np.float32), 150)
    mask[:, 5:70] = -np.inf  # another prompt's cells
    operands = [graphs.tensor(queries, Kind.F32), *(graphs.tensor(a, Kind.F16) for a in (keys, values, mask))]
    keys, values = (_rounded(cache, Kind.F16).repeat(group, 0) for cache in (keys, values))
    weights = np.exp(queries @ keys.swapaxes(1, 2) * 0.25 + mask)
    expected = (weights @ values / weights.sum(2, keepdims=True)).swapaxes(0, 1)
    settings = c_float(0.25), c_float(0), c_float(0)
    return _error(graphs.compute("ggml_flash_attn_ext", expected.shape, *operands, *settings), expected)


def _error(found: Array, expected: Array) -> float:
    return float(np.abs(found - expected).max() / expected.std())


def main(path: str) -> None:
    graphs, random = Graphs(path), np.random.default_rng(0)

    def draw(*shape: int) -> Array:
        return random.standard_normal(shape, np.float32)

    products = [*itertools.product((Kind.Q4_0, Kind.Q8_0), (1, 2, 5, 7, 40)), (Kind.Q5_1, 25)]
    for kind, tokens in products:  # activations are rounded to eight bits
        if not (error := product_error(graphs, draw, kind, tokens)) < 0.04:
            sys.exit(f"A {kind.name} product of {tokens} tokens is out by {error}.")
    for group, tokens in ((4, 1), (3, 5), (1, 2), (4, 41)):
        if not (error := attention_error(graphs, draw, group, tokens)) < 0.001:
            sys.exit(f"Attention for {tokens} tokens, in groups of {group} heads, is out by {error}.")


if __name__ == "__main__":
    main(sys.argv[1])
