"""A program's own checks of a run's question, calls, outputs and answer."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any

from thinkact.core.errors import HookFailed, InputError, Mistake, Retry, Stop, ValidatorFailed, message_of
from thinkact.core.kinds import HookResult
from thinkact.core.threads import in_thread

Hook = Callable[..., Any]


@dataclass(frozen=True)
class Hooks:
    before_run: tuple[Hook, ...] = ()
    before_tool: tuple[Hook, ...] = ()
    after_tool: tuple[Hook, ...] = ()
    check_answer: tuple[Hook, ...] = ()
    redact: tuple[Hook, ...] = ()

    @classmethod
    def of(cls, holders: object) -> "Hooks":
        """Collect hooks from objects that have them as methods, and from functions that have their names."""
        found: dict[str, list[Hook]] = {each.name: [] for each in fields(cls)}
        for holder in holders if isinstance(holders, Iterable) else [holders]:
            if isinstance(holder, type):
                raise InputError(f"hooks takes objects, not classes. Write {holder.__name__}().")
            own = {name: getattr(holder, name) for name in found if callable(getattr(holder, name, None))}
            if callable(holder) and getattr(holder, "__name__", "") in found:
                own[holder.__name__] = holder
            if not own:
                raise InputError(f"{holder!r} is no hook. Give it one of the methods {', '.join(found)}.")
            for name, hook in own.items():
                found[name].append(hook)
        return cls(**{name: tuple(hooks) for name, hooks in found.items()})

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(_name(hook) for hooks in vars(self).values() for hook in hooks)

    @property
    def on_output(self) -> tuple[Hook, ...]:
        """The hooks that see a tool's output, all called as `after_tool` is."""
        return self.after_tool + tuple(
            adapted(hook, lambda ctx, _, text: (ctx, text)) for hook in self.redact
        )

    def inside(self, outer: "Hooks") -> "Hooks":
        """Add the caller's hooks to those of a nested agent, whose calls go in the caller's journal."""
        return Hooks(
            self.before_run,
            self.before_tool + outer.before_tool,
            self.after_tool + outer.after_tool,
            self.check_answer + outer.check_answer,
            self.redact + outer.redact,
        )


async def consult(
    hooks: Iterable[Hook], value: Any, arguments: Callable[[Any], tuple[Any, ...]], read: Callable[[Any], Any]
) -> HookResult:
    """Pass a value through the hooks in turn.

    `arguments` builds a hook's call, and `read` checks its result.
    """
    result = HookResult()
    for hook in hooks:
        try:
            returned = await in_thread(hook, *arguments(value))
        except Retry as retry:
            return result | {"retry": message_of(retry) or "That was not accepted. Try something else."}
        except Stop as stop:
            return HookResult(stop=stop.reason)
        except (Exception, SystemExit) as error:
            # Its message may quote the very text that it was to keep out of the store.
            logging.getLogger("thinkact").exception("The hook %s failed.", _name(hook))
            raise HookFailed(f"The hook {_name(hook)} raised {type(error).__name__}.") from error
        if returned is not None and (new := _read(hook, returned, read)) != value:
            value = result["value"] = new
    return result


def adapted(hook: Hook, arguments: Callable[..., tuple[Any, ...] | None]) -> Hook:
    """Return the hook with another signature. Where `arguments` gives None, the hook is not asked."""

    def call(*given: Any) -> Any:
        return None if (own := arguments(*given)) is None else hook(*own)

    call.__qualname__ = _name(hook)
    return call


def text_only(returned: object) -> str:
    if not isinstance(returned, str):
        raise Mistake("It must return text, or None.")
    return returned.encode(errors="replace").decode()


def _read(hook: Hook, returned: object, read: Callable[[Any], Any]) -> Any:
    try:
        return read(returned)
    except Mistake as error:
        cause = type(error.__cause__).__name__ if isinstance(error, ValidatorFailed) else message_of(error)
        kind = type(returned).__name__
        raise HookFailed(f"The hook {_name(hook)} returned a {kind} that cannot be used. {cause}") from error


def _name(hook: Hook) -> str:
    return str(getattr(hook, "__qualname__", type(hook).__name__)).rpartition("<locals>.")[2]
