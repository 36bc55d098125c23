"""Gather runs from the store and from files, and keep those that are fit to learn from."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thinkact.benchmarks.benchmark import UNLABELLED
from thinkact.benchmarks.splits import digest, published_digests
from thinkact.core.kinds import EDIT
from thinkact.core.record import Record
from thinkact.loop.trace import LoopGuard
from thinkact.store import RunStore
from thinkact.training.chat_reader import read_chat_file
from thinkact.training.demonstration import Demonstration
from thinkact.training.stored_runs import Preference, read_preferences, read_stored

_TRAINING = ("train",)
_UNNAMED = ("own", "unknown")  # a user's file, which may be for either purpose


@dataclass(frozen=True)
class Sources:
    ids: Sequence[str] = ()
    files: Sequence[Path] = ()
    evaluations: Sequence[str] = ()  # their correct runs
    good: bool = False
    corrected: bool = False


@dataclass
class Collection:
    runs: list[Demonstration] = field(default_factory=list)
    preferences: list[Preference] = field(default_factory=list)
    kept: Counter[str] = field(default_factory=Counter)  # by source
    dropped: dict[str, list[str]] = field(default_factory=dict)  # origins by reason


class EvaluationSplits:
    """Knows the questions of the published splits, and of stored evaluations not on training data.

    `chosen` are the evaluations that are being learned from. A user's own file among them is training data.
    """

    def __init__(self, store: RunStore, chosen: Sequence[str] = ()) -> None:
        self._store = store
        self._evaluations: dict[str, str] = {}
        own, training = dict[bytes, str](), set[bytes]()
        self._questions = {mark: name for name, marks in published_digests() for mark in marks}
        for evaluation in store.evaluations.all():
            split = evaluation.settings["split"]
            marks = {digest(score.question) for score in store.evaluations.scores(evaluation.id)}
            if split in _TRAINING or (split in _UNNAMED and evaluation.id in chosen):
                training |= marks
            elif split in _UNNAMED and tuple(evaluation.settings["metrics"]) == UNLABELLED.metrics:
                continue  # with no answers it is no test, and its runs are there to be marked
            elif split in _UNNAMED:
                self._evaluations[evaluation.id] = name = f"the evaluation {evaluation.id}"
                own |= dict.fromkeys(marks, name)
            else:
                self._evaluations[evaluation.id] = name = f"{evaluation.settings['benchmark']} {split}"
                self._questions = dict.fromkeys(marks, name) | self._questions
        self._questions = {mark: name for mark, name in own.items() if mark not in training} | self._questions

    def split_of(self, question: str, record: Record | None = None) -> str | None:
        """Name the split that holds a question. A world's cases share tasks, so a run's parents count."""
        while record and not record.evaluation and record.parent and self._store.exists(record.parent):
            record = self._store.record(record.parent)
        by_descent = self._evaluations.get(record.evaluation or "") if record else None
        return by_descent or self._questions.get(digest(question))


def collect(store: RunStore, sources: Sources, *, allow_evaluation: bool = False) -> Collection:
    collection, seen = Collection(), set[tuple[bytes, str]]()
    splits = None if allow_evaluation else EvaluationSplits(store, sources.evaluations)
    for source, run, record in _candidates(store, sources):
        questions = [run.question, *(turn.question for turn in run.history)]
        held = splits and next(
            filter(None, (splits.split_of(question, record) for question in questions)), None
        )
        identity = (digest(run.question), _moves(run))
        if held:
            reason = f"its question is in {held}"
        else:
            reason = run.fault or _fault(run) or ("it is a duplicate" if identity in seen else "")
        if reason:
            collection.dropped.setdefault(reason, []).append(run.origin)
            continue
        seen.add(identity)
        collection.runs.append(run)
        collection.kept[source] += 1
        if record and _is_corrected(run):
            collection.preferences += read_preferences(run, record, store.entries(record.id))
    return collection


def _candidates(store: RunStore, sources: Sources) -> Iterator[tuple[str, Demonstration, Record | None]]:
    named = {store.record(id).id: "named runs" for id in sources.ids}
    # Corrections come first, so that of two twins the one with a person's thought is kept.
    corrected = store.runs_with(EDIT.name) if sources.corrected else []
    good = [record.id for record in reversed(store.records(-1, good=True))] if sources.good else []
    groups = {"corrected runs": corrected, "approved runs": good}
    for evaluation in sources.evaluations:
        groups[f"correct runs of the evaluation {evaluation}"] = correct_runs(store, evaluation)
    for source, ids in groups.items():
        named |= {id: source for id in ids if id not in named}
    for id, source in named.items():
        record = store.record(id)
        yield source, read_stored(record, store.entries(id)), record
    for path in sources.files:
        yield from ((path.name, run, None) for run in read_chat_file(path))


def correct_runs(store: RunStore, evaluation: str) -> list[str]:
    """Return the ids of an evaluation's correct runs that are still stored."""
    scores = store.evaluations.scores(store.evaluations.get(evaluation).id)
    return [score.run for score in scores if score.correct and store.exists(score.run)]


def _is_corrected(run: Demonstration) -> bool:
    return any(step.replaced_thought is not None for step in run.steps)


def _moves(run: Demonstration) -> str:
    """Runs that differ only in the wording of the model's thoughts teach the same."""
    moves = [
        (
            [(call.tool, list(call.args.values())) for call in step.calls],
            step.answer,
            step.replaced_thought and step.thought,
        )
        for step in run.steps
        if step.calls or step.answer is not None or step.replaced_thought
    ]
    return json.dumps([[turn.question for turn in run.history], moves])


def _fault(run: Demonstration) -> str:
    if not run.question or not any(turn.learned for turn in run.turns()):
        return "it has no question or no readable step"
    if not run.in_world and run.steps[-1].answer is None:
        return "it has no answer"
    if any(call.observation is None for step in run.steps[:-1] for call in step.calls):
        return "an action has no observation"
    guard = LoopGuard(revisits_are_normal=run.in_world)
    for step in run.steps:
        guard.watch(step)
        if guard.repeating:
            return "it loops"
    return ""
