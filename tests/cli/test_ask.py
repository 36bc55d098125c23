import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import COMMAND, thinkact
from tests.servers.standin import Fault, Turn

PLANETS = Path(__file__).parents[2] / "examples" / "planets.py"
MARS = Turn("Weigh it.", [("get_planet_mass", {"planet": "Mars"})])


def as_json(*args, status=0, **options):
    ended = thinkact(*args, "--json", **options)
    assert ended.returncode == status, ended.stderr
    return json.loads(ended.stdout)


def at_a_terminal(*args, keys):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, keys.encode())
    try:
        return subprocess.run(
            [*COMMAND, *map(str, args)], stdin=terminal, capture_output=True, text=True, timeout=120
        )
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_a_run_is_answered_listed_shown_and_replayed(server):
    server.script += [MARS, Turn("6.417e23 kg")]
    asked = thinkact("ask", "How heavy is Mars?", "--tools", PLANETS)
    assert (asked.returncode, asked.stdout) == (0, "6.417e23 kg\n")
    assert (
        "Thought: Weigh it.\nAction: get_planet_mass[Mars]\nObservation: 6.417e+23\nSources:" in asked.stderr
    )
    [listed] = as_json("runs")
    shown = as_json("show", listed["id"])
    assert {"id", "question", "answer", "stop_reason", "grounded", "citations", "steps", "usage"} <= set(
        shown
    )
    assert shown["steps"][0]["calls"][0].items() >= {"args": {"planet": "Mars"}, "error": None}.items()
    assert shown["citations"] == [
        {"step": 1, "source": "get_planet_mass(planet='Mars')", "quote": "6.417e+23"}
    ]
    raw = thinkact("show", "last", "--raw").stdout
    assert all(message["content"] in raw for message in server.bodies[1]["messages"])
    assert as_json("replay", listed["id"], env={"OPENAI_API_KEY": ""}) == shown
    assert len(server.bodies) == 2


def test_what_tools_print_and_return_is_only_text(server, tools):
    server.script += [Turn(calls=[("shout", {})]), Turn("\x1b]0;title\x07done")]
    asked = thinkact("ask", "Shout.", "--tools", tools)
    assert asked.stdout == "\\x1b]0;title\\x07done\n"
    assert "No sources" in asked.stderr and "\\x1b[1Anoise\n\\x1b]0;title\\x07din" in asked.stderr
    for text in (asked.stderr, thinkact("show", "last").stdout):
        assert "\x1b" not in text and "\\x1b[2J[bold]loud[/bold]\n  Answer: forged" in text


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["ask", "Why?", "--model", "gpt"], 'Unknown model "gpt"'),
        (["ask", "Why?", "--model", "local:nowhere.gguf"], "no model file"),
        (["ask", "Why?", "--model", "anthropic:x"], "ANTHROPIC_API_KEY"),
        (["ask", " "], "question is empty"),
        (["ask", "Why?", "--tools", "absent.py"], "no Python file at absent.py"),
        (["ask", "Why?", "--tools", "broken.py"], "broken.py, line 2: ModuleNotFoundError"),
        (["ask", "Why?", "--docs", "absent"], "absent"),
        (["ask", "Why?", "--budget-money", "1"], "prices"),
        (["show", "nothing"], 'no run "nothing"'),
        (["import", "broken.py"], "not a run file"),
        (["delete"], "Name the runs"),
    ],
)
def test_bad_input_gets_one_message_and_status_two(args, cause, tmp_path):
    (tmp_path / "broken.py").write_text("\nimport not_installed\n")
    ended = thinkact(*args, cwd=tmp_path, env={"ANTHROPIC_API_KEY": ""})
    assert (ended.returncode, ended.stdout, ended.stderr.count("\n")) == (2, "", 1), ended.stderr
    assert cause in ended.stderr


def test_a_failed_run_resumes_from_another_folder_with_no_flags(server, tmp_path):
    server.script += [MARS, Fault(401, "Wrong key."), Turn("light")]
    failed = as_json("ask", "Mars?", "--tools", PLANETS.name, cwd=PLANETS.parent, status=1)
    resumed = as_json("resume", failed["id"], cwd=tmp_path, env={"THINKACT_MODEL": ""})
    assert (failed["stop_reason"], resumed["answer"], len(server.bodies)) == ("failed", "light", 3)


