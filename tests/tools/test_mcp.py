import asyncio
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.command import thinkact
from tests.servers import ChatServer, Turn
from thinkact import Agent, ScriptedModel
from thinkact.core.errors import InputError, MissingExtra, Mistake
from thinkact.recipes import Recipe
from thinkact.store import default_store
from thinkact.tools import mcp
from thinkact.tools.input_schema import InputSchema
from thinkact.tools.mcp import MCP
from thinkact.tools.mcp_servers import read_servers, storable

NOTES = str(Path(__file__).parents[1] / "servers" / "mcp_notes.py")
ENTRY = {"command": sys.executable, "args": [NOTES]}
TOKEN = "token-5d41402abc4b"


def tools_of(source):
    return {tool.spec.name: tool for tool in asyncio.run(source.tools())}


def call(source, tool_name, /, **args):
    """Each call has an event loop of its own, as separate runs may."""
    tool = tools_of(source)[tool_name]
    return asyncio.run(tool.call(tool.bind(args), None, {})).text


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    file = tmp_path_factory.mktemp("settings") / "my servers.json"
    entry = {**ENTRY, "env": {"COLOUR": "${NOTES_COLOUR:-blue}", "NOTES_TOKEN": TOKEN}}
    file.write_text(
        json.dumps({"mcpServers": {"my notes": entry, "off": {"command": "x", "disabled": True}}})
    )
    source = MCP(file, trust_hints=True)
    yield source
    asyncio.run(source.aclose())


def test_every_page_of_tools_is_listed_under_names_that_providers_accept(notes):
    tools = tools_of(notes)
    assert len(tools) == 11
    assert {tool.origin for tool in tools.values()} == {"my_notes"}
    assert call(notes, "notes_count").startswith("notes.count")
    assert call(notes, "notes_count_2").startswith("notes_count")


ASKS, RUNS, REPEATS = (True, False), (False, False), (False, True)


def terms(source):
    """For each server, whether a tool that it calls read-only, and one that it does not, ask and repeat."""
    try:
        tools = asyncio.run(source.tools())
    finally:
        asyncio.run(source.aclose())
    return [(tool.approval, tool.repeatable) for tool in tools if tool.spec.name in ("add", "write")]


@pytest.mark.parametrize(
    ("arguments", "entry", "mine"),
    [
        ({}, {}, [ASKS, ASKS]),
        ({"trust": "mine"}, {}, [REPEATS, RUNS]),
        ({"trust_hints": ["mine"]}, {}, [REPEATS, ASKS]),
        ({"trust_tools": ["mine/add", "mine/write"]}, {}, [RUNS, RUNS]),
        ({}, {"trustHints": True}, [REPEATS, ASKS]),
        ({}, {"trustTools": ["write"]}, [ASKS, RUNS]),
        ({"ask_all": True}, {"trustHints": True, "trustTools": ["write"]}, [ASKS, ASKS]),
    ],
)
def test_a_servers_hint_counts_only_where_the_user_trusts_it(arguments, entry, mine):
    source = MCP({"mcpServers": {"mine": ENTRY | entry, "theirs": ENTRY}}, **arguments)
    assert terms(source) == [*mine, ASKS, ASKS]


@pytest.mark.parametrize("names", [["add"], ["other/add"], True])
def test_a_trusted_tool_must_be_of_one_server(names):
    with pytest.raises(InputError, match=r"mine, theirs.*SERVER/TOOL|trust=True"):
        MCP({"mcpServers": {"mine": ENTRY, "theirs": ENTRY}}, trust_tools=names)


def test_the_command_lines_servers_do_not_share_a_trusted_name():
    with pytest.raises(InputError, match="SERVER/TOOL"):
        Recipe(mcp=["one", "other"], trust_mcp_tool=["add"]).toolset()


def test_a_trusted_tool_that_the_server_lacks_is_named(caplog):
    assert terms(MCP(NOTES, trust_tools="wirte")) == [ASKS, ASKS]
    assert "no tool wirte to trust" in caplog.text and "'write'" in caplog.text


