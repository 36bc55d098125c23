"""A tool that waits for a person. Here the run pauses, and another agent object decides later."""

import tempfile
from pathlib import Path

from thinkact import Agent, Decision, tool


@tool(approval=True)
def refund_order(order: str) -> str:
    """Refund an order."""
    return f"Order {order} is refunded."


with tempfile.TemporaryDirectory() as folder:
    store = Path(folder, "runs.sqlite")
    with Agent(tools=[refund_order], store=store, max_steps=2) as agent:
        result = agent.run("Refund order A-17.")
    print(result.stop_reason, result.pending)

    # This could be another process, days later. To decide at once, give the agent approve=a_function.
    with Agent(tools=[refund_order], store=store) as agent:
        result = agent.resume(result.id, decision=Decision(allow=True, args={"order": "A-17"}))
    print(result.steps[0].calls[0].observation)
