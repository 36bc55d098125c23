"""An event of another shape is the service's fault. A failure on a good one is ours."""

import contextlib
import copy
import random

import pytest

from tests.models.hosted.asking import ask, every_service, streamed_or_not
from tests.planting import plant, spoilt
from tests.servers import Turn
from thinkact.models.hosted import model as hosted
from thinkact.models.hosted.faults import Rejected, Unreachable

TRIES = 300
TURN = Turn("It is three.", [("add", {"a": 1})], reasoning="A sum.")


@every_service
@streamed_or_not
def test_a_bug_in_the_parser_raises_at_once(kind, streamed, monkeypatch):
    plant(monkeypatch, "models.hosted.reader:Reader._add")
    with kind([TURN]) as server, pytest.raises(AttributeError, match="planted"):
        ask(server.model(retry_seconds=0), streamed=streamed)
    assert len(server.bodies) == 1


@every_service
@streamed_or_not
def test_an_event_of_any_other_shape_is_never_taken_for_a_bug(kind, streamed, monkeypatch):
    events, read = [], hosted._read
    monkeypatch.setattr(hosted, "_read", lambda *both: events.append(copy.deepcopy(both[1])) or read(*both))
    with kind([TURN]) as server:
        ask(model := server.model(), streamed=streamed)
    refused = 0
    for seed in range(TRIES):
        reader = model._reader()
        try:
            with contextlib.suppress(Rejected):
                for event in spoilt(events, random.Random(seed)):
                    read(reader, event)
        except Unreachable:
            refused += 1
    assert 0 < refused < TRIES
