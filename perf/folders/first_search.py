"""What `search` shows for each question as it was asked, with no language model. Any release can run it."""

from questions import answer_all, parser

from thinkact import Agent, Library, ScriptedModel


def main():
    flags = parser(__doc__)
    flags.add_argument("--small", action="store_true", help="Show only as much as the default model gets.")
    options = flags.parse_args()
    room = {"max_observation": 4096} if options.small else {}

    def answerer(folder):
        library = Library(folder, warn=lambda message: None)
        library.search("so that the index is built")

        def search(*questions):
            question = " ".join(questions)
            model = ScriptedModel([f"Action: search[{question}]"])
            result = Agent(model, tools=[library], **room).run(question)
            return {"shown": result.steps[0].calls[0].observation}

        return search

    answer_all(options, answerer)


if __name__ == "__main__":
    main()
