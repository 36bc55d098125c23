"""The paper's format: the model writes `Thought:` and `Action:` lines, and reads `Observation:` lines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from thinkact import prompts
from thinkact.core.model import Message, Reply, Request
from thinkact.core.steps import Example, Step
from thinkact.core.task import Only, Task
from thinkact.formats.grammar import reply_grammar
from thinkact.formats.labels import join
from thinkact.formats.plain_steps import read_plain_step
from thinkact.formats.prompt_text import (
    FreeText,
    inert,
    write_answer_type,
    write_example_question,
    write_listing,
    write_question,
    write_step,
    write_tool,
)
from thinkact.formats.reply_reader import read_reply

_STOP = ("\nObservation",)
_LONGEST_REPEATED = 600  # characters of a question


def _asking_again(messages: Sequence[Message]) -> Iterator[Message]:
    """The question follows each search's passages. A small model reads them far better so."""
    question = ""
    for message in messages:
        if message.role == "user" and message.text.startswith("Question: "):
            question = message.text if len(message.text) <= _LONGEST_REPEATED else ""
        elif message.role == "user" and question and message.text.startswith("Observation: [1] "):
            message = replace(
                message,
                text=prompts.message("text.after_passages", observation=message.text, question=question),
            )
        yield message


class TextFormat(FreeText):
    name = "text"

    def opening(self, task: Task) -> list[Message]:
        specs = [] if task.mode.commands else [tool.spec for tool in task.tools.values()]
        listing, repeated = write_listing(list(map(write_tool, specs))), ""
        # After examples that have tools of their own, the real ones stand where theirs did, in the same form.
        shown = [] if task.terse else [line for example in task.examples for line in example.tools]
        if any("]:" in line for line in shown):
            listing, repeated = "", listing
        elif shown:
            repeated = write_listing([inert(f"{spec.name}: {spec.description}") for spec in specs])
        system = task.instructions if task.terse else join(task.instructions, listing, self.reminder(task))
        opening = [Message("system", join(system, write_answer_type(task)))]
        for example in task.examples:
            opening += self._example(example, task)
        return [*opening, Message("user", repeated)] if repeated else opening

    def learned(self, task: Task) -> list[Message]:
        return [message for example in task.learned for message in self._example(example, task)]

    def reminder(self, task: Task) -> str:
        kind = "command" if task.mode.commands else "tool" if task.tools else "answer"
        return prompts.message(f"text.{task.thoughts}", line=prompts.message(f"text.{kind}_line"))

    def question(self, text: str, task: Task) -> Message:
        return Message("user", write_question(text, task))

    def thought(self, text: str) -> Message:
        return Message("assistant", f"Thought: {text}\n")

    def render(self, step: Step, task: Task, reply: Reply | None = None) -> list[Message]:
        messages = []
        for index, (said, observed) in enumerate(write_step(step, task)):
            messages.append(Message("assistant", said))
            if observed is not None:
                files = step.calls[index].files if step.calls else ()
                messages.append(Message("user", f"Observation: {observed}", attached=files))
        return messages

    def request(self, task: Task, messages: Sequence[Message], *, only: Only, grammar: bool) -> Request:
        thought_given = messages[-1].role == "assistant"
        rules = reply_grammar(task, only=only, thought_given=thought_given) if grammar else None
        if task.examples and task.search != "page":
            messages = list(_asking_again(messages))
        return Request(tuple(messages), stop=_STOP if task.tools else (), grammar=rules)

    def read(self, reply: Reply, task: Task) -> Step:
        plain = reply.finish == "stop" and not reply.reasoning and read_plain_step(reply.text, task)
        return plain or read_reply(reply, task, prose_answers=False)

    def _example(self, example: Example, task: Task) -> list[Message]:
        steps = (message for step in example.steps for message in self.render(step, task))
        return [Message("user", write_example_question(example, task)), *steps]
