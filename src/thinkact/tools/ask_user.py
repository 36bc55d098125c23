"""The tool with which a model puts a question to its user."""

from thinkact.core.errors import Mistake
from thinkact.core.kinds import QUESTION
from thinkact.core.model import Json, ToolSpec
from thinkact.core.run import Run
from thinkact.core.task import Output, Tool


class AskUser(Tool):
    """The loop pauses before a call of it until the journal has the reply."""

    spec = ToolSpec(
        "ask_user",
        "Ask the user one question and get their reply. Use it for what only they know or can decide.",
        {"type": "object", "properties": {"question": {"type": "string"}}, "required": ["question"]},
    )
    asks_user = repeatable = general = True
    failures = ()

    def bind(self, args: Json) -> Json:
        if not (question := str(args.get("question") or "").strip()):
            raise Mistake("question: Field required.")
        return {"question": question}

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        answered = run.journal.last(QUESTION, run.path)
        if not (answered and (reply := answered.result.get("reply"))):
            raise Mistake("The user chose not to reply.")
        return Output(reply)


ask_user = AskUser()
