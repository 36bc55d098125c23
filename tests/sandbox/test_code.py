"""`run_python`, on the real interpreter."""

import contextlib
import os
import socket
import threading
import time

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scripts import both_formats, calls, in_format, prompt
from thinkact import Agent, Decision, Retry, ScriptedModel, Tables, ask_user, run_python, tool
from thinkact.sandbox import interpreter


def coder(*moves, tools=(), format="text", **options):
    script = [
        one if one.startswith("Answer") else in_format(("run_python", {"code": one}), format) for one in moves
    ]
    return Agent(
        ScriptedModel([*script, "Answer: Done"]), tools=[run_python, *tools], format=format, **options
    )


def outputs(*codes, files=None, **options):
    return [call.observation for call in calls(coder(*codes, **options).run("Go.", files=files))]


@both_formats
def test_variables_last_and_the_last_value_is_shown(format):
    seen = outputs("x = 20", "print('a')\nx + 1", "y = 2\nz = y / 0", "x + y", format=format)
    assert seen == [
        "The code ran, and printed nothing.",
        "a\n21",
        "Line 2: z = y / 0\nZeroDivisionError: division by zero",
        "22",
    ]


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("x = 1\ndef f(:", "Line 2: def f(:\nSyntaxError"),
        ("with open('b.csv') as f:\n    f.read()", "Line 1: with open('b.csv') as f:"),
        ("with open('a.csv') as f:\n    f.read()\n    {}['x']\n    pass", "Line 3: {}['x']\nKeyError: x"),
        ("open('a.csv').read()\n{}['x']", "The columns are: N,M."),
        ("try:\n    1 / 0\nfinally:\n    print(2)", "Lines 1 to 4\nZeroDivisionError"),
        ("import pandas", "Use plain Python"),
        ("open('/mnt/a.csv')", "The files are: a.csv."),
        ("def f():\n    return [][0]\nf()", "Line 3: f()\nLine 2: return [][0]\nIndexError"),
    ],
)
def test_an_error_names_its_line_or_the_way_out(code, told):
    assert told in outputs(code, files=[("a.csv", b"N,M\n1,2")])[0]


def test_code_has_no_files_environment_or_network(tmp_path, monkeypatch):
    (secret := tmp_path / "secret.txt").write_text("hidden words")
    monkeypatch.setenv("SECRET", "hidden words")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        result = coder(
            f"open({str(secret)!r}).read()",
            f"open({str(tmp_path / 'new.txt')!r}, 'w').write('x')",
            "open('a.csv', 'a').write('x')",
            "import pathlib\npathlib.Path('a.csv').unlink()",
            f"import socket\nsocket.create_connection({address!r})",
            "import subprocess",
            "import os\nprint(os.getenv('SECRET'), dict(os.environ), os.listdir('/'), open('a.csv').read())",
        ).run("Go.", files=[("a.csv", b"n\n1\n")])
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert [bool(call.error) for call in calls(result)] == [True] * 6 + [False]
    assert calls(result)[-1].observation == "None {} ['a.csv'] n\n1"
    assert list(tmp_path.iterdir()) == [secret]


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "[0] * 10**9",
        "while True: print('x' * 1000)",
        "import time\nwhile True: time.sleep(1)",
    ],
)
def test_a_limit_stops_the_code_and_keeps_the_earlier_variables(code, monkeypatch):
    monkeypatch.setattr(interpreter, "SECONDS", 1.0)
    result = coder("x = 1", f"x = 2\n{code}", "x").run("Go.")
    assert "and was stopped" in calls(result)[1].error
    assert calls(result)[2].observation == "1"


def workers():
    found = set()
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if child.name() == "monty" and child.status() != "zombie":
                found.add(child.pid)
    return found


@pytest.mark.parametrize("pause", [0, 0.002, 0.02] * 5)
def test_leaving_a_run_ends_its_code_and_starts_no_other_worker(pause):
    began = threading.Event()
    events = iter(coder("begin()\nwhile True: pass", tools=[tool(name="begin")(began.set)]).stream("Go."))
    next(event for event in events if getattr(event, "scope", "").count("/") > 2 and hasattr(event, "failed"))
    [worker] = workers()
    time.sleep(pause)
    events.close()
    seen, deadline = set(), time.monotonic() + 20
    while worker in (alive := workers()) and time.monotonic() < deadline:
        seen |= alive
    seen.update(*(workers() for _ in range(20)))
    assert began.is_set() and not workers() and seen <= {worker}


def test_a_large_attached_table_is_for_the_code_and_not_the_prompt():
    table = "n,größe\n" + "".join(f"{n},{n * 2}\n" for n in range(50_000))
    agent = coder(
        "import csv\nsum(int(r['größe']) for r in csv.DictReader(open('a.csv')))", "Answer: 2499950000"
    )
    agent.model.context_size = 4000
    result = agent.run("Sum it.", files=[("a.csv", table.encode("utf-16"))])
    assert (result.grounded, result.citations[0].source) == (True, "run_python, from a.csv")
    assert "n,größe\n0,0" in prompt(agent.model.requests[0]) and "5000,10000" not in prompt(
        agent.model.requests[0]
    )
    assert agent.replay(result.id) == result


