"""A tools file. Loading it and placing an order each leave a line in the home folder."""

import os
from pathlib import Path

from thinkact import tool


def _log(name, line):
    with (Path(os.environ["THINKACT_HOME"]) / name).open("a") as file:
        print(line, file=file)


_log("loads.txt", "loaded")


def price(item: str) -> str:
    """Look up a price."""
    return (
        f"Prices include tax. A {item} costs { {'kettle': 24, 'toaster': 31}[item] } euros. Delivery is free."
    )


@tool(approval=True)
def order(item: str) -> str:
    """Place an order."""
    _log("orders.txt", item)
    return f"Ordered a {item}."
