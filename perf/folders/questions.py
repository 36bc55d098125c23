"""Questions on real folders, and a file of answers that a stopped job goes on with."""

import argparse
import json
import random
import time
from pathlib import Path


def parser(description):
    flags = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    flags.add_argument("folders", type=Path, help="The folder that holds the unpacked folders.")
    flags.add_argument("questions", type=Path)
    flags.add_argument("out", type=Path, help="One answer a line.")
    flags.add_argument("--split", default="report")
    flags.add_argument("--part", default=":", help="A slice of the shuffled questions, such as 0:50.")
    flags.add_argument("--only", nargs="+", help="Only the questions of these folders or kinds.")
    return flags


def read_lines(file):
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()] if file.exists() else []


def shuffled(file, split):
    """In a seeded order, so that any first part is a fair sample."""
    questions = [question for question in read_lines(file) if question["split"] == split]
    random.Random(0).shuffle(questions)
    return questions


def answer_all(options, answerer):
    """`answerer(folder)` gives a function from a conversation's questions to a row for the last of them.

    Its own time is not counted.
    """
    part = slice(*(int(end) if end else None for end in options.part.split(":")))
    answerers = {}
    for question in shuffled(options.questions, options.split)[part]:
        if options.only and not {question["folder"], question["kind"]} & set(options.only):
            continue
        if question["id"] in {row["id"] for row in read_lines(options.out)}:
            continue
        if question["folder"] not in answerers:
            answerers[question["folder"]] = answerer(options.folders / question["folder"])
        began = time.process_time()
        row = answerers[question["folder"]](*question.get("before", ()), question["question"])
        row = {"id": question["id"], "seconds": time.process_time() - began, **row}
        with options.out.open("a", encoding="utf-8") as out:
            out.write(json.dumps(row, ensure_ascii=False) + "\n")
