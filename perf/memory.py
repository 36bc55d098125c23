"""Facts that are planted in a long run or chat, and asked for at its end. Any release runs it.

python perf/memory.py run|chat [--facts 20] [--seed 0]

The 100 steps or 40 turns are scripted, so that only memory is measured. The model writes every summary, and
answers each question in a branch of its own. Its context is a quarter of the script's length, beside the
instructions.
"""

import argparse
import random
import re
import time

from thinkact import Agent, Model, Reply, ScriptedModel
from thinkact.core.errors import ContextOverflow
from thinkact.evaluation.intervals import interval
from thinkact.models import as_model

TOWNS = """Aalborg Bergen Cork Delft Evora Faro Ghent Hull Izmir Jena Kiel Lille Malmo Nantes Oulu Porto
    Quimper Riga Split Turku Udine Varna Worms Xanthi York Zadar Arles Brno Cadiz Dijon Essen Fulda Graz
    Huelva Imola Jaen Kotor Linz Mainz Nis""".split()
NOTHING = [
    "The yard was swept.",
    "No post came.",
    "It rained all day.",
    "The lift was checked.",
    "All is quiet.",
]
QUESTION = "Read the log page by page, and note each depot's gate code. I will then ask for some."
ASKED = "What is the gate code of the {town} depot?"


class Played(Model):
    """Plays the script while there is one, and passes all else to the real model, within a context."""

    native_tools = False

    def __init__(self, real, script, context_size):
        self.real, self.script, self.context_size = real, iter(script), context_size
        self.small, self.follows_grammar = real.small, real.follows_grammar

    async def prepare(self):
        await self.real.prepare()

    async def complete(self, request, on_delta=None):
        if tokens("".join(message.text for message in request.messages)) > self.context_size:
            raise ContextOverflow("The prompt is too long.")
        if request.grammar and (line := next(self.script, None)):
            return Reply(line)
        return await self.real.complete(request, on_delta)


def tokens(text):
    return len(text) // 3


def in_run(real, codes, chance):
    pages = [f"The gate code of the {town} depot is {code}." for town, code in codes.items()]
    pages += chance.choices(NOTHING, k=100 - len(pages))
    chance.shuffle(pages)
    pages = [f"{text} {' '.join(chance.sample(NOTHING, 2))}" for text in pages]

    def read_page(number: int) -> str:
        """Read one page of the log."""
        return pages[number - 1]

    script = [f"Thought: I read on.\nAction: read_page[number={number}]" for number in range(1, 101)]
    model = Played(real, [*script, "Answer: I have read it."], tokens("".join(script + pages)) // 4 + 100)
    agent = Agent(model, tools=[read_page], max_steps=104, examples=[])
    done = agent.run(QUESTION)
    for town in codes:
        yield agent.fork(
            done.id, step=101, thought=f"I have read it all. I answer: {ASKED.format(town=town)}"
        )


def in_chat(real, codes, chance):
    """Half of the facts are the user's, and half come from the assistant."""
    turns = [("How are things?", " ".join(chance.sample(NOTHING, 5)) * 2) for _ in range(40 - len(codes))]
    for number, (town, code) in enumerate(codes.items()):
        fact, more = f"The gate code of the {town} depot is {code}.", " ".join(chance.sample(NOTHING, 5)) * 2
        turns.append((fact, f"Noted. {more}") if number % 2 else (f"Any news of {town}?", f"{fact} {more}"))
    chance.shuffle(turns)
    length = tokens("".join(f"Question: {said}Answer: {reply}" for said, reply in turns))
    agent = Agent(Played(real, [f"Answer: {reply}" for _, reply in turns], length // 4 + 100), examples=[])
    done = None
    for said, _ in turns:
        done = agent.run(said, after=done)
    for town in codes:
        yield agent.run(ASKED.format(town=town), after=done)


def main():
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    flags.add_argument("kind", choices=["run", "chat"])
    flags.add_argument("--facts", type=int, default=20, help="How many are planted and asked for.")
    flags.add_argument("--seed", type=int, default=0)
    flags.add_argument("--model")
    flags.add_argument("--in-view", action="store_true", help="With no model, count the facts in the prompt.")
    options = flags.parse_args()
    chance, began = random.Random(options.seed), time.process_time()
    codes = {town: chance.randrange(1000, 10_000) for town in chance.sample(TOWNS, options.facts)}
    play = in_run if options.kind == "run" else in_chat
    right, real = [], as_model(options.model)
    if options.in_view:
        real = ScriptedModel(lambda request: f"Answer: {re.findall('[0-9]{4}', repr(request.messages))}")
        real.follows_grammar = True
    for town, result in zip(codes, play(real, codes, chance), strict=True):
        right.append(str(codes[town]) in (result.answer or ""))
        print(town, codes[town], repr(result.answer), [c.tool for s in result.steps[100:] for c in s.calls])
    low, high = interval([float(mark) for mark in right])
    print(
        f"{sum(right)} of {len(right)} ({low:.0%} to {high:.0%}), in {time.process_time() - began:.0f} CPU s"
    )


if __name__ == "__main__":
    main()