def test_code_reads_the_users_tables_typed_and_without_their_totals(tmp_path):
    (tmp_path / "sales.csv").write_text(
        "region;amount\nNorth;1.200,50\nSouth;950,00\nWest;100,00\nTotal;2.250,50\n", "utf-8-sig"
    )
    (tmp_path / "notes.txt").write_text("private")
    seen = outputs(
        "sum(r['amount'] for r in read_table('sales'))",
        "import os\nos.listdir('.'), open('sales.csv').read()[:6]",
        "read_table('costs')",
        "import statistics\nx = [r['amount'] for r in read_table()]\nstatistics.correlation(x, x)",
        "read_table()[0]['Sum']",
        tools=[Tables(tmp_path)],
    )
    assert seen[:2] == ["2250.5", "(['sales.csv'], 'region')"] and "The tables are sales" in seen[2]
    assert seen[3] == "1.0" and seen[4].endswith("The columns are: region, amount.")


def shop(log):
    def price(item: str) -> float:
        """Return a price."""
        log.append(item)
        return {"tea": 314.5, "jam": 271.25}[item]

    def postcode() -> str:
        """Return a postcode."""
        return "10115"

    @tool(approval=True)
    def pay(amount: float) -> dict:
        """Pay."""
        log.append(amount)
        return {"paid": amount}

    return [price, postcode, pay]


def test_code_calls_tools_and_gets_their_values():
    code = "total = price('tea') + price(item='jam')\n"
    code += "try:\n    price('ink')\nexcept Exception as e:\n    print(e)\nprint(total, [postcode()])"
    result = coder(code, "Answer: 585.75", tools=shop([])).run("What do tea and jam cost?")
    [call] = calls(result)
    assert call.observation == "KeyError: 'ink'\n585.75 ['10115']"
    assert [step.calls[0].observation for step in call.steps][:2] == ["314.5", "271.25"]
    assert result.grounded


def test_a_call_from_code_waits_for_approval_and_no_tool_runs_twice(tmp_path):
    log, code = (
        [],
        "import random\nluck = random.random()\nreceipt = pay(price('tea'))\n",
    )
    code += "print(receipt['paid'], ask_user('Why?'))"
    options = {"tools": [*shop(log), ask_user], "store": tmp_path / "db"}
    paused = coder("luck = 0", code, **options).run("Buy tea.")
    assert [(one.reason, one.tool, one.args) for one in paused.pending] == [
        ("approval", "pay", {"amount": 314.5})
    ]
    asked = coder(**options).resume(paused.id, decision=Decision(True, {"amount": 300}))
    assert [one.reason for one in asked.pending] == ["question"]
    ended = coder("print(luck)", **options).resume(paused.id, reply="42")
    assert calls(ended)[1].observation == "300.0 42"
    forked = coder("print(luck, receipt)", **options).fork(paused.id, step=3)
    assert calls(forked)[2].observation == f"{calls(ended)[2].observation} {{'paid': 300.0}}"
    assert log == ["tea", 300.0]
    assert coder(**options).replay(paused.id) == ended


def test_hooks_see_a_call_from_code():
    class Guard:
        def before_tool(self, context, call):
            if call.tool == "price":
                if call.args["item"] == "ink":
                    raise Retry("No ink.")
                return {"item": "jam"}
            return None

        def after_tool(self, context, call, output):
            return output.replace("271", "100")

    log = []
    seen = outputs("price('tea') * 2", "price('ink')", tools=shop(log), hooks=[Guard()])
    assert (seen[0], log) == ("200.5", ["jam"]) and "No ink." in seen[1]


def test_variables_come_back_in_the_next_turn_and_a_changed_file_is_named(tmp_path):
    (table := tmp_path / "a.csv").write_text("n\n1\n")
    agent = coder(
        "rows = read_table('a')", "Answer: Read.", "len(rows)", "Answer: 1", "rows", tools=[Tables(table)]
    )
    first = agent.run("Read.", session="s")
    assert calls(agent.run("Count.", session="s"))[0].observation == "1"
    table.write_text("n\n1\n22\n")
    os.utime(table, (1, 1))
    assert "from a, which has changed" in calls(agent.fork(first.id, step=2))[1].observation


@pytest.mark.parametrize(
    ("codes", "answer", "grounded"),
    [
        (["print(4242)"], "4242", False),
        (["print('The total is 4,242')"], "4242", False),
        (["print(4200 + 42)"], "4242", False),
        (["x = 4242\n1 / 0", "x"], "4242", False),
        (["import statistics\nstatistics.mean([310, 420, 530])"], "420", False),
        (["open('a.csv').read()\nprint(f'total {4242}')"], "4242", False),
        (["open('a.csv').read()\nx = 4242", "x"], "4242", False),
        (["sum(n * n for n in range(250 + 1))"], "5239625", True),
        (["n = len(open('a.csv').read().splitlines())\nprint('Rows:', round(n, 3))"], "3", True),
        (["len([n for n in open('a.csv').read().split()[1:] if len(n) > 1])"], "1", True),
    ],
)
def test_a_number_from_the_codes_own_text_is_no_evidence(codes, answer, grounded):
    agent = coder(*codes, f"Answer: {answer}")
    assert agent.run("What comes of 250?", files=[("a.csv", b"n\n7\n88\n")]).grounded == grounded


PIECES = [
    "x",
    " = ",
    "[",
    "]",
    "(",
    ")",
    "'",
    '"',
    "\n",
    "    ",
    "code=",
    "Answer: ",
    "```",
    "{",
    "}",
    "\\n",
    "#",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip))
def test_code_is_shown_to_the_model_as_it_is_read(code):
    from thinkact.core.model import Reply
    from thinkact.core.steps import Call, Step
    from thinkact.core.task import Task
    from thinkact.formats import FORMATS

    task, step = (
        Task("?", FORMATS["text"], {"run_python": run_python}),
        Step(calls=(Call("run_python", {"code": code}),)),
    )
    said = task.formats[0].render(step, task)[0].text
    assert task.formats[0].read(Reply(said), task).calls == step.calls