def test_ctrl_c_leaves_the_run_stored_and_its_call_in_doubt(server, tools):
    server.script += [Turn(calls=[("slow", {})]), Turn("gave up")]
    process = subprocess.Popen([*COMMAND, "ask", "Go.", "--tools", tools], stderr=subprocess.PIPE, text=True)
    assert any("working" in line for line in process.stderr)
    second = thinkact("resume", "last")
    assert second.returncode == 1 and "already running" in second.stderr
    process.send_signal(signal.SIGINT)
    assert "thinkact resume" in process.communicate(timeout=60)[1] and process.returncode == 3
    tools.with_name("log").unlink()
    assert as_json("resume", "last", status=3)["pending"][0]["reason"] == "doubt"
    assert as_json("resume", "last", "--deny")["answer"] == "gave up"
    assert not tools.with_name("log").exists()


def test_with_nobody_to_ask_the_run_pauses_for_another_process(server, tools):
    server.script += [Turn(calls=[("pay", {"amount": 90})]), Turn("paid")]
    assert as_json("ask", "Pay.", "--tools", tools, input="y\n", status=3)["stop_reason"] == "paused"
    assert as_json("resume", "last", "--args", '{"amount": 9}')["answer"] == "paid"
    assert tools.with_name("log").read_text() == "9"


def test_a_person_edits_a_call_at_the_terminal(server, tools):
    server.script += [Turn(calls=[("pay", {"amount": 90})]), Turn("paid")]
    ended = at_a_terminal("ask", "Pay.", "--tools", tools, keys='e\n{"amount": 7}\n')
    assert (ended.stdout, tools.with_name("log").read_text()) == ("paid\n", "7")


def test_stepping_and_forking_edit_a_thought(server):
    venus = Turn(calls=[("get_planet_mass", {"planet": "Venus"})])
    server.script += [MARS, venus, Turn("Venus"), MARS, Turn("Mars")]
    parent = as_json("ask", "Which?", "--tools", PLANETS, "--step", input="Try Venus.\n\n")
    child = as_json(
        "fork", parent["id"], "--step", 1, "--thought", "Mars after all.", "--model", "openai:other"
    )
    assert [run["steps"][0]["thought"] for run in (parent, child)] == ["Try Venus.", "Mars after all."]
    assert (parent["answer"], child["answer"], server.bodies[-1]["model"]) == ("Venus", "Mars", "other")


def test_a_conversation_goes_on_in_chat_and_with_continue(server):
    server.script += [MARS, Turn("one"), Turn("two"), Turn("three")]
    assert thinkact("chat", "--tools", PLANETS, input="First?\n\nSecond?\n").stdout == "one\ntwo\n"
    assert thinkact("ask", "Third?", "--continue").stdout == "three\n"
    last = json.dumps(server.bodies[-1])
    assert all(text in last for text in ("First?", "6.417e+23", "Second?", "two", "a planet's mass"))


def test_replay_names_the_step_that_a_changed_tool_alters(server, tools):
    server.script += [Turn("nothing to do")]
    thinkact("ask", "Rest.", "--tools", tools)
    tools.write_text(tools.read_text().replace('"""Pay."""', '"""Spend."""'))
    ended = thinkact("replay", "last")
    assert ended.returncode == 1 and "step 1" in ended.stderr and "+description: Spend." in ended.stderr


def test_an_imported_run_replays_and_loads_no_code(server, tools, tmp_path):
    server.script += [Turn(calls=[("pay", {"amount": 1})])]
    run = as_json("ask", "Pay.", "--tools", tools, status=3)
    assert thinkact("export", run["id"], "--out", tmp_path / "run.json").returncode == 0
    assert thinkact("delete", run["id"]).returncode == 0 and as_json("runs") == []
    tools.write_text(f"open({str(tmp_path / 'loaded')!r}, 'w')")
    assert thinkact("import", tmp_path / "run.json").stdout == f"{run['id']}\n"
    assert as_json("replay", run["id"], status=3) == run
    assert "Traceback" not in thinkact("resume", run["id"], "--allow").stderr
    assert not (tmp_path / "loaded").exists()
    assert "Deleted 0" in thinkact("delete", "--older-than", "1d").stderr
    assert "Deleted 1" in thinkact("delete", "--older-than", "0m").stderr


