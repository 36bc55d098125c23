"""The share of a question's CPU time that the check of its answer takes: check_cost.py ANSWERS...

The answers are those of ask.py, whose runs are in the store. Each is judged again, with the model loaded.
"""

import sys
import time
from pathlib import Path

from questions import read_lines

from thinkact.documents.search.entailment import entailment
from thinkact.results.result import grounding_of, read_steps
from thinkact.store import default_store

if __name__ == "__main__":
    store, rows = default_store(), [row for file in sys.argv[1:] for row in read_lines(Path(file))]
    runs = [
        (store.record(row["run"]), read_steps(store.entries(row["run"]))) for row in rows if row["answer"]
    ]
    entailment("It is loaded.", "It is not timed.")
    began = time.process_time()
    for record, steps in runs * 2:  # a run judges its answer when it is written, and again at the end
        grounding_of(record, record.summary["answer"], steps, entailment)
    spent = time.process_time() - began
    share = spent / sum(row["seconds"] for row in rows)
    print(f"{spent / len(runs):.2f} CPU seconds an answer, {share:.1%} of all")
