"""The facade."""

from thinkact.agent.agent import Agent

__all__ = ["Agent"]
