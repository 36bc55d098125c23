"""All that differs between answering a question and acting in a world."""

from dataclasses import dataclass
from typing import Literal

Thoughts = Literal["dense", "sparse", "none"]


@dataclass(frozen=True)
class Mode:
    answers: bool  # there is a question, and an answer ends the run; otherwise only the world can end it
    commands: bool  # an action is a plain command, and there are no other tools
    revisits: bool  # the way to something new often leads through old places, so a repeat is no loop
    thoughts: Thoughts  # as the paper has them
    max_steps: int


QUESTION = Mode(answers=True, commands=False, revisits=False, thoughts="dense", max_steps=10)
WORLD = Mode(answers=False, commands=True, revisits=True, thoughts="sparse", max_steps=50)
