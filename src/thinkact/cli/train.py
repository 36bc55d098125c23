"""`export` and `train`."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from thinkact.cli import options
from thinkact.cli.terminal import counted, plain, progress, tell, warn
from thinkact.core.errors import InputError

if TYPE_CHECKING:
    from thinkact.core.model import Json
    from thinkact.training.collection import Collection
    from thinkact.training.trainer import Progress, Schedule

Named = Annotated[
    list[str] | None, Argument(metavar="[ID|FILE]...", help="Stored runs, or files of chat JSONL.")
]
Evaluations = Annotated[
    list[str] | None, Option("--evaluation", metavar="ID", help="Take this evaluation's correct runs.")
]
Good = Annotated[bool, Option("--good", help="Take the runs that a person marked as good.")]
Corrected = Annotated[bool, Option("--corrected", help="Take the runs in which a person edited a thought.")]
AllowEvaluation = Annotated[
    bool, Option("--allow-evaluation-questions", help="Keep runs whose question is in an evaluation split.")
]
Method = Annotated[
    Literal["react", "act", "cot", "standard"] | None,
    Option("--strategy", help="Keep only the parts of each run that this strategy uses."),
]
Out = Annotated[Path | None, Option("--out", metavar="FILE", help="Write here, not to standard output.")]
Seed = Annotated[int, Option(help="The seed for every random choice.")]
Licences = Annotated[
    list[str] | None, Option("--licence", metavar="TEXT", help="The data's licence, for the model card.")
]
_RECENT_STEPS = 10


def export(
    named: Named = None,
    evaluations: Evaluations = None,
    good: Good = False,
    corrected: Corrected = False,
    chat: Annotated[bool, Option("--chat", help="Write chat JSONL, even of one run.")] = False,
    pairs: Annotated[bool, Option("--pairs", help="Write preference pairs, from corrected runs.")] = False,
    format: Annotated[
        Literal["text", "native"] | None, Option(help="How actions are written. The default is text.")
    ] = None,
    method: Method = None,
    reader: Annotated[
        Literal["openai", "trl"] | None, Option("--for", help="The trainer that reads it (default: openai).")
    ] = None,
    allow_evaluation: AllowEvaluation = False,
    out: Out = None,
) -> None:
    """Write one run to a file that can be replayed, or good runs as chat JSONL for fine-tuning."""
    named = named or []
    check_destination(out, named)
    for_training = evaluations or good or corrected or chat or pairs or format or method or reader
    if len(named) == 1 and not _is_file(named[0]) and not for_training and not allow_evaluation:
        return _export_run(named[0], out)
    from thinkact.training.chat_writer import chat_row, preference_row

    if pairs and (chat or method):
        raise InputError("--pairs compares thoughts in a format of its own. Leave out --chat and --strategy.")
    corrected = corrected or (pairs and not (named or evaluations or good))
    collection = collected(named, evaluations or (), good, corrected, allow_evaluation)
    layout = (format or "text", reader or "openai")
    if pairs:
        rows = [row for pair in collection.preferences if (row := preference_row(pair, *layout))]
    else:
        rows = [chat_row(run.stripped(method or "react"), *layout) for run in collection.runs]
    if not rows:
        raise InputError(
            "None of the runs has an edited thought. Edit one with: thinkact fork ID --step N --thought TEXT"
        )
    return write_out(rows, "pair" if pairs else "run", out)


def train(
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the model and its checkpoint.")],
    named: Named = None,
    evaluations: Evaluations = None,
    good: Good = False,
    corrected: Corrected = False,
    base: Annotated[
        str | None,
        Option(
            metavar="MODEL", help="The model to tune: SmolLM2 (135M by default), Granite 4.0 or your own."
        ),
    ] = None,
    method: Method = None,
    instructions: options.Instructions = None,
    epochs: Annotated[int, Option(min=1, help="How many times to go through the runs.")] = 1,
    steps: Annotated[
        int | None, Option(min=1, help="Train this many steps, of one run each, instead of --epochs.")
    ] = None,
    learning_rate: Annotated[float, Option(min=1e-9, help="The peak learning rate.")] = 7e-4,
    rank: Annotated[int, Option(min=1, max=256, help="The rank of the LoRA adapter.")] = 16,
    max_length: Annotated[int, Option(min=1, help="The most tokens that a run may have.")] = 2048,
    skip_long: Annotated[bool, Option("--skip-long", help="Leave out runs over --max-length.")] = False,
    seed: Seed = 0,
    checkpoint_every: Annotated[
        float, Option(min=0, metavar="SECONDS", help="How often to save a checkpoint.")
    ] = 60,
    restart: Annotated[bool, Option("--restart", help="Replace the folder's checkpoint or model.")] = False,
    licences: Licences = None,
    allow_evaluation: AllowEvaluation = False,
) -> None:
    """Fine-tune a small model on good runs. The same command resumes after an interruption."""
    from dataclasses import replace

    from thinkact.training import trainer
    from thinkact.training.base import DEFAULT_BASE, require_extra

    require_extra()
    collection = collected(named or (), evaluations or (), good, corrected, allow_evaluation)
    runs = [run.stripped(method or "react") for run in collection.runs]
    collection.runs = [replace(run, instructions=instructions) for run in runs] if instructions else runs
    base = (base or DEFAULT_BASE).removeprefix("local:")
    plan = trainer.Schedule(base, epochs, steps, learning_rate, rank, max_length, skip_long, seed)
    fit(collection, out, plan, licences, restart=restart, checkpoint_seconds=checkpoint_every)
    print(plain(f"local:{out}"))


def fit(
    collection: "Collection", out: Path, plan: "Schedule", licences: Sequence[str] | None, **options: Any
) -> None:
    """Train with a display of the progress, and write the model's card."""
    from thinkact.training import trainer
    from thinkact.training.card import write_card

    started = False
    with progress("Training", "steps") as advance:

        def report(now: "Progress") -> None:
            nonlocal started
            (_tell_losses if started else _tell_start)(now)
            started = True
            advance(now.step, now.steps)

        done = trainer.train(collection.runs, out, plan, report=report, **options)
    write_card(out, plan, done, collection.kept, licences or (), shlex.join(["thinkact", *sys.argv[1:]]))


