"""Scoring by a judge, or by a user's own function."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, SupportsFloat

from thinkact.benchmarks.benchmark import REWARD, UNLABELLED, Case, Scorer
from thinkact.core.errors import InputError, message_of
from thinkact.core.model import Model
from thinkact.core.threads import in_thread
from thinkact.evaluation.code_identity import code_of
from thinkact.evaluation.fingerprints import digest
from thinkact.evaluation.judge import Judge
from thinkact.models import as_model
from thinkact.results.result import Result
from thinkact.tools.python_files import load_module

ScoreFunction = Callable[[Case, Result], Any]


def graded(
    usual: Scorer, judge: str | Model | None, scorer: str | ScoreFunction | None, tools: Sequence[str] = ()
) -> Scorer:
    """Return the scorer that these options make of the cases' usual one. `tools` are the agent's files."""
    if judge is not None and scorer is not None:
        raise InputError("Give either a judge or a scorer. Each decides which cases are right.")
    if scorer is not None:
        return Scorer(("score",), lambda case, answer, reward: (), grader=OwnScorer(scorer, tools))
    if judge is None:
        return usual
    if usual in (REWARD, UNLABELLED) or usual.labels or usual.first_calls:
        raise InputError("A judge compares an answer with an expected one in words. These cases have none.")
    return replace(usual, metrics=("judge", *usual.metrics), grader=Judge(as_model(judge)))


@dataclass
class OwnScorer:
    given: str | ScoreFunction
    tools: Sequence[str]

    @cached_property
    def function(self) -> ScoreFunction:
        """It is loaded after the tools, and shares their modules, so it sees the state that they left."""
        if callable(self.given):
            return self.given
        file, _, name = str(self.given).rpartition(":")
        if not file or not name.isidentifier():
            raise InputError(f'"{self.given}" does not name a scorer. Give a function, or FILE.py:NAME.')
        loaded = {
            Path(module.__file__ or ""): module
            for key, module in list(sys.modules.items())
            if key.startswith("thinkact_file_")
        }
        shared = {path: loaded[path] for one in self.tools if (path := _resolved(one)) in loaded}
        aliases = {path.stem: module for path, module in shared.items() if path.stem not in sys.modules}
        sys.modules.update(aliases)
        try:
            module = shared.get(_resolved(file)) or load_module(file)
        finally:
            for alias in aliases:
                del sys.modules[alias]
        function: ScoreFunction | None = getattr(module, name, None)
        if not callable(function):
            raise InputError(f'{file} defines no function "{name}". Check the name after the colon.')
        return function

    async def prepare(self) -> str:
        return digest(code_of(self.function))

    async def grade(self, case: Case, result: Result, answer: str | None) -> float:
        where = f"case {case.id or case.question[:40]} (run {result.id})"
        try:
            value = await in_thread(self.function, case, result)
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {message_of(error)}"
            raise InputError(
                f"The scorer, which is given (case, result), failed on {where}. {cause}"
            ) from error
        if not (isinstance(value, SupportsFloat) and 0 <= float(value) <= 1):
            raise InputError(f"The scorer gave {value!r:.100} for {where}. Return True, False or 0 to 1.")
        return float(value)


def _resolved(file: str) -> Path:
    return Path(file).expanduser().resolve()
