"""The model card: what a tuned model was made from, and how."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from thinkact.models.profiles import profile_of
from thinkact.training.trainer import Progress, Schedule


def write_card(
    folder: Path,
    plan: Schedule,
    progress: Progress,
    data: Mapping[str, int],
    licences: Sequence[str],
    command: str,
) -> None:
    lines = [
        f"# {folder.resolve().name}",
        "",
        f"A rank-{plan.rank} LoRA adapter for {plan.untuned}. Run it with `--model local:FOLDER`.",
        "",
        "## Data",
        "",
        "| Source | Runs |",
        "|---|---|",
        *(f"| {source} | {count:,} |" for source, count in data.items()),
        "",
        f"Of these, {progress.runs:,} were for training, {progress.held_out_runs} were held out "
        f"and {progress.skipped} were too long.",
        "",
        "## Licences",
        "",
        f"- Base model: {profile_of(plan.untuned).licence or 'see its own card'}",
        *(f"- Data: {licence}" for licence in licences or ["not stated"]),
        "",
        "## Command",
        "",
        "```sh",
        command,
        "```",
        "",
        f"{progress.step:,} steps and {progress.tokens:,} tokens took {progress.seconds / 60:.1f} minutes "
        f"({progress.hardware}).",
        "",
        "## Scores",
        "",
        "| Step | Held-out loss |",
        "|---|---|",
        *(f"| {step} | {loss:.4f} |" for step, loss in progress.held_out),
    ]
    if plan.earlier and (card := plan.earlier / "README.md").is_file():
        earlier = re.sub(r"(?m)^#", "##", card.read_text("utf-8", "replace").partition("\n")[2].strip())
        lines += ["", f"## It started from the tuned model {plan.base}", "", earlier]
    (folder / "README.md").write_text("\n".join(lines) + "\n", "utf-8")