def _export_run(run_id: str, out: Path | None) -> None:
    from thinkact.store import default_store
    from thinkact.store.run_file import files_of, run_file_text, write_run_file

    store = default_store()
    record = store.record(run_id)
    entries, files = store.entries(record.id), files_of(store, record.id)
    if out:
        write_run_file(out, record, entries, files)
    else:
        sys.stdout.write(run_file_text(record, entries, files))


def _is_file(name: str) -> bool:
    return os.path.isfile(name) or any(mark in name for mark in ("/", os.sep, ".json"))  # noqa: PTH113


def check_destination(out: Path | None, inputs: Sequence[str]) -> None:
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"Cannot write {out}. Give --out a file's name, in a folder that exists.")
    if out and out.exists() and any(os.path.exists(name) and out.samefile(name) for name in inputs):  # noqa: PTH110
        raise InputError(f"--out would overwrite {out}, which is one of the inputs. Choose another name.")


def collected(
    named: Sequence[str], evaluations: Sequence[str], good: bool, corrected: bool, allow_evaluation: bool
) -> "Collection":
    from thinkact.store import default_store
    from thinkact.training.collection import Sources, collect

    if not (named or evaluations or good or corrected):
        good = corrected = True
    files = [Path(name) for name in named if _is_file(name)]
    sources = Sources([name for name in named if not _is_file(name)], files, evaluations, good, corrected)
    collection = collect(default_store(), sources, allow_evaluation=allow_evaluation)
    for reason, origins in collection.dropped.items():
        others = f" and {len(origins) - 1:,} more" if origins[1:] else ""
        warn(f"Left out {origins[0]}{others}: {reason}.")
    if any(reason.startswith("its question") for reason in collection.dropped):
        tell("Training on evaluation questions inflates scores. --allow-evaluation-questions keeps them.")
    if not collection.runs:
        raise InputError(
            "There are no usable runs. Approve some with 'thinkact mark ID', name a file of chat JSONL, "
            "or give --evaluation ID for the correct runs on a training split."
        )
    return collection


def write_out(rows: Sequence["Json"], noun: str, out: Path | None) -> None:
    from thinkact.training.chat_writer import as_lines, write_rows

    if out:
        write_rows(out, rows)
    else:
        sys.stdout.buffer.write(as_lines(rows))
    tell(f"Wrote {counted(len(rows), noun)}.")


def _tell_start(now: "Progress") -> None:
    if now.skipped:
        warn(f"Left out {now.skipped:,} runs: they are over --max-length.")
    resumed = f" Resuming after step {now.step:,}." if now.step else ""
    tell(f"Training on {now.runs:,} runs, with {now.held_out_runs} held out ({now.hardware}).{resumed}")


def _tell_losses(now: "Progress") -> None:
    if now.step == 1:
        tell(f"Before training: held-out loss {now.held_out[0][1]:.4f}")
    step, held_out = now.held_out[-1]
    if step == now.step or now.step % _RECENT_STEPS == 0:
        recent = now.losses[-_RECENT_STEPS:]
        measured = f", held-out loss {held_out:.4f}" if step == now.step else ""
        speed = f"{now.tokens / now.seconds:,.0f} tokens/s"
        tell(f"Step {now.step:,}: loss {sum(recent) / len(recent):.4f}{measured}, {speed}")
