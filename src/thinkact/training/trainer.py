"""The training loop, which turns good runs into a tuned model's folder."""

import hashlib
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.models.local.tuned import ADAPTER, MANIFEST, Manifest, read_manifest
from thinkact.training.base import DEFAULT_BASE, base_folder, load_tokenizer, require_extra
from thinkact.training.demonstration import Demonstration
from thinkact.training.prompt import prompt_settings, under_prompt
from thinkact.training.tokens import Encoded, encode

if TYPE_CHECKING:
    from thinkact.training.learner import Learner

CHECKPOINT = "checkpoint.safetensors"
MIN_RUNS = 5
_MOST_HELD_OUT = 8
_MEASUREMENTS = 4
_WARM_UP = 10  # steps


@dataclass(frozen=True)
class Schedule:
    base: str = DEFAULT_BASE
    epochs: int = 1
    steps: int | None = None  # instead of whole epochs; a step learns from one run
    learning_rate: float = 7e-4
    rank: int = 16
    max_length: int = 2048  # tokens in a run
    skip_long: bool = False
    seed: int = 0

    @property
    def earlier(self) -> Path | None:
        """Return the base's folder if it is a tuned model whose training goes on."""
        folder = Path(self.base).expanduser()
        return folder if read_manifest(folder) else None

    @property
    def untuned(self) -> str:
        """Return the name of the model that the adapter is for."""
        local = Path(self.base).expanduser()
        if manifest := read_manifest(local):
            return manifest.base
        return str(local.resolve()) if local.exists() else self.base


@dataclass
class Progress:
    """Records how far training has come. It is kept in the checkpoint."""

    fingerprint: str  # of the plan and the data
    steps: int
    runs: int
    held_out_runs: int
    skipped: int
    hardware: str = ""
    step: int = 0
    tokens: int = 0
    seconds: float = 0.0
    losses: list[float] = field(default_factory=list)
    held_out: list[tuple[int, float]] = field(default_factory=list)  # step, loss


def train(
    runs: Sequence[Demonstration],
    out: Path,
    plan: Schedule,
    *,
    restart: bool = False,
    checkpoint_seconds: float = 60.0,
    report: Callable[[Progress], None] = lambda progress: None,
) -> Progress:
    """Train into `out`, going on from its checkpoint if it has one."""
    _require_enough(runs)
    require_extra()
    check_folder(out, restart)
    prompt = _prompt(runs, plan)
    folder = base_folder(plan.untuned)
    tokenizer = load_tokenizer(folder)
    fitting = _within_length([(run, _encoded(run, prompt, tokenizer, plan)) for run in runs], plan)
    training, held_out = _split(fitting, plan.seed)
    order = _order(len(training), plan)
    fingerprint = hashlib.sha256(repr((plan, training, held_out)).encode()).hexdigest()
    progress = Progress(fingerprint, len(order), len(training), len(held_out), len(runs) - len(fitting))

    from filelock import FileLock, Timeout

    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".lock", timeout=0):
            learner, progress = _start(folder, out / CHECKPOINT, plan, progress, restart)
            report(progress)
            usual_length = sum(len(run.learned) for run in training) / len(training)
            saved = time.monotonic()
            while progress.step < progress.steps:
                _step(learner, training[order[progress.step]], held_out, usual_length, plan, progress)
                if time.monotonic() - saved >= checkpoint_seconds:
                    learner.save(out / CHECKPOINT, asdict(progress))
                    saved = time.monotonic()
                report(progress)
            learner.export(out / ADAPTER)
            Manifest(plan.untuned, prompt).write(out)
            (out / CHECKPOINT).unlink(missing_ok=True)
        (out / ".lock").unlink(missing_ok=True)
    except Timeout as error:
        raise InputError(
            f"Another process is training into {out}. Wait for it, or choose another --out."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error}. Fix that and run the command again.") from error
    return progress


def _prompt(runs: Sequence[Demonstration], plan: Schedule) -> Json:
    """A student that learns from its own samples keeps the prompt that it drew them with."""
    prompt, earlier = prompt_settings(runs), plan.earlier and read_manifest(plan.earlier)
    if earlier and runs[0].worse:
        return {**earlier.prompt_settings, "instructions": prompt["instructions"]}
    return prompt


def _encoded(run: Demonstration, prompt: Json, tokenizer: object, plan: Schedule) -> Encoded:
    encoded = encode(under_prompt(run, prompt).turns(), tokenizer)
    if not run.worse:
        return encoded
    # Its failed calls are part of what to turn away from.
    steps = (replace(s, calls=tuple(replace(c, error=None) for c in s.calls)) for s in run.worse.steps)
    turns = under_prompt(replace(run.worse, steps=tuple(steps)), prompt).turns()
    if not any(turn.learned for turn in turns):
        return encoded
    worse = encode(turns, tokenizer).cut_to(plan.max_length)
    return replace(encoded, worse=worse) if worse.learned else encoded


