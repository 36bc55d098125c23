"""Whoever stands outside a run: the store that keeps it, the person who is asked, the budget's clock."""

from collections.abc import Callable, Sequence

from thinkact.core.attachments import Upload
from thinkact.core.context import Context
from thinkact.core.entry import Entry
from thinkact.core.journal import Journal
from thinkact.core.kinds import CallStart, DecisionJson, ToolResult, WrittenCall
from thinkact.core.model import OnDelta
from thinkact.core.scope import Scope
from thinkact.core.steps import Pending

Follower = Callable[[Entry], None]


class Supervisor:
    """This one keeps nothing and has nobody to ask, as suits a replay. A live run has a subclass."""

    def __init__(self, context: Context | None = None) -> None:
        self.context = context or Context(None)
        self.run_id = self.context.run_id

    def follow(self, entry: Entry) -> None:
        """Told of each new entry."""

    async def flush(self, *, durable: bool = False) -> None:
        """Make the entries so far survive a kill, or if `durable` a power cut. Await it before acting."""

    async def attach(self, data: bytes) -> None:
        """Keep a file that an entry is about to name."""

    async def attachment(self, digest: str) -> bytes | None:
        return None

    async def text_in(self, file: Upload) -> str:
        """The text that a file holds, for hooks to see. An image has none."""
        return ""

    def on_delta(self, scope: Scope) -> OnDelta | None:
        """Where to stream the reply that is being written in this scope."""
        return None

    def offered(self, key: str) -> DecisionJson | None:
        """The decision that came with the order to go on, for the call that waits under this key."""
        return None

    async def approve(self, call: Pending) -> DecisionJson | None:
        """None leaves the call waiting."""
        return None

    def calls_in_doubt(self) -> Sequence[tuple[CallStart, WrittenCall]]:
        """Those that may have taken effect, oldest first."""
        return ()

    def first_start(self, start: CallStart) -> CallStart:
        """That of the call which this one repeats, through any number of repeats."""
        return start

    def keep_late(self, entry: Entry) -> None:
        """Store a late result. It comes on any thread, at any time."""

    async def late_result(self, start: CallStart) -> ToolResult | None:
        return None

    async def review(self, thought: str) -> str | None:
        """What to think instead, if anything."""
        return None

    def exhausted(self, journal: Journal) -> str | None:
        """The limit of the budget that has been reached, if any."""
        return None

    def seconds_left(self) -> float | None:
        return None

    def seconds_to_reply(self, *, last: bool) -> float | None:
        return None
