"""`list_documents` and `find_text`: exact answers about the whole folder, which no ranked search gives."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from thinkact.core.errors import Mistake
from thinkact.core.model import Json
from thinkact.core.steps import Evidence
from thinkact.core.task import Output
from thinkact.documents.search.catalogue import Document
from thinkact.documents.search.library_tool import ExactTool
from thinkact.documents.search.parts import asked_part, counted, in_parts
from thinkact.language.words import UNSPACED, fold

_LONGEST_TEXT = 500  # characters to find
_MOST_PASSAGES = 200_000  # that are looked through, which takes some seconds
_AROUND = 70  # characters on each side of a match
_OTHER_FORMS = 3
_LETTER = f"[^\\W_{UNSPACED}]"  # where there are no spaces, a word may start anywhere


class ListDocuments(ExactTool):
    name = "list_documents"
    description = "List and count the files: all, or those in a folder or with a pattern such as *.pdf."
    texts, required = ("folder",), ()

    def result(self, args: Json, room: int) -> Output:
        found = self.catalogue.under(wanted := args.get("folder", ""))
        lines = [f"{one.name} ({_size(one.size)}{'' if one.pages else ', not readable'})" for one in found]
        total = _size(sum(one.size for one in found))
        heading = f"{counted(len(found), 'file')} in {wanted or 'the library'}, {total} in all:"
        overview = _subfolders(found, room // 3) if sum(map(len, lines)) + len(lines) > room else ""
        shown, rest = asked_part(in_parts(lines, len, room, len(overview)), self.spec.name, args, "files")
        opening = [heading, overview if args.get("part", 1) == 1 else ""]
        text = "\n".join(filter(None, [*opening, *shown, rest, self.catalogue.omission]))
        source = f"the list of {wanted or 'all files'}"
        return Output(text, tuple(Evidence(source, part) for part in (*opening, "\n".join(shown)) if part))


def _subfolders(documents: list[Document], room: int) -> str:
    """The folders at the first level where the files part ways, so that a long list can be narrowed."""
    folders = [document.name.split("/")[:-1] for document in documents]
    depth = sum(1 for _ in _shared(folders)) + 1
    counts = Counter("/".join(folder[:depth]) for folder in folders if len(folder) >= depth)
    lines = in_parts((f"{name}/ ({counted(n, 'file')})" for name, n in counts.items()), len, room)[0]
    more = [f"and {counted(len(counts) - len(lines), 'more folder')}"] if len(lines) < len(counts) else []
    return "\n".join([*lines, *more])


def _shared(folders: list[list[str]]) -> Iterator[str]:
    for names in zip(*folders, strict=False):
        if len(set(names)) > 1:
            return
        yield names[0]


def _size(size: int) -> str:
    if size < 1000:
        return counted(size, "byte")
    return f"{size / 1000:,.0f} KB" if size < 999_500 else f"{size / 1e6:,.1f} MB"


class _Line(NamedTuple):
    source: str
    text: str
    matches: int


class FindText(ExactTool):
    name = "find_text"
    description = "List every file that has these exact words, in any case. `within` is a folder or a file."
    texts, required = ("text", "within"), ("text",)

    def result(self, args: Json, room: int) -> Output:
        text = " ".join(args["text"].strip('"“”').split()) or args["text"]
        if len(text) > _LONGEST_TEXT or not fold(text).strip():
            raise Mistake(f"The text to find must have from 1 to {_LONGEST_TEXT} characters.")
        pattern, scope = _pattern(text), self.catalogue.under(args.get("within", ""))
        lines, others, complete = self._lines(text, pattern, scope)
        files = {one.name: lines[one.path] for one in scope if one.path in lines}
        times = sum(line.matches for found in files.values() for line in found)
        heading = f'"{text}" is in {counted(len(files), "file")}, {counted(times, "time")} in all:'
        heading = heading if files else f'"{text}" is in none of the {counted(len(scope), "file")}.'
        notes = [self.catalogue.omission, *_cautions(others, scope, complete)]
        room = max(room - sum(map(len, notes)), room // 2)
        entries, most = _fitting(files, pattern, room)
        if any(len(found) > most for found in files.values()):
            notes.append("To see all the lines of one file, give it as `within`.")
        parts = in_parts(entries, lambda entry: len(entry[0]), room)
        shown, rest = asked_part(parts, self.spec.name, args, "lines" if most else "files")
        written = "\n".join(filter(None, [heading, *(line for line, _ in shown), rest, *notes]))
        return Output(written, (Evidence(f'the files with "{text}"', heading), *(one for _, one in shown)))

    def _lines(
        self, text: str, pattern: re.Pattern[str], scope: list[Document]
    ) -> tuple[dict[str, list[_Line]], Counter[str], bool]:
        """The matching lines by file, the longer words that start with the text, and whether that is all."""
        lines: defaultdict[str, list[_Line]] = defaultdict(list)
        others, complete, paths = Counter[str](), True, {one.path for one in scope}
        for index in self.catalogue.indexes:
            own = [one.number for one in scope if one.index is index]
            passages = index.passages_with(text, own, _MOST_PASSAGES)
            complete = complete and len(passages) < _MOST_PASSAGES
            for key, (source, passage) in passages:
                if (document := self.catalogue.holding(index.name, key)) and document.path in paths:
                    for line in passage.split("\n") if pattern.search(fold(passage)) else ():
                        found = list(pattern.finditer(fold(line)))
                        others.update(match[0] for match in found if match[1])
                        if exact := sum(not match[1] for match in found):
                            lines[document.path].append(_Line(source, line, exact))
        return lines, others, complete


def _pattern(text: str) -> re.Pattern[str]:
    """Its one group holds the rest of a longer word."""
    folded = fold(text)
    start = f"(?<!{_LETTER})" if re.match(_LETTER, folded) else ""
    rest = f"({_LETTER}*)" if re.match(_LETTER, folded[-1]) else "()"
    return re.compile(start + r"\s+".join(map(re.escape, folded.split())) + rest)


def _cautions(others: Counter[str], scope: list[Document], complete: bool) -> Iterator[str]:
    if others:
        forms = ", ".join(f'"{form[:60]}"' for form, _ in others.most_common(_OTHER_FORMS))
        yield f"Other forms are not counted: {forms}."
    if unread := sum(not one.pages for one in scope):
        yield f"{counted(unread, 'file')} could not be read."
    if not complete:
        yield f"Only the first {_MOST_PASSAGES:,} passages were searched. Add words, or give `within`."


def _fitting(
    files: dict[str, list[_Line]], pattern: re.Pattern[str], room: int
) -> tuple[list[tuple[str, Evidence]], int]:
    """Show as many lines of each file as leaves room for every file's name, and return how many that is."""
    longest = max(map(len, files.values()), default=0)
    if len(files) == 1:
        return list(_entries(files, pattern, longest, _AROUND)), longest
    for most, around in ((longest, _AROUND), (3, _AROUND), (1, _AROUND), (1, _AROUND // 3)):
        entries = list(islice(_entries(files, pattern, most, around), room // 4))
        if sum(len(line) + 1 for line, _ in entries) <= room:
            return entries, most
    return list(_entries(files, pattern, 0, 0)), 0


def _entries(
    files: dict[str, list[_Line]], pattern: re.Pattern[str], most: int, around: int
) -> Iterator[tuple[str, Evidence]]:
    for name, lines in files.items():
        heading = f"{name} ({counted(sum(line.matches for line in lines), 'time')})"
        yield heading, Evidence(name, heading)
        for source, line, _ in lines[:most]:
            start, end = _window(line, pattern, around)
            place = source.removeprefix(name).removeprefix(", ")
            shown = f"{'… ' * (start > 0)}{line[start:end]}{' …' * (end < len(line))}"
            yield f"  {place}{': ' * bool(place)}{shown}", Evidence(source, line[start:end])


def _window(line: str, pattern: re.Pattern[str], around: int) -> tuple[int, int]:
    """Whole words around the first match. Folding may change a text's length, so places are mapped back."""
    places = range(len(line)) if line.isascii() else [at for at, c in enumerate(line) for _ in fold(c)]
    match = next(one for one in pattern.finditer(fold(line)) if not one[1])
    first, last = (places[min(at, len(places) - 1)] for at in (match.start(), match.end() - 1))
    start, end = max(first - around, 0), min(last + 1 + around, len(line))
    if start and (space := line.find(" ", start, first)) >= 0:
        start = space + 1
    if end < len(line) and (space := line.rfind(" ", last + 1, end + 1)) >= 0:
        end = space
    return start, end
