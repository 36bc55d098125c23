"""The embedded model."""

from thinkact.models.local.model import LocalModel
from thinkact.models.profiles import DEFAULT_MODEL

__all__ = ["DEFAULT_MODEL", "LocalModel"]
