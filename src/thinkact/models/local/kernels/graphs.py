"""Run single operations through ggml's public functions, to check and time the kernels."""

import ctypes
import time
from ctypes import c_bool, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from numpy.typing import NDArray

Array = NDArray[Any]


class _Memory(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("buffer", c_void_p), ("unallocated", c_bool)]


class Graphs:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.call("ggml_cpu_init")
        self._context = self.call("ggml_init", _Memory(2**29))

    def call(self, name: str, *arguments: object) -> c_void_p:
        function = self.library[name]
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def stored(self, values: Array, kind: Kind) -> Array:
        """Return the bytes of a matrix as a model's file has them."""
        data, (rows, width) = (
            np.empty(gguf.quant_shape_to_byte_shape(values.shape, kind), np.uint8),
            values.shape,
        )
        places = c_void_p(values.ctypes.data), c_void_p(data.ctypes.data)
        self.call(
            "ggml_quantize_chunk", c_int(kind), *places, c_int64(0), c_int64(rows), c_int64(width), None
        )
        return data

    def tensor(self, data: Array, kind: Kind) -> c_void_p:
        sizes = gguf.quant_shape_from_byte_shape(data.shape, kind) if data.dtype == np.uint8 else data.shape
        shape = (c_int64 * data.ndim)(*reversed(sizes))
        tensor = self.call("ggml_new_tensor", self._context, c_int(kind), data.ndim, shape)
        ctypes.memmove(self.call("ggml_get_data", tensor), data.ctypes.data, data.nbytes)
        return tensor

    def operation(self, name: str, *arguments: object) -> c_void_p:
        return self.call(name, self._context, *arguments)

    def run(self, tensor: c_void_p, threads: int) -> float:
        """Compute the tensor, and return the CPU time that it took the calling thread."""
        graph = self.operation("ggml_new_graph")
        self.call("ggml_build_forward_expand", graph, tensor)
        began = time.thread_time()
        self.operation("ggml_graph_compute_with_ctx", graph, threads)
        return time.thread_time() - began

    def values(self, tensor: c_void_p, shape: tuple[int, ...]) -> Array:
        result = np.empty(shape, np.float32)
        ctypes.memmove(result.ctypes.data, self.call("ggml_get_data", tensor), result.nbytes)
        return result
