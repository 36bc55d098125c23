import pytest

from tests.web.api.served import Obedient, Served


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Obedient() as model, Served(model, tmp_path_factory.mktemp("served"), "--max-runs", "2") as server:
        yield server
    assert "Traceback" not in server.log.read_text()
