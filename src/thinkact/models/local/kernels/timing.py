"""Time each kernel against the engine's own code on this processor."""

import ctypes

import numpy as np
from gguf import GGMLQuantizationType as Kind

from thinkact.models.local.kernels.check import KINDS
from thinkact.models.local.kernels.graphs import Graphs

_WIDTH = 2048
_ROWS = {1: 24576, 4: 24576, 48: 1024}  # by tokens; with few, the weights must come from memory
_ROUNDS = 3
_NOISE = 1.15  # a kernel is dropped only if it is slower by more than this
_ALL = 2**64 - 1


def choices(graphs: Graphs) -> dict[str, object]:
    """Return the values of the library's two settings."""
    left, costs = [0, 0], []
    for kind in KINDS:
        seconds = _seconds(graphs, kind)
        for many, tokens in enumerate((4, 48)):
            left[many] |= (seconds[tokens, False] > _NOISE * seconds[tokens, True]) << kind
        by_engine = bool(left[0] >> kind & 1)
        costs.append((seconds[4, by_engine] / seconds[1, by_engine] - 1) / 3)
    # With more threads than this one, memory is scarcer and a token costs less, so the least is taken.
    return {"left_to_engine": left, "token_cost": float(np.clip(min(costs), 0.1, 1))}


def _seconds(graphs: Graphs, kind: Kind) -> dict[tuple[int, bool], float]:
    """The least time for each number of tokens, by the kernel and by the engine. They take turns."""
    random, left = (
        np.random.default_rng(0),
        (ctypes.c_uint64 * 2).in_dll(graphs.library, "thinkact_left_to_engine"),
    )
    stored = graphs.stored(random.standard_normal((8, _WIDTH), np.float32), kind)
    matrices = {rows: graphs.tensor(np.tile(stored, (rows // 8, 1)), kind) for rows in set(_ROWS.values())}
    least: dict[tuple[int, bool], float] = {}
    for tokens, rows in _ROWS.items():
        inputs = graphs.tensor(random.standard_normal((tokens, _WIDTH), np.float32), Kind.F32)
        product = graphs.operation("ggml_mul_mat", matrices[rows], inputs)
        for by_engine in (False, True) * _ROUNDS:
            left[:] = [_ALL * by_engine] * 2
            least[tokens, by_engine] = min(graphs.run(product, 1), least.get((tokens, by_engine), np.inf))
    return least
