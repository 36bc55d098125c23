"""A file of model-written questions, spread over a library's files. It grows a row at a time."""

import csv
import io
import json
import random
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from thinkact.benchmarks.benchmark import Progress
from thinkact.benchmarks.own import read_cases
from thinkact.core.errors import InputError
from thinkact.core.files import write_whole
from thinkact.core.threads import in_thread
from thinkact.documents import Library
from thinkact.documents.pages import Piece
from thinkact.documents.search.catalogue import Catalogue, Document
from thinkact.evaluation.fingerprints import digest
from thinkact.evaluation.question_writer import QuestionWriter, Written
from thinkact.evaluation.score_csv import as_text
from thinkact.language.sentences import sentences
from thinkact.language.words import title_key

_KINDS = ("one fact", "one fact", "two", "one fact", "not found")  # the start of each row's type
_MOST_PASSAGES = 3000
_SHORTEST = 30  # characters of a passage
_MOST_DROPPED = 25  # in a row; then the model cannot do it


@dataclass(frozen=True)
class Tally:
    types: Counter[str]  # of all the file's questions
    earlier: int
    dropped: int


async def write_questions(writer: QuestionWriter, out: Path, limit: int, progress: Progress) -> Tally:
    """Add questions to the file until it has `limit`, going on after the last one that it holds."""
    rows = _rows_in(out)
    earlier, dropped, in_a_row = len(rows), 0, 0
    attempts = _attempts(await in_thread(_passages, writer.library))
    ids = list(attempts)
    done = {row["id"] for row in rows}
    start = max((place for place, id in enumerate(ids, 1) if id in done), default=0)
    await writer.model.prepare()
    for id in ids[start:]:
        if len(rows) >= limit or in_a_row >= _MOST_DROPPED:
            break
        kind, piece, other = attempts[id]
        facts, alike = (sum(row["type"].startswith(one) for row in rows) for one in (_KINDS[0], kind))
        if kind != _KINDS[0] and 3 * alike > facts:  # also in a small folder, most questions are plain
            continue
        progress(len(rows), limit)
        written = await _attempt(writer, kind, piece, other)
        if not written or any(_repeats(written, row) for row in rows):
            dropped, in_a_row = dropped + 1, in_a_row + 1
            continue
        row = {"id": id, **vars(written), "written_by": writer.model.name}
        _append(out, row, list(rows[0]) if rows else None)
        rows.append(row)
        in_a_row = 0
    return Tally(Counter(row["type"] for row in rows), earlier, dropped)


async def _attempt(writer: QuestionWriter, kind: str, piece: Piece, other: Piece) -> Written | None:
    if kind == "two":
        return await writer.two_steps(piece, other)
    return await (writer.unanswerable(piece) if kind == "not found" else writer.fact(piece))


def _repeats(written: Written, row: Mapping[str, str]) -> bool:
    """A fact that is asked for twice could end up in both the training and the test split."""
    asked = set(map(title_key, sentences(written.question)))
    is_alike = (written.type, written.answer) == (row["type"], row.get("answer"))
    # A name that many passages mention leads from each of them to the same fact.
    if is_alike and written.quote and row.get("quote", "").endswith(written.quote.rpartition(" … ")[2]):
        return True
    return not asked.isdisjoint(map(title_key, sentences(row["question"])))


def _attempts(pieces: Sequence[Piece]) -> dict[str, tuple[str, Piece, Piece]]:
    """Every passage is tried for one kind of question, before any is tried for a second."""
    attempts: dict[str, tuple[str, Piece, Piece]] = {}
    for shift in range(len(_KINDS)):
        for place, piece in enumerate(pieces):
            kind = _KINDS[(place + shift) % len(_KINDS)]
            # Counted from the end are the passages that are least likely to have had a question.
            attempts.setdefault(f"q{digest([kind, piece.digest])[:10]}", (kind, piece, pieces[-1 - place]))
    return attempts


def _passages(library: Library) -> list[Piece]:
    """The files take turns, in an order that is random and always the same."""

    def shuffled(document: Document, page: int) -> Iterator[Piece]:
        pieces = [piece for _, piece in document.index.pieces_in(f"{document.number}:{page}")]
        random.Random(page).shuffle(pieces)
        yield from (piece for piece in pieces if len(piece.text) >= _SHORTEST)

    def of(document: Document) -> Iterator[Piece]:
        pages = random.Random(0).sample(range(document.pages), min(document.pages, _MOST_PASSAGES))
        yield from _in_turn(shuffled(document, page) for page in pages)

    documents = sorted(Catalogue(library.corpora()).documents, key=lambda one: digest(one.name))
    if not (pieces := list(islice(_in_turn(map(of, documents)), _MOST_PASSAGES))):
        raise InputError("The documents hold no text to write questions about. Check the path of --docs.")
    return pieces


def _in_turn(sources: Iterable[Iterator[Piece]]) -> Iterator[Piece]:
    waiting = deque(sources)
    while waiting:
        if piece := next(source := waiting.popleft(), None):
            waiting.append(source)
            yield piece


def _rows_in(file: Path) -> list[Mapping[str, str]]:
    if file.suffix.lower() not in (".csv", ".jsonl"):
        raise InputError(f"Questions are written as CSV or JSONL, so {file.name} must end in .csv or .jsonl.")
    rows = [case.row for case in read_cases(file)] if file.exists() and file.stat().st_size else []
    if rows and not {"id", "question", "type", "written_by"} <= rows[0].keys():
        raise InputError(f"{file} holds questions that this command did not write. Choose another --out.")
    return rows


def _append(file: Path, row: dict[str, str], header: list[str] | None) -> None:
    """A kill leaves the file with the whole row or without it, and a person's edits stay as they are."""
    text = io.StringIO()
    if file.suffix.lower() == ".csv":
        table = csv.DictWriter(text, header or list(row), extrasaction="ignore", lineterminator="\n")
        if not header:
            text.write("\ufeff")  # so that Excel reads it as UTF-8
            table.writeheader()
        table.writerow({name: as_text(cell) for name, cell in row.items()})
    else:
        print(json.dumps(row, ensure_ascii=False), file=text)
    old = file.read_bytes().rstrip(b"\r\n") + b"\n" if header else b""
    write_whole(file, old + text.getvalue().encode(errors="replace"))
