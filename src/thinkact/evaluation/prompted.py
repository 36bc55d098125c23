"""One request to a model, from a prompt in `prompts/evaluation.toml`."""

import tomllib
from functools import cache
from importlib.resources import files

from thinkact.core.model import Json, Message, Model, Request
from thinkact.formats.prompt_text import inert
from thinkact.formats.reasoning import split_reasoning


@cache
def prompt(name: str) -> Json:
    return dict(tomllib.loads((files("thinkact.prompts") / "evaluation.toml").read_text("utf-8"))[name])


async def ask(model: Model, prompt_name: str, /, **values: str) -> str:
    """Return the reply without its reasoning. It is empty if the model refused or was cut off."""
    chosen = prompt(prompt_name)
    worked = (
        Message("assistant" if n % 2 else "user", text) for n, text in enumerate(chosen.get("examples", ()))
    )
    opening = (Message("system", chosen["system"]), *worked)
    request = Request(
        (*opening, Message("user", inert(chosen["turn"].format(**values)))),
        temperature=0.0,
        grammar=chosen["grammar"] if model.follows_grammar else None,
        shared=len(opening),
    )
    reply = await model.complete(request, None)
    return split_reasoning(reply.text)[1].strip() if reply.finish == "stop" else ""