def _require_enough(runs: Sequence[Demonstration]) -> None:
    if (count := len({run.question for run in runs})) < MIN_RUNS:
        raise InputError(
            f"Too little data: training needs runs of at least {MIN_RUNS} questions, and has {count}. "
            "A few hundred make a useful model."
        )


def check_folder(
    out: Path, restart: bool, remedy: str = "Choose another --out, or replace it with --restart."
) -> None:
    if out.is_file():
        raise InputError(f"{out} is a file. Name a folder with --out.")
    if (out / MANIFEST).exists() and not (out / CHECKPOINT).exists() and not restart:
        raise InputError(f"{out} already holds a tuned model. {remedy}")
    ours = any((out / name).exists() for name in (MANIFEST, CHECKPOINT, ".lock"))
    if not ours and (out / "README.md").exists():
        raise InputError(f"{out} has a README.md that the model card would replace. Choose another --out.")


def _within_length(
    runs: list[tuple[Demonstration, Encoded]], plan: Schedule
) -> list[tuple[Demonstration, Encoded]]:
    long = [
        (len(encoded.tokens), run.origin) for run, encoded in runs if len(encoded.tokens) > plan.max_length
    ]
    if long and not plan.skip_long:
        length, origin = max(long)
        raise InputError(
            f"{len(long)} of {len(runs)} runs are over {plan.max_length} tokens; {origin} has {length}. "
            "Raise --max-length, or leave them out with --skip-long."
        )
    fitting = [(run, encoded) for run, encoded in runs if len(encoded.tokens) <= plan.max_length]
    _require_enough([run for run, _ in fitting])
    return fitting


def _split(runs: list[tuple[Demonstration, Encoded]], seed: int) -> tuple[list[Encoded], list[Encoded]]:
    """By question, so that no held-out run has a twin in training."""
    questions = sorted({run.question for run, _ in runs})
    held = set(random.Random(seed).sample(questions, min(_MOST_HELD_OUT, math.ceil(len(questions) / 20))))
    return (
        [encoded for run, encoded in runs if run.question not in held],
        [encoded for run, encoded in runs if run.question in held],
    )


def _order(runs: int, plan: Schedule) -> list[int]:
    steps, rng = plan.steps or plan.epochs * runs, random.Random(plan.seed)
    return [index for _ in range(math.ceil(steps / runs)) for index in rng.sample(range(runs), runs)][:steps]


def _start(
    base: Path, checkpoint: Path, plan: Schedule, fresh: Progress, restart: bool
) -> tuple["Learner", Progress]:
    from thinkact.training.learner import Learner, read_progress

    resuming = checkpoint.exists() and not restart
    shape = {name: type(value) for name, value in vars(fresh).items()}
    progress = Progress(**read_progress(checkpoint, shape)) if resuming else fresh
    if progress.fingerprint != fresh.fingerprint:
        raise InputError(
            f"The checkpoint in {checkpoint.parent} was made with other runs or options. "
            "Give the same ones to resume, or start again with --restart."
        )
    learner = Learner(base, plan.rank, plan.seed)
    if resuming:
        learner.restore(checkpoint)
    elif plan.earlier:
        learner.load_adapter(plan.earlier / ADAPTER)
    threads = f", {learner.threads} thread(s)" if learner.device == "cpu" else ""
    progress.hardware = f"{learner.device}, {learner.number_type}{threads}"
    return learner, progress


def _step(
    learner: "Learner",
    run: Encoded,
    held_out: list[Encoded],
    usual_length: float,
    plan: Schedule,
    progress: Progress,
) -> None:
    started, step, steps = time.monotonic(), progress.step, progress.steps
    if not step:
        progress.held_out.append((0, learner.loss(held_out)))
    share = min((step + 1) / min(_WARM_UP, math.ceil(steps / 10)), 1 - step / steps)
    loss = learner.learn(run, plan.learning_rate * share, usual_length)
    if not math.isfinite(loss):
        raise InputError(
            f"The loss is not a number at step {step + 1}. Lower --learning-rate, and add --restart."
        )
    progress.step += 1
    progress.tokens += len(run.tokens)
    progress.losses.append(loss)
    if progress.step == steps or progress.step % max(_WARM_UP, math.ceil(steps / _MEASUREMENTS)) == 0:
        progress.held_out.append((progress.step, learner.loss(held_out)))
    progress.seconds += time.monotonic() - started
