"""The files that an index lacks, told in one short message."""

from contextlib import suppress
from pathlib import Path

from thinkact.documents.pages import Warn

LISTING = "left-out.txt"
_MOST_NAMED = 3
_LONGEST_REASON = 200


def first_names(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def warn_of_bugs(bugs: list[str], warn: Warn) -> None:
    """Warn of bugs apart from the other reasons, so that they are never only counted."""
    if bugs:
        warn(bugs[0] + (f"\nThe log has {len(bugs) - 1:,} more such errors." if len(bugs) > 1 else ""))


def warn_of_reasons(reasons: dict[str, list[str]], folder: Path, warn: Warn) -> None:
    """Warn of each file's reasons. If the message has no room for all, list them in the index's folder."""
    every = [reason for own in reasons.values() for reason in own]
    listing, text = folder / LISTING, "".join(f"{reason}\n" for reason in every)
    named = [own[0] for own in reasons.values() if len(own[0]) <= _LONGEST_REASON][:_MOST_NAMED]
    with suppress(OSError):
        if named == every:
            listing.unlink(missing_ok=True)
        elif not listing.exists() or listing.read_bytes() != text.encode(errors="replace"):
            listing.write_bytes(text.encode(errors="replace"))
    if named != every:
        count = f"{len(reasons):,} files are" if len(reasons) > 1 else "1 file is"
        warn(" ".join([f"{count} left out, in whole or in part.", *named, f"The full list is in {listing}"]))
    elif named:
        warn(" ".join(named))
