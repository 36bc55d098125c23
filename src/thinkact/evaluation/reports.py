"""An evaluation's figures as JSON, read from its stored scores."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Final

from thinkact.benchmarks.benchmark import UNLABELLED
from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.evaluation.failures import CAVEAT, KINDS
from thinkact.evaluation.intervals import difference_interval, interval, sign_test
from thinkact.evaluation.pairing import expected_of, paired
from thinkact.evaluation.scores import BEGUN, current_scores
from thinkact.store import RunStore
from thinkact.store.evaluations import Evaluation, Score

_DESCRIBED: Final = ("benchmark", "split", "protocol", "model", "strategy", "cases")
_TOKENS = ("input_tokens", "output_tokens", "cached_tokens")
_MOST_KINDS = 20  # with more, the column was not a list of kinds
_GATE = re.compile(r"(?:(\w+) *= *)?(\d*\.?\d+) *(%?)")


def list_evaluations(store: RunStore) -> list[Json]:
    """Describe the stored evaluations, newest first."""
    return [_describe(evaluation, _finished(store, evaluation)) for evaluation in store.evaluations.all()]


def _finished(store: RunStore, evaluation: Evaluation) -> int:
    if evaluation.complete or evaluation.running or all(store.evaluations.attempted(evaluation.id).values()):
        return evaluation.finished
    return sum(bool(score.metrics) for score in current_scores(store, evaluation))


def _describe(evaluation: Evaluation, finished: int) -> Json:
    settings = {name: evaluation.settings[name] for name in _DESCRIBED}
    progress = {"n": finished, "complete": finished == settings["cases"], "running": evaluation.running}
    return {"id": evaluation.id, "created": evaluation.created, **settings, **progress}


def report(store: RunStore, id: str) -> Json:
    """Report the metrics of the `n` finished cases. Those that failed or paused are listed apart."""
    evaluation = store.evaluations.get(id)
    names = evaluation.settings["metrics"]
    tried = [score for score in current_scores(store, evaluation) if score.stop_reason != BEGUN]
    scores = [score for score in tried if score.metrics]
    held_up = [score for score in tried if not score.metrics]
    kinds = sorted({score.kind for score in scores} - {""})
    failed = {kind: [score.run for score in scores if score.failure == kind] for kind in KINDS}
    attempts = [score.attempts for score in scores if score.attempts]
    return {
        **_describe(evaluation, len(scores)),
        **_measure(scores, names),
        "outages": sum(score.stop_reason == "failed" for score in held_up),
        "unfinished": [{"run": s.run, "stop_reason": s.stop_reason, "error": s.error} for s in held_up],
        "not_run": evaluation.settings["cases"] - len(tried),
        "stop_reasons": dict(Counter(score.stop_reason for score in tried).most_common()),
        "branches": dict(Counter(score.branch for score in scores if score.branch).most_common()),
        "mean_steps": fmean(score.steps for score in scores) if scores else None,
        "mean_attempts": fmean(attempts) if attempts else None,
        "signals": dict(Counter(signal for score in scores for signal in score.signals).most_common()),
        "usage": {name: sum(score.usage[name] for score in tried) for name in _TOKENS},
        "seconds": sum(score.seconds for score in tried),
        "kinds": {
            kind: _measure([score for score in scores if score.kind == kind], names)
            for kind in (kinds if len(kinds) <= _MOST_KINDS else ())
        },
        "failures": [
            {"kind": kind, "label": KINDS[kind], "count": len(runs), "runs": runs}
            for kind, runs in failed.items()
        ],
        "failures_note": CAVEAT,
        "correct_but_unsupported": [score.run for score in scores if score.lucky],
        **({"judge": _judge(evaluation, scores)} if "judge" in evaluation.settings and scores else {}),
        "paper": evaluation.settings["paper"],
        "notes": evaluation.settings["notes"],
        "settings": evaluation.settings["agent"],
    }


def _judge(evaluation: Evaluation, scores: Sequence[Score]) -> Json:
    """Where the judge and the words differ is where a person should check it."""
    by_words = "contains" if "contains" in scores[0].metrics else "em"
    differing = [score for score in scores if score.metrics["judge"] != score.metrics[by_words]]
    return {
        "model": evaluation.settings["judge"],
        "compared_with": by_words,
        "agreement": 1 - len(differing) / len(scores),
        "accepted": [score.run for score in differing if score.correct],
        "rejected": [score.run for score in differing if not score.correct],
    }


def _measure(scores: Sequence[Score], names: Sequence[str]) -> Json:
    columns = {name: [score.metrics[name] for score in scores] for name in names} if scores else {}
    return {
        "n": len(scores),
        "metrics": {name: fmean(values) for name, values in columns.items()},
        "intervals": {name: list(interval(values)) for name, values in columns.items()},
    }


def compare(store: RunStore, baseline: str, other: str) -> Json:
    """Return the scores of `other` minus those of `baseline`, over the cases that both finished."""
    evaluations = [store.evaluations.get(id) for id in (baseline, other)]
    names, other_names = (evaluation.settings["metrics"] for evaluation in evaluations)
    if names != other_names:
        raise InputError(
            f"{baseline} and {other} are scored by different metrics. Choose two of one benchmark."
        )
    before, after = (list(current_scores(store, evaluation)) for evaluation in evaluations)
    pairs = [(old, new) for old, new in paired(before, after) if old.metrics and new.metrics]
    differences = {
        name: [new.metrics[name] - old.metrics[name] for old, new in pairs] for name in names if pairs
    }
    changed = [_pair(old, new) | {"better": new.correct} for old, new in pairs if old.correct != new.correct]
    better = sum(bool(change["better"]) for change in changed)
    return {
        "baseline": baseline,
        "other": other,
        "n": len(pairs),
        "differences": {name: fmean(values) for name, values in differences.items()},
        "intervals": {name: list(difference_interval(values)) for name, values in differences.items()},
        "better": better,
        "worse": len(changed) - better,
        "p": sign_test(better, len(changed) - better),
        "changed": changed,
        "changed_expected": [_pair(old, new) for old, new in pairs if expected_of(old) != expected_of(new)],
        "unpaired": [sum(bool(score.metrics) for score in side) - len(pairs) for side in (before, after)],
    }


def _pair(old: Score, new: Score) -> Json:
    pair: Json = {"question": new.question, "baseline": old.run, "other": new.run}
    if expected_of(old) != expected_of(new):
        pair["expected"] = {"baseline": list(old.expected), "other": list(new.expected)}
    return pair


@dataclass(frozen=True)
class Gate:
    """Holds the lowest acceptable score, from `--fail-under`."""

    metric: str
    lowest: float

    @classmethod
    def read(cls, text: str, metrics: Sequence[str]) -> "Gate":
        found = _GATE.fullmatch(text.strip())
        if not found or (lowest := float(found[2]) / (100 if found[3] else 1)) > 1:
            raise InputError(f'--fail-under cannot be "{text}". Write 0.8, 80% or {metrics[0]}=0.8.')
        if not found[1] and tuple(metrics) == UNLABELLED.metrics:
            raise InputError(
                f"These cases have no expected answers. Add them, or write {metrics[0]}={found[2]}."
            )
        if found[1] not in (None, *metrics):
            raise InputError(f'There is no metric "{found[1]}" here. Use one of: {", ".join(metrics)}.')
        return cls(found[1] or metrics[0], lowest)

    def failure(self, report: Json) -> str | None:
        """Say why the report fails the gate, or return None. An incomplete evaluation always fails."""
        if not report["complete"]:
            return f"{report['strategy']}: only {report['n']} of {report['cases']} cases were scored."
        if (score := report["metrics"][self.metric]) < self.lowest - 1e-9:
            return f"{report['strategy']}: {self.metric} is {score:.4g}, which is under {self.lowest:g}."
        return None
