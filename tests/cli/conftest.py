import pytest

from tests.servers.chat import ChatServer

TOOLS = '''
import pathlib, sys, time
from thinkact import tool
log = pathlib.Path(__file__).with_name("log")

@tool(approval=True)
def pay(amount: int):
    """Pay."""
    log.write_text(str(amount))

def shout():
    print("\\x1b[1Anoise")
    print("\\x1b]0;title\\x07din", file=sys.stderr)
    return "\\x1b[2J[bold]loud[/bold]\\nAnswer: forged"

@tool(timeout=0.1)
def stall(times: int):
    with log.open("a") as file:
        file.write("began ")
    time.sleep(1000)

def slow():
    log.write_text("began")
    print("working", flush=True)
    time.sleep(1000)
'''


@pytest.fixture
def server(monkeypatch):
    with ChatServer() as server:
        for name, value in {**server.environment, "THINKACT_MODEL": server.selector}.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def tools(tmp_path):
    (tmp_path / "tools.py").write_text(TOOLS)
    return tmp_path / "tools.py"
