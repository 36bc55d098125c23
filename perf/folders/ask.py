"""Answer the questions as `thinkact ask --docs` does. It uses only public names, so any release runs it."""

import secrets

from questions import answer_all, parser

import thinkact
from thinkact import Agent, Library, calculate


def answerer_with(model, folder, **options):
    library = Library(folder, warn=lambda message: None)
    library.search("so that the index is built")
    lacks_sql = hasattr(thinkact, "Tables") and not hasattr(library, "queryable")  # in an earlier release
    has_tables = lacks_sql and any(folder.rglob("*.csv"))
    tables = [thinkact.Tables(folder, warn=lambda message: None)] if has_tables else []
    agent = Agent(model, tools=[library, *tables, calculate], store=True, **options)

    def answer(*questions):
        session = secrets.token_hex(8) if len(questions) > 1 else None
        for question in questions:
            result = agent.run(question, session=session)
        calls = [call for step in result.steps for call in step.calls]
        replies = [entry.result for entry in agent.store.entries(result.id) if entry.kind == "model"]
        return {
            "withheld": replies[-1]["reading"]["answer"] if getattr(result, "withheld", False) else None,
            "run": result.id,
            "answer": result.answer,
            "grounded": result.grounded,
            "declined": result.not_found or (getattr(result, "withheld", False) and not result.citations),
            "shown": next((call.observation for call in calls if call.tool == "search"), ""),
            "tools": [call.tool for call in calls],
            "steps": len(result.steps),
            "tokens": vars(result.usage),
        }

    return answer


def main():
    flags = parser(__doc__)
    flags.add_argument("--model")
    flags.add_argument("--effort")
    options = flags.parse_args()
    effort = {"effort": options.effort} if options.effort else {}
    answer_all(options, lambda folder: answerer_with(options.model, folder, **effort))


if __name__ == "__main__":
    main()
