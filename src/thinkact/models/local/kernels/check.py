"""Run the kernels through the engine, and fail unless they agree with numpy."""

import ctypes
import itertools
import sys
from ctypes import c_float, c_void_p

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind

from thinkact.models.local.kernels.graphs import Array, Graphs

KINDS = (Kind.Q4_0, Kind.Q8_0, Kind.Q4_K, Kind.Q6_K)
_THREADS = 3
_VARIANTS = ("a cap", "a bias", "sinks")  # of attention, which the kernel must notice and leave to the engine
_random = np.random.default_rng(0)


def check(graphs: Graphs) -> None:
    for kind, tokens in [*itertools.product(KINDS, (1, 2, 3, 5, 7, 40)), (Kind.Q5_1, 25)]:
        if (
            not (error := _product_error(graphs, kind, tokens)) < 0.05
        ):  # activations are rounded to eight bits
            sys.exit(f"A {kind.name} product of {tokens} tokens is out by {error}.")
    for group, tokens in ((4, 1), (3, 5), (1, 2), (4, 7), (4, 41)):
        if not (error := _attention_error(graphs, group, tokens)) < 0.001:
            sys.exit(f"Attention for {tokens} tokens, in groups of {group} heads, is out by {error}.")
    for variant in _VARIANTS:  # the engine sums in 16 bits
        if not (error := _attention_error(graphs, 4, 5, variant)) < 0.05:
            sys.exit(f"Attention with {variant} is out by {error}.")


def _draw(*shape: int) -> Array:
    return _random.standard_normal(shape, np.float32)


def _computed(graphs: Graphs, tensor: c_void_p, shape: tuple[int, ...], *, by_kernel: bool = True) -> Array:
    taken = ctypes.c_long.in_dll(graphs.library, "thinkact_operations")
    before = taken.value
    graphs.run(tensor, _THREADS)
    if by_kernel and taken.value == before:
        sys.exit("The engine did not call the kernel.")
    return graphs.values(tensor, shape)


def _product_error(graphs: Graphs, kind: Kind, tokens: int) -> float:
    width = 768 if kind.name.endswith("K") else 608
    weights, inputs = _draw(768, width), _draw(tokens, width)
    inputs[0, :256] = 0
    weights[:2, -256:], inputs[-1, -256:] = [[1], [-1]], 1  # the largest sums, which must not overflow
    stored = graphs.stored(weights, kind)
    product = graphs.operation("ggml_mul_mat", graphs.tensor(stored, kind), graphs.tensor(inputs, Kind.F32))
    expected = inputs @ gguf.dequantize(stored, kind).T
    return _error(_computed(graphs, product, expected.shape), expected)


def _attention_error(graphs: Graphs, group: int, tokens: int, variant: str = "") -> float:
    heads, cap, bias = 2 * group, 2.0 * (variant == "a cap"), 8.0 * (variant == "a bias")
    queries, sinks = _draw(heads, tokens, 64), _draw(heads) + 6
    keys, values = _draw(2, 256, 64).astype(np.float16), _draw(2, 256, 128).astype(np.float16)
    mask = np.triu(np.full((tokens, 256), -np.inf, np.float16), 150)
    mask[:, 5:70] = -np.inf  # another prompt's cells
    mask[:, 80:100] = -3
    operands = [graphs.tensor(queries, Kind.F32), *(graphs.tensor(a, Kind.F16) for a in (keys, values, mask))]
    attention = graphs.operation("ggml_flash_attn_ext", *operands, *map(c_float, (0.25, bias, cap)))
    if variant == "sinks":
        graphs.call("ggml_flash_attn_ext_add_sinks", attention, graphs.tensor(sinks, Kind.F32))
    scores = queries @ keys.repeat(group, 0).swapaxes(1, 2) * 0.25
    slopes = 2 ** (-bias / heads * np.arange(1, heads + 1))[:, None, None]
    weights = np.exp((cap * np.tanh(scores / cap) if cap else scores) + slopes * mask)
    total = weights.sum(2, keepdims=True) + np.exp(sinks)[:, None, None] * (variant == "sinks")
    expected = (weights @ values.repeat(group, 0) / total).swapaxes(0, 1)
    return _error(_computed(graphs, attention, expected.shape, by_kernel=not variant), expected)


def _error(found: Array, expected: Array) -> float:
    return float(np.abs(found - expected).max() / expected.std())
