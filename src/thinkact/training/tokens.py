"""A conversation as the tokens that the embedded engine would read, with the model's own marked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from thinkact.core.errors import InputError
from thinkact.training.demonstration import Turn, to_last_reply


@dataclass(frozen=True)
class Encoded:
    tokens: list[int]
    learned: list[int]  # the positions that carry a loss: each reply, and the token that ends it
    # A run to turn away from. It is no part of the text by which a checkpoint knows its data.
    worse: "Encoded | None" = field(default=None, repr=False)

    def cut_to(self, length: int) -> "Encoded":
        return Encoded(self.tokens[:length], [position for position in self.learned if position < length])


def encode(turns: Sequence[Turn], tokenizer: Any) -> Encoded:
    turns = to_last_reply(turns)
    controls = [piece for piece in tokenizer.get_added_vocab() if len(piece) > 2]
    chat = [{"role": turn.message.role, "content": _inert(turn.message.text, controls)} for turn in turns]

    def rendered(count: int, *, prompting: bool = False) -> str:
        return str(
            tokenizer.apply_chat_template(chat[:count], tokenize=False, add_generation_prompt=prompting)
        )

    text, spans = rendered(len(chat)).rstrip(), []
    for index, turn in enumerate(turns):
        if turn.learned:
            prompt = rendered(index, prompting=True)
            if not text.startswith(prompt):
                raise InputError(
                    "The base model's chat template rewrites earlier turns. Choose another base."
                )
            spans.append(range(len(prompt), len(rendered(index + 1).rstrip())))
    pieces = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    starts = (start for start, _ in pieces["offset_mapping"])
    learned = [position for position, start in enumerate(starts) if any(start in span for span in spans)]
    return Encoded(pieces["input_ids"], learned)


def _inert(text: str, controls: Sequence[str]) -> str:
    """As in `LocalModel`, only the template may write a control token."""
    for piece in controls:
        text = text.replace(piece, f"{piece[0]}\u200b{piece[1:]}")
    return text
