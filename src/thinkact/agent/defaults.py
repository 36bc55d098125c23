"""The prompt that an agent has unless it is given another."""

from collections.abc import Mapping

from thinkact.agent.tool_examples import listed_examples
from thinkact.core.model import Model
from thinkact.core.steps import Example
from thinkact.core.task import Tool
from thinkact.formats.grammar import sole_parameter

_INSTRUCTIONS = "Answer the question. Get facts from the tools, and never guess what a tool would say."
_DECLINING = (
    "Use only a listed tool that gives what is needed. If none does, say so. "
    "If the question lacks a required argument, ask for it."
)
_DOCUMENT_INSTRUCTIONS = (
    "Answer the question from the documents, briefly and in their own words. They may word things otherwise "
    "than the question does. If a search misses, try other words or lookup. Fetch each part that is missing, "
    "and answer as soon as you know. If they do not hold the answer, say that you could not find it."
)
_TABLE_INSTRUCTIONS = (
    "To count, add up or rank a table's rows, use sql, and only the tables and columns listed."
)
_WORLD_INSTRUCTIONS = "Complete the task, one action at a time."

# Small models learn the format from an example; for others, the instructions are enough.
# They lose sight of the question after a few steps, so the first thought says what is to be done.
_TOOL_EXAMPLE = """\
Question: How old is the blender's maker?
Thought: I need the maker of the blender, to get its age.
Action: get_maker[blender]
Observation: Harbour Goods
Thought: Now I get the age of Harbour Goods.
Action: get_age[Harbour Goods]
Observation: 62
Thought: I can answer.
Answer: 62
Question: Is the museum open on Monday?
Thought: I need the hours of Monday.
Action: get_hours[Monday]
Observation: closed
Thought: I can answer.
Answer: No, it is closed.
Question: How much longer is the Ebro than the Seine?
Thought: I need the length of Ebro and Seine, to calculate Ebro - Seine.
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
Question: Four friends share the cost of a tent. How much does each pay?
Thought: I need the price of a tent, to calculate tent / 4.
Action: get_price[tent]
Observation: 210
Thought: Now I calculate tent / 4.
Action: calculate[210 / 4]
Observation: 52.5
Thought: I can answer.
Answer: 52.5
Question: What is the height of Elm minus the height of Oak, all divided by 3?
Thought: I need the height of Elm and Oak, to calculate (Elm - Oak) / 3.
Action: get_height[Elm]
Observation: 36.5
Thought: I have Elm. Next I need the height of Oak.
Action: get_height[Oak]
Observation: 11
Thought: I have Elm and Oak. Now I calculate (Elm - Oak) / 3.
Action: calculate[(36.5 - 11) / 3]
Observation: 8.5
Thought: I can answer.
Answer: 8.5
"""
# Shown only bare arguments, a small model writes junk at the start of a quoted one.
# No example declines: after one, it also declines what a general tool, such as a web search, can do.
_NAMED_ARGUMENTS_EXAMPLE = """\
Question: Reserve a table for 4 at The Anchor, on the terrace.
Thought: I need to reserve a table at The Anchor, for 4 guests, on the terrace.
Action: reserve_table[restaurant="The Anchor", guests=4, area="terrace"]
Observation: Reserved
Thought: I can answer.
Answer: Your table for 4 is reserved.
"""
# Each shows one habit: rewording, a second fact, the asker's language, giving up, two parts, and choosing.
# A small model that is shown curt answers leaves out the very figure that was asked for.
_DOCUMENT_EXAMPLE = """\
Question: What does it cost to park a lorry overnight?
Thought: I search.
Action: search[What does it cost to park a lorry overnight?]
Observation: [1] Depot (depot.pdf, page 2)
Cars park for $4 an hour. The gates close at 22:00.
Thought: The passages give a price for cars, but none for lorries.
Action: search[truck night parking fee]
Observation: [1] Depot (depot.pdf, page 5)
Trucks must use the east gate.
Thought: The passages say which gate trucks use, but give no price.
Answer: I could not find it in the documents.
Question: Who runs the team that owns the Heron project?
Thought: I search.
Action: search[Who runs the team that owns the Heron project?]
Observation: [1] projects.csv, row 7
Project: Heron; Team: Survey; Site: Leeds
Thought: The Survey team owns the Heron project, but the passages do not say who runs it.
Action: search[Who is the head of the Survey team?]
Observation: [1] Teams (teams.docx, section "Survey")
Survey is led by the Chief Geologist.
Thought: The Heron project belongs to the Survey team, which is led by the Chief Geologist.
Answer: The Heron project belongs to the Survey team, which is led by the Chief Geologist.
Question: Wann ist das Schwimmbad sonntags geöffnet?
Thought: I search.
Action: search[Wann ist das Schwimmbad sonntags geöffnet?]
Observation: [1] Hallenbad (bad.txt)
Werktags öffnet das Bad von 7 bis 21 Uhr, an Sonntagen von 9 bis 16 Uhr.
Thought: Sonntags ist das Hallenbad von 9 bis 16 Uhr geöffnet, werktags von 7 bis 21 Uhr.
Answer: Sonntags ist das Hallenbad von 9 bis 16 Uhr geöffnet, werktags von 7 bis 21 Uhr.
Question: How many ferries did Norvik Lines buy?
Thought: I search.
Action: search[How many ferries did Norvik Lines buy?]
Observation: [1] Harbour report (report.pdf, page 3)
The port bought 6 tugs and 2 ferries.
No document mentions "Norvik Lines".
Thought: The passages are about the port, and say nothing of Norvik Lines.
Answer: I could not find it in the documents.
Question: How long may a visitor keep a book, and what is the fine for being late?
Thought: I search.
Action: search[How long may a visitor keep a book, and what is the fine for being late?]
Observation: [1] Library rules (rules.md, section "Members")
Members may borrow books for 28 days.
[2] Library rules (rules.md, section "Guests")
Guests may borrow up to 2 items, which are due back in 10 days. Films are for members only.
[3] Library rules (rules.md, section "Charges")
An overdue item costs £0.20 a day.
Thought: Visitors count as guests, who may borrow up to 2 items and must return them in 10 days. The fine \
for an overdue item is £0.20 a day.
Answer: Visitors count as guests, who may borrow up to 2 items and must return them in 10 days. The fine \
for an overdue item is £0.20 a day.
Question: How do I stop the kiln from beeping?
Thought: I search.
Action: search[How do I stop the kiln from beeping?]
Observation: [1] Kiln guide (kiln.html, section "Stopping")
Press HALT to end a firing early.
[2] Kiln guide > Settings (kiln.html, section "Sound")
The alarm sounds after each firing. Set `buzzer = off` in panel.cfg to silence it.
Thought: The beeping is the alarm that sounds after each firing. To silence it, set `buzzer = off` in the \
file panel.cfg.
Answer: The beeping is the alarm that sounds after each firing. To silence it, set `buzzer = off` in the \
file panel.cfg.
"""
_DOCUMENT_SUM_EXAMPLE = """\
Question: How much more does a desk cost than a lamp?
Thought: I search.
Action: search[How much more does a desk cost than a lamp?]
Observation: [1] prices.csv, row 4
Item: Lamp; Price: 38.50
[2] prices.csv, row 2
Item: Desk; Price: 215
Thought: A desk costs 215 and a lamp 38.50, so I subtract.
Action: calculate[215 - 38.50]
Observation: 176.5
Thought: I can answer.
Answer: A desk costs 176.50 more: 215 against 38.50.
"""
# A count of rows, a number that a column holds, a ranking, and a difference between two rows.
_TABLE_EXAMPLE = """\
Question: How many trips went to Oslo?
Thought: Each row is a trip, so I count the rows whose city is Oslo.
Action: sql[SELECT COUNT(*) FROM trips WHERE city = 'Oslo']
Observation: COUNT(*): 14
Thought: I can answer.
Answer: 14
Question: How many rooms does the Astoria have?
Thought: The column rooms holds that number, so I read it.
Action: sql[SELECT hotel, rooms FROM hotels WHERE hotel LIKE '%Astoria%']
Observation: hotel: Hotel Astoria; rooms: 86
Thought: I can answer.
Answer: 86
Question: Which driver carried the most?
Thought: I add up weight for each driver, and take the highest.
Action: sql[SELECT driver, SUM(weight) FROM trips GROUP BY driver ORDER BY 2 DESC LIMIT 1]
Observation: driver: Van 3; SUM(weight): 8120.5
Thought: I can answer.
Answer: Van 3
"""
_TABLE_SUM_EXAMPLE = """\
Question: How much older is the Skye bridge than the Tay one?
Thought: I need the year of both.
Action: sql[SELECT name, opened FROM bridges WHERE name LIKE '%Skye%' OR name LIKE '%Tay%']
Observation: 2 rows:
name | opened
Skye Crossing | 1961
Tay Road | 1988
Thought: I subtract them.
Action: calculate[1988 - 1961]
Observation: 27
Thought: I can answer.
Answer: 27 years
"""


