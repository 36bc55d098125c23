"""Read exemplars written in the paper's layout."""

from dataclasses import replace

from thinkact.core.errors import InputError, Mistake
from thinkact.core.steps import Example, Step
from thinkact.formats.actions import Tools
from thinkact.formats.labels import join
from thinkact.formats.markup import read_action
from thinkact.formats.reply_reader import with_line_feeds
from thinkact.formats.sections import sections


def read_examples(text: str, tools: Tools) -> list[Example]:
    """Read worked questions, each from its `Question:` or `Claim:` line to its answer."""
    examples: list[Example] = []
    steps: list[Step] = []
    question = thought = ""
    parts = sections(with_line_feeds("\n" + text).replace("\nClaim:", "\nQuestion: Claim:"), tools)
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        if part.label in ("", "question"):
            question, steps = part.text, []
        elif part.label == "thought":
            thought = join(thought, part.text)
        elif part.label == "observation" and steps and steps[-1].calls:
            steps[-1] = replace(steps[-1], calls=(replace(steps[-1].calls[0], observation=part.text),))
        elif part.label in ("action", "answer"):
            given = following.text if following and following.label == "input" else None
            try:
                step = (
                    Step(answer=part.text) if part.label == "answer" else read_action(part.text, given, tools)
                )
            except Mistake as mistake:
                raise InputError(f"Cannot read the example action {part.text!r}. {mistake}") from None
            steps.append(replace(step.as_declared(), thought=thought))
            thought = ""
            if step.answer is not None:
                examples.append(Example(question, tuple(steps)))
    if not examples or not all(example.question for example in examples):
        raise InputError(
            f"An example needs a `Question:` line and an `Answer:` or `Finish[...]`. "
            f"This has not: {text[:80]!r}"
        )
    return examples
