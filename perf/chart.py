"""Draws the four benchmarks' scores from the tables of docs/results.md, so that each figure stands once.

python perf/chart.py > docs/benchmarks.svg
"""

import re
from pathlib import Path

RESULTS = Path(__file__).parents[1] / "docs" / "results.md"
PROMPTED = "The paper's benchmarks, prompted"
# The measure, the start of our prompted row, and the paper's best.
BENCHMARKS = {
    "HotpotQA": ("exact match", "ReAct |", 35.1),
    "FEVER": ("accuracy", "FEVER", 64.6),
    "ALFWorld": ("success", "ALFWorld", 71),
    "WebShop": ("success", "WebShop", 40.0),
}
COLOURS = {
    "Ours, prompted": "#56b4e9",
    "Ours, trained": "#0072b2",
    "The paper's best, prompted": "#999999",
}
NOTES = (
    "Percent, with 95% intervals. Our corpus and shop are far smaller than the paper's.",
    "Our prompted model is 3B, with ReAct. Our trained ones are 350M or 135M.",
)
LEFT, TOP, SCALE, BAR, GROUP = 110, 44, 5, 18, 72
SCORE = re.compile(r"([\d.]+) \(([\d.]+) to ([\d.]+)\)")


def score(section: str, row: str) -> tuple[float, ...]:
    """The first score in the section's first such row, with its interval."""
    text = RESULTS.read_text("utf-8").split(f"\n## {section}\n")[1].split("\n## ")[0]
    line = next(line for line in text.splitlines() if re.match(rf"\| (?:\d+M, )?{re.escape(row)}", line))
    return tuple(map(float, SCORE.search(line).groups()))


def bar(top: int, colour: str, value: float, low: float = 0, high: float = 0) -> str:
    middle = top + BAR // 2 - 1
    interval = f'<path d="M{LEFT + low * SCALE:g} {middle}H{LEFT + high * SCALE:g}" stroke="black"/>'
    return (
        f'<rect x="{LEFT}" y="{top}" width="{value * SCALE:g}" height="{BAR - 2}" fill="{colour}"/>'
        + interval * bool(high)
        + f'<text x="{LEFT + max(value, high) * SCALE + 6:g}" y="{middle + 4}">{value:g}</text>'
    )


def chart() -> str:
    bottom = TOP + GROUP * len(BENCHMARKS)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 {bottom + 38}" width="660" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for place, (name, colour) in enumerate(COLOURS.items()):
        x = LEFT + 180 * place
        parts.append(f'<rect x="{x}" y="14" width="12" height="12" fill="{colour}"/>')
        parts.append(f'<text x="{x + 18}" y="25">{name}</text>')
    for place, (name, (measure, row, paper)) in enumerate(BENCHMARKS.items()):
        top = TOP + GROUP * place
        parts.append(f'<text x="12" y="{top + 23}" font-weight="bold">{name}</text>')
        parts.append(f'<text x="12" y="{top + 40}">{measure}</text>')
        scores = (score(PROMPTED, row), score(f"A tuned model on {name}", "tuned"), (paper,))
        for line, (colour, figures) in enumerate(zip(COLOURS.values(), scores, strict=True)):
            parts.append(bar(top + BAR * line, colour, *figures))
    parts += [f'<text x="{LEFT}" y="{bottom + 6 + BAR * n}">{note}</text>' for n, note in enumerate(NOTES)]
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(chart())
