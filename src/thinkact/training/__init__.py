"""Fine-tunes a small model on good runs. See docs/train.md."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thinkact.training.marks import mark as mark

__all__ = ["mark"]


def __getattr__(name: str) -> Any:
    """Import `mark` on first use, since every command imports this package to describe its flags."""
    if name != "mark":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from thinkact.training.marks import mark

    return mark
