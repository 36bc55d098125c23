"""Results that print in a shortened form reach the model whole."""

import dataclasses
import json
import reprlib
from types import SimpleNamespace

import numpy as np
import pydantic
import pytest

from tests.scripts import Answer, calls, scripted
from thinkact import tool

MANY = list(range(1500))


def seen(value):
    agent = scripted(
        [("give", {}), Answer("done")], tools=[tool(name="give")(lambda: value)], max_observation=10**6
    )
    [call] = calls(agent.run("Go."))
    return call.observation


@dataclasses.dataclass
class Series:
    values: object


class Report(pydantic.BaseModel, arbitrary_types_allowed=True):
    values: np.ndarray


class Query:
    def __iter__(self):
        return iter(MANY)

    def __repr__(self):
        return f"<Query {reprlib.repr(MANY)}>"


@pytest.mark.parametrize(
    ("value", "whole"),
    [
        (np.array(MANY), MANY),
        (np.array([MANY, MANY]), [MANY, MANY]),
        ({"days": [(np.array(MANY), np.int64(3), np.True_)]}, {"days": [[MANY, 3, True]]}),
        (Series(np.array(MANY)), {"values": MANY}),
        (Report(values=np.array(MANY)), {"values": MANY}),
        (Query(), MANY),
        ({"found": Query()}, {"found": MANY}),
        (np.array([1234567.891234, 1e-9]), [1234567.891234, 1e-9]),
        (np.array([0.1], "float32"), [0.1]),
        (np.array(["2026-03-01"], "datetime64[ns]"), ["2026-03-01T00:00:00.000000000"]),
        (np.array([90], "timedelta64[s]"), ["90 seconds"]),
        (np.ma.array([1, 2], mask=[False, True]), [1, None]),
        (np.array([("Ann", 3)], [("name", "U3"), ("age", int)]), [{"name": "Ann", "age": 3}]),
        ({np.int64(1): np.float32(0.5)}, {"1": 0.5}),
        (np.int64(7), 7),
    ],
)
def test_an_array_shows_every_value_and_digit(value, whole):
    assert json.loads(seen(value)) == whole


def test_an_object_shows_the_arrays_in_its_text_whole_and_nothing_that_it_hides():
    class Fit:
        def __init__(self):
            self.parts, self.private = SimpleNamespace(weights=np.array(MANY)), np.array([4417])

        def __repr__(self):
            return f"Fit({self.parts})"

    assert seen(Fit()) == f"Fit(namespace(weights={MANY}))"


def test_an_array_past_the_limit_is_refused_without_being_read():
    assert "the limit is 5,000,000" in seen(np.broadcast_to(0, (10**6, 10**6)))


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("package", "maker"), [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")]
)
def test_a_data_frame_shows_every_row_and_all_of_each_cell(package, maker):
    frame = getattr(pytest.importorskip(package), maker)({"n": MANY, "note": ["long " * 30] * len(MANY)})
    assert json.loads(seen({"frame": frame, "column": frame["n"]})) == {
        "frame": [{"n": n, "note": "long " * 30} for n in MANY],
        "column": MANY,
    }


@pytest.mark.heavy
def test_a_tensor_shows_every_value():
    assert json.loads(seen(pytest.importorskip("torch").tensor(MANY))) == MANY


@pytest.mark.heavy
def test_a_pandas_result_keeps_its_labels_dates_and_gaps():
    pd = pytest.importorskip("pandas")
    sales = pd.DataFrame({"town": ["Ely", "Ely", "Rye"], "sum": [1, 2, 4]})
    dated = pd.DataFrame({"day": pd.to_datetime(["2026-03-01", None]), "n": pd.array([None, 2**60 + 1])})
    for value, whole in [
        (sales.groupby("town")["sum"].sum(), {"Ely": 3, "Rye": 4}),
        (sales.groupby("town").agg(["max"]), [{"town": "Ely", "sum max": 2}, {"town": "Rye", "sum max": 4}]),
        (sales.set_index("town")["sum"][:2], [{"town": "Ely", "sum": 1}, {"town": "Ely", "sum": 2}]),
        (sales[2:], [{"index": 2, "town": "Rye", "sum": 4}]),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [{"a": 1, "a (column 2)": 2}]),
        (dated, [{"day": "2026-03-01T00:00:00", "n": None}, {"day": None, "n": 2**60 + 1}]),
        (sales["town"].unique(), ["Ely", "Rye"]),
    ]:
        assert json.loads(seen(value)) == whole