@pytest.mark.parametrize("flag", ["--trust-mcp-hints", "--trust-mcp-tool=add"])
def test_trust_given_by_a_flag_holds_when_the_run_is_resumed(flag):
    adding = Turn(calls=[("add", {"a": 20, "b": 22})])
    with ChatServer([Turn(calls=[("write", {})]), adding, Turn("42")]) as model:
        flags = ["--model", model.selector, "--mcp", NOTES, flag]
        assert thinkact("ask", "Add.", *flags, env=model.environment).returncode == 3
        done = thinkact("resume", "last", "--allow", "--json", env=model.environment)
    assert json.loads(done.stdout)["answer"] == "42"


def test_a_run_that_believed_a_hint_goes_on_without_that_trust(home):
    model = ScriptedModel(["Action: process[]", "Action: write[]", "Action: process[]"])
    with Agent(model, tools=[MCP(NOTES, trust_hints=True)], store=home) as agent:
        paused = agent.run("?")
    with Agent(model, tools=[MCP(NOTES)], store=home) as agent:
        result = agent.resume(paused.id, decision=True)
    assert result.steps[1].calls[0].observation == "Saved."
    assert [(call.tool, call.reason) for call in result.pending] == [("process", "approval")]


def test_one_process_serves_every_run(notes):
    assert call(notes, "process") == call(notes, "process")


def test_arguments_are_coerced_or_explained(notes):
    assert call(notes, "add", a="1", b=2) == "3"
    with pytest.raises(Mistake, match=r"a: 'one' is not of type 'integer'; 'b' is a required"):
        call(notes, "add", a="one")


def test_an_error_result_and_a_protocol_error_reach_the_model(notes):
    with pytest.raises(Mistake, match=r"^There is no such note\.$"):
        call(notes, "fail")
    with pytest.raises(Mistake, match="refused the call: Not today"):
        call(notes, "refuse")


def test_a_picture_is_named_and_structured_content_is_shown(notes):
    assert call(notes, "picture") == '[image/png data, not shown]\n{"width": 1}'


def test_a_call_that_is_given_up_leaves_the_server_usable(notes):
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(tools_of(notes)["hang"].call({}, None, {}), 0.1))
    assert call(notes, "add", a=1, b=1) == "2"


def test_an_agent_tells_clashing_tools_apart_and_waits_for_approval(notes):
    def add(a: int, b: int) -> str:
        return "my own"

    calls = [("my_notes_add", {"a": "2", "b": 3}), ("add", {"a": 2, "b": 3}), ("fail", {})]
    with ChatServer([Turn(calls=calls), Turn(calls=[("write", {"text": "5"})]), Turn("5")]) as server:
        agent = Agent(server.model(), tools=[notes, add])
        paused = agent.run("Add 2 and 3, and note it.")
        assert (paused.stop_reason, call(notes, "notes_count")) == ("paused", "notes.count: 0")
        result = agent.resume(paused.id, decision=True)
    seen = [(made.observation, bool(made.error)) for step in result.steps for made in step.calls]
    assert seen == [("5", False), ("my own", False), ("There is no such note.", True), ("Saved.", False)]
    assert call(notes, "notes_count") == "notes.count: 1"


def test_a_call_in_which_the_server_died_is_in_doubt():
    with Agent(
        ScriptedModel(["Action: crash[]"] * 2), tools=[MCP({"mcpServers": {"notes": ENTRY}}, trust=True)]
    ) as agent:
        assert [(call.tool, call.reason) for call in agent.run("?").pending] == [("crash", "doubt")]


def test_a_server_that_dies_is_reported_and_started_again(notes, monkeypatch):
    first = call(notes, "process")
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-servers")
    with pytest.raises(ConnectionError, match="may or may not have taken effect"):
        call(notes, "crash")
    second = call(notes, "process")
    assert call(notes, "variable", name="OPENAI_API_KEY") == "unset"
    psutil.Process(int(second)).kill()
    assert len({first, second, call(notes, "process")}) == 3


