"""Score agents on cases, compare them, and see why runs fail."""

from thinkact.benchmarks import Case
from thinkact.evaluation.api import aevaluate, evaluate, evaluate_benchmark
from thinkact.evaluation.judge import judge_agreement

__all__ = ["Case", "aevaluate", "evaluate", "evaluate_benchmark", "judge_agreement"]