def _takes_named_arguments(tool: Tool) -> bool:
    return bool(tool.spec.parameters.get("properties")) and not sole_parameter(tool.spec)


def _can_judge_tools(model: Model) -> bool:
    """The default model can. A much smaller one, once shown a refusal, refuses the tools that fit too."""
    return model.small and (model.name == "local" or "smollm3" in model.name.lower())


def default_prompt(
    model: Model, tools: Mapping[str, Tool], *, in_world: bool
) -> tuple[str, tuple[Example | str, ...]]:
    """The instructions, and the examples."""
    if in_world:
        return _WORLD_INSTRUCTIONS, ()
    if not tools:
        return "Answer the question.", ()
    documents, tables = any(t.documents for t in tools.values()), any(t.tables for t in tools.values())
    if _can_judge_tools(model) and not (documents or tables):
        return f"{_INSTRUCTIONS} {_DECLINING}", listed_examples()
    others = [
        tool for name, tool in tools.items() if not (tool.documents or tool.tables or name == "calculate")
    ]
    sums = "calculate" in tools
    examples = (
        (_TABLE_EXAMPLE + _TABLE_SUM_EXAMPLE * (sums and not documents)) * (tables and "sql" in tools)
        + (_DOCUMENT_SUM_EXAMPLE * sums + _DOCUMENT_EXAMPLE) * documents
        + _NAMED_ARGUMENTS_EXAMPLE * any(map(_takes_named_arguments, others))
        + _TOOL_EXAMPLE * bool(others or not (documents or tables))
    )
    instructions = _DOCUMENT_INSTRUCTIONS if documents else _INSTRUCTIONS
    return instructions + f" {_TABLE_INSTRUCTIONS}" * tables, (examples,) * (model.small and bool(examples))
