"""Twenty varied questions that need tools. The answers are worked out here from the same tables.

python perf/tool_questions.py [MODEL] [--practice]

Prompts are chosen on the `--practice` questions, and never on the twenty that are reported.
"""

import datetime
import math
import re
import sys
import time

from thinkact import Agent, calculate
from thinkact.evaluation.intervals import interval

MASSES = {"earth": 5.972e24, "mars": 6.417e23, "venus": 4.867e24, "jupiter": 1.898e27, "saturn": 5.683e26}
PEOPLE = {"lisbon": 545_796, "oslo": 709_037, "riga": 605_273, "turin": 848_748}
STOCK = {"bolts": 340, "hinges": 57, "washers": 1285}
ORDERS = {"A-1042": "shipped", "B-2210": "cancelled", "C-3377": "delayed"}
CAPITALS = {"norway": "Oslo", "latvia": "Riga", "portugal": "Lisbon"}
RATES = {"USD": 1.08, "JPY": 162.5}


def get_planet_mass(planet: str) -> float:
    """Return a planet's mass in kilograms."""
    return MASSES[planet.lower()]


def get_population(city: str) -> int:
    """Return how many people live in a city."""
    return PEOPLE[city.lower()]


def get_capital(country: str) -> str:
    """Return a country's capital city."""
    return CAPITALS[country.lower()]


def count_stock(item: str) -> int:
    """Return how many of an item are in the warehouse."""
    return STOCK[item.lower().removesuffix("s") + "s"]


def order_status(order_id: str) -> str:
    """Return the status of an order."""
    return ORDERS[order_id.upper()]


def euro_rate(currency: str) -> float:
    """Return what one euro is worth in a currency, given its code."""
    return RATES[currency.upper()]


def days_between(start: datetime.date, end: datetime.date) -> int:
    """Return the number of days from one date to another. Dates are YYYY-MM-DD."""
    return (end - start).days


def count_letter(word: str, letter: str) -> int:
    """Return how often a letter is in a word."""
    return word.lower().count(letter.lower())


SPACE, PLACES = [get_planet_mass], [get_population, get_capital]
SHOP, DESK = [count_stock, order_status], [euro_rate, days_between, count_letter]
QUESTIONS = [
    (SPACE, "What is the mass of Jupiter?", 1.898e27),
    (SPACE, "Add the mass of Venus to the mass of Mars.", 4.867e24 + 6.417e23),
    (SPACE, "How many times heavier is Saturn than Earth?", 5.683e26 / 5.972e24),
    (SPACE, "What is half the mass of Venus?", 4.867e24 / 2),
    (SPACE, "By how many kilograms is Earth heavier than Venus?", 5.972e24 - 4.867e24),
    (PLACES, "How many people live in Turin?", 848_748),
    (PLACES, "What is the population of the capital of Latvia?", 605_273),
    (PLACES, "What is the combined population of Oslo and Lisbon?", 709_037 + 545_796),
    (PLACES, "What is 15% of the population of Riga?", 0.15 * 605_273),
    (PLACES, "What is the average population of Turin and Oslo?", (848_748 + 709_037) / 2),
    (SHOP, "What is the status of order B-2210?", "cancelled"),
    (SHOP, "If we sell 19 hinges, how many hinges are left in the warehouse?", 38),
    (SHOP, "Bolts cost 0.35 each. What are all the bolts in the warehouse worth?", 119),
    (SHOP, "How many bolts and washers do we have in total?", 1625),
    (DESK, "How many US dollars do I get for 250 euros?", 270),
    (DESK, "How many days are there from 2024-02-10 to 2024-07-04?", 145),
    (DESK, "How many times does the letter s appear in possessiveness?", 6),
    (DESK, "What is the square root of 7569?", 87),
    (DESK, "What is 1,250 times 48, minus 375?", 59_625),
    (DESK, "What is 3 to the power of 11?", 177_147),
]
PRACTICE = [
    (SPACE, "What is the mass of Earth plus the mass of Saturn, all times 2?", 1.148544e27),
    (SPACE, "What is the mass of Jupiter divided by the mass of Mars?", 1.898e27 / 6.417e23),
    (PLACES, "How many more people live in Turin than in Riga?", 848_748 - 605_273),
    (PLACES, "How many people live in Norway's capital?", 709_037),
    (SHOP, "Has order C-3377 been shipped?", "delayed"),
    (SHOP, "Washers come in bags of 5. How many bags does our stock fill?", 257),
    (DESK, "Change 40 euros into JPY.", 6500),
    (DESK, "What is 17 squared plus 12?", 301),
    (DESK, "What are 12 euros in JPY?", 1950),
    (SHOP, "A delivery brings 45 more bolts. How many bolts do we have then?", 385),
    (SHOP, "How many more washers than hinges are in stock?", 1228),
    (PLACES, "How many people live in Riga and Turin together?", 605_273 + 848_748),
]


def is_right(answer: str, expected: float | str) -> bool:
    """A number must be there to three significant figures, and a whole number under ten million exactly."""
    if isinstance(expected, str):
        return expected in answer.lower()
    text = re.sub(r"\s*[x×*]\s*10\^", "e", answer.replace(",", ""))
    tolerance = 0 if isinstance(expected, int) else 1e-3
    numbers = re.findall(r"\d+(?:\.\d+)?(?:e[-+]?\d+)?", text)
    return any(math.isclose(float(number), expected, rel_tol=tolerance) for number in numbers)


def main() -> None:
    model = next((arg for arg in sys.argv[1:] if not arg.startswith("--")), None)
    questions = PRACTICE if "--practice" in sys.argv else QUESTIONS
    right, began = 0, time.monotonic()
    for tools, question, expected in questions:
        result = Agent(model, tools=[*tools, calculate], store=True).run(question)
        right += (passed := is_right(str(result.answer), expected))
        calls = [f"{call.tool}{list(call.args.values())}" for step in result.steps for call in step.calls]
        print(
            "right" if passed else "WRONG", result.id, question, *calls, f"-> {result.answer!r}", flush=True
        )
    low, high = interval([1] * right + [0] * (len(questions) - right))
    seconds = time.monotonic() - began
    print(f"{right} of {len(questions)} (95% interval {low:.0%} to {high:.0%}) in {seconds:.0f} s")


if __name__ == "__main__":
    main()
