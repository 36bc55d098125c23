"""How much of a FEVER evaluation's labels "no page found" gives away by itself.

python perf/fever_shortcuts.py EVALUATION_ID

The rule answers NOT ENOUGH INFO where the run's searches opened no page, and otherwise the commonest label
of the other claims, which flatters it.
"""

import sys
from collections import Counter

from thinkact.evaluation.intervals import interval
from thinkact.results.result import read_result
from thinkact.store import default_store

store = default_store()
labels = {True: [], False: []}
for score in store.evaluations.scores(sys.argv[1]):
    steps = read_result(store.record(score.run), store.entries(score.run)).steps
    labels[any(call.evidence for step in steps for call in step.calls)].append(score.expected[0])
guess = {True: Counter(labels[True]).most_common(1)[0][0], False: "NOT ENOUGH INFO"}
right = [float(label == guess[found]) for found, held in labels.items() for label in held]
low, high = interval(right)
print(f"No page was found for {len(labels[False])} of {len(right)} claims: {dict(Counter(labels[False]))}")
print(f"The rule's accuracy is {sum(right) / len(right):.1%} ({low:.1%} to {high:.1%})")
