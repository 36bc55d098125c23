"""Find what separates the cells of a CSV file. `csv.Sniffer` is misled by a title above the header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from thinkact.documents import limits

HeaderRank = Callable[[Sequence[str]], int]  # how many of the wanted columns these names hold

_SEPARATORS = "\t;|,"  # a comma is last, as it also stands in prose and numbers
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?[,;]*\r?\n', re.IGNORECASE)
_NUMBER = re.compile(r"\W{0,3}\d[\d. ]*(?:,\d+|(?:,\d{3})+(?:\.\d+)?) ?\W?")
_ESCAPED_QUOTE = re.compile(r'\\"(?:[^"\n\t;|,]|"(?:[\n\t;|,]|$))')  # a path may end in a backslash
_SAMPLED_ROWS = 60
_SAMPLED_CHARACTERS = 2**20


def sniff(text: str, rank: HeaderRank = lambda names: 0) -> tuple[str, int]:
    """Return the separator, and where the rows start: after Excel's `sep=` line, if there is one."""
    if declared := _EXCEL_SEPARATOR.match(text):
        return declared[1], declared.end()
    sample = text[:_SAMPLED_CHARACTERS].replace("\r\n", "\n").replace("\r", "\n")

    def fit(separator: str) -> tuple[int, int]:
        """Return the best header that it gives, then how many rows it cuts alike."""
        rows = list(islice(lenient_rows(sample, separator), _SAMPLED_ROWS))
        if separator == "," and _is_one_column_of_numbers(sample):
            rows = [[",".join(cells)] for cells in rows]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        header = max(rows, key=rank, default=[])
        return rank(header), widths[len(header)] if rank(header) else max(widths.values(), default=0)

    return max(_SEPARATORS, key=fit), 0


def _is_one_column_of_numbers(sample: str) -> bool:
    """Its commas then belong to the numbers, since its header has none."""
    header, *lines = sample.strip().split("\n")[:_SAMPLED_ROWS]
    return "," not in header and all(_NUMBER.fullmatch(line) for line in lines if "," in line)


def lenient_rows(text: str, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    text = text.replace('\\"', '""') if _ESCAPED_QUOTE.search(text) else text
    lines = [f"{line}\n" for line in text.split("\n")]
    if lines[0].startswith("```"):  # as it was copied from a chat
        lines = ["\n" if line.startswith("```") else line for line in lines]
    done = 0
    while done < len(lines):
        start = done
        rest = (lines[at] for at in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                done = start + reader.line_num
                yield [" ".join(cell.split()) for cell in cells]
        except csv.Error:
            # A stray quote must not swallow the rows after it.
            line = lines[done] if lines[done].count('"') % 2 == 0 else lines[done].replace('"', "")
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            done += 1
            yield [" ".join(cell.split()) for cell in cells]
