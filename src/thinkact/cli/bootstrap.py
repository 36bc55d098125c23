"""`bootstrap`: its flags, and the cases and the teacher of a file or a benchmark."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from typer import Argument, Option

from thinkact.cli import options, train
from thinkact.cli.eval import Judge, Scorer, World
from thinkact.cli.teach import TeacherFlags
from thinkact.cli.terminal import plain, prints_as_text, tell
from thinkact.core.errors import InputError
from thinkact.training.teachers import TeacherName

if TYPE_CHECKING:
    from collections.abc import Callable

    from thinkact.core.model import Json
    from thinkact.evaluation.design import Design
    from thinkact.training.collection import Collection
    from thinkact.training.demonstration import Method

    Cases = tuple[Callable[[str, Json], Design], Callable[[], Collection]]  # by split, and the teacher's runs

_FEWEST_HELD_OUT = 5  # cases
_MOST_HELD_OUT = 50  # of a benchmark's training cases
_REWARD_RATE = 5e-5


@dataclass(frozen=True)
class CaseFlags:
    """But for the teacher, each is the flag of `eval` that has its name."""

    teacher: Annotated[
        str | None, Option(metavar="MODEL", help="The model that plays a FILE's cases, if not the default.")
    ] = None
    tools: options.Tools = None
    tables: options.Tables = None
    world: World = None
    scorer: Scorer = None
    judge: Judge = None
    instructions: options.Instructions = None
    max_steps: Annotated[int | None, Option(min=1, help="The most steps that a run may take.")] = None


def bootstrap(
    *,
    target: Annotated[
        str,
        Argument(metavar="FILE|BENCHMARK", help="A file of your cases, or a benchmark that `teach` takes."),
    ],
    model: Annotated[
        str | None,
        Option(
            "--model", metavar="MODEL", help="The tuned model to train further, or for a FILE a base model."
        ),
    ] = None,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the new model and its runs.")],
    flags: TeacherFlags,
    own: CaseFlags,
    limit: Annotated[
        int | None, Option(min=1, help="How many cases to play: all, or 200 of a benchmark.")
    ] = None,
    offset: Annotated[int, Option(min=0, help="Skip this many cases, used in earlier rounds.")] = 0,
    rounds: Annotated[
        int,
        Option(
            min=1, max=100, help="How many rounds. After a teacher's, the student learns from its reward."
        ),
    ] = 1,
    samples: Annotated[
        int, Option(min=2, max=64, help="The student's runs of each case in a reward round.")
    ] = 4,
    learning_rate: Annotated[
        float | None,
        Option(min=1e-9, help="The peak learning rate: 7e-4, 2e-4 for a tuned model, and 5e-5 for rewards."),
    ] = None,
    epochs: Annotated[int, Option(min=1, help="How many times to go through the runs.")] = 1,
    max_length: Annotated[int, Option(min=1, help="Leave out runs with more tokens than this.")] = 2048,
    rank: Annotated[int, Option(min=1, max=256, help="The rank of the model's LoRA adapter.")] = 16,
    licences: train.Licences = None,
) -> None:
    """Train a small model on the runs that scored, and keep it only if it wins on held-out cases.

    A teacher model plays the cases of a FILE, and a scripted teacher corrects a tuned model on a benchmark.
    In later rounds, or for a FILE with a tuned model and no teacher, the student learns from its own reward.

    The same command resumes after an interruption.
    """
    from thinkact.cli.rounds import Job, run_rounds
    from thinkact.models.local.tuned import read_manifest
    from thinkact.training.base import DEFAULT_BASE, require_extra
    from thinkact.training.trainer import Schedule, check_folder

    base = (model or DEFAULT_BASE).removeprefix("local:")
    tuned = read_manifest(folder := Path(base).expanduser().resolve())
    benchmark = next((name for name in get_args(TeacherName) if name == target), None)
    if benchmark and not tuned:
        raise InputError(f"{base} is not a tuned model's folder. Make one with thinkact train.")
    if benchmark and own != CaseFlags():
        raise InputError(f"{target} has its own teacher, tools and score. Leave out the flags for a FILE.")
    require_extra()
    check_folder(out, restart=False, remedy="Choose another --out.")
    rate = learning_rate or (2e-4 if tuned else Schedule.learning_rate)
    plan = Schedule(base, epochs, None, rate, rank, max_length, True, flags.seed)
    has_teacher = benchmark or own.teacher or not tuned
    reward_rate = min(rate, _REWARD_RATE) if has_teacher else learning_rate or _REWARD_RATE
    with prints_as_text():
        if benchmark and tuned:
            method = tuned.prompt_settings.get("strategy", "react").partition("-")[0]
            design, teach = _of_benchmark(benchmark, folder, method, flags, offset, limit or 200, out)
        else:
            design, teach = _of_file(target, flags, own, {"limit": limit, "offset": offset})
        run_rounds(
            Job(design, teach if has_teacher else None, plan, reward_rate, out, licences), rounds, samples
        )
    print(plain(f"local:{out}"))


def _of_file(file: str, flags: TeacherFlags, own: CaseFlags, part: "Json") -> "Cases":
    from thinkact.benchmarks import NAMES, Source
    from thinkact.benchmarks.benchmark import UNLABELLED
    from thinkact.cli.rounds import evaluated
    from thinkact.evaluation.design import read_design
    from thinkact.store import default_store
    from thinkact.training.collection import Collection, correct_runs

    given = vars(own) | {"teacher": None, "docs": flags.docs, "data": flags.data, "protocol": flags.protocol}
    if file.lower() in NAMES:
        raise InputError(f'There is no scripted teacher for "{file}". Name a file of your own cases.')
    benchmark = read_design(file, given).benchmark
    if benchmark.scorer is UNLABELLED:
        raise InputError(f"{file} has no answers, so no run can score. Add them, or give a --scorer.")
    if (count := len(benchmark.load(Source(split="dev")).cases)) < _FEWEST_HELD_OUT:
        raise InputError(
            f"The dev split has {count} of the {_FEWEST_HELD_OUT} cases that are needed to tell whether a "
            'model is better. Add cases, or a "split" column.'
        )

    def design(split: str, chosen: "Json") -> "Design":
        return read_design(file, given | (part if split == "train" else {}) | chosen | {"split": split})

    def teach() -> Collection:
        taught = evaluated(design("train", {"model": own.teacher}))
        right = len(correct_runs(default_store(), taught))
        tell(f"The teacher got {right:,} right. To read its runs: thinkact eval --report {taught}")
        return train.collected((), [taught], False, False, False) if right else Collection()

    return design, teach


def _of_benchmark(
    name: TeacherName, model: Path, method: "Method", flags: TeacherFlags, offset: int, limit: int, out: Path
) -> "Cases":
    from thinkact.benchmarks import Sample
    from thinkact.cli.rounds import evaluated
    from thinkact.evaluation.design import read_design
    from thinkact.evaluation.fingerprints import digest
    from thinkact.store import default_store
    from thinkact.training.bootstrap import corrected_round
    from thinkact.training.chat_writer import chat_row, write_rows
    from thinkact.training.collection import Collection

    teacher = flags.teacher(name)
    fresh = teacher.cases[::-1]  # `teach` takes its cases from the start
    held = min(_MOST_HELD_OUT, max(len(fresh) // 4, _FEWEST_HELD_OUT))
    if held + offset >= len(fresh):
        raise InputError(
            f"No cases are left: of {len(fresh):,}, {held} are held out, and --offset is {offset}."
        )
    cases = {"dev": fresh[:held], "train": fresh[held + offset :][:limit]}

    def design(split: str, chosen: "Json") -> "Design":
        whole = read_design(
            name, {"data": flags.data, "docs": flags.docs, "protocol": flags.protocol} | chosen
        )
        # The held-out cases are training data too, which a later `train` may use.
        return replace(
            whole, benchmark=replace(whole.benchmark, load=lambda _: Sample(cases[split], "train"))
        )

    def teach() -> "Collection":
        played = evaluated(design("train", {"model": f"local:{model}"}))
        kept = out / f"runs-{digest([played, flags.seed])[:8]}"
        kept.mkdir(parents=True, exist_ok=True)
        files = [kept / "successes.jsonl", kept / "corrections.jsonl"]
        successes, corrections = corrected_round(default_store(), played, teacher, cases["train"])
        for file, runs in zip(files, (successes, corrections), strict=True):
            write_rows(file, map(chat_row, runs))
        tell(
            f"The model got {len(successes):,} of {len(cases['train']):,} right, and the teacher corrected "
            f"{len(corrections):,} of the rest. To read them: thinkact eval --report {played}"
        )
        if not (named := [str(file) for file in files if file.stat().st_size]):
            return Collection()
        collection = train.collected(named, (), False, False, False)
        return replace(collection, runs=[run.stripped(method) for run in collection.runs])

    return design, teach
