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

    raises_limits = False  # the run had stopped at a limit, and is resumed with another

    def __init__(self, context: Context | None = None) -> None:
        self.context = context or Context(None)
        self.run_id = self.context.run_id

    def follow(self, entry: Entry) -> None:
        """Receive each new entry."""

    async def flush(self, *, durable: bool = False) -> None:
        """Make the entries so far survive a kill, or if `durable` a power cut. Await it before acting."""

    async def attach(self, data: bytes) -> None:
        """Keep a file that an entry is about to name."""

    async def attachment(self, digest: str) -> bytes | None:
        return None

    async def text_in(self, file: Upload) -> str:
        """Return the text that a file holds, for hooks to see. An image has none."""
        return ""

    def on_delta(self, scope: Scope, *, thinking: bool = False) -> OnDelta | None:
        """Return the callback that streams the reply in this scope, or its reasoning."""
        return None

    def offered(self, key: str) -> DecisionJson | None:
        """Return the decision that came with the order to go on, for the call that waits under this key."""
        return None

    async def approve(self, call: Pending) -> DecisionJson | None:
        """Ask for a decision on a call. None leaves the call waiting."""
        return None

    def calls_in_doubt(self) -> Sequence[tuple[CallStart, WrittenCall]]:
        """Return the calls that may have taken effect, oldest first."""
        return ()

    def first_start(self, start: CallStart) -> CallStart:
        """Return the start of the call which this one repeats, through any number of repeats."""
        return start

    def keep_late(self, entry: Entry) -> None:
        """Store a late result. It comes on any thread, at any time."""

    async def late_result(self, start: CallStart) -> ToolResult | None:
        return None

    async def review(self, thought: str) -> str | None:
        """Return the thought that a person puts in place of this one, if any."""
        return None

    def exhausted(self, journal: Journal) -> str | None:
        """Return the limit of the budget that has been reached, if any."""
        return None

    def seconds_left(self) -> float | None:
        return None

    def seconds_to_reply(self, *, last: bool) -> float | None:
        return None
