"""Indexing and querying a sheet of 100,000 rows beside one of 10,000, as CSV and as XLSX.

    python perf/sheets.py
    python perf/sheets.py memory    # the peak of a first query on 10 MB of CSV beside 1 MB, and on 100 MB

Times are CPU seconds of all threads, for the index of words. Each build runs in a process of its own.
A first query includes copying the sheet into SQLite.
"""

import csv
import datetime
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import openpyxl
from indexing import build_apart, build_ours, peak_megabytes

from thinkact import Agent, ScriptedModel, Tables

TOWNS = ["Oslo", "Bern", "Leeds", "Perth", "Lyon", "Graz"]
GOODS = ["Tent", "Stove", "Oil lamp", "Rope", "Sleeping bag"]


def rows(count):
    chance = random.Random(0)
    yield ["Order", "Date", "Town", "Item", "Units", "Price"]
    for number in range(count):
        day = datetime.date(2030, 1, 1) + datetime.timedelta(chance.randrange(365))
        price = chance.randrange(100, 50_000) / 100
        yield [f"A-{number}", day, chance.choice(TOWNS), chance.choice(GOODS), chance.randint(1, 40), price]


def write_csv(path, count):
    with path.open("w", newline="", encoding="utf-8") as out:
        csv.writer(out).writerows(rows(count))


def write_xlsx(path, count):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Orders")
    for row in rows(count):
        sheet.append(row)
    book.save(path)


def query_seconds(path, count):
    sql = f"SELECT COUNT(*), SUM(units * price), COUNT(DISTINCT town) FROM {path.stem}"
    began = time.process_time()
    result = Agent(
        ScriptedModel([f"Action: sql[{sql}]", "Answer: Done."]), tools=[Tables(path, timeout=60)]
    ).run("Sum.")
    assert str(count) in result.steps[0].calls[0].observation
    return time.process_time() - began


def query_apart(path, count):
    seconds = query_seconds(Path(path), int(count))
    print(f"{Path(path).stat().st_size / 1e6:.0f} MB of CSV: {peak_megabytes():.0f} MB, {seconds:.0f} s")


def memory():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["THINKACT_HOME"] = scratch
        for count in (24_000, 240_000, 2_400_000):
            write_csv(path := Path(scratch, f"orders_{count}.csv"), count)
            subprocess.run([sys.executable, __file__, "query_apart", path, str(count)], check=True)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["THINKACT_HOME"] = scratch
        for kind, write in (("csv", write_csv), ("xlsx", write_xlsx)):
            write(small := Path(scratch, f"small.{kind}"), 10)
            query_seconds(small, 10)  # so that imports are not counted
            times = []
            for count in (10_000, 100_000):
                write(path := Path(scratch, f"orders_{count}.{kind}"), count)
                seconds, memory = build_apart(build_ours, path, Path(scratch, f"{kind}-{count}"))
                times.append((seconds, query_seconds(path, count), query_seconds(path, count)))
            for work, few, many in zip(("index", "first query", "later query"), *times, strict=True):
                print(f"{kind}, {work}: {few:.3f} s and {many:.3f} s, ratio {many / few:.1f} (target 12)")
            print(f"{kind}: indexing peaks at {memory:.0f} MB")


if __name__ == "__main__":
    name, *arguments = sys.argv[1:] or ["main"]
    globals()[name](*arguments) if name in ("main", "memory", "query_apart") else sys.exit(__doc__)
