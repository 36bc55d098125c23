"""One error type for each remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class ThinkactError(Exception):
    """A failure whose message names the cause and the way out."""


class InputError(ThinkactError, ValueError):
    """The user's arguments, files or set-up must change."""


class MissingExtra(InputError):
    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the {extra} extra. In thinkact's folder, run: pip install '.[{extra}]'"
        )


class Bug(ThinkactError):
    """thinkact itself is at fault. `bugs.reported` makes one, and logs the traceback."""


class UnfitArguments(InputError):
    """A person gave a waiting call arguments that its tool would refuse."""


class StoreError(ThinkactError):
    """The store cannot be read or written, and is left as it was."""


class Busy(StoreError):
    """The run or the session is in other hands. Try again when they have done."""


class ModelError(ThinkactError):
    """The model gave no reply. The run ends as `failed`, and can be resumed."""


class Outage(ModelError):
    """The service stayed down or busy for as long as we kept trying. A later resume may work."""


class ContextOverflow(ModelError):
    """The prompt is too long. The loop shortens it and asks again."""


class ToolsUnsupported(ModelError):
    """The model takes no native tool calls. The loop moves to the text format."""


class OutOfTime(ModelError):
    """The budget's seconds ran out during the reply. The loop gives the model its last turn."""


class Diverged(ThinkactError):
    """The code asked for something other than what the journal recorded under `key`."""

    def __init__(self, key: str, difference: str, step: int | None = None) -> None:
        where = f"step {step} ({key})" if step else key
        super().__init__(f"The run differs from its record at {where}:\n{difference}")
        self.key, self.difference, self.step = key, difference, step


class Paused(Exception):
    """A person must decide before the run can go on."""


class Mistake(Exception):
    """The model can put this right. The message is written for it, and is sent to it as it stands."""


class Retry(Mistake):
    """Raise it in a hook or a tool, to send the model back with this reason."""


class ValidatorFailed(Mistake):
    """A user's validator or serializer raised on a value, instead of refusing it. That error is the cause."""


class Stop(Exception):
    """Raise it in a hook or a tool, to end the run with this reason."""

    @property
    def reason(self) -> str:
        return message_of(self) or "The run was stopped by its program."


class HookFailed(ThinkactError):
    """A hook raised, or returned what cannot be used. Nothing that it was to check goes through."""


class EffectUnknown(ConnectionError):
    """A tool lost touch with whatever does its work, so its call is in doubt."""


@contextmanager
def users_code() -> Iterator[None]:
    """Put this around only the call that runs a user's validators, which may raise anything."""
    try:
        yield
    except Mistake:
        raise
    except Exception as error:
        raise ValidatorFailed(f"{type(error).__name__}: {message_of(error)}") from error


def message_of(error: BaseException) -> str:
    """Return an error's message, even if a user's `__str__` raises."""
    try:
        return str(error)
    except (Exception, SystemExit):
        return "(its message could not be read)"
