"""Raise it when prompts change: only runs of this version have their prompts compared in a replay."""

__version__ = "0.3.0"
