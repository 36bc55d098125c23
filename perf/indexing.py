"""Indexing and search by words beside bare tantivy, on one corpus and on a generated one ten times its size.

    python perf/indexing.py ARTICLES.jsonl.gz HOTPOTQA_DEV.json.gz

Times are CPU seconds of all threads. Each build runs in a process of its own, for its peak memory.
"""

import gzip
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tantivy

from thinkact.documents import Library, folder
from thinkact.documents.search import indexing
from thinkact.documents.search.page_tools import PageSearch


def records(corpus):
    with gzip.open(corpus, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def build_bare(corpus, out):
    fields = tantivy.SchemaBuilder()
    for name in ("title", "text"):
        fields.add_text_field(name, stored=True, tokenizer_name="en_stem")
    out.mkdir()
    writer = tantivy.Index(fields.build(), str(out)).writer(128_000_000, 1)
    for record in records(corpus):
        writer.add_document(tantivy.Document(title=record["title"], text=record["text"]))
    writer.commit()
    writer.wait_merging_threads()


def build_ours(path, out):
    return indexing.update(out, folder.documents(path.absolute()), lambda done, total: None, print)


def timed(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def build_apart(builder, corpus, out):
    command = [sys.executable, __file__, builder.__name__, corpus, out]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def peak_megabytes():
    try:
        import resource
    except ImportError:  # Windows
        return float("nan")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def write_tenfold(corpus, path):
    """Each copy respells some words, so that the vocabulary grows as a real corpus's does."""
    chance = random.Random(0)
    with gzip.open(path, "wt", encoding="utf-8", compresslevel=1) as out:
        for copy in range(10):
            for record in records(corpus):
                words = record["text"].split(" ")
                for place in chance.sample(range(len(words)), len(words) // 30):
                    words[place] += "bcdfghjklm"[copy]
                print(json.dumps({"title": f"{record['title']} {copy}", "text": " ".join(words)}), file=out)


def compare_searches(scratch, questions):
    bare = tantivy.Index.open(str(scratch / "bare"))
    searcher, library = bare.searcher(), Library(scratch / "ours")

    def search_bare(query):
        parsed = bare.parse_query(" ".join(re.findall(r"\w+", query.lower())), ["title", "text"])
        return [searcher.doc(address)["text"] for _, address in searcher.search(parsed, 5, count=False).hits]

    def search_ours(query):
        for hit in library.search(query, 5)[:1]:
            library.open(hit.corpus, hit.key, hit.title)

    tool = PageSearch(library.corpora())
    asked = [case["question"] for case in questions]
    titles = [case["supporting_facts"][0][0] for case in questions]
    for kind, queries, search_with in (
        ("five hits for a question", asked, search_ours),
        ("five hits for a title", titles, search_ours),
        ("the tool, given a question", asked, lambda query: tool.observe(query, {})),
        ("the tool, given a title", titles, lambda query: tool.observe(query, {})),
    ):
        rounds = [
            [timed(lambda: list(map(search, queries))) for search in (search_bare, search_with)]  # noqa: B023
            for _ in range(3)
        ]
        base, ours = (1000 * min(times) / len(queries) for times in zip(*rounds, strict=True))
        print(f"search, {kind}: {ours:.2f} ms, bare {base:.2f} ms, ratio {ours / base:.2f} (target 2)")


def reopen_folder(scratch, corpus):
    notes = scratch / "notes"
    notes.mkdir()
    for number, record in zip(range(1000), records(corpus), strict=False):
        (notes / f"{number}.md").write_text(f"# {record['title']}\n\n{record['text']}\n", encoding="utf-8")
    for turn in ("first", "second"):
        started = time.process_time()
        report = build_ours(notes, scratch / "notes-index")
        print(f"1,000 notes, {turn} use: {report.read} read, {time.process_time() - started:.2f} s")


def main(corpus, dev):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ.update(THINKACT_HOME=name, THINKACT_SEARCH="words")
        bare, _ = build_apart(build_bare, corpus, scratch / "bare")
        ours, memory = build_apart(build_ours, corpus, scratch / "ours")
        print(f"index: {ours:.2f} s, bare {bare:.2f} s, ratio {ours / bare:.2f} (target 3); {memory:.0f} MB")
        write_tenfold(corpus, scratch / "tenfold.jsonl.gz")
        large, memory = build_apart(build_ours, scratch / "tenfold.jsonl.gz", scratch / "tenfold")
        print(f"tenfold: {large:.1f} s, ratio {large / ours:.1f} (target 12); {memory:.0f} MB (target 1,024)")
        compare_searches(scratch, json.loads(gzip.decompress(dev.read_bytes())))
        reopen_folder(scratch, corpus)


if __name__ == "__main__":
    if len(sys.argv) == 4:
        builder = {"build_bare": build_bare, "build_ours": build_ours}[sys.argv[1]]
        print(json.dumps([timed(lambda: builder(Path(sys.argv[2]), Path(sys.argv[3]))), peak_megabytes()]))
    elif len(sys.argv) == 3:
        main(Path(sys.argv[1]), Path(sys.argv[2]))
    else:
        sys.exit(__doc__)
