"""The command line. A command imports what it needs when it runs, so that the others start fast."""

import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from thinkact import __version__
from thinkact.cli import ask, bootstrap, check, documents, eval, questions, resume, runs, serve, teach, train
from thinkact.cli.flag_groups import with_groups
from thinkact.cli.terminal import tell
from thinkact.core.errors import InputError, ThinkactError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
_COMMANDS: dict[str, Callable[..., None]] = {
    "ask": ask.ask,
    "chat": ask.chat,
    "index": documents.index,
    "search": documents.search,
    "runs": runs.runs,
    "show": runs.show,
    "resume": resume.resume,
    "replay": resume.replay,
    "check": check.check,
    "fork": resume.fork,
    "view": serve.view,
    "serve": serve.serve,
    "questions": questions.questions,
    "judge": eval.judge,
    "mark": runs.mark,
    "import": runs.import_run,
    "delete": runs.delete,
    "export": train.export,
    "train": train.train,
    "teach": teach.teach,
    "bootstrap": bootstrap.bootstrap,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(with_groups(_command))
app.command("eval", cls=eval.EvalCommand)(with_groups(eval.evaluate))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"thinkact {__version__}")
        raise typer.Exit


@app.callback()
def _thinkact(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """ReAct agents that you can trust and debug, on any model."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="thinkact")
    except ThinkactError as error:
        tell(f"Error: {error}", "red")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        tell(f"Error: {error}", "red")
        sys.exit(1)
    except Exception as error:
        from thinkact.core.bugs import attributed

        tell(f"Error: {attributed(error)}", "red")
        sys.exit(1)
