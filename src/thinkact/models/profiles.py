"""What thinkact knows about particular models. A new model's habit is a row in a table here."""

import re
from typing import NamedTuple

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"


class Profile(NamedTuple):
    # It can be shown examples of declining and asking. A much smaller model then declines what it could do.
    declines: bool = False
    quantisation: str = "Q8_0"  # what its safetensors are converted to
    gguf_repository: str | None = None  # ready-made GGUF files, which the model's own card names
    chat_template: str = ""  # in place of the file's own, so that the prompt is the one that was measured
    licence: str | None = None  # for the card of a model that is tuned from it


_SMOLLM3_TEMPLATE = (
    "{% for turn in messages %}{{ '<|im_start|>' + turn.role + '\\n' }}"
    "{% if turn.role == 'assistant' %}{{ '<think>\\n\\n</think>\\n' + turn.content.lstrip('\\n') }}"
    "{% else %}{{ turn.content.rstrip() if turn.role == 'system' else turn.content }}{% endif %}"
    "{{ '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}"
    "{% if enable_thinking is false %}{{ '<think>\\n\\n</think>\\n' }}{% endif %}{% endif %}"
)

# Each key is a pattern for the whole name, and the first that matches is used.
_PROFILES = {
    f"local|(local:)?{DEFAULT_MODEL}": Profile(
        declines=True,
        quantisation="Q4_0",
        gguf_repository="ggml-org/SmolLM3-3B-GGUF",
        chat_template=_SMOLLM3_TEMPLATE,
    ),
    "(?is).*smollm3.*": Profile(declines=True),
    "(local:)?(HuggingFaceTB/SmolLM2|ibm-granite/granite-4[.]0)-.*": Profile(licence="Apache-2.0"),
}

# A chat template is recognised by its text, since a GGUF file may have any name.
# Without this, SmolLM3's template adds today's date, which would void the prompt cache every night.
_OVERRIDE = "/system_override"
_SWITCH = re.compile("/(?=think|no_think|system_override)")  # it would cut these out of the instructions
# Where a template may stop short of the reply, and what leads from there to it.
_LEADS = {"<think>": "\n</think>\n\n", "<|start|>assistant": "<|channel|>final<|message|>"}
_EMPTY_THINKING = re.compile(r"<think>\s*(</think>\s*)\Z")


def profile_of(model_name: str) -> Profile:
    """Return the profile for a `Model.name` or a hub repository. An unknown model gets the defaults."""
    return next((row for pattern, row in _PROFILES.items() if re.fullmatch(pattern, model_name)), Profile())


def system_text(text: str, template: str) -> str:
    return _SWITCH.sub("/\u200b", text) + f" {_OVERRIDE}" if _OVERRIDE in template else text


def around_thinking(prompt: str) -> tuple[str, str] | None:
    """Split a prompt that ends in an empty think block, at the place where the thinking would go."""
    empty = _EMPTY_THINKING.search(prompt, max(len(prompt) - 40, 0))
    return (f"{prompt[: empty.start()]}<think>\n", f"\n{empty[1]}") if empty else None


def up_to_the_reply(prompt: str) -> str:
    return prompt + "".join(lead for end, lead in _LEADS.items() if prompt.rstrip().endswith(end))
