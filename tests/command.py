"""Run the command line as a user does."""

import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "thinkact"]
SMALL_REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
GRANITE_REPOSITORY = "ibm-granite/granite-4.0-350m"
SMALL_MODEL = f"local:{SMALL_REPOSITORY}"


def thinkact(*args, input="", env=None, cwd=None, timeout=300):
    return subprocess.run(
        [*COMMAND, *map(str, args)],
        input=input,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=timeout,
        capture_output=True,
        encoding="utf-8",
    )
