"""Play teacher runs through the real tools, and keep the step that follows each first search.

python perf/folders/decider/teach.py MORE OUT.jsonl

MORE holds the public sets. `aws_runs.txt` is model-written. The others are scripted from people's labels.
A run is dropped unless the tools show the words that bear it out. The search is by keyword, which is quick.
"""

import csv
import gzip
import json
import os
import random
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

from thinkact import Agent, Library, ScriptedModel, calculate
from thinkact.language.words import title_key

MOST = 70  # of each step from one public set


class Lesson(NamedTuple):
    folder: Path
    question: str
    thought: str
    action: str
    words: str  # that bear it out


def rows_of(file):
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        if file.name.endswith(".json.gz"):
            return json.load(lines)
        return list(csv.DictReader(lines) if file.name.endswith(".csv.gz") else map(json.loads, lines))


def unpacked(archive, folder):
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder


def folder_of(texts, folder):
    folder.mkdir(parents=True)
    for number, text in enumerate(texts):
        (folder / f"{number}.md").write_text(text, "utf-8")
    return folder


def answering(folder, question, words):
    return Lesson(folder, question, f"The passages say: {words}", f"answer[{words}]", words)


def declining(folder, question):
    return Lesson(folder, question, "The passages do not cover this.", "not_found", "")


def awsdocs(more, work):
    guides = unpacked(more / "awsdocs/documents.tar.gz", work)
    for line in Path(__file__).with_name("aws_runs.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            guide, *rest = (cell.strip() for cell in line.split("|"))
            yield Lesson(next(guides.glob(f"*{guide}*")), *rest)


def lihua(more, work):
    chats = unpacked(more / "lihua/documents.tar.gz", work)
    for row in rows_of(more / "lihua/eval.csv.gz"):
        if row["Type"] == "Null":
            yield declining(chats, row["Question"])
        elif row["Type"] == "Single":
            yield answering(chats, row["Question"], row["Gold Answer"])


def doc2dial(more, work):
    """One agency's pages are left out, so its questions have no answer."""
    rows = [row for row in rows_of(more / "doc2dial/train.jsonl.gz") if "\t" not in row["question"]]
    pages = folder_of(dict.fromkeys(row["context"] for row in rows if row["domain"] != "ssa"), work)
    for row in rows:
        question = row["question"].removeprefix("user:")
        words = " ".join(row["answers"]["text"][0].split()[:8])
        yield declining(pages, question) if row["domain"] == "ssa" else answering(pages, question, words)


def tatqa(more, work):
    for number, report in enumerate(rows_of(more / "tatqa/train.json.gz")[:MOST]):
        head, *rows = (f"| {' | '.join(row)} |" for row in report["table"]["table"])
        table = "\n".join([head, "|---" * (head.count("|") - 1) + "|", *rows])
        text = "\n\n".join([table, *(paragraph["text"] for paragraph in report["paragraphs"])])
        folder = folder_of([text], work / str(number))
        for one in report["questions"]:
            if one["answer_type"] == "span":
                yield answering(folder, one["question"], one["answer"][0])
            elif one["answer_type"] == "arithmetic":
                formula = one["derivation"].replace("[", "(").replace("]", ")").replace("$", "")
                yield Lesson(folder, one["question"], f"That is {formula}.", f"calculate[{formula}]", "")


def musique(more, work):
    rows = [*rows_of(more / "musique/train.jsonl.gz"), *rows_of(more / "musique/train-from-dev.jsonl.gz")]
    texts = (f"# {one['title']}\n\n{one['paragraph_text']}" for row in rows for one in row["paragraphs"])
    pages = folder_of(dict.fromkeys(texts), work)
    for row in rows:
        first, second, *further = row["question_decomposition"]
        if ">>" not in first["question"]:
            yield answering(pages, first["question"], first["answer"])
        if not further:
            query = second["question"].replace("#1", first["answer"]).replace(">>", "")
            thought = f"That is {first['answer']}, and I need more about it."
            yield Lesson(pages, row["question"], thought, f"search[{query}]", row["answer"])


def played(lesson, library):
    """Return the first observation and the step that should follow it, or None if the run fails."""
    step = lesson.action.partition("[")[0]
    moves = [f"Action: search[{lesson.question}]"]
    moves += [f"Thought: {lesson.thought}\nAction: {lesson.action}"] * (step in ("search", "calculate"))
    model = ScriptedModel([*moves, "Answer: Done."])
    agent = Agent(model, tools=[library, calculate], max_observation=4096, effort="low", check_answers=False)
    calls = [call for one in agent.run(lesson.question).steps for call in one.calls]
    shows = [title_key(lesson.words) in title_key(call.observation) for call in calls]
    if len(calls) < len(moves) or any(call.error for call in calls) or not any(shows):
        return None
    step = "answer" if step == "search" and shows[0] else step  # the first search has found both facts
    return {"question": lesson.question, "shown": calls[0].observation, "step": step}


def main(more, out):
    with tempfile.TemporaryDirectory() as work, out.open("w", encoding="utf-8") as lines:
        os.environ.update(THINKACT_SEARCH="words", THINKACT_HOME=f"{work}/home")
        for source in (awsdocs, lihua, doc2dial, tatqa, musique):
            lessons, libraries, kept = list(source(more, Path(work, source.__name__))), {}, {}
            random.Random(0).shuffle(lessons)
            most = {"search": 3 * MOST}  # only two sets have this step
            for lesson in lessons:
                step = lesson.action.partition("[")[0]
                if kept.get(step, 0) >= most.get(step, MOST):
                    continue
                if lesson.folder not in libraries:
                    libraries[lesson.folder] = Library(lesson.folder, tables=False, warn=lambda message: None)
                row = played(lesson, libraries[lesson.folder])
                if row and kept.get(row["step"], 0) < most.get(row["step"], MOST):
                    kept[row["step"]] = kept.get(row["step"], 0) + 1
                    print(json.dumps(row | {"source": source.__name__}), file=lines)
            print(source.__name__, kept, flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
