"""`thinkact eval`: its flags, its output and its exit status."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option
from typer.core import TyperCommand

from thinkact.cli import options
from thinkact.cli.terminal import plain, print_json, prints_as_text, progress, tell, warn
from thinkact.core.errors import InputError

if TYPE_CHECKING:
    from thinkact.recipes import Recipe
    from thinkact.store import RunStore


class EvalCommand(TyperCommand):
    """Typer has no option whose value is optional, so a bare `--ray` is given one here."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        def is_address(word: str) -> bool:
            return word in ("auto", "local") or (word.rpartition(":")[2].isdecimal() and word[0] != "-")

        pairs = zip(args, [*args[1:], ""], strict=False)
        filled = [
            "--ray=local" if word == "--ray" and not is_address(after) else word for word, after in pairs
        ]
        return super().parse_args(ctx, filled)


World = Annotated[str | None, Option(metavar="FILE.py:NAME", help="Makes a world from each row of FILE.")]
Judge = Annotated[str | None, Option(metavar="MODEL", help="Let this model say which answers are right.")]
Scorer = Annotated[str | None, Option(metavar="FILE.py:NAME", help="Score each run with NAME(case, result).")]


@dataclass(frozen=True)
class DesignFlags:
    """Each sets the option of `evaluate_benchmark` that has its name."""

    data: Annotated[Path | None, Option(metavar="PATH", help="The benchmark's file, folder or archive.")] = (
        None
    )
    split: Annotated[str | None, Option(metavar="NAME", help="Such as train, dev or test.")] = None
    protocol: Annotated[
        Literal["default", "paper"], Option(help="paper: its sample, limits and wording.")
    ] = "default"
    limit: Annotated[int | None, Option(min=1, help="Run only this many cases.")] = None
    offset: Annotated[int, Option(min=0, help="Skip this many cases first.")] = 0
    strategy: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Repeat it, or use commas, to compare. all: the paper's rows."),
    ] = None
    votes: Annotated[int | None, Option(min=1, help="Samples for CoT-SC. The paper has 21.")] = None
    world: World = None
    judge: Judge = None
    scorer: Scorer = None
    question_column: Annotated[str | None, Option(metavar="NAME", help="In FILE.")] = None
    answer_column: Annotated[
        str | None, Option(metavar="NAME", help="In FILE; none if it has no answers.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="In FILE.")] = None
    examples: Annotated[Path | None, Option(metavar="FILE", help="The authors' exemplars, or your own.")] = (
        None
    )
    shots: Annotated[int | None, Option(min=0, help="How many exemplars to show.")] = None
    prompt: Annotated[int, Option(min=1, help="Which ordering of the exemplars to use.")] = 1
    concurrency: Annotated[int | None, Option(min=1, help="Cases at a time.")] = None
    ray: Annotated[
        str | None, Option(metavar="[ADDRESS]", help="Run on this Ray cluster, or a local one.")
    ] = None
    fresh: Annotated[
        bool, Option("--fresh", help="Start over, though the last evaluation is unfinished.")
    ] = False


def evaluate(
    *,
    target: Annotated[
        str | None,
        Argument(
            metavar="BENCHMARK|FILE",
            help="hotpotqa, fever, alfworld, webshop, bfcl, 2wiki, musique, or a CSV, XLSX or JSONL file.",
        ),
    ] = None,
    recipe_flags: options.RecipeFlags,
    settings: options.EvalOptions,
    flags: DesignFlags,
    fail_under: Annotated[
        list[str] | None,
        Option(metavar="[METRIC=]SCORE", help="Exit with 1 below this, such as 0.8 or f1=80%."),
    ] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write each case's result here.")] = None,
    report: Annotated[
        list[str] | None, Option(metavar="ID", help="Show a stored evaluation. Repeat to compare.")
    ] = None,
    list_all: Annotated[bool, Option("--list", help="List the stored evaluations.")] = False,
    as_json: options.Json = False,
) -> None:
    """Score an agent on a benchmark, or on your own questions. The same command resumes an unfinished one."""
    from thinkact.evaluation.design import read_design
    from thinkact.evaluation.experiment import Reporter, run_experiment
    from thinkact.evaluation.report_text import write_list
    from thinkact.evaluation.reports import Gate, list_evaluations
    from thinkact.store import default_store

    if [bool(target), bool(report), list_all].count(True) != 1:
        raise InputError("Name one of: a benchmark or a file of questions, --report ID, or --list.")
    store = default_store()
    if list_all:
        stored = list_evaluations(store)
        return print_json(stored) if as_json else print(plain(write_list(stored)))
    if csv:
        inputs = (target, flags.data, flags.examples, *(recipe_flags.docs or ()))
        _check_destination(csv, [Path(name) for name in inputs if name])
    if target:
        with prints_as_text():
            design = read_design(target, recipe_flags.by_field() | settings | vars(flags))
            for text in fail_under or ():  # so that a mistake in one costs no model time
                Gate.read(text, design.benchmark.scorer.metrics)
            report = run_experiment(design, store, Reporter(progress, tell, warn), _command(design.recipe))
    raise Exit(_show(store, report or (), fail_under or (), csv, as_json))


def judge(
    file: Annotated[Path, Argument(help="A table with the columns question, answer, response and correct.")],
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Report how often a model, as the judge of `eval`, agrees with labels that you know to be right."""
    from thinkact.evaluation import judge_agreement
    from thinkact.evaluation.report_text import write_agreement

    with progress("Judging", "answers") as advance:
        report = judge_agreement(model, file, progress=advance)
    return print_json(report) if as_json else print(plain(write_agreement(report)))


def _command(recipe: "Recipe") -> str:
    """This one, as it would go on: from the same folder, without `--fresh`, and with no server's secrets."""
    stored = dict(zip(recipe.mcp, recipe.to_json()["mcp"], strict=True))
    stored |= {f"--mcp={given}": f"--mcp={safe}" for given, safe in stored.items()}
    words = [stored.get(word, word) for word in sys.argv[1:] if word != "--fresh"]
    return f"cd {shlex.quote(str(Path.cwd()))} && thinkact {shlex.join(words)}"


def _check_destination(csv: Path, inputs: Sequence[Path]) -> None:
    if csv.is_dir() or not csv.parent.is_dir():
        raise InputError(f"Cannot write {csv}. Give --csv a file's name, in a folder that exists.")
    if csv.exists() and any(path.exists() and path.samefile(csv) for path in inputs):
        raise InputError(f"--csv would overwrite {csv}, which is one of the inputs. Choose another name.")


def _show(
    store: "RunStore", ids: Sequence[str], gates: Sequence[str], csv: Path | None, as_json: bool
) -> int:
    from thinkact.evaluation.report_text import write_reports
    from thinkact.evaluation.reports import Gate, compare, report
    from thinkact.evaluation.score_csv import write_csv

    reports = [report(store, id) for id in ids]
    comparisons = [compare(store, ids[0], id) for id in ids[1:]]
    required = [Gate.read(text, store.evaluations.get(ids[0]).settings["metrics"]) for text in gates]
    if not as_json:
        print(plain(write_reports(reports, comparisons)))
    elif comparisons:
        first = {name: reports[0][name] for name in ("n", "metrics")}
        print_json({**first, "evaluations": reports, "comparisons": comparisons})
    else:
        print_json(reports[0])
    if csv:
        write_csv(store, ids, csv)
    held_up = [case for one in reports for case in one["unfinished"]]
    if error := next((case["error"] for case in held_up if case["stop_reason"] == "failed"), None):
        tell(f"The model gave no reply in some cases: {error}", "yellow")
    if paused := next((case["run"] for case in held_up if case["stop_reason"] == "paused"), None):
        tell(f"Some cases wait for your decision. Begin with: thinkact resume {paused}", "yellow")
    if unlabelled := next((one["id"] for one in reports if "answered" in one["metrics"]), None):
        tell(
            f"Nothing is scored right or wrong. Open {unlabelled} in `thinkact view`, and mark the good runs."
        )
    if incomplete := not all(one["complete"] for one in reports):
        tell("Not every case is scored. Run the evaluation's command again to finish the rest.", "yellow")
    complaints = [failure for gate in required for one in reports if (failure := gate.failure(one))]
    for failure in dict.fromkeys(complaints):
        tell(failure, "red")
    if complaints or (not any(one["n"] for one in reports) and error):
        return 1
    return 3 if incomplete else 0
