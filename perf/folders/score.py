"""Score files of answers: python perf/folders/score.py QUESTIONS ANSWERS... [--common] [--wrong]

A right answer holds an accepted phrase, or one from every list in `need`, and does not decline. Numbers are
matched whole.
"""

import argparse
import re
import statistics
from pathlib import Path

from questions import read_lines

from thinkact.documents.search.entailment import entailment
from thinkact.evaluation.intervals import interval
from thinkact.grounding.meaning import Meaning
from thinkact.language.sentences import sentences
from thinkact.language.words import fold


def holds(text, phrase):
    text, phrase = (" ".join(fold(each).split()) for each in (text, phrase))
    if len(phrase) < 4 and phrase.isalpha():  # such as "id"
        return bool(re.search(rf"\b{phrase}\b", text))
    before, after = (
        r"(?<!\d)(?<!\d[.,])" * phrase[0].isdigit(),
        r"(?:\.0+)?(?![.,]?\d)" * phrase[-1].isdigit(),
    )
    return bool(re.search(before + re.escape(phrase) + after, text))


def shows_evidence(shown, question):
    """Markup and spacing do not count. A row's cells must all be on one line, with anything between."""

    def bare(text):
        return re.sub(r"[\W_]", "", fold(text))

    def seen(evidence):
        cells = [bare(cell) for cell in re.split(r"[,;|\t]", evidence["phrase"])]
        in_row = any(all(cell in bare(line) for cell in cells) for line in shown.splitlines())
        return bare(evidence["phrase"]) in bare(shown) or in_row

    return any(map(seen, question["evidence"]))


def is_silent(row):
    """By the system's own flag. For one that has none, by the meaning of its first sentence."""
    if row.get("declined") is not None:
        return row["declined"]
    return any(
        Meaning(entailment, first, ()).reports_silence() for first in sentences(row["answer"] or "")[:1]
    )


def needed(question):
    return question.get("need", [question["accept"]] if question.get("accept") else [])


def is_right(row, question):
    if not needed(question):
        return is_silent(row)
    answer = row["answer"] or ""
    return not is_silent(row) and all(any(holds(answer, one) for one in ways) for ways in needed(question))


def share(marks):
    marks = list(marks)
    if not marks:
        return "-"
    low, high = interval([float(mark) for mark in marks])
    return f"{sum(marks)}/{len(marks)} {sum(marks) / len(marks):.0%} ({low:.0%} to {high:.0%})"


def measures(pairs):
    answerable = [(row, question) for row, question in pairs if question.get("accept")]
    answered = [(row, question) for row, question in pairs if "answer" in row]
    return {
        "evidence": share(shows_evidence(row["shown"], question) for row, question in answerable),
        "right": share(is_right(row, q) for row, q in answered if needed(q)),
        "says so": share(is_right(row, q) for row, q in answered if not needed(q)),
        "grounded and right": share(is_right(row, q) for row, q in answered if row.get("grounded")),
        "right and withheld": share(
            bool(row.get("withheld"))
            for row, q in answered
            if needed(q) and is_right({"answer": row["withheld"]} if row.get("withheld") else row, q)
        ),
        "right and grounded": share(
            bool(row.get("grounded")) for row, q in answered if needed(q) and is_right(row, q)
        ),
    }


def main():
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("questions", type=Path)
    flags.add_argument("answers", type=Path, nargs="+")
    flags.add_argument("--common", action="store_true", help="Only the questions that every file answers.")
    flags.add_argument("--wrong", action="store_true", help="Print the wrong answers.")
    flags.add_argument("--one-search", action="store_true", help="Score what one_search.py added.")
    options = flags.parse_args()
    questions = {question["id"]: question for question in read_lines(options.questions)}
    files = {file: {row["id"]: row for row in read_lines(file)} for file in options.answers}
    kept = set(questions).intersection(*files.values()) if options.common else set(questions)
    for file, rows in files.items():
        pairs = [(row, questions[id]) for id, row in rows.items() if id in kept]
        if options.one_search:
            pairs = [
                (row | {"grounded": None, "declined": None} | row["one_search"], question)
                for row, question in pairs
            ]
        seconds = statistics.mean(row["seconds"] for row, _ in pairs)
        print(f"{file}: {len(pairs)} questions, {seconds:.1f} CPU seconds each")
        groups = {"all": pairs}
        for field in ("folder", "kind"):
            for pair in sorted(pairs, key=lambda pair: pair[1][field]):
                groups.setdefault(pair[1][field], []).append(pair)
        for name, group in groups.items():
            print(f"  {name:10}", "; ".join(f"{k} {v}" for k, v in measures(group).items() if v != "-"))
        for row, question in pairs if options.wrong else ():
            if not is_right(row, question):
                print(f"  {row['id']} {question['question']} {needed(question)}: {row['answer']!r}")


if __name__ == "__main__":
    main()
