"""Score agents on cases, compare them, and see why runs fail."""

from thinkact.benchmarks import Case
from thinkact.evaluation.api import aevaluate, evaluate, evaluate_benchmark

__all__ = ["Case", "aevaluate", "evaluate", "evaluate_benchmark"]
