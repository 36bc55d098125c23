"""Which slot a prompt is given."""

from types import SimpleNamespace

import pytest

from thinkact.models.local.slots import Slots

SHARED, RUN = [0] * 10, list(range(1, 600))


@pytest.mark.parametrize(
    ("then", "same"),
    [
        (RUN + [7] * 50, True),
        (RUN[:-12] + [7] * 30, True),
        (RUN[:-230] + [7] * 30, True),
        (RUN[:3] + [7] * 30, False),
    ],
    ids=["its next step", "its reply sent back", "after its thinking", "another question"],
)
def test_a_run_keeps_its_slot(then, same):
    slots = Slots(SimpleNamespace(context_size=8192), 4)
    with slots.hold(SHARED + RUN, len(SHARED), 1000) as first:
        pass
    with slots.hold(SHARED + then, len(SHARED), 1000) as second:
        assert (second == first) == same
