"""The tools of the server under test."""

import os
import time
from pathlib import Path

from thinkact import Context, tool

print("The shop is loading.")


@tool(approval=True)
def refund(ctx: Context, amount: int) -> str:
    """Refund the customer."""
    with Path(os.environ["THINKACT_HOME"], "refunds").open("a") as ledger:
        print(ctx.owner, amount, file=ledger)
    return f"Refunded {amount}."


def pack(seconds: float) -> str:
    """Pack a parcel."""
    print("Packing.")
    Path(os.environ["THINKACT_HOME"], "packing").touch()
    time.sleep(seconds)
    return "Packed."


def variable(name: str) -> str:
    """Read a variable."""
    return os.environ.get(name, "unset")


def pay(bill: str) -> str:
    """Pay a bill."""
    home = Path(os.environ["THINKACT_HOME"])
    with (home / "payments").open("a") as ledger:
        print(bill, file=ledger)
    receipt = (home / "payments").read_text().splitlines().count(bill)
    while not (home / f"released {bill}").exists():
        time.sleep(0.02)
    return f"Paid, receipt {receipt}."
