"""A user's own questions, or cases in their own world, as a benchmark."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from thinkact.benchmarks.answer_match import ANSWERS
from thinkact.benchmarks.benchmark import REWARD, UNLABELLED, Benchmark, Case, Scorer
from thinkact.benchmarks.own_splits import own_sample
from thinkact.benchmarks.question_files import Cell, Row, Table, is_sheet_error, read_table, with_plain_dates
from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.task import World
from thinkact.tools.python_files import load_module

# For each role, groups of names from the surest down. Two columns from one group are ambiguous.
_HEADERS = {
    "question": (
        "questions?|question text|frage|pregunta|pergunta|domanda|vraag|вопрос|问题|問題|質問|질문",
        "q|query|prompt|input|user input|task|instruction|claim",
    ),
    "answer": (
        "(expected |gold |golden |correct |reference |right |true )?answers?|answer text|gold|ground truth|"
        "expected( output| result)?|antwort|réponse|respuesta|resposta|risposta|antwoord|"
        "ответ|答案|回答|答え|정답",
        "a|reference|target|ideal|output|label|solution",
    ),
    "id": ("id|case id|question id|qid",),
    "kind": ("type|kind|category|topic",),
    "split": ("split",),
}


@dataclass(frozen=True)
class Layout:
    """Holds what the user says about their file, where it is not plain from the file itself."""

    question: str | None = None
    answer: str | None = None
    sheet: str | None = None

    def columns(self, role: str, header: Sequence[str]) -> list[int]:
        names = [_plain(name) for name in header]
        if named := vars(self).get(role):
            exact = [at for at, name in enumerate(header) if name == named]
            return exact or [at for at, name in enumerate(names) if name == _plain(named)]
        found = (
            [at for at, name in enumerate(names) if re.fullmatch(group, name)] for group in _HEADERS[role]
        )
        return next(filter(None, found), [])

    def rank(self, header: Sequence[str]) -> int:
        return 2 * bool(self.columns("question", header)) + bool(self.columns("answer", header))


def own_benchmark(
    path: Path, layout: Layout, world: str | None = None, *, needs_answers: bool = True
) -> Benchmark:
    cases = read_cases(path, layout, world, needs_answers=needs_answers)
    instructions = "Give the answer in as few words as you can." if cases[0].answers else ""
    return Benchmark(
        path.name, lambda source: own_sample(cases, source.split), usual_scorer(cases), instructions
    )


def usual_scorer(cases: Sequence[Case]) -> Scorer:
    return REWARD if cases[0].world else ANSWERS if any(case.answers for case in cases) else UNLABELLED


def read_cases(
    path: Path, layout: Layout | None = None, world: str | None = None, *, needs_answers: bool = True
) -> list[Case]:
    """Read a table's cases. With a `world` (`FILE.py:name`), each row goes to it and needs no answer.

    Otherwise every row has an answer or none has, unless `needs_answers` is off.
    """
    layout = layout or Layout()
    table = read_table(path, layout.rank, layout.sheet)
    roles = (
        ["question", "answer"] if not world and _has_answers(table, layout, needs_answers) else ["question"]
    )
    needed = {role: _column(role, table, layout, path) for role in roles}
    if len(set(needed.values())) < len(needed):
        raise InputError("The questions and the answers cannot be one column. Name two.")
    optional = {role: layout.columns(role, table.header)[:1] for role in ("id", "kind")}
    spec = _world_spec(world) if world else None
    cases = []
    for number, row in enumerate(table.rows, 1):
        question, *answer = (
            _required(role, row, at, path)
            for role, at in needed.items()
            if needs_answers or role == "question" or _at(row, at)
        )
        name, kind = (
            next((text for at in found for text in _at(row, at)), "") for found in optional.values()
        )
        cells = {title: "\n".join(_at(row, at)[:1]) for at, title in enumerate(table.header) if title}
        own = spec and {**spec, "row": cells}
        answers = with_plain_dates(answer[0], table, f"{path}, {row.where}") if answer else ()
        cases.append(Case(question[0], answers, name or str(number), kind, own, row=cells))
    if not cases:
        raise InputError(f"{path} has no questions. Add a row for each below its header.")
    return cases


def _has_answers(table: Table, layout: Layout, are_needed: bool) -> bool:
    """A column that we do not know may hold the answers, so it does not pass for a file without any."""
    if found := layout.columns("answer", table.header):
        return any(_at(row, at) for row in table.rows for at in found)
    if layout.answer:
        return layout.answer.casefold() != "none"
    known = {at for role in _HEADERS for at in layout.columns(role, table.header)}
    return are_needed and any(name and at not in known for at, name in enumerate(table.header))


def _plain(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _column(role: str, table: Table, layout: Layout, path: Path) -> int:
    found = layout.columns(role, table.header)
    if len(found) == 1:
        return found[0]
    shown = [table.header[at] for at in found] or [name for name in table.header if name]
    names = ", ".join(f'"{name[:40]}"' for name in shown[:12]) or "nothing"
    if found:
        raise InputError(
            f"{path} has {len(found)} columns that could hold the {role}: {names}. "
            f"Rename one, or choose with --{role}-column."
        )
    raise InputError(
        f'{path} has no "{vars(layout)[role] or role}" column. Its header reads: {names}. '
        f"Add a header row that has one, or name the column with --{role}-column."
        + (" To run the questions without answers, give --answer-column none." if role == "answer" else "")
    )


def _at(row: Row, column: int) -> Cell:
    return row.cells[column] if column < len(row.cells) else ()


def _required(role: str, row: Row, column: int, path: Path) -> Cell:
    if not (cell := _at(row, column)):
        other = next(cell[0] for cell in row.cells if cell)
        advice = ' If it has none, write "not found".' if role == "answer" else ""
        raise InputError(
            f'{path}, {row.where} ("{other[:40]}"), has no {role}. Fill it in, or remove it.{advice}'
        )
    if is_sheet_error(cell):
        raise InputError(
            f"{path}, {row.where}, has a formula with no value ({cell[0]}) as its {role}. "
            "Type the value in, or calculate the workbook and save it again."
        )
    return cell


def _world_spec(text: str) -> Json:
    file, _, name = text.rpartition(":")
    if not file or not name.isidentifier():
        raise InputError(f'"{text}" does not name a world. Write --world FILE.py:name.')
    spec = {"kind": "file", "path": str(Path(file).expanduser().resolve()), "name": name}
    _maker(spec["path"], name)
    return spec


@lru_cache
def _maker(path: str, name: str) -> Callable[[Json], Any]:
    maker: Callable[[Json], Any] | None = getattr(load_module(path), name, None)
    if not callable(maker):
        raise InputError(f'{path} defines no class or function "{name}". Check the name after the colon.')
    return maker


def open_world(spec: Json) -> World:
    maker, name = _maker(spec["path"], spec["name"]), spec["name"]
    try:
        world: World = maker(dict(spec["row"]))
    except Exception as error:
        raise InputError(
            f"{name}(row) in {spec['path']} raised {error!r}. It is given {spec['row']}."
        ) from error
    if not all(callable(getattr(world, method, None)) for method in ("reset", "step")):
        raise InputError(f"{name} in {spec['path']} must return an object with reset() and step(action).")
    return world
