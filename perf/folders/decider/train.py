"""Tune the reranker to choose the step after a first search, and test it on folders that it has not seen.

python perf/folders/decider/train.py TAUGHT.jsonl QUESTIONS SHOWN [QUESTIONS SHOWN]...

TAUGHT comes from teach.py, and each SHOWN from `first_search.py --small` on those questions.
"""

import os
import random
import sys
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import torch
from questions import read_lines
from score import holds, needed, share
from transformers import AutoModelForSequenceClassification, AutoTokenizer

BASE = "cross-encoder/ms-marco-MiniLM-L6-v2"
STEPS = ["answer", "search", "calculate", "not_found"]
EPOCHS, BATCH, LONGEST = 2, 8, 256


def right_step(question, shown):
    if not needed(question):
        return "not_found"
    if question["kind"] == "compute":
        return "calculate"
    return "answer" if all(any(holds(shown, one) for one in ways) for ways in needed(question)) else "search"


def unseen(questions_file, shown_file):
    questions = {question["id"]: question for question in read_lines(questions_file)}
    for row in read_lines(shown_file):
        if (question := questions[row["id"]])["kind"] not in ("folder", "follow-up"):
            yield row | {"question": question["question"], "step": right_step(question, row["shown"])}


def main(taught, *files):
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    model = AutoModelForSequenceClassification.from_pretrained(
        BASE, num_labels=len(STEPS), ignore_mismatched_sizes=True
    )
    model.bert.embeddings.requires_grad_(False)

    def odds(rows):
        texts = ([row[field] for row in rows] for field in ("question", "shown"))
        pairs = tokenizer(*texts, padding=True, truncation=True, max_length=LONGEST, return_tensors="pt")
        return model(**pairs).logits

    rows = read_lines(taught)
    random.Random(0).shuffle(rows)
    held, rows = rows[: len(rows) // 10], rows[len(rows) // 10 :]
    lessons = [row for _ in range(EPOCHS) for row in random.Random(_).sample(rows, len(rows))]
    batches = [lessons[at : at + BATCH] for at in range(0, len(lessons), BATCH)]
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    model.train()
    for batch in batches:
        wanted = torch.tensor([STEPS.index(row["step"]) for row in batch])
        torch.nn.functional.cross_entropy(odds(batch), wanted).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    model.eval()
    others = [row for pair in zip(files[::2], files[1::2], strict=True) for row in unseen(*pair)]
    for name, cases in (("The teachers' documents", held), ("Unseen folders", others)):
        with torch.inference_mode():
            pairs = [(row["step"], STEPS[odds([row]).argmax()]) for row in cases]
        print(f"{name}: {share(a == b for a, b in pairs)}")
        print(f"  by always answering: {share(a == 'answer' for a, _ in pairs)}")
        for step in STEPS:
            print(f"  where {step} is right, it chose", dict(Counter(b for a, b in pairs if a == step)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
