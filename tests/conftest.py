import os
import signal
import tempfile
import threading
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
# What `--quick` leaves out, besides tests that are marked `heavy`. These files are not even imported.
HEAVY_FILES = [
    "benchmarks/test_alfworld.py",
    "benchmarks/test_download.py",
    "cli/test_ask.py",
    "documents/test_encoder.py",
    "evaluation/test_cluster.py",
    "documents/test_live_wikipedia.py",
    "documents/test_meaning.py",
    "documents/test_real_folders.py",
    "models/hosted",
    "models/local/test_download.py",
    "models/local/test_families.py",
    "models/local/test_kernels.py",
    "models/local/test_local.py",
    "store/test_forked_processes.py",
    "store/test_postgres.py",
    "telemetry",
    "test_manual.py",
    "tools/test_mcp.py",
    "tools/test_mcp_results.py",
    "training/test_bootstrap.py",
    "training/test_shipped.py",
    "training/test_teachers.py",
    "training/test_trainer.py",
    "web",
]
HEAVY_FIXTURES = {"browser", "postgres"}

# Tests run side by side, and llama.cpp's threads spin when they outnumber the cores.
os.environ.setdefault("THINKACT_THREADS", "1")
# A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
if threading.current_thread() is threading.main_thread():
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("THINKACT_HOME", str(folder))
    monkeypatch.delenv("THINKACT_MODEL", raising=False)
    monkeypatch.delenv("THINKACT_STORE", raising=False)
    return folder


@pytest.fixture(scope="session")
def shared():
    def find(relative):
        if not (SHARED / relative).exists():
            pytest.skip(f"../shared/{relative} is absent")
        return SHARED / relative

    return find


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out what needs a model, browser or server.")


def pytest_configure(config):
    if config.getoption("quick"):
        # With no model to be had, a test that needs one and is not marked fails.
        empty = tempfile.TemporaryDirectory()
        config.add_cleanup(empty.cleanup)
        os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=empty.name, THINKACT_CACHE=empty.name)
        os.environ["THINKACT_SEARCH"] = "words"


def pytest_ignore_collect(collection_path, config):
    is_heavy = collection_path in (Path(__file__).parent / name for name in HEAVY_FILES)
    return (is_heavy and config.getoption("quick")) or None


def pytest_collection_modifyitems(config, items):
    def is_heavy(item):
        fixtures = {*item.fixturenames, getattr(item, "callspec", None) and item.callspec.params.get("place")}
        return item.get_closest_marker("heavy") or fixtures & HEAVY_FIXTURES

    if config.getoption("quick"):
        config.hook.pytest_deselected(items=list(filter(is_heavy, items)))
        items[:] = [item for item in items if not is_heavy(item)]


def pytest_make_parametrize_id(val, argname):
    # Packed files hold the time at which they were made, and all workers must collect the same ids.
    return argname if isinstance(val, bytes) else None


def pytest_terminal_summary(terminalreporter):
    if os.environ.get("CI") and terminalreporter.stats.get("skipped"):
        terminalreporter.write_line("A skipped test is a failure in CI.", red=True)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