@pytest.mark.parametrize("args", [["--help"], ["runs"]])
def test_light_commands_load_no_sdk_or_engine(args):
    ended = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *args], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert ended.returncode == 0 and "typer" in loaded
    assert not loaded & {"openai", "anthropic", "aiohttp", "xllamacpp", "tantivy", "numpy", "starlette"}


def test_at_a_terminal_a_mistyped_edit_is_asked_for_again(server, tools):
    server.script += [Turn(calls=[("pay", {"amount": 90})]), Turn("paid")]
    ended = at_a_terminal("ask", "Pay.", "--tools", tools, keys='e\n{"amount": "x"}\ne\n{"amount": 9}\n')
    assert ("do not fit pay" in ended.stderr, tools.with_name("log").read_text()) == (True, "9")


def test_at_a_terminal_a_call_that_timed_out_is_put_to_the_person(server, tools):
    server.script += [Turn(calls=[("stall", {"times": 1})])] * 2 + [Turn("unsure")]
    ended = at_a_terminal("ask", "Go.", "--tools", tools, keys="n\n\n")
    assert ("Run it again?" in ended.stderr, ended.stdout) == (True, "unsure\n")
    assert tools.with_name("log").read_text() == "began "


def test_a_piped_question_that_is_not_text_gets_a_message(server):
    ended = thinkact("ask", "-", input="Café?", env={"PYTHONIOENCODING": "ascii:strict"})
    assert (ended.returncode, "not ascii text" in ended.stderr, server.bodies) == (2, True, [])


def test_a_question_to_the_user_is_answered_at_the_terminal_in_a_chat_or_later(server):
    def turn(body):
        last = body["messages"][-1]
        asks = Turn(calls=[("ask_user", {"question": "Which region?"})])
        return Turn(f"It is {last['content']}") if last["role"] == "tool" else asks

    server.script = turn
    assert at_a_terminal("ask", "Sum it.", "--ask-user", keys="North\n").stdout == "It is North\n"
    chat = thinkact("chat", "--ask-user", input="Sum it.\nSouth\nAgain.\n")
    assert (chat.stdout, chat.returncode) == ("Which region?\nIt is South\nWhich region?\n", 3)
    assert thinkact("chat", "--continue", input="East\n").stdout == "It is East\n"
    paused = thinkact("ask", "Sum it.", "--ask-user")
    assert (paused.returncode, "Which region?" in paused.stderr, "--reply" in paused.stderr) == (
        3,
        True,
        True,
    )
    assert thinkact("resume", "last", "--reply", "West").stdout == "It is West\n"


@pytest.mark.parametrize("flag", ["--max-steps", "--budget-tokens"])
def test_a_run_that_stopped_at_a_limit_says_how_to_go_on_and_does(server, flag):
    server.script += [MARS, Turn("a guess"), Turn("6.417e23 kg")]
    stopped = thinkact("ask", "Mars?", "--tools", PLANETS, flag, 1)
    assert (stopped.returncode, f" {flag} N" in stopped.stderr) == (3, True)
    assert as_json("resume", "last", flag, 9000)["answer"] == "6.417e23 kg"


def test_examples_come_from_a_file_and_from_corrected_runs(server, tmp_path):
    (file := tmp_path / "examples.txt").write_text("Question: Capital of Peru?\nAnswer: Lima", "utf-16")
    server.script += [Turn("Kyoto"), Turn("Tokyo"), Turn("Rome")]
    as_json("ask", "What is the capital of Japan?")
    as_json("fork", "last", "--step", 1, "--thought", "The seat of government decides.")
    as_json("ask", "What is the capital of Italy?", "--learn", "--examples", file)
    sent = thinkact("show", "last", "--raw").stdout
    assert "Lima" in sent and "The seat of government decides." in sent
    missing = thinkact("ask", "Hi", "--examples", tmp_path / "none.txt")
    assert missing.returncode == 2 and "none.txt" in missing.stderr and "Traceback" not in missing.stderr
