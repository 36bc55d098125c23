"""Write a file for `thinkact judge` from SQuAD 2.0: python perf/judge_labels.py eval.json.gz OUT.csv

A right response is a second person's answer that is no exact match. A wrong one answers another question on
the same paragraph, and shares no word with any accepted answer.
"""

import csv
import gzip
import json
import random
import sys
from pathlib import Path

from thinkact.language.answers import words

OF_EACH = 40


def rows(paragraph):
    answers = {one["question"]: [each["text"] for each in one["answers"]] for one in paragraph["qas"]}
    for question, accepted in answers.items():
        if right := [text for text in accepted if words(text) != words(accepted[0])]:
            yield question, accepted[0], right[0], "yes"
        said = {word for text in accepted for word in words(text)}
        if said and (wrong := [one[0] for one in answers.values() if one and said.isdisjoint(words(one[0]))]):
            yield question, accepted[0], wrong[0], "no"


def main():
    with gzip.open(sys.argv[1]) as file:
        found = [row for one in json.load(file)["data"] for each in one["paragraphs"] for row in rows(each)]
    random.Random(0).shuffle(found)
    with Path(sys.argv[2]).open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["question", "answer", "response", "correct"])
        for label in ("yes", "no"):
            table.writerows([row for row in found if row[3] == label][:OF_EACH])


if __name__ == "__main__":
    main()
