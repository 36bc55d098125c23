"""One request to a model, and what the journal keeps of it."""

import asyncio
from dataclasses import dataclass, replace

from thinkact.core import limits
from thinkact.core.delivery import deliver, with_uploads
from thinkact.core.errors import ContextOverflow, ModelError, OutOfTime, ToolsUnsupported
from thinkact.core.journal import Journal, difference_from
from thinkact.core.kinds import MODEL, Addition, Fault, Faulted, Reading, Replied
from thinkact.core.model import ON_THINKING, Message, Model, Reply, Request, to_json
from thinkact.core.redaction import Redactor
from thinkact.core.scope import Scope
from thinkact.core.supervisor import Supervisor

_FAULTS = {"overflow": ContextOverflow, "tools_unsupported": ToolsUnsupported, "out_of_time": OutOfTime}


@dataclass
class PromptChain:
    """The last request of a growing prompt, so that the journal holds only what the next one adds."""

    key: str | None = None
    messages: tuple[Message, ...] = ()
    options: Request | None = None
    grammar: str | None = None
    has_files: bool = False  # so that a prompt with none is not searched for them at every step
    as_recorded: bool = True  # False once today's code has written a recorded prompt in other words

    def advance(self, journal: Journal, key: str, request: Request) -> Addition:
        """Return what the request adds to the one before it, as the journal has that one."""
        recorded, stands = journal.get(MODEL, key), journal.stands(key)
        grows = (
            bool(self.key and (recorded is None or recorded.request["after"]))
            and (self.as_recorded or stands)
            and request.messages[: len(self.messages)] == self.messages
        )
        added = request.messages[len(self.messages) :] if grows else request.messages
        change = Addition(after=self.key if grows else None, messages=[to_json(m) for m in added])
        # A grammar depends on the model, which a fork may change, so it is no part of the comparison.
        options = replace(request, messages=(), grammar=None)
        if not grows or options != self.options:
            change["options"] = to_json(options)
        if self.as_recorded or not grows:
            self.as_recorded = not (recorded and stands and difference_from(recorded, change))
        self.has_files = (grows and self.has_files) or any(message.attached for message in added)
        self.key, self.messages, self.options = key, request.messages, options
        return change


@dataclass
class ModelCall:
    model: Model
    journal: Journal
    supervisor: Supervisor
    redactor: Redactor
    key: str
    request: Request
    chain: PromptChain

    def __post_init__(self) -> None:
        self.addition = self.chain.advance(self.journal, self.key, self.request)
        known = self.chain.grammar if self.addition["after"] else None
        self._has_new_grammar, self.chain.grammar = self.request.grammar != known, self.request.grammar
        self._has_files = self.chain.has_files
        self._on_delta, self._held = self.supervisor.on_delta(Scope.of(self.key)), False

    async def send(self, *, hold: bool = False, last: bool = False) -> Reply | Faulted:
        """Return the redacted reply, or a fault that the loop can mend.

        With `hold`, the text is not streamed until `replied`. The `last` reply may pass the budget's time.
        """
        self._held = hold or bool(self.redactor.hooks)
        on_delta, request = None if self._held else self._on_delta, self.request
        if self._has_files:
            request = await with_uploads(request, self.supervisor.attachment)
        outside = ON_THINKING.get()
        ON_THINKING.set(on_delta and self.supervisor.on_delta(Scope.of(self.key), thinking=True))
        try:
            async with asyncio.timeout(self.supervisor.seconds_to_reply(last=last)) as clock:
                asking = (
                    deliver(self.model, request, on_delta)
                    if self._has_files
                    else self.model.complete(request, on_delta)
                )
                reply = await asking
        except TimeoutError:
            if not clock.expired():
                raise
            return await self._faulted(
                "out_of_time", "The budget's time ran out before the model's reply had ended."
            )
        except ContextOverflow as error:
            return await self._faulted("overflow", str(error))
        except ToolsUnsupported as error:
            return await self._faulted("tools_unsupported", str(error))
        finally:
            ON_THINKING.set(outside)
        if reply.size > limits.REPLY_CHARACTERS:
            raise ModelError(
                f"The reply is over the limit of {limits.REPLY_CHARACTERS:,} characters. Set max_tokens."
            )
        return await self.redactor.reply(reply)

    def replied(self, reply: Reply, reading: Reading | None = None, *, show: bool = True) -> Replied:
        """Return the result to record, and stream any text that was held."""
        if self._held and show and self._on_delta and reply.text:
            self._on_delta(reply.text)
        written = to_json(replace(reply, model="") if reply.model else reply)
        result = Replied(model=reply.model or self.model.name, reply=written)
        if reading:
            result["reading"] = reading
        return result | {"grammar": self.request.grammar} if self._has_new_grammar else result

    def reply(self, result: Replied | Faulted) -> Reply:
        """Return the reply in a new or recorded result, or raise its fault."""
        if "fault" in result:
            raise _FAULTS[result["fault"]](result["message"])
        reply = Reply.from_json(result["reply"])
        self.journal.usage += reply.usage
        return reply

    async def _faulted(self, fault: Fault, message: str) -> Faulted:
        result = Faulted(model=self.model.name, fault=fault, message=await self.redactor.text(message))
        return result | {"grammar": self.request.grammar} if self._has_new_grammar else result
