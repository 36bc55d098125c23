"""How often search finds HotpotQA's gold pages, beside plain BM25 in the same run.

python perf/retrieval.py ARTICLES.jsonl.gz HOTPOTQA_DEV.json.gz [HOW_MANY]
"""

import gzip
import json
import re
import sys
import unicodedata
from html import unescape
from pathlib import Path

import tantivy

from thinkact.documents import Library

SUFFIX = re.compile(r" \([^()]*\)$")
CHANGES = {
    "lower case": str.lower,
    "upper case": str.upper,
    "no accents": lambda title: re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", title)),
    "suffix added": lambda title: title if SUFFIX.search(title) else f"{title} (article)",
    "suffix cut to its last word": lambda title: re.sub(r"\([^()]* (\S+)\)$", r"(\1)", title),
    "suffix out of its brackets": lambda title: re.sub(r" \(([^()]*)\)$", r" \1", title),
    "suffix dropped": lambda title: SUFFIX.sub("", title),
}


def plain_bm25(articles):
    fields = tantivy.SchemaBuilder()
    for name in ("title", "text"):
        fields.add_text_field(name, stored=name == "title", tokenizer_name="en_stem")
    index = tantivy.Index(fields.build())
    with index.writer(128_000_000, 1) as writer:
        for article in articles:
            writer.add_document(tantivy.Document(title=article["title"], text=article["text"]))
    index.reload()
    searcher = index.searcher()

    def search(query):
        parsed = index.parse_query(" ".join(re.findall(r"\w+", query.lower())), ["title", "text"])
        return [unescape(searcher.doc(address)["title"][0]) for _, address in searcher.search(parsed, 5).hits]

    return search


def main(corpus, dev, count=None):
    articles = [json.loads(line) for line in gzip.decompress(corpus.read_bytes()).splitlines()]
    cases = json.loads(gzip.decompress(dev.read_bytes()))[:count]
    golds = [{unescape(title) for title, _ in case["supporting_facts"]} for case in cases]
    library = Library(corpus)

    def ours(query, limit=5):
        return [hit.title for hit in library.search(query, limit)]

    def by_words(query):
        return [hit.title for hit in library.corpora().search(query, 5)]

    for name, search in (("plain BM25", plain_bm25(articles)), ("by words", by_words), ("reranked", ours)):
        found = [search(case["question"]) for case in cases]
        two, five = (sum(g <= set(f[:k]) for g, f in zip(golds, found, strict=True)) for k in (2, 5))
        print(f"{name}: both gold pages in top 2 {two / len(cases):.1%}, top 5 {five / len(cases):.1%}")

    titles, overall = sorted(set().union(*golds)), []
    for name, change in CHANGES.items():
        first = [ours(change(title), 1) == [title] for title in titles if change(title) != title]
        overall += first
        print(f"{name}: first in {sum(first) / len(first):.1%} of {len(first)}")
    print(f"all changed titles: first in {sum(overall) / len(overall):.1%} of {len(overall)} (target 95%)")


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:3]), *map(int, sys.argv[3:])) if len(sys.argv) > 2 else __doc__)
