"""Indexes, search models and ranking, and the tools that show what they find."""
