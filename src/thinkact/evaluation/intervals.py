"""95% intervals for scores between 0 and 1, and for paired differences between them."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

_Z = NormalDist().inv_cdf(0.975)


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """Return Wilson's interval for right-or-wrong scores, and Agresti and Coull's for graded ones."""
    n, mean = len(scores), fmean(scores)
    if set(scores) <= {0, 1}:
        centre = (mean * n + _Z**2 / 2) / (n + _Z**2)
        margin = _Z * math.sqrt(n * mean * (1 - mean) + _Z**2 / 4) / (n + _Z**2)
    else:
        centre, margin = _padded(scores, {0: _Z**2 / 2, 1: _Z**2 / 2})
    return max(0.0, min(mean, centre - margin)), min(1.0, max(mean, centre + margin))


def difference_interval(differences: Sequence[float]) -> tuple[float, float]:
    """Return Agresti and Min's interval for one score minus another on the same cases."""
    centre, margin = _padded(differences, {-1: 0.5, 0: 1, 1: 0.5})
    return max(-1.0, centre - margin), min(1.0, centre + margin)


def _padded(values: Sequence[float], padding: dict[int, float]) -> tuple[float, float]:
    """Imagined observations at the extremes keep a small or uniform sample from looking certain."""
    weighted = [*((value, 1.0) for value in values), *padding.items()]
    n = sum(weight for _, weight in weighted)
    mean = sum(value * weight for value, weight in weighted) / n
    variance = sum((value - mean) ** 2 * weight for value, weight in weighted) / n
    return mean, _Z * math.sqrt(variance / n)


def sign_test(better: int, worse: int) -> float:
    """Return the exact two-sided p-value that wins and losses are equally likely (McNemar's test)."""
    n = better + worse
    log_chances = (
        math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) - n * math.log(2)
        for k in range(min(better, worse) + 1)
    )
    return min(1.0, 2 * math.fsum(map(math.exp, log_chances)))
