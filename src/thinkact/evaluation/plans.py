"""Turns a benchmark, a protocol and the user's choices into the cases and each agent's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from thinkact.benchmarks import Benchmark, Case, Sample
from thinkact.benchmarks.benchmark import Protocol, Scorer
from thinkact.benchmarks.exemplars import Exemplars, built_in, read_exemplars
from thinkact.core.errors import InputError
from thinkact.core.model import Json, Model
from thinkact.evaluation.fingerprints import digest
from thinkact.evaluation.judge import Judge
from thinkact.store.evaluations import Conditions

_PAPER_LIMITS = {"temperature": 0.0, "max_tokens": 100}
_VOTING = ("cot-sc", "react-cot-sc", "cot-sc-react")
WITHOUT_ACTIONS = ("standard", "cot", "cot-sc")


@dataclass(frozen=True)
class Choices:
    """What the user has set. The protocol supplies the rest."""

    protocol: Protocol = "default"
    options: Json = field(default_factory=dict)  # the agent's
    examples: Path | None = None
    shots: int | None = None
    prompt: int = 1
    offset: int = 0
    limit: int | None = None


@dataclass(frozen=True)
class Plan:
    """One strategy's row of the table."""

    strategy: str
    arguments: Json  # for `Agent`
    examples: dict[str, object]  # by kind of case; empty where the agent keeps its own
    settings: Conditions
    fixed: Json = field(default_factory=dict)  # what a published benchmark's protocol sets

    def arguments_for(self, case: Case) -> Json:
        return {**self.arguments, **self.fixed, "examples": self.examples.get(case.kind)}


def method(strategy: str) -> str:
    """Return a strategy's name without its count: `cot-sc` for `cot-sc:5`."""
    return strategy.partition(":")[0]


def name_strategies(given: Sequence[str], votes: int | None, benchmark: Benchmark, model: Model) -> list[str]:
    """List the strategies to run. `all` is the rows of the paper's table, and commas separate names."""
    listed = [name.strip() for text in given for name in text.split(",") if name.strip()]
    if "all" in listed and not benchmark.paper:
        raise InputError("--strategy all means the rows of the paper's table. Here, name them.")
    names = [one for name in listed for one in (benchmark.paper if name == "all" else [name])]
    names = names or [model.prompt_settings.get("strategy", "react")]
    return list(dict.fromkeys(f"{name}:{votes}" if votes and name in _VOTING else name for name in names))


def make_plans(
    benchmark: Benchmark, sample: Sample, strategies: Sequence[str], model: Model, choices: Choices
) -> tuple[Sequence[Case], list[Plan]]:
    exemplars = {name: _exemplars(benchmark, method(name), model, choices) for name in strategies}
    worked = {question for held in exemplars.values() if held for question in held.questions}
    cases = [case for case in sample.cases if case.question not in worked]
    if left_out := len(sample.cases) - len(cases):
        sample = replace(
            sample, notes=(*sample.notes, f"Cases left out because they are exemplars: {left_out}.")
        )
    if len(cases) <= choices.offset:
        raise InputError(f"No cases are left: there are {len(cases):,}, and --offset is {choices.offset}.")
    sample = replace(sample, cases=cases[choices.offset :][: choices.limit])
    described = describe(benchmark, sample, model, strategies[0])
    plans, fixed = [], _fixed(model, choices) if benchmark.published or benchmark.paper else {}
    for name, held in exemplars.items():
        arguments = _arguments(benchmark, method(name), model, choices)
        examples = _examples_by_kind(held, benchmark, sample.cases, choices) if held else {}
        settings: Conditions = {
            **described,
            "strategy": name,
            "protocol": choices.protocol,
            "paper": dict(benchmark.paper.get(method(name), {})),
            "agent": arguments | {"examples": str(choices.examples or "built-in") if held else "the agent's"},
            "examples_digest": digest(examples),
        }
        plans.append(Plan(name, arguments, examples, settings, fixed))
    return sample.cases, plans


def _fixed(model: Model, choices: Choices) -> Json:
    """A protocol takes the first answer, and has only the tools `search` and `lookup`."""
    keeps_its_search = model.prompt_settings or choices.protocol == "paper"
    return {"check_answers": False} | ({} if keeps_its_search else {"search": "passages"})


def describe(benchmark: Benchmark, sample: Sample, model: Model, strategy: str) -> Conditions:
    identity = [
        (c.id, c.question, c.answers, c.world if isinstance(c.world, dict) else None) for c in sample.cases
    ]
    grader = benchmark.scorer.grader
    described: Conditions = {
        "benchmark": benchmark.name,
        "split": sample.split,
        "protocol": "default",
        "model": model.name,
        "strategy": strategy,
        "metrics": list(benchmark.scorer.metrics),
        "cases": len(sample.cases),
        "cases_digest": digest(identity),
        "notes": list(sample.notes),
        "paper": {},
        "agent": {},
    }
    if isinstance(grader, Judge):
        described["judge"] = grader.model.name
    return described


async def grading(scorer: Scorer, cases: Sequence[Case]) -> str | None:
    """Prepare the scorer's grader, if it has one, and return a digest of it and of the rows that it sees."""
    grader = scorer.grader
    return digest([await grader.prepare(), [repr(case.row) for case in cases]]) if grader else None


def _exemplars(benchmark: Benchmark, method: str, model: Model, choices: Choices) -> Exemplars | None:
    if choices.examples:
        return read_exemplars(choices.examples, method)
    # A tuned model keeps the prompt that it was trained with.
    if benchmark.shots and (choices.shots is not None or not model.prompt_settings):
        return built_in(benchmark.name, method)
    if choices.shots:
        raise InputError("Your own cases have no built-in exemplars. Name some with --examples.")
    return Exemplars({}) if choices.shots == 0 else None


def _examples_by_kind(
    exemplars: Exemplars, benchmark: Benchmark, cases: Sequence[Case], choices: Choices
) -> dict[str, object]:
    shots = choices.shots
    # A file's exemplars are all used, unless it is a stock of games to choose from.
    if shots is None and benchmark.shots and not (choices.examples and len(exemplars.by_kind) == 1):
        shots = benchmark.shots[choices.protocol]
    kinds = {case.kind for case in cases}
    return {kind: () if shots == 0 else exemplars.choose(kind, shots, choices.prompt) for kind in kinds}


def _arguments(benchmark: Benchmark, method: str, model: Model, choices: Choices) -> Json:
    arguments: Json = {"max_steps": benchmark.max_steps, "format": "auto"}
    if benchmark.instructions and not model.prompt_settings:
        arguments["instructions"] = benchmark.instructions
    if choices.protocol == "paper":
        steps = benchmark.paper_steps.get(method, benchmark.max_steps)
        arguments |= {**_PAPER_LIMITS, "max_steps": steps}
    return arguments | choices.options
