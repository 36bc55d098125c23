"""What a student learns from its own reward: for each case, its best run beside its worst."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from thinkact.core.steps import Step
from thinkact.store import RunStore
from thinkact.store.evaluations import Score
from thinkact.training.collection import Collection, Sources, collect
from thinkact.training.demonstration import Demonstration
from thinkact.training.stored_runs import read_stored


def contrasts(store: RunStore, samples: Sequence[str]) -> Collection:
    """`samples` are evaluations of the same cases. A case whose runs all scored alike teaches nothing."""
    metric = store.evaluations.get(samples[0]).settings["metrics"][0]

    def merit(score: Score) -> tuple[float, int]:
        return score.metrics[metric], -score.steps

    worse_than = {}
    for scores in zip(*map(store.evaluations.scores, samples), strict=True):
        best, worst = max(scores, key=merit), min(scores, key=lambda score: score.metrics[metric])
        if best.metrics[metric] > worst.metrics[metric]:
            worse_than[f"run {best.run}"] = worst.run
    collection = collect(store, Sources([origin.removeprefix("run ") for origin in worse_than]))
    for place, run in enumerate(collection.runs):
        worse = worse_than[run.origin]
        collection.runs[place] = _until_they_part(run, read_stored(store.record(worse), store.entries(worse)))
    collection.kept = Counter(
        {f"the best of {len(samples)} samples, against the worst": len(collection.runs)}
    )
    return collection


def _until_they_part(better: Demonstration, worse: Demonstration) -> Demonstration:
    """What follows a wrong move is often the right way to go on from it, and must not be unlearned."""
    pairs = enumerate(zip(better.steps, worse.steps, strict=False), 1)
    end = next((number for number, (one, other) in pairs if _move(one) != _move(other)), None)
    return replace(better, steps=better.steps[:end], worse=replace(worse, steps=worse.steps[:end]))


def _move(step: Step) -> object:
    return [(call.tool, call.args) for call in step.calls], step.answer
