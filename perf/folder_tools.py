"""The CPU time of the folder's exact tools, on 1,000 and 10,000 small files: python perf/folder_tools.py"""

import os
import random
import tempfile
import time
from pathlib import Path

from thinkact import Agent, Library, ScriptedModel

CALLS = ('list_documents[folder=""]', 'find_text[text="heron"]', 'read_document[name="note-77.md"]')


def seconds(count):
    draw = random.Random(0)
    words = [f"word{number}" for number in range(5000)]
    with tempfile.TemporaryDirectory() as root:
        os.environ.update(THINKACT_HOME=f"{root}/home", THINKACT_SEARCH="words")
        for number in range(count):
            (file := Path(root, "notes", f"part-{number % 40}", f"note-{number}.md")).parent.mkdir(
                parents=True, exist_ok=True
            )
            text = " ".join(draw.choices(words, k=150)) + " heron" * (number % 100 == 0)
            file.write_text(f"# Note {number}\n\n{text}.\n", "utf-8")
        library = Library(Path(root, "notes"))
        library.search("so that the index is built")
        for call in CALLS:
            agent = Agent(
                ScriptedModel([f"Action: {call}", "Answer: Done."]), tools=[library], check_answers=False
            )
            began = time.process_time()
            made = agent.run("Look.").steps[0].calls[0]
            yield call, time.process_time() - began, made.error or made.observation.partition("\n")[0]


if __name__ == "__main__":
    for (call, few, _), (_, many, shown) in zip(list(seconds(1000)), seconds(10_000), strict=True):
        print(f"{call}: {few:.2f} s and {many:.2f} s, a ratio of {many / few:.1f}. {shown}")
