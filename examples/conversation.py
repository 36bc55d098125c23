"""A follow-up question, and an agent as another's tool."""

from thinkact import Agent, calculate

accountant = Agent(tools=[calculate], max_steps=3)
first = accountant.run("What is 12*34?")
second = accountant.run("Add 100 to that.", after=first)
print(first.answer, "then", second.answer)

ask_accountant = accountant.as_tool("ask_accountant", "Return the accountant's figure for a sum.")
manager = Agent(tools=[ask_accountant], max_steps=2)
for step in manager.run("What is the accountant's figure for 7*6?").steps:
    for call in step.calls:
        print(call.tool, call.args, "->", call.observation, f"({len(call.steps)} nested steps)")
