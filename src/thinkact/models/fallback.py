"""Several models as one: each request goes to the first that can answer it."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace

from thinkact.core.delivery import deliver, warned
from thinkact.core.errors import ContextOverflow, InputError, ModelError, Outage, OutOfTime, ToolsUnsupported
from thinkact.core.model import Model, OnDelta, Reply, Request
from thinkact.models.hosted.retries import HAS_FALLBACK, ON_HEARTBEAT, DeltaForwarder

_COOLDOWN_SECONDS = 30.0  # so that not every step of every run waits for a service that is down

_COOLDOWN_AFTER_SILENCE = 120.0  # longer, since each try costs the model's whole patience


class _Silent(Outage):
    """The model gave no sign of life for too long. It may be hung, or only slow."""


class Fallback(Model):
    patience = None  # each model in it has its own

    def __init__(self, models: Sequence[Model]) -> None:
        if not models:
            raise InputError("The list of models is empty.")
        self._models = models
        self._cooldowns: dict[int, float] = {}  # by place in the list, until when
        self.name = ",".join(model.name for model in models)
        self._take_traits()

    def _take_traits(self) -> None:
        """The prompt suits the first model, and has what any other cannot do without."""
        first = self._models[0]
        self.native_tools, self.context_size = first.native_tools, first.context_size
        self.prompt_settings, self.thinks_on_request = first.prompt_settings, first.thinks_on_request
        self.follows_grammar = any(model.follows_grammar for model in self._models)
        self.file_kinds = {kind for model in self._models for kind in model.file_kinds}
        self.small = any(model.small for model in self._models)

    async def prepare(self) -> None:
        """Prepare every model, so that a missing key is found before an outage."""
        for model in self._models:
            await model.prepare()
        self._take_traits()

    def conceal(self, text: str) -> str:
        for model in self._models:
            text = model.conceal(text)
        return text

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        forwarder, now = DeltaForwarder(on_delta) if on_delta else None, time.monotonic()
        waiting = sorted(range(len(self._models)), key=lambda place: self._cooldowns.get(place, 0) > now)
        faults: dict[int, Exception] = {}
        while waiting:
            place = waiting.pop(0)
            try:
                reply = await self._ask(self._models[place], request, forwarder, has_fallback=bool(waiting))
            except (ContextOverflow, ToolsUnsupported, OutOfTime):
                raise  # the loop mends these
            except (ModelError, OSError) as fault:
                if isinstance(fault, Outage):
                    rest = _COOLDOWN_AFTER_SILENCE if isinstance(fault, _Silent) else _COOLDOWN_SECONDS
                    self._cooldowns[place] = time.monotonic() + rest
                if not waiting and place not in faults:
                    # The last failed too, so one that we hurried gets the time that it would have alone.
                    # One that was down is not waited for after another outage.
                    worth = _Silent if isinstance(fault, Outage) else Outage
                    waiting = [hurried for hurried in faults if isinstance(faults[hurried], worth)][:1]
                faults[place] = fault
                continue
            self._cooldowns.pop(place, None)
            faults.pop(place, None)
            name = reply.model or self._models[place].name
            note = f"{name} answered instead. {self._listed(faults)}" if faults else ""
            return warned(replace(reply, model=name), note)
        kind = Outage if any(isinstance(fault, Outage) for fault in faults.values()) else ModelError
        raise kind(f"None of the models answered. {self._listed(faults)}")

    async def _ask(
        self, model: Model, request: Request, forwarder: DeltaForwarder | None, *, has_fallback: bool
    ) -> Reply:
        if request.tools and self.native_tools and not model.native_tools:
            raise ToolsUnsupported(f"{model.name} takes no native tool calls.")
        if forwarder:
            forwarder.restart()
        outside = HAS_FALLBACK.set(has_fallback or HAS_FALLBACK.get())
        try:
            # The embedded model is silent while it reads the prompt, and has no connection that could hang.
            if HAS_FALLBACK.get() and model.patience is not None and model.name.partition(":")[0] != "local":
                return await _unless_silent(model, request, forwarder, model.patience)
            return await deliver(model, request, forwarder)
        finally:
            HAS_FALLBACK.reset(outside)

    def _listed(self, faults: dict[int, Exception]) -> str:
        return " ".join(
            f"{self._models[place].name}: {self.conceal(str(fault) or type(fault).__name__).rstrip('.')}."
            for place, fault in faults.items()
        )


async def _unless_silent(
    model: Model, request: Request, forwarder: DeltaForwarder | None, patience: float
) -> Reply:
    """The reply is always streamed, since a long one could not otherwise be told from none."""
    loop, clock, listening = asyncio.get_running_loop(), asyncio.timeout(patience), True

    def alive(pause: float) -> None:
        if listening and not clock.expired():
            clock.reschedule(loop.time() + pause + patience)

    def on_delta(text: str) -> None:
        alive(0)
        if forwarder:
            forwarder(text)

    outside = ON_HEARTBEAT.set(alive)
    try:
        async with clock:
            return await deliver(model, request, on_delta)
    except TimeoutError:
        if not clock.expired():
            raise
        raise _Silent(f"It sent nothing for {patience:g} s.") from None
    finally:
        listening = False
        ON_HEARTBEAT.reset(outside)
