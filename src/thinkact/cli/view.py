"""`view`."""

import contextlib
import sys
from typing import Annotated

from typer import Option

from thinkact.cli import options
from thinkact.cli.terminal import prints_as_text, tell, warn

Port = Annotated[int | None, Option("--port", min=0, max=65535, help="On 127.0.0.1; 0 takes any free port.")]


def view(parts: options.RecipeFlags, port: Port = None) -> None:
    """Browse, correct and compare runs in a local web page. It runs only the code that you name here."""
    from thinkact.recipes import Recipe
    from thinkact.web.viewer.server import Viewer

    recipe = Recipe(calculator=True).overridden(**parts.by_field())
    output = sys.stdout
    with prints_as_text(), contextlib.suppress(KeyboardInterrupt):
        viewer = Viewer(True, recipe, port, warn)
        print(viewer.address, file=output, flush=True)
        tell("Open this address, and keep it to yourself: its token lets in whoever has it. Ctrl-C stops.")
        viewer.run()
