"""What the OpenDocument kinds share: their lock, and the look of their text."""

from thinkact.documents import limits
from thinkact.documents.readers.archive import ENCRYPTED, Archive, Element
from thinkact.documents.readers.inline import Look


def check_unlocked(archive: Archive) -> None:
    if archive.optional_xml("META-INF/manifest.xml").find(".//encryption-data") is not None:
        raise limits.Unreadable(ENCRYPTED)


def text_style(style: Element) -> dict[str, str]:
    return {key: value for part in style.iterfind("text-properties") for key, value in part.items()}


def look_of(style: dict[str, str]) -> Look:
    height = style.get("text-position", "0").partition(" ")[0].rstrip("%")
    shift = 0 if height == "0" else -1 if height.startswith(("-", "sub")) else 1
    return Look(shift, style.get("text-line-through-style", "none") != "none")
