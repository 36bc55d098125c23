"""Which tells better that a source contradicts a claim: the entailment model, or the loaded model when asked?

python perf/refuting.py fm2/eval.jsonl.gz [--limit 60]

The claims are Fool Me Twice's, each with the evidence that people chose for it.
"""

import argparse
import asyncio
import gzip
import json
import random
import time
from pathlib import Path

from ragtruth import share

from thinkact.core.model import Message, Request
from thinkact.documents.search.entailment import entailment
from thinkact.grounding.meaning import CONTRADICTED
from thinkact.models import as_model

ASKED = "Source: {source}\nClaim: {claim}\nDoes the source contradict the claim? Answer yes or no."


async def main():
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    flags.add_argument("file", type=Path)
    flags.add_argument("--limit", type=int, default=60)
    flags.add_argument("--model")
    options = flags.parse_args()
    with gzip.open(options.file) as lines:
        rows = random.Random(0).sample(list(map(json.loads, lines)), options.limit)
    await (model := as_model(options.model)).prepare()

    async def by_entailment(source, claim):
        return entailment(source, claim)[0] > CONTRADICTED

    async def by_asking(source, claim):
        messages = (
            Message("system", "You check claims."),
            Message("user", ASKED.format(source=source, claim=claim)),
        )
        reply = await model.complete(Request(messages, grammar='root ::= "Yes" | "No"', shared=1))
        return reply.text == "Yes"

    for refutes in (by_entailment, by_asking):
        await refutes("It is loaded.", "It is not timed.")
        began, marks = time.process_time(), {"REFUTES": [], "SUPPORTS": []}
        for row in rows:
            source = " ".join(one["text"] for one in row["gold_evidence"])
            marks[row["label"]].append(await refutes(source, row["text"]))
        seconds = (time.process_time() - began) / len(rows)
        refuted = f"{share(marks['REFUTES'])} false claims and {share(marks['SUPPORTS'])} true ones"
        print(f"{refutes.__name__}: refutes {refuted}, in {seconds:.2f} CPU seconds each")


if __name__ == "__main__":
    asyncio.run(main())
