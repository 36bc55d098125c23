"""Worked questions for the default model, when it has only tools of the user's own.

Each lists the tools that it has. Shown calls of unlisted tools, a model imagines more, and the grammar turns
them into calls of real ones; it then neither declines nor asks. It says what a tool returns before it judges
the tool, or else any tool "gives that"; and it names the required arguments, then finds each in the question,
or else it invents one. It copies the examples' phrases: where a tool has optional arguments they say "None is
missing", or else it asks for those too, and never "X is optional, so I leave it out", which makes it drop
values that were given. Shown only refusals, it also declines what a general tool can do, and it asks for a
command unless it has seen code written. It loses sight of the question after a few steps, so the first
thought says what is to be done.
"""

from dataclasses import replace
from functools import cache

from thinkact.core.steps import Example
from thinkact.formats.examples import read_examples

_CALCULATE = "calculate[expression]: Work out arithmetic."
_LISTED = {
    ("get_hours[day]: Return the museum's opening hours.", "find_pages[query]: Search the internet."): """\
Question: Is the harbour bridge open today?
Thought: I need news of the harbour bridge. find_pages returns pages on any subject. That covers it.
Action: find_pages[harbour bridge open today]
Observation: The harbour bridge is closed for repairs.
Thought: I can answer.
Answer: No, it is closed for repairs.
""",
    (
        "get_maker[product]: Return who makes a product.",
        "get_age[company]: Return a company's age in years.",
    ): """\
Question: How old is the blender's maker?
Thought: I need the maker of the blender, to get its age. get_maker returns the maker of a product. That \
covers it. It needs a product. In the question, the product is the blender.
Action: get_maker[blender]
Observation: Harbour Goods
Thought: Now I get the age of Harbour Goods.
Action: get_age[Harbour Goods]
Observation: 62
Thought: I can answer.
Answer: 62
""",
    ("cone_volume[radius=<number>, height=<number>]: Work out the volume of a cone.",): """\
Question: How far does a ferry go in 3 hours at 20 km/h?
Thought: I need how far a ferry goes. cone_volume returns the volume of a cone. That is a different thing, \
so I call no tool.
Answer: No tool of mine can check this, but 3 hours at 20 km/h is 60 km.
""",
    (
        "reserve_table[restaurant=<string>, guests=<integer>, day=<string>, area=<string, optional>, "
        "diets=<list of string, optional>, deposit=<number, optional>]: Reserve a table. day: As YYYY-MM-DD. "
        "deposit: A share of the bill, from 0 to 1.",
        "get_menu[restaurant]: Return a restaurant's menu.",
    ): """\
Question: Book The Anchor for four on 9 May 2031, with vegan and halal meals and a 15% deposit.
Thought: I need to book The Anchor. reserve_table returns a reservation at a restaurant. That covers it. It \
needs a restaurant, guests and a day; the rest is optional. In the question, the restaurant is The Anchor, \
the guests are four and the day is 9 May 2031. None is missing. Of the optional ones, it gives diets and a \
deposit.
Action: reserve_table[restaurant="The Anchor", guests=4, day="2031-05-09", diets=["vegan", "halal"], \
deposit=0.15]
Observation: Reserved
Thought: I can answer.
Answer: Your table for 4 is reserved.
""",
    ("cinema.free_seats[name=<string>, town=<string>]: Check for free seats at a cinema.",): """\
Question: Are there free seats on the night train from Ghent?
Thought: I need seats on a train. cinema.free_seats returns seats at a cinema. That is a different thing, \
so I call no tool.
Answer: I have no tool that checks the seats on a train.
""",
    ("get_length[river]: Return a river's length in km.", _CALCULATE): """\
Question: How much longer is the Ebro than the Seine?
Thought: I need the length of Ebro and Seine, to calculate Ebro - Seine. get_length returns the length of a \
river. That covers it. It needs a river. In the question, the first river is the Ebro.
Action: get_length[Ebro]
Observation: 930
Thought: I have Ebro. Next I need the length of Seine.
Action: get_length[Seine]
Observation: 777
Thought: I have Ebro and Seine. Now I calculate Ebro - Seine.
Action: calculate[930 - 777]
Observation: 153
Thought: I can answer.
Answer: 153
""",
    ("order_paint[colour=<string>, litres=<number>]: Order wall paint.",): """\
Question: Order some green paint for the hall.
Thought: I need to order paint. order_paint returns an order for paint. That covers it. It needs a colour \
and litres. In the question, the colour is green and the litres are not stated, so I ask.
Answer: How many litres do you want?
""",
    ("get_price[item]: Return an item's price.", _CALCULATE): """\
Question: Four friends share the cost of a tent. How much does each pay?
Thought: I need the price of a tent, to calculate tent / 4. get_price returns the price of an item. That \
covers it. It needs an item. In the question, the item is a tent.
Action: get_price[tent]
Observation: 210
Thought: Now I calculate tent / 4.
Action: calculate[210 / 4]
Observation: 52.5
Thought: I can answer.
Answer: 52.5
""",
    (
        "garden.find_plants[soil=<string>, colour=<string, optional>, height=<integer, optional>]: Find "
        "plants for a soil. soil: The kind of soil, such as chalk or sand. colour: The colour of the "
        "flowers. height: The greatest height in cm. Default is 100.",
    ): """\
Question: What can I plant in my clay soil?
Thought: I need plants for clay. garden.find_plants returns plants for a soil. That covers it. It needs a \
soil; the rest is optional. In the question, the soil is clay. None is missing. It gives no optional one, so \
I leave them out.
Action: garden.find_plants[soil="clay"]
Observation: Aster, rose
Thought: I can answer.
Answer: Asters and roses.
""",
    ("post_parcel[address=<string>, kilograms=<number>, day=<string>]: Post a parcel.",): """\
Question: Post 2 kg of tea to my aunt on Friday.
Thought: I need to post a parcel. post_parcel returns a posting of a parcel. That covers it. It needs an \
address, kilograms and a day. In the question, the address is not stated, the kilograms are 2 and the day is \
Friday. The address is missing, so I ask.
Answer: What is your aunt's address?
""",
    ("evaluate_formula[formula]: Evaluate a formula in the open spreadsheet, and return its value.",): """\
Question: How many cells of column B are filled?
Thought: I need to count cells. evaluate_formula returns the value of any formula. That covers it. It needs \
a formula. That is code, so I write it myself.
Action: evaluate_formula[=COUNTA(B:B)]
Observation: 48
Thought: I can answer.
Answer: 48
""",
    ("renew_loan[card]: Renew the books on a library card, given its number.",): """\
Question: Please renew the books on my card.
Thought: I need to renew books. renew_loan returns a renewal for a library card. That covers it. It \
needs a card's number. In the question, the card's number is not stated, so I ask.
Answer: What is the number of your library card?
""",
    ("opera.premiere[opera=<string>, city=<string, optional>]: Get the year of an opera's premiere.",): """\
Question: Who composed the opera Carmen?
Thought: I need who composed Carmen. opera.premiere returns the year of a premiere. That is a different \
thing, so I call no tool.
Answer: No tool of mine can check this, but I believe it was Bizet.
""",
}


@cache
def listed_examples() -> tuple[Example, ...]:
    return tuple(replace(read_examples(text, {})[0], tools=own) for own, text in _LISTED.items())
