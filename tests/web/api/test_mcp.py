"""Sessions, cancellations and retries of the real `mcp` client, over HTTP."""

import asyncio
import contextlib

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from tests.web.api.served import eventually

both_eras = pytest.mark.parametrize("mode", ["auto", "legacy"])


@contextlib.asynccontextmanager
async def connected(served, mode):
    async with (
        httpx2.AsyncClient(headers=served.headers, timeout=60) as http,
        mcp.Client(streamable_http_client(f"{served.address}/mcp", http_client=http), mode=mode) as client,
    ):
        yield lambda question, **more: client.call_tool("ask", {"question": question, **more})


@both_eras
def test_a_session_goes_on_by_the_name_that_was_issued_and_not_by_a_guess(served, mode):
    async def converse():
        async with connected(served, mode) as ask, connected(served, mode) as stranger:
            first = await ask("My parcel is blue.")
            session = first.structured_content["session"]
            assert session in first.content[1].text
            await ask("And now?", session=session)
            assert "blue" in str(served.model.bodies[-1])
            assert (await stranger("And now?", session=f"mcp-{'0' * 32}")).is_error
            await ask("My parcel is red.", session="chat")
            await stranger("And now?", session="chat")
            assert "is red" not in str(served.model.bodies[-1])

    asyncio.run(converse())


@both_eras
def test_a_cancellation_stops_only_its_own_clients_run(served, mode):
    def run_of(question):
        return next(iter(served.store.records(search=question)), None)

    async def converse():
        async with connected(served, mode) as ask, connected(served, mode) as other:
            ours, theirs = f"hold ours-{mode}", f"hold theirs-{mode}"
            cancelled, kept = asyncio.create_task(ask(ours)), asyncio.create_task(other(theirs))
            await asyncio.to_thread(eventually, lambda: run_of(ours) and run_of(theirs))
            cancelled.cancel()
            await asyncio.to_thread(eventually, lambda: run_of(ours).status == "paused")
            served.model.released.set()
            assert (await kept).content[0].text == "Hello."

    asyncio.run(converse())
    served.model.released.clear()


@both_eras
def test_asking_again_after_giving_up_makes_no_second_call(served, mode):
    asked = f'call pay {{"bill": "{mode}"}}'

    async def converse():
        async with connected(served, mode) as ask:
            first = asyncio.create_task(ask(asked))
            await asyncio.to_thread(eventually, lambda: served.paid(mode))
            first.cancel()
            await asyncio.wait([first])
            await ask("Hi.")  # so that the cancellation has arrived
            second = asyncio.create_task(ask(asked))
            await ask("Hi.")
            served.release(mode)
            assert (await second).content[0].text == "Paid, receipt 1."

    asyncio.run(converse())
    assert served.paid(mode) == 1
