import contextlib
import re
import shutil
import threading
from pathlib import Path

import httpx2
import pytest

from tests.documents.samples import pdf, write
from tests.servers import ChatServer, Turn
from thinkact.recipes import Recipe
from thinkact.store import Store, default_path
from thinkact.web.viewer.server import Viewer

SHOP = str(Path(__file__).with_name("shop.py"))
MODEL = "openai:test-model"
PHONE = {"width": 360, "height": 640}
_QUIET = ("background-networking", "component-update", "sync", "quic")
_PATIENCE = 60_000  # milliseconds; only a failing test waits this long


def shopkeeper(body):
    """Acts on the item that was named last, so that an edited thought changes the action."""
    last = body["messages"][-1]
    if last["role"] == "tool":
        return Turn(found[0] if (found := re.search(r"\d+ euros", last["content"])) else last["content"])
    said = " ".join(message["content"] or "" for message in body["messages"][1:])
    item, tool = re.findall("kettle|toaster", said)[-1], "order" if "Order" in said else "price"
    return Turn(f"I will {tool} the {item}.", calls=[(tool, {"item": item})])


@pytest.fixture
def service(monkeypatch):
    with ChatServer(shopkeeper) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def store():
    return Store(default_path())


@pytest.fixture
def shop_run(service, store):
    """Makes a run as `thinkact ask --tools shop.py` does."""
    return Recipe(MODEL, [SHOP], calculator=True).agent(store=store).run


FILLER = "".join(f"## Part {n}\nNothing of note stands in this part.\n\n" for n in range(200))
LINES = [
    *(f"Clause {n} is of no interest." for n in range(45)),
    "The boiler has a guar-",
    "antee of 12 years.",
]


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")
    files = {
        "handbook.md": f"# Handbook\n{FILLER}## Leave\nStaff get 25 days of <b>leave</b> `<i>`.\n\n{FILLER}",
        "boiler.pdf": pdf(["A cover."], LINES),
        "locked.pdf": pdf(["Secret."], encrypted=True),
    }
    return write(tmp_path / "notes", files)


def librarian(body):
    last = body["messages"][-1]
    if last["role"] != "tool":
        return Turn(calls=[("search", {"query": last["content"]})])
    return Turn(re.search(r"\d+ (?:days|years)", last["content"])[0])


@pytest.fixture
def asked(service, store, notes):
    service.script = librarian
    return Recipe(MODEL, docs=[str(notes)]).agent(store=store, warn=lambda message: None).run


@pytest.fixture
def view():
    """Starts a viewer with these flags, and returns its address."""
    with contextlib.ExitStack() as stack:

        def start(**flags):
            viewer = Viewer(default_path(), Recipe(MODEL, calculator=True).overridden(**flags), port=0)
            thread = threading.Thread(target=viewer.run, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, viewer, "should_exit", True)
            return viewer.address

        yield start


@pytest.fixture
def client(view):
    """Starts a viewer, and returns an HTTP client that has its token."""
    with contextlib.ExitStack() as stack:

        def connect(**flags):
            origin, token = view(**flags).split("/?token=")

            def add_token(request):
                request.url = request.url.copy_set_param("token", token)
                return request

            options = {"auth": add_token, "timeout": 60, "trust_env": False, "verify": False}
            return stack.enter_context(httpx2.Client(base_url=origin, **options))

        yield connect


# Playwright keeps an event loop running in this thread, so it must be gone before other folders' tests.
@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        args = [*(f"--disable-{name}" for name in _QUIET), "--no-first-run"]
        yield playwright.chromium.launch(executable_path=program, args=args)


@pytest.fixture(scope="package")
def tab(browser):
    page = browser.new_page()
    page.set_default_timeout(_PATIENCE)
    return page


@pytest.fixture
def page(tab, view):
    """A test fails if a script throws, the page's policy is broken, or anything leaves loopback."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
        "console": lambda said: "Content Security Policy" in said.text and faults.append(said.text),
        "request": lambda sent: re.match(r"http://127\.0\.0\.1:|file:", sent.url) or faults.append(sent.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1100, "height": 700})
    tab.emulate_media(color_scheme="light", reduced_motion="reduce")
    yield tab
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def at(address, path):
    return address.replace("/?", f"{path}?")
