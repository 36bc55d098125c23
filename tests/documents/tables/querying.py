"""Ask `Tables` as an agent does."""

from thinkact import Agent, ScriptedModel, Tables, calculate


def run(source, *queries, answer="Done.", question="What do the tables say?"):
    tables = source if isinstance(source, Tables) else Tables(source)
    model = ScriptedModel([*(f"Action: sql[{query}]" for query in queries), f"Answer: {answer}"])
    return Agent(model, tools=[tables, calculate]).run(question)


def seen(source, query):
    return run(source, query).steps[0].calls[0].observation


def description(source):
    model = ScriptedModel(["Answer: Done."])
    agent = Agent(model, tools=[Tables(source)])
    return agent.store.record(agent.run("What is there?").id).settings.tools[0].description
