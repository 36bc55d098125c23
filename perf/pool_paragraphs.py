"""A corpus for `--docs`, from the paragraphs that come with 2Wiki's or MuSiQue's questions.

python perf/pool_paragraphs.py OUT.jsonl FILE...
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from thinkact.benchmarks.data_files import read_records

out, *files = map(Path, sys.argv[1:])
pages = defaultdict(dict)
for _, record in read_records(files, ("question",), "2Wiki or MuSiQue"):
    for title, sentences in record.get("context", ()):
        pages[title][" ".join(sentences)] = None
    for paragraph in record.get("paragraphs", ()):
        pages[paragraph["title"]][paragraph["paragraph_text"]] = None
rows = ({"title": title, "text": "\n\n".join(paragraphs)} for title, paragraphs in pages.items())
out.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
print(f"{len(pages):,} pages")
