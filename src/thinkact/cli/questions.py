"""`thinkact questions`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from thinkact.cli import options
from thinkact.cli.terminal import counted, progress, tell, warn
from thinkact.cli.train import check_destination
from thinkact.core.errors import ThinkactError


def questions(
    docs: Annotated[
        list[str], Option("--docs", metavar="PATH", help="The file, folder or index to ask about.")
    ],
    out: Annotated[Path, Option("--out", metavar="FILE", help="The CSV or JSONL file to write, or add to.")],
    model: options.Model = None,
    limit: Annotated[
        int, Option("--limit", min=1, max=2000, help="How many questions the file should have.")
    ] = 50,
) -> None:
    """Have a model write test questions about documents. The same command resumes after an interruption."""
    from thinkact.agent.background_loop import wait_for
    from thinkact.documents import Library
    from thinkact.evaluation.question_writer import QuestionWriter
    from thinkact.evaluation.written_questions import write_questions
    from thinkact.models import load_model

    check_destination(out, docs)
    with progress("Indexing") as indexed, progress("Writing", "questions") as advance:
        writer = QuestionWriter(load_model(model), Library(*docs, exclude=[out], progress=indexed, warn=warn))
        tally = wait_for(write_questions(writer, out, limit, advance))
    if not (total := tally.types.total()):
        raise ThinkactError(
            f"The documents bore out none of the {tally.dropped} questions. Try a larger --model."
        )
    types = ", ".join(f"{name} {count}" for name, count in tally.types.most_common())
    tell(
        f"{out} has {counted(total, 'model-written question')}, {total - tally.earlier} of them new: {types}."
    )
    tell(f"Dropped as repeats or as not borne out: {tally.dropped}. Read the rest before you rely on them.")
    if total < limit:
        warn(f"The model found no more to ask in these documents, so there are fewer than {limit}.")
