"""A request that is sent again makes no call again."""

from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest

from tests.web.api.served import Obedient, Served, eventually, run_of

CHAT = "/v1/chat/completions"


def pay(bill):
    """The call lasts until the test lets the bill go."""
    return f'call pay {{"bill": "{bill}"}}'


def body(text, **more):
    return {"messages": [{"role": "user", "content": text}], **more}


def keyed(key):
    return {"extra_headers": {"Idempotency-Key": key}}


def impatient(served, tries, **options):
    """A client that times out after half a second. `tries` gets each of its requests."""
    http = httpx2.Client(event_hooks={"request": [tries.append]})
    return served.openai.with_options(http_client=http, timeout=0.5, max_retries=8, **options)


def test_the_sdks_retries_after_a_time_out_join_the_run(served):
    tries = []
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(
            impatient(served, tries).chat.completions.create, model="thinkact", **body(pay("a"))
        )
        eventually(lambda: len(tries) >= 3 and served.paid("a"))
        served.release("a")
    assert (reply.result().choices[0].message.content, served.paid("a")) == ("Paid, receipt 1.", 1)


def test_a_reply_of_the_model_that_outlasts_the_time_out_is_not_begun_again(served):
    tries, before = [], len(served.model.bodies)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(
            impatient(served, tries).chat.completions.create, model="thinkact", **body("hold")
        )
        eventually(lambda: len(tries) >= 3)
        served.model.released.set()
    served.model.released.clear()
    assert (reply.result().choices[0].message.content, len(served.model.bodies)) == ("Hello.", before + 1)


def test_no_call_begins_while_the_run_waits_for_a_retry(served):
    served.release("b")
    question, before = f"hold, then {pay('b')}", len(served.model.bodies)
    with pytest.raises(openai.APITimeoutError):
        served.ask(question, client=served.openai.with_options(timeout=1, max_retries=0))
    eventually(lambda: len(served.model.bodies) > before)
    served.model.released.set()
    [run] = [record.id for record in served.store.records() if record.question == question]
    eventually(lambda: not served.store.record(run).running)
    served.model.released.clear()
    assert served.paid("b") == 0


def test_two_clients_that_send_the_same_words_and_retry_have_a_run_each(served):
    tries = [[], []]
    with ThreadPoolExecutor() as pool:
        replies = [
            pool.submit(impatient(served, own).chat.completions.create, model="thinkact", **body(pay("c")))
            for own in tries
        ]
        eventually(lambda: min(map(len, tries)) >= 2 and served.paid("c") == 2)
        served.release("c")
    assert len({reply.result().id for reply in replies}) == served.paid("c") == 2


def test_asking_again_after_an_answer_is_a_new_run_but_a_retry_is_not(served):
    served.release("d")
    first, second = (served.ask(pay("d"), user="ann") for _ in range(2))
    retry = served.ask(pay("d"), user="ann", extra_headers={"x-stainless-retry-count": "1"})
    stranger = served.ask(pay("d"), user="bob", extra_headers={"x-stainless-retry-count": "1"})
    assert first.id != second.id == retry.id != stranger.id and served.paid("d") == 3
    assert retry.choices[0].message == second.choices[0].message


def test_a_client_that_retries_without_saying_so_joins_the_run_that_it_left(served):
    with served.http.stream("POST", CHAT, json=body(pay("e"), stream=True)):
        eventually(lambda: served.paid("e"))
    served.release("e")
    eventually(lambda: not served.store.record("last").running)
    reply = served.http.post(CHAT, json=body(pay("e"))).json()
    assert (reply["thinkact"]["answer"], served.paid("e")) == ("Paid, receipt 1.", 1)


def test_a_retry_after_a_failure_goes_on_from_the_call_that_was_made(served):
    served.release("fail once")
    assert served.http.post(CHAT, json=body(pay("fail once"))).status_code == 502
    assert served.http.post(CHAT, json=body(pay("fail once"))).status_code == 200
    assert served.paid("fail once") == 1


def test_requests_with_one_idempotency_key_share_a_run_streamed_or_not(served):
    with served.ask(pay("f"), stream=True, **keyed("f")):
        eventually(lambda: served.paid("f"))
    with ThreadPoolExecutor() as pool:
        wholes = [pool.submit(served.ask, pay("f"), **keyed("f")) for _ in range(3)]
        stream = served.ask(pay("f"), stream=True, **keyed("f"))
        served.release("f")
    deltas = [chunk.choices[0].delta for chunk in stream]
    assert "".join(delta.content or "" for delta in deltas) == "Paid, receipt 1."
    assert deltas[1].reasoning == "I need pay.\n"
    assert len({whole.result().id for whole in wholes}) == served.paid("f") == 1


def test_an_idempotency_key_belongs_to_one_request_of_one_user(served):
    served.release("g")
    first = served.ask(pay("g"), user="ann", **keyed("g"))
    with pytest.raises(openai.UnprocessableEntityError, match="used for another request"):
        served.ask("Hi.", user="ann", **keyed("g"))
    others = served.ask(pay("g"), user="bob", **keyed("g")), served.ask(pay("g"), user="ann", **keyed("g2"))
    assert len({first.id, *(other.id for other in others)}) == served.paid("g") == 3


def test_a_retry_of_a_paused_run_adds_no_second_call_to_approve(served):
    asked = 'call refund {"amount": 7}'
    run, again = (run_of(served.ask(asked, user="cy", **keyed("h"))) for _ in range(2))
    assert (
        [call["run"] for call in served.admin.get("/v1/waiting?owner=cy").json()["data"]] == [run] == [again]
    )
    served.admin.post(f"/v1/runs/{run}/decide", json={"allow": True})
    assert served.ask(asked, user="cy", **keyed("h")).choices[0].message.content == "Refunded 7."


@pytest.mark.parametrize("headers", [{"Idempotency-Key": "i"}, {"x-stainless-retry-count": "1"}])
def test_another_server_on_the_same_store_recognises_a_retry(home, headers):
    with Obedient() as model, Served(model, home) as one, Served(model, home) as other:
        with ThreadPoolExecutor() as pool:
            first = pool.submit(one.ask, pay("i"), extra_headers=headers)
            eventually(lambda: one.paid("i"))
            during = pool.submit(other.ask, pay("i"), extra_headers=headers)
            one.release("i")
        after = other.ask(pay("i"), extra_headers=headers)
        assert first.result().id == during.result().id == after.id and one.paid("i") == 1
