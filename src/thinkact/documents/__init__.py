"""Documents and Wikipedia, behind the paper's `search` and `lookup`."""

from thinkact.documents.library import Library
from thinkact.documents.pages import Hit, Page, Passage

__all__ = ["Hit", "Library", "Page", "Passage"]
