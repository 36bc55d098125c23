"""Find what separates the cells of a CSV file. `csv.Sniffer` is misled by a title above the header."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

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
        rows = list(islice(lenient_rows(lambda: [sample], separator), _SAMPLED_ROWS))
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


def lenient_rows(blocks: Callable[[], Iterable[str]], separator: str) -> Iterator[list[str]]:
    """Yield the rows of a text that `blocks` gives, each time that it is called, in runs of whole lines."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    lines, again, taken = _lines(blocks), deque[str](), list[str]()

    def remembered() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(remembered(), delimiter=separator, skipinitialspace=True, strict=True):
                taken.clear()
                yield [" ".join(cell.split()) for cell in cells]
            return
        except csv.Error:
            # A stray quote must not swallow the rows after it.
            line = taken[0] if taken[0].count('"') % 2 == 0 else taken[0].replace('"', "")
            again.extendleft(taken[:0:-1])
            taken.clear()
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            yield [" ".join(cell.split()) for cell in cells]


def _lines(blocks: Callable[[], Iterable[str]]) -> Iterator[str]:
    has_escapes = any(map(_ESCAPED_QUOTE.search, blocks()))
    texts = (block.replace('\\"', '""') if has_escapes else block for block in blocks())
    lines = (f"{line}\n" for text in texts for line in text.removesuffix("\n").split("\n"))
    is_fenced = (first := next(lines, "\n")).startswith("```")  # as it was copied from a chat
    return ("\n" if is_fenced and line.startswith("```") else line for line in chain([first], lines))
