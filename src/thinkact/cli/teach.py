"""`teach` and `bootstrap`."""

import hashlib
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from typer import Argument, Option

from thinkact.cli import options, train
from thinkact.cli.own_bootstrap import CaseFlags, bootstrap_own
from thinkact.cli.terminal import progress, tell, warn
from thinkact.core.errors import InputError
from thinkact.training.teachers import TeacherName

if TYPE_CHECKING:
    from thinkact.training.teachers.episode import Teacher

Benchmark = Annotated[TeacherName, Argument()]


@dataclass(frozen=True)
class TeacherFlags:
    data: Annotated[Path | None, Option(metavar="PATH", help="The benchmark's training data.")] = None
    docs: options.Docs = None
    protocol: Annotated[
        Literal["default", "paper"], Option(help="Use paper for the paper's search and shop pages.")
    ] = "default"
    seed: train.Seed = 0

    def teacher(self, benchmark: Benchmark, **choices: Any) -> "Teacher":
        from thinkact.benchmarks import Source
        from thinkact.documents import Library
        from thinkact.training.teachers import open_teacher

        with progress("Indexing") as indexed:
            library = Library(*self.docs, protocol=self.protocol, warn=warn) if self.docs else None
            source = Source(self.data, protocol=self.protocol)
            teacher = open_teacher(benchmark, source, library, self.seed, **choices)
            if library:
                library.corpora(indexed)
        return teacher


def teach(
    *,
    benchmark: Benchmark,
    flags: TeacherFlags,
    limit: Annotated[int | None, Option(min=1, help="Stop after this many runs.")] = None,
    min_steps: Annotated[int, Option(min=1, help="Keep only runs of at least this many steps.")] = 1,
    one_search: Annotated[
        bool, Option("--one-search", help="Answer after a single search, as a baseline.")
    ] = False,
    thoughts: Annotated[
        Path | None,
        Option(metavar="FILE", help="Chat JSONL, such as FireAct's, to take first thoughts from."),
    ] = None,
    out: train.Out = None,
) -> None:
    """Let a scripted teacher play a benchmark's training cases, and write its runs as chat JSONL."""
    from thinkact.training.chat_reader import read_chat_file
    from thinkact.training.chat_writer import chat_row

    train.check_destination(out, [str(path) for path in (flags.data, thoughts, *(flags.docs or ())) if path])
    examples = read_chat_file(thoughts) if thoughts else ()
    plans = {run.question: " ".join(run.steps[0].thought.split()) for run in examples if run.steps}
    teacher, rows = flags.teacher(benchmark, plans=plans, one_search=one_search), []
    with progress("Teaching", "runs") as advance:
        for run in itertools.islice(teacher.runs(min_steps), limit):
            rows.append(chat_row(run))
            advance(len(rows), limit)
    if not rows:
        raise InputError("The teacher finished no case. Check --data, and any --docs or --min-steps.")
    train.write_out(rows, "run", out)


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
    learning_rate: Annotated[
        float | None, Option(min=1e-9, help="The peak learning rate: 7e-4, or 2e-4 for a tuned model.")
    ] = None,
    epochs: Annotated[int, Option(min=1, help="How many times to go through the runs.")] = 1,
    max_length: Annotated[int, Option(min=1, help="Leave out runs with more tokens than this.")] = 2048,
    rank: Annotated[int, Option(min=1, max=256, help="The rank of the model's LoRA adapter.")] = 16,
    licences: train.Licences = None,
) -> None:
    """Train a small model on the runs that scored on training cases.

    A teacher model plays the cases of a FILE, and the new model is kept only if it wins on held-out ones. A
    tuned model plays a benchmark itself, and a scripted teacher corrects it.

    The same command resumes after an interruption.
    """
    from thinkact.models.local.tuned import read_manifest
    from thinkact.training.base import DEFAULT_BASE, require_extra
    from thinkact.training.trainer import Schedule, check_folder

    base = (model or DEFAULT_BASE).removeprefix("local:")
    manifest = read_manifest(folder := Path(base).expanduser().resolve())
    benchmark = next((name for name in get_args(TeacherName) if name == target), None)
    if benchmark and not manifest:
        raise InputError(f"{base} is not a tuned model's folder. Make one with thinkact train.")
    if benchmark and own != CaseFlags():
        raise InputError(f"{target} has its own teacher, tools and score. Leave out the flags for a FILE.")
    require_extra()
    check_folder(out, restart=False, remedy="Choose another --out.")
    learning_rate = learning_rate or (2e-4 if manifest else Schedule.learning_rate)
    if not (benchmark and manifest):
        plan = Schedule(base, epochs, None, learning_rate, rank, max_length, True, flags.seed)
        given = vars(own) | {"docs": flags.docs, "data": flags.data, "protocol": flags.protocol}
        return bootstrap_own(target, given, {"limit": limit, "offset": offset}, plan, out, licences)
    limit = limit or 200
    choices = repr((benchmark, folder, flags, limit, offset)).encode(errors="replace")
    kept = out / f"runs-{hashlib.sha256(choices).hexdigest()[:8]}"
    files = [kept / "successes.jsonl", kept / "corrections.jsonl"]
    if not files[-1].exists():
        _play(benchmark, folder, flags, (offset, limit), files)
    return train.train(
        out,
        [str(file) for file in files if file.stat().st_size],
        base=base,
        epochs=epochs,
        max_length=max_length,
        method=manifest.prompt_settings.get("strategy", "react").partition("-")[0],
        learning_rate=learning_rate,
        rank=rank,
        skip_long=True,
        seed=flags.seed,
        licences=licences,
    )


def _play(
    benchmark: Benchmark, model: Path, flags: TeacherFlags, part: tuple[int, int], files: list[Path]
) -> None:
    from thinkact.evaluation.design import read_design
    from thinkact.evaluation.experiment import Reporter
    from thinkact.store import default_store
    from thinkact.training.bootstrap import fresh_cases, play_round
    from thinkact.training.chat_writer import chat_row, write_rows

    teacher = flags.teacher(benchmark)
    cases = fresh_cases(teacher, *part)
    files[0].parent.mkdir(parents=True, exist_ok=True)
    given = {"model": f"local:{model}", "data": flags.data, "docs": flags.docs, "protocol": flags.protocol}
    played = play_round(
        read_design(benchmark, given), teacher, cases, default_store(), Reporter(progress, tell, warn)
    )
    for file, runs in zip(files, (played.successes, played.corrections), strict=True):
        write_rows(file, map(chat_row, runs))
    tell(
        f"The model got {len(played.successes):,} of {played.played:,} right, and the teacher corrected "
        f"{len(played.corrections):,} of the rest. To read them: thinkact eval --report {played.evaluation}"
    )
