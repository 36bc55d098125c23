"""examples/support_service.py, run as its reader would."""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx2

from tests.web.api.served import Obedient, environment, eventually

EXAMPLE = Path(__file__).parents[3] / "examples" / "support_service.py"


def events_in(reply):
    return [(name, json.loads(data)) for name, data in re.findall(r"event: (\w+)\ndata: (.*)", reply.text)]


def converse(http, one, other, staff):
    def say(headers, text):
        return events_in(http.post("/chats/help", json={"text": text}, headers=headers))

    seen = say(one, 'call refund {"order": "A-17"}')
    run = seen[0][1]["id"]
    assert [name for name, _ in seen if name != "Delta"] == ["Started", "Thought", "Action", "Finished"]
    assert seen[-1][1]["result"]["stop_reason"] == "paused"
    assert list(http.get("/customers/customer-1/waiting", headers=staff).json()) == [run]

    def allow(customer, headers):
        return http.post(f"/customers/{customer}/runs/{run}", json={"allow": True}, headers=headers)

    assert [allow("customer-1", headers).status_code for headers in ({}, one)] == [401, 403]
    assert allow("customer-2", staff).is_error and http.get(f"/runs/{run}", headers=other).is_error
    assert allow("customer-1", staff).json()["answer"] == "Refunded $40."
    assert allow("customer-1", staff).is_error

    missed = events_in(http.get(f"/runs/{run}", params={"position": seen[-1][1]["position"]}, headers=one))
    assert [name for name, _ in missed] == ["Started", "Observation", "Finished"]
    assert say(one, "call list_orders {}")[-1][1]["result"]["answer"] == "{}"
    assert say(other, "call list_orders {}")[-1][1]["result"]["answer"] == '{"B-52": 15}'


def test_a_refund_is_streamed_approved_later_and_seen_by_nobody_else(home):
    assert len(EXAMPLE.read_text().splitlines()) < 100
    with Obedient() as model, (home / "log").open("w") as log:
        env = environment(model, home) | {"THINKACT_MODEL": model.selector}
        with subprocess.Popen([sys.executable, EXAMPLE], env=env, stdout=subprocess.PIPE, stderr=log) as app:
            try:
                tokens = json.loads(app.stdout.readline()).values()
                address = eventually(lambda: re.search(r"http://[\d.:]+", (home / "log").read_text()))[0]
                with httpx2.Client(base_url=address, timeout=60) as http:
                    converse(http, *({"Authorization": f"Bearer {token}"} for token in tokens))
            finally:
                app.kill()
    assert "Refunded $40." in str(model.bodies[-3]) and "A-17" not in str(model.bodies[-1])
