import datetime
import enum
import functools
import itertools
import sqlite3
import threading
from dataclasses import dataclass
from types import MappingProxyType
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest

from tests.scripts import Answer, calls, scripted
from thinkact import Agent, InputError, ScriptedModel, tool
from thinkact.tools import returned
from thinkact.tools.function import FunctionTool
from thinkact.tools.python_files import load_tools


class Colour(enum.Enum):
    RED = "red"


class Urgency(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Part(TypedDict):
    size: Annotated[int, "In millimetres."]
    parts: NotRequired[list["Part"]]


@dataclass
class Spot:
    x: int
    title: str = ""


def call(function, **args):
    name = FunctionTool(function).spec.name
    return calls(scripted([(name, args), Answer("x")], tools=[function]).run("?"))[0]


def test_the_schema_comes_from_the_signature_and_docstring():
    def book(title: str, seats: int = 2, side: Literal["left", "right"] = "left") -> "Unimported":  # noqa: F821
        """Book a table.

        Args:
            title: Whose name it is under.
        """

    spec = FunctionTool(book).spec
    assert (spec.description, spec.parameters["required"]) == ("Book a table.", ["title"])
    assert spec.parameters["properties"] == {
        "title": {"type": "string", "description": "Whose name it is under."},
        "seats": {"type": "integer", "default": 2},
        "side": {"type": "string", "enum": ["left", "right"], "default": "left"},
    }


def test_arguments_arrive_as_their_types():
    async def paint(day: datetime.date, /, colour: Colour, spots: list[Spot], *, json: bool, _schema: int):
        return repr((day.year, colour, spots, json, _schema))

    painted = call(paint, day="2024-02-29", colour="red", spots='[{"x": "3"}]', json="true", _schema="7")
    assert painted.observation == "(2024, <Colour.RED: 'red'>, [Spot(x=3, title='')], True, 7)"


def test_methods_partials_and_callable_objects_are_tools():
    class Till:
        @tool(timeout=5)
        def total(self, count: int, price: float = 2.0):
            return count * price

        def __call__(self, count: int):
            return {"spots": [Spot(count)]}

    assert call(Till().total, count="3").observation == "6.0"
    assert FunctionTool(Till().total).timeout == 5
    assert call(functools.partial(Till().total, price=5), count=3).observation == "15"
    assert call(Till(), count=1).observation == '{"spots": [{"x": 1, "title": ""}]}'


def test_what_cannot_be_a_tool_is_refused_by_name():
    class Socket:
        pass

    def send(through: Socket):
        pass

    def twin():
        pass

    for tools, cause in [
        ([send], "send"),
        ([lambda: 1], "name="),
        ([twin, twin], "Two tools"),
        (["x"], "A tool is"),
    ]:
        with pytest.raises(InputError, match=cause):
            scripted([], tools=tools)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_gives_the_public_functions_that_it_defines(tmp_path, encoding):
    source = """from __future__ import annotations
import functools
from os.path import join
from thinkact import calculate, tool
class Shop: pass
def _hidden(): pass
@functools.cache
def café(size: int): pass
@tool(approval=True)
async def pay(): pass
"""
    file = tmp_path / "my tools.py"
    file.write_text(source, encoding, newline="\r\n")
    assert [FunctionTool(function).spec.name for function in load_tools(file)] == ["café", "pay"]


def orders(user_id: str, status: str = "open", **filters):
    return f"{user_id} {filters}"


@pytest.mark.parametrize(
    "alices",
    [
        functools.partial(orders, user_id="alice"),
        functools.partial(orders, "alice"),
        tool(timeout=5)(functools.partial(orders, user_id="alice")),
        functools.partial(tool(functools.partial(orders, user_id="alice")), status="open"),
        functools.update_wrapper(functools.partial(orders, user_id="alice"), orders),
    ],
)
def test_an_argument_that_the_program_fixed_is_neither_shown_nor_replaced(alices):
    assert "user_id" not in FunctionTool(alices).spec.parameters["properties"]
    assert "cannot be changed" in call(alices, user_id="bob").error
    assert call(alices, year=2024).observation == "alice {'year': 2024}"


def test_annotated_text_describes_a_parameter():
    def fare(start: Annotated[str, "An airport code."], end: Annotated[str, "Another."] | None = None): ...

    properties = FunctionTool(fare).spec.parameters["properties"]
    assert [each["description"] for each in properties.values()] == ["An airport code.", "Another."]


def test_a_typed_dict_is_a_parameter_at_any_depth_or_an_answer():
    def first(parts: list[Part] | None):
        return parts[0]["parts"][0]["size"] + 1

    assert call(first, parts=[{"size": 1, "parts": [{"size": "2"}]}]).observation == "3"
    assert "size: Field required" in call(first, parts=[{}]).error
    assert "In millimetres." in str(FunctionTool(first).spec.parameters)
    assert scripted([Answer('{"size": 2}')], output=Part).run("?").answer == {"size": 2}


def test_postponed_annotations_may_name_the_types_of_their_class(tmp_path):
    source = """from __future__ import annotations
import enum
from thinkact import tool
class Base:
    class Mode(enum.Enum):
        ECO = "eco"
    def inherited(self, modes: list[Mode]): return modes[0].name
    def list(self): pass
    @staticmethod
    def static(modes: list[Mode]): return modes[0].name
def heaters():
    class Heater(Base):
        class Level(enum.Enum):
            ECO = "eco"
        @tool(timeout=5)
        def marked(self, modes: list[Level]): return modes[0].name
        def __call__(self, modes: list[Heater.Level]): return modes[0].name
    def lost(mode: Heater): pass
    return [Heater().inherited, Base.static, Heater().marked, Heater(), lost]
"""
    (tmp_path / "heaters.py").write_text(source)
    *usable, lost = load_tools(tmp_path / "heaters.py")[0]()
    assert [call(each, modes=["eco"]).observation for each in usable] == ["ECO"] * 4
    with pytest.raises(InputError, match="name Heater, which cannot be found"):
        FunctionTool(lost)


def test_star_args_are_a_list():
    def total(start: int, *numbers: int, times: int = 1):
        return (start + sum(numbers)) * times

    assert FunctionTool(total).spec.parameters["properties"]["numbers"]["items"] == {"type": "integer"}
    assert call(total, start=1, numbers=[2, "3"], times=2).observation == "12"
    assert call(total, start=1).observation == "1"


@pytest.mark.parametrize(
    ("action", "joined"),
    [
        ('join("-", 3.10, "b")', "3.10-b"),
        ('join["-", "a", "b"]', "a-b"),
        ('join("-", ["a", "b"])', "a-b"),
        ("join[glue=-, parts=a b]", "a b"),
        ("total[1, 2, 3]", "6"),
        ("total[4]", "4"),
    ],
)
def test_star_args_may_be_written_one_by_one(action, joined):
    def join(glue: str, *parts: str):
        return glue.join(parts)

    def total(*numbers: int):
        return sum(numbers)

    agent = Agent(ScriptedModel([f"Action: {action}", "Answer: x"]), tools=[join, total])
    assert agent.run("?").steps[0].calls[0].observation == joined


def test_keyword_arguments_of_any_name_have_their_declared_type():
    def pin(**versions: str):
        return versions

    def order(**counts: "int"):
        return counts

    replies = [
        "Action: pin[python=3.10]",
        'Action: order[bolts="3"]',
        'Action: order[nuts="some"]',
        "Answer: x",
    ]
    first, second, third, _ = Agent(ScriptedModel(replies), tools=[pin, order]).run("?").steps
    assert [first.calls[0].observation, second.calls[0].observation] == ['{"python": "3.10"}', '{"bolts": 3}']
    assert "nuts: Input should be a valid integer" in third.calls[0].error


def test_an_optional_key_keeps_its_note_and_a_literal_takes_its_enums_value():
    class Ticket(TypedDict):
        owner: NotRequired[Annotated[str, "A login."]]

    def file(ticket: Ticket, urgency: Literal[Urgency.HIGH]):
        return urgency

    assert "A login." in str(FunctionTool(file).spec.parameters)
    assert [call(file, ticket={}, urgency=given).observation for given in (2, "high")] == ["HIGH"] * 2
    assert call(file, ticket={}, urgency=1).error


def test_an_enum_shows_its_names_and_takes_them():
    def file(urgency: Urgency, colour: Colour = Colour.RED):
        return urgency

    types = FunctionTool(file).spec.parameters["$defs"]
    assert types["Urgency"]["description"] == "1 is LOW, 2 is HIGH." and "description" not in types["Colour"]
    assert [call(file, urgency=given).observation for given in (2, "2", "HIGH", "high")] == ["HIGH"] * 4
    assert call(file, urgency="soon").error


async def letters():
    yield "a"


class Pager:
    def __iter__(self):
        return iter("ab")


def named_rows():
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    return connection.execute("select 1 as id, 'a' as name")


@pytest.mark.parametrize(
    ("make", "shown"),
    [
        (lambda: map(str.upper, "ab"), '["A", "B"]'),
        (lambda: zip("a", [Urgency.LOW], strict=True), '[["a", "LOW"]]'),
        (lambda: {"a": 1}.keys(), '["a"]'),
        (lambda: {"rows": filter(None, [0, 1]), "ids": range(2)}, '{"rows": [1], "ids": [0, 1]}'),
        (lambda: sqlite3.connect(":memory:").execute("select 1, 'a'"), '[[1, "a"]]'),
        (letters, '["a"]'),
        (lambda: Pager(), '["a", "b"]'),
        (named_rows, '[{"id": 1, "name": "a"}]'),
        (lambda: named_rows().fetchone(), '{"id": 1, "name": "a"}'),
        (lambda: MappingProxyType({"level": Urgency.LOW}), '{"level": "LOW"}'),
    ],
)
def test_a_lazy_result_shows_its_items(make, shown):
    assert call(tool(name="make")(make)).observation == shown


@pytest.mark.parametrize("is_async", [False, True])
def test_an_endless_result_stops_at_its_time_out(is_async):
    ended = threading.Event()

    def tail():
        try:
            while not ended.wait(0.001):
                yield "line"
        finally:
            ended.set()

    async def follow():
        for line in tail():
            yield line

    assert "timed out" in call(tool(timeout=0.05, repeatable=True)(follow if is_async else tail)).error
    assert is_async or ended.wait(30)


def test_an_endless_result_with_no_time_out_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(returned, "_MOST_BYTES", 10_000)
    endless = tool(name="count", timeout=None)(lambda: {"numbers": itertools.count()})
    assert "given up. Ask for less. It began: [0, 1, 2" in call(endless).error
