"""`teach`."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from thinkact.cli import options, train
from thinkact.cli.terminal import progress, warn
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
