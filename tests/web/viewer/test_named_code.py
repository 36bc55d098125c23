"""The viewer runs only the code that was named on its own command line."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.servers import Turn
from tests.web.viewer.conftest import MODEL, SHOP
from thinkact import Agent
from thinkact.results.result import read_result
from thinkact.store.run_file import read_run_file, write_run_file

FORK = {"step": "1", "thought": "The toaster."}


@pytest.fixture
def trap(tmp_path):
    """A Python file that leaves a mark if it is ever run."""
    file = tmp_path / "trap.py"
    file.write_text(f"open({str(tmp_path / 'sprung')!r}, 'w').close()\n")
    yield str(file)
    assert not (tmp_path / "sprung").exists()


def ended(http, store, response):
    assert response.status_code == 200, response.text
    run_id = response.json()["location"].rpartition("/")[2]
    while (record := store.record(run_id)).running:
        http.get(f"/runs/{run_id}/draft")
    return read_result(record, store.entries(run_id))


def test_a_request_cannot_name_a_file_or_a_model(client, shop_run, store, service, trap):
    run, http = shop_run("A kettle?"), client(tools=[SHOP])
    assert http.post("/runs", data={"question": "A kettle?", "strategy": f"{trap}:go"}).status_code == 400
    assert http.post(f"/runs/{run.id}/fork", data=FORK | {"model": "openai:other"}).status_code == 400
    extras = dict.fromkeys(("tools", "mcp", "docs"), trap) | {"model": "openai:other"}
    assert (
        ended(http, store, http.post("/runs", data={"question": "A kettle?", **extras})).answer == "24 euros"
    )
    assert {body["model"] for body in service.bodies} == {"test-model"}


@pytest.mark.parametrize("part", ["tools", "mcp", "strategy", "world"])
def test_a_stored_runs_own_code_is_not_loaded(client, shop_run, store, trap, part):
    run = shop_run("Order a kettle.")
    world = {"kind": "file", "path": trap, "name": "make", "row": {}}
    named = {"tools": [SHOP, trap], "mcp": [f"python {trap}"], "strategy": f"{trap}:go", "world": world}
    record = store.record(run.id)
    record.settings.recipe[part] = named[part]
    store.create(replace(record, id="other"), store.entries(run.id))
    http = client(tools=[SHOP])
    for action in ("fork", "resume"):
        response = http.post(f"/runs/other/{action}", data=FORK)
        assert (response.status_code, "trap.py" in response.json()["error"]) == (400, True)
    assert len(store.records()) == 2


def test_a_run_goes_on_with_the_secret_that_the_viewer_was_given(client, service, store):
    asks = Turn(calls=[("variable", {"name": "SHOP"})])
    service.script = lambda body: Turn("Read.") if body["messages"][-1]["role"] == "tool" else asks
    notes = Path(__file__).parents[2] / "servers" / "mcp_notes.py"
    http = client(mcp=[f"env SHOP=zq7-west {sys.executable} {notes}"], mcp_ask_all=True)
    paused = ended(http, store, http.post("/runs", data={"question": "Which shop?"}))
    assert "zq7" not in str(store.record(paused.id))
    allowed = {"call": paused.pending[0].key, "decision": "allow"}
    result = ended(http, store, http.post(f"/runs/{paused.id}/decide", data=allowed))
    assert (result.answer, result.steps[0].calls[0].observation) == ("Read.", "zq7-west")


def test_an_imported_run_goes_on_with_the_viewers_model_and_tools_alone(
    client, shop_run, store, service, trap, tmp_path
):
    run = shop_run("A kettle?")
    record = store.record(run.id)
    record.settings.recipe.update(tools=[trap], mcp=[f"python {trap}"], model="openai:theirs")
    record.settings = replace(record.settings, model="openai:theirs")
    write_run_file(tmp_path / "run.json", replace(record, id="theirs"), store.entries(run.id))
    store.create(*read_run_file(tmp_path / "run.json"))
    refused = client().post("/runs/theirs/fork", data=FORK)
    assert (refused.status_code, "price, order" in refused.json()["error"]) == (400, True)
    http = client(tools=[SHOP])
    child = ended(http, store, http.post("/runs/theirs/fork", data=FORK))
    assert (child.answer, store.record(child.id).settings.recipe["tools"]) == ("31 euros", [SHOP])
    assert {body["model"] for body in service.bodies} == {"test-model"}


def test_an_imported_run_cannot_choose_a_strategy_file(client, shop_run, store, trap):
    run = shop_run("A kettle?")
    record = store.record(run.id)
    record.settings = replace(record.settings, strategy=f"{trap}:go")
    record.settings.recipe["strategy"] = f"{trap}:go"
    store.create(replace(record, id="theirs", imported=True), store.entries(run.id))
    response = client(tools=[SHOP]).post("/runs/theirs/fork", data=FORK)
    assert (response.status_code, "strategy" in response.json()["error"]) == (400, True)


def test_a_run_made_in_python_is_forked_with_only_the_tools_that_it_had(client, service, store):
    from tests.web.viewer.shop import price

    run = Agent(MODEL, tools=[price], store=store).run("A kettle?")
    http = client(tools=[SHOP])
    assert ended(http, store, http.post(f"/runs/{run.id}/fork", data=FORK)).answer == "31 euros"


def test_a_fork_keeps_the_runs_model_unless_the_viewers_is_chosen(client, shop_run, store):
    run, http = shop_run("A kettle?"), client(tools=[SHOP], model="openai:larger")
    for choice, model in (("run", MODEL), ("viewer", "openai:larger")):
        child = ended(http, store, http.post(f"/runs/{run.id}/fork", data=FORK | {"model": choice}))
        assert store.record(child.id).settings.model == model


def test_bad_requests_name_their_cause_and_change_nothing(client, shop_run, store):
    run, http = shop_run("Order a kettle."), client(tools=[SHOP])
    call = {"call": run.pending[0].key, "decision": "allow"}
    posts = [
        ("/runs", {"question": " "}, "empty"),
        ("/runs/absent/mark", {}, "no run"),
        (f"/runs/{run.id}/fork", FORK | {"step": "9"}, "no step 9"),
        (f"/runs/{run.id}/fork", FORK | {"step": "one"}, "a number"),
        (f"/runs/{run.id}/fork", FORK | {"thought": " "}, "empty"),
        (f"/runs/{run.id}/stop", {}, "not running"),
        (f"/runs/{run.id}/decide", call | {"call": "react/9/0/approval"}, "no longer waits"),
        (f"/runs/{run.id}/decide", call | {"decision": ""}, "allow or deny"),
        (f"/runs/{run.id}/decide", call | {"args": "[1]"}, "JSON object"),
    ]
    before = store.entries(run.id)
    for path, form, cause in posts:
        response = http.post(path, data=form)
        assert (response.status_code in (400, 404), cause in response.json()["error"]) == (True, True), path
    assert (len(store.records()), store.entries(run.id)) == (1, before)
    gets = {"/runs/absent": 404, f"/runs/{run.id}/compare": 404, "/?outcome=x": 400, "/evaluations/e0": 404}
    gets |= {"/evaluations/compare": 400, "/?search=%25%27%00%ff&before=x": 200, "/evaluations?page=x": 200}
    assert {path: http.get(path).status_code for path in gets} == gets
