"""A model that says whether an answer means the expected one, and how far it can be trusted to."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from thinkact.agent.background_loop import wait_for
from thinkact.benchmarks.answer_match import ANSWERS, expects_not_found
from thinkact.benchmarks.benchmark import Case, Progress
from thinkact.benchmarks.own import read_cases
from thinkact.core.errors import InputError, ModelError
from thinkact.core.model import Json, Model
from thinkact.core.steps import NOT_FOUND
from thinkact.evaluation.fingerprints import digest
from thinkact.evaluation.intervals import interval
from thinkact.evaluation.prompted import ask, prompt
from thinkact.models import as_model
from thinkact.results.result import Result

_VERDICTS = dict.fromkeys(("yes", "true", "right", "correct", "1"), True)
_VERDICTS |= dict.fromkeys(("no", "false", "wrong", "incorrect", "0"), False)
_SHOWN = 6000  # characters of a question or an answer
_AT_ONCE = 4


@dataclass(frozen=True)
class Judge:
    model: Model

    async def prepare(self) -> str:
        await self.model.prepare()
        return digest([self.model.name, prompt("judge")])

    async def grade(self, case: Case, result: Result, answer: str | None) -> float:
        return float(await self.is_right(case, answer or ""))

    async def is_right(self, case: Case, answer: str) -> bool:
        """The model is not asked about an exact match, an empty answer or a refusal."""
        golds = [gold for gold in case.answers if not expects_not_found(gold, case.question)]
        if (
            (exact := ANSWERS.score(case, answer, 0)[0] == 1)
            or not golds
            or answer.strip() in ("", NOT_FOUND)
        ):
            return exact
        texts = {"question": case.question, "expected": "\nOr: ".join(golds), "answer": answer}
        reply = await ask(self.model, "judge", **{name: _shown(text) for name, text in texts.items()})
        words = re.findall(r"\w+", reply.casefold())
        # A model that explains itself gives its verdict first or last.
        ends = [words[0]] if words else []
        ends += [words[-1]] if words[-1:] in (["yes"], ["no"]) else []
        if (verdict := next((_VERDICTS[word] for word in ends if word in _VERDICTS), None)) is None:
            raise ModelError(f"The judge {self.model.name} said neither yes nor no, but {reply[:200]!r}.")
        return verdict


def _shown(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} … {text[-_SHOWN // 2 :]}"


def judge_agreement(
    judge: str | Model | None, file: str | os.PathLike[str], *, progress: Progress | None = None
) -> Json:
    """Compare a judge's verdicts with known labels, beside those of exact match and `contains`.

    Each row of the file has a question, its expected answer, a `response` and whether that is `correct`.
    """
    cases = read_cases(Path(file))
    rows = [{name.strip().casefold(): cell for name, cell in case.row.items()} for case in cases]
    for case, row in zip(cases, rows, strict=True):
        if not case.answers or "response" not in row or row.get("correct", "").casefold() not in _VERDICTS:
            raise InputError(
                f'Case {case.id} of {file} needs an "answer", a "response", and yes or no as "correct".'
            )
    responses, known = (
        [row["response"] for row in rows],
        [_VERDICTS[row["correct"].casefold()] for row in rows],
    )
    model = as_model(judge)
    said = wait_for(_verdicts(Judge(model), cases, responses, progress))
    matches = [ANSWERS.score(case, response, 0) for case, response in zip(cases, responses, strict=True)]
    verdicts = {
        "judge": said,
        "em": [one[0] == 1 for one in matches],
        "contains": [one[2] == 1 for one in matches],
    }
    agreement = {name: _agreement(cases, some, known) for name, some in verdicts.items()}
    return {"model": model.name, "n": len(cases), "right": sum(known), **agreement}


async def _verdicts(
    judge: Judge, cases: Sequence[Case], responses: Sequence[str], progress: Progress | None
) -> list[bool]:
    await judge.prepare()
    said: list[bool] = []
    for start in range(0, len(cases), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        said += await asyncio.gather(*map(judge.is_right, cases[part], responses[part]))
        if progress:
            progress(len(said), len(cases))
    return said


def _agreement(cases: Sequence[Case], said: Sequence[bool], known: Sequence[bool]) -> Json:
    rows = list(zip(cases, said, known, strict=True))
    agrees = [float(verdict == label) for _, verdict, label in rows]
    return {
        "agreement": sum(agrees) / len(agrees),
        "interval": list(interval(agrees)),
        "wrong_accepted": [case.id for case, verdict, label in rows if verdict and not label],
        "right_rejected": [case.id for case, verdict, label in rows if label and not verdict],
    }
