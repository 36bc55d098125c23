"""Each case's result as a row of CSV."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from thinkact.core.errors import InputError
from thinkact.core.files import write_whole
from thinkact.evaluation.scores import current_scores
from thinkact.store import RunStore

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def as_text(cell: str) -> str:
    """Escape a cell with an apostrophe, so that a spreadsheet does not run it as a formula."""
    cell = _CONTROL.sub("\ufffd", cell)
    start = unicodedata.normalize("NFKC", cell.lstrip()[:1])
    if (start in ("=", "+", "-", "@") and not _NUMBER.fullmatch(cell)) or cell.startswith(("\t", "\r")):
        cell = f"'{cell}"
    # Where the list separator is a semicolon, a spreadsheet starts a new cell there despite the quotes.
    return re.sub(r'(?<=[;\t\r\n])(?=[ "]*(?:[=@]|[+-]\S))', "'", cell)


def write_csv(store: RunStore, evaluations: Sequence[str], path: Path) -> None:
    found = [store.evaluations.get(id) for id in evaluations]
    metrics = list(dict.fromkeys(name for evaluation in found for name in evaluation.settings["metrics"]))
    usage = ["input_tokens", "output_tokens"]
    texts = ["id", "kind", "question", "answer", "stop_reason", "branch", "failure", "error", "run"]
    columns = ["strategy", *texts[:3], "expected", texts[3], *metrics, *texts[4:], "steps", *usage, "seconds"]
    table = io.StringIO(newline="")
    writer = csv.DictWriter(table, columns, extrasaction="ignore")
    writer.writeheader()
    for evaluation in found:
        for score in current_scores(store, evaluation):
            row = {**vars(score), **score.metrics, **score.usage}
            row |= {"strategy": evaluation.settings["strategy"], "expected": " | ".join(score.expected)}
            writer.writerow({k: as_text(v) if isinstance(v, str) else v for k, v in row.items()})
    try:
        # With the byte-order mark, Excel reads the file as UTF-8.
        write_whole(path, table.getvalue().encode("utf-8-sig", errors="replace"))
    except OSError as error:
        again = " ".join(f"--report {evaluation.id}" for evaluation in found)
        raise InputError(
            f"Cannot write {path}: {error.strerror}. The results are stored; "
            f"export them with: thinkact eval {again} --csv FILE"
        ) from None