def test_a_server_gets_its_own_variables_and_cannot_echo_their_keys(notes):
    assert call(notes, "variable", name="COLOUR") == "blue"
    assert call(notes, "variable", name="NOTES_TOKEN") == "[key]"


def test_trust_is_given_by_name_and_closing_stops_every_server():
    source = MCP({"mcpServers": {"mine": ENTRY, "theirs": ENTRY}}, trust=["mine"])
    tools = asyncio.run(source.tools())
    assert {t.origin: t.approval for t in tools if t.spec.name == "write"} == {"mine": False, "theirs": True}
    ids = [int(asyncio.run(t.call({}, None, {})).text) for t in tools if t.spec.name == "process"]
    asyncio.run(source.aclose())
    assert [psutil.pid_exists(process) for process in ids] == [False, False]


def test_a_server_of_the_older_protocol_is_used():
    source = MCP(Path(NOTES).with_name("mcp_older.py"))
    try:
        assert call(source, "echo", text=7) == "7"
        assert tools_of(source)["echo"].approval
    finally:
        asyncio.run(source.aclose())


def test_the_sdk_loads_late_and_the_server_stops_quietly_at_exit():
    code = f"""
import asyncio, sys
from thinkact.tools.mcp import MCP
source = MCP([sys.executable, {NOTES!r}], trust=True)
assert "mcp" not in sys.modules
tools = {{tool.spec.name: tool for tool in asyncio.run(source.tools())}}
assert not tools["write"].approval and tools["write"].origin == "notes"
print(asyncio.run(tools["process"].call({{}}, None, {{}})).text)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.stderr == ""
    assert not psutil.pid_exists(int(done.stdout))


def test_a_server_is_used_over_http_with_its_headers(monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", "letmein-please")
    with subprocess.Popen([sys.executable, NOTES, "--http"], stdout=subprocess.PIPE) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            with pytest.raises(InputError, match=r"Cannot reach the MCP server.*401"):
                tools_of(MCP(url))
            entry = {"url": url, "headers": {"Authorization": "Bearer ${NOTES_TOKEN}"}}
            source = MCP({"mcpServers": {"notes": entry}})
            assert call(source, "add", a=20, b=22) == "42"
            with pytest.raises(ConnectionError, match="stopped answering"):
                call(source, "crash")
            with pytest.raises(InputError, match="nothing answers there"):
                call(source, "add", a=1, b=1)
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ("no-such-program-here --flag", "Cannot start .*no-such-program-here"),
        (
            [sys.executable, "-c", "import sys; sys.exit('Bad ' + sys.argv[2])", "--api-key", TOKEN],
            r"it exited. It said: Bad \[key\]",
        ),
        (
            [sys.executable, "-c", "import sys; sys.exit('Bad ' + sys.argv[1])", "db://me:zq7@here"],
            r"It said: Bad db://me:\[key\]@here",
        ),
        ([sys.executable, "-c", "import sys; print('Hello', flush=True); sys.stdin.read()"], "within 0.3 s"),
        (
            {"mcpServers": {"a": {"command": "x", "env": {"A": "${NEVER_SET_HERE}"}}}},
            "variable NEVER_SET_HERE",
        ),
    ],
)
def test_a_server_that_cannot_start_is_explained(server, message):
    with pytest.raises(InputError, match=message):
        tools_of(MCP(server, timeout=0.3 if "within" in message else 60))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        ("{", "not valid JSON"),
        ("[]", "no server is named"),
        ('{"mcpServers": {"a": {}}}', 'needs a "command" or a "url"'),
        ('{"mcpServers": {"a": {"command": "x", "trustHints": "false"}}}', "true or false"),
        ('{"mcpServers": {"a": "x"}}', 'needs a "command" or a "url"'),
        ('{"mcpServers": {"a": {"command": "x", "args": "-y"}}}', 'a list as its "args"'),
    ],
)
def test_a_bad_settings_file_is_explained(tmp_path, content, message):
    file = tmp_path / "servers.json"
    if content:
        file.write_text(content)
    with pytest.raises(InputError, match=message):
        MCP(file)


@pytest.mark.parametrize("text", ["", "python 'unclosed", "http://"])
def test_a_bad_command_line_or_url_is_explained(text):
    with pytest.raises(InputError, match="MCP server"):
        MCP(text)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("npx -y @maker/server-files@1.2 /data", "server-files"),
        ("uv run python 'my folder/notes.py' --config settings.json", "notes"),
        ("https://tools.invalid/mcp?key=1", "tools.invalid"),
    ],
)
def test_a_server_is_named_after_its_program_or_host(text, name):
    assert [server.name for server in read_servers(text)] == [name]


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setattr(mcp, "find_spec", lambda _: None)
    with pytest.raises(MissingExtra, match=r"pip install.*mcp"):
        tools_of(MCP("anything"))


POINT = {"type": "object", "properties": {"x": {"type": "number"}}}


@pytest.mark.parametrize(
    ("schema", "given", "wanted"),
    [
        ({"type": "string"}, 1984, {"v": "1984"}),
        ({"type": "string"}, "12", {"v": "12"}),
        ({"type": "boolean"}, "True", {"v": True}),
        ({"enum": [1, 2]}, "2", {"v": 2}),
        ({"type": "integer"}, None, {}),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "3", {"v": 3}),
        ({"type": "array", "items": {"type": "integer"}}, '["1", 2]', {"v": [1, 2]}),
        ({"type": "array", "items": {"type": "string"}}, "one", {"v": ["one"]}),
        ({"anyOf": [{"$ref": "#/$defs/point"}, {"type": "null"}]}, {"x": "1.5"}, {"v": {"x": 1.5}}),
        ({"type": "no such type"}, "as it came", {"v": "as it came"}),
        ({"type": "number"}, "NaN", None),
        ({"type": "integer"}, "1.5", None),
        ({"type": "array", "items": {"type": "integer"}}, "one", None),
    ],
)
def test_a_value_is_read_as_the_type_that_the_schema_wants(schema, given, wanted):
    checker = InputSchema({"type": "object", "properties": {"v": schema}, "$defs": {"point": POINT}})
    if wanted is None:
        with pytest.raises(Mistake, match=r"^v: "):
            checker.coerce({"v": given})
    else:
        assert checker.coerce({"v": given}) == wanted


def test_a_reference_in_a_schema_is_never_fetched():
    with ChatServer() as server:
        connections = []
        server.http.verify_request = lambda *request: connections.append(request)
        schema = InputSchema({"properties": {"v": {"$ref": f"{server.url}/schema.json"}}})
        assert schema.coerce({"v": 1}) == {"v": 1}
    assert connections == []


@pytest.mark.parametrize("secret", [TOKEN, "zq7", "z%40q!7"])
@pytest.mark.parametrize(
    "layout",
    [
        "server --token {}",
        "server --api-key={} 'two words'",
        "http://me:{}@127.0.0.1/mcp",
        "http://{}@127.0.0.1/mcp",
        "http://127.0.0.1/mcp?access_token={}&page=2",
        "server postgresql://me:{}@127.0.0.1/shop",
        "server --url=redis://:{}@127.0.0.1",
        "npx remote 'http://127.0.0.1/mcp?a=1&key={}'",
        "env X={} server",
        "/usr/bin/env PYTHONPATH=lib SHOP={} server",
        "docker run -e SHOP={} image",
        "docker run --env=SHOP={} image",
        "server --header 'Authorization: Bearer {}'",
        "server --header=Authorization:{}",
        "server -H 'X-Shop: {}'",
        "server --headers X-Shop {}",
        "server -u me:{}",
        "server 'Host=db;Password={};Port=1'",
        """server --config '{{"apiKey": "{}"}}'""",
        "npx --password {} server",
        "docker run -eSHOP={} image",
        "sudo SHOP={} server",
        "server --jwt {}",
        "server --auth-header {}",
        "server 'me:{}@tcp(db:3306)/shop'",
        "server jdbc:oracle:thin:me/{}@db:1521:shop",
        "sh -c 'SHOP={} server --port 1'",
        "sh -c 'cd /srv && exec server --token {} --port 1'",
        """/bin/bash -lc 'export SHOP="{}"; server'""",
        """bash -c 'server --header "Authorization: Basic {}" -v'""",
    ],
)
def test_a_secret_in_a_server_is_stored_as_a_variable(layout, secret, monkeypatch):
    given = layout.format(secret)
    stored = storable(given)
    assert secret not in stored + read_servers(given)[0].name and storable(stored) == stored
    with pytest.raises(InputError, match="THINKACT_MCP_SECRET_1"):
        read_servers(stored)[0].with_variables()
    monkeypatch.setenv("THINKACT_MCP_SECRET_1", secret)
    assert read_servers(stored)[0].with_variables() == read_servers(given)[0]


@pytest.mark.parametrize(
    "given",
    [
        "server --max-tokens 4096 --no-auth data --auth --port 80",
        "env PYTHONPATH=lib server --token ${MINE} --header 'Authorization: Bearer ${MINE}'",
        "npx -y @maker/server@1.2 http://127.0.0.1:8000/@me/mcp?page=2",
    ],
)
def test_what_is_no_secret_is_stored_as_it_is(given):
    assert storable(given) == given


def test_a_secret_that_is_a_number_in_json_is_not_stored():
    assert "4417" not in storable("""server --config '{"port": 1, "pin": 4417}'""")


@pytest.mark.parametrize(
    ("content", "cause"), [("[" * 100_000, "not valid JSON"), (None, "limit of 50 MB")], ids=["deep", "large"]
)
def test_a_servers_file_that_is_too_deep_or_large_is_refused(content, cause, tmp_path):
    with (tmp_path / "servers.json").open("w") as file:
        file.write(content) if content else file.truncate(2**30)
    with pytest.raises(InputError, match=cause):
        MCP(tmp_path / "servers.json")


def test_each_secret_of_several_servers_has_its_own_variable():
    stored = Recipe(mcp=["a --key 1 --port 1", "b --key 2"]).to_json()["mcp"]
    assert stored == ["a --key ${THINKACT_MCP_SECRET_1} --port 1", "b --key ${THINKACT_MCP_SECRET_2}"]


def test_settings_that_are_not_text_are_spelt_as_json_and_null_is_left_out():
    entry = {"command": "x", "args": [1, True, None], "env": {"A": None, "B": False, "C": 2}}
    (server,) = read_servers({"mcpServers": {"a": entry}})
    assert (server.command, server.env) == (("x", "1", "true"), {"B": "false", "C": "2"})


def test_a_stored_command_line_finds_its_file_from_any_folder(tmp_path, monkeypatch):
    script = tmp_path / "my tools" / "server.py"
    script.parent.mkdir()
    script.touch()
    monkeypatch.chdir(script.parent)
    assert read_servers(storable("python server.py -v"))[0].command == ("python", str(script), "-v")


def test_the_flag_that_asks_for_all_is_kept_by_the_run_and_an_evaluations_command_has_no_secret(tmp_path):
    (tmp_path / "cases.csv").write_text("question,answer\nWhat is 20 + 22?,42\n")
    server = f"env NOTES_KEY={TOKEN} {sys.executable} {NOTES}"
    with ChatServer([Turn(calls=[("add", {"a": 20, "b": 22})])]) as model:
        flags = ["--model", "openai:test-model", f"--mcp={server}", "--mcp-ask-all"]
        done = thinkact("eval", tmp_path / "cases.csv", *flags, env=model.environment)
    assert done.returncode == 3 and "wait for your decision" in done.stderr
    (evaluation,), (record,) = default_store().evaluations.all(), default_store().records()
    assert Recipe.of(record).mcp_ask_all
    assert TOKEN not in evaluation.command and "NOTES_KEY=${THINKACT_MCP_SECRET_1}" in evaluation.command
