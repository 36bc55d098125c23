"""Answer the questions as `thinkact ask --docs` does. It uses only public names, so any release runs it."""

import secrets

from questions import answer_all, parser

import thinkact
from thinkact import Agent, Library, calculate


def answerer_with(model, folder):
    library = Library(folder, warn=lambda message: None)
    library.search("so that the index is built")
    has_tables = hasattr(thinkact, "Tables") and any(folder.rglob("*.csv"))
    tables = [thinkact.Tables(folder, warn=lambda message: None)] if has_tables else []
    agent = Agent(model, tools=[library, *tables, calculate], store=True)

    def answer(*questions):
        session = secrets.token_hex(8) if len(questions) > 1 else None
        for question in questions:
            result = agent.run(question, session=session)
        calls = [call for step in result.steps for call in step.calls]
        return {
            "run": result.id,
            "answer": result.answer,
            "grounded": result.grounded,
            "shown": next((call.observation for call in calls if call.tool == "search"), ""),
            "tools": [call.tool for call in calls],
            "stop": str(result.stop_reason),
            "trace": [
                [step.thought, [[c.tool, c.args, c.observation] for c in step.calls]] for step in result.steps
            ],
            "steps": len(result.steps),
            "tokens": vars(result.usage),
        }

    return answer


def main():
    flags = parser(__doc__)
    flags.add_argument("--model")
    options = flags.parse_args()
    answer_all(options, lambda folder: answerer_with(options.model, folder))


if __name__ == "__main__":
    main()
