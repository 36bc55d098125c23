"""An agent as another's tool. Its effects go in the caller's journal, so it resumes and replays with it."""

from thinkact.agent.config import AgentConfig
from thinkact.core.errors import Mistake
from thinkact.core.model import Json, ToolSpec
from thinkact.core.run import Run
from thinkact.core.scope import NESTED
from thinkact.core.steps import Evidence, as_text
from thinkact.core.task import Output, Tool
from thinkact.grounding.verdict import judge

_PARAMETERS = {"type": "object", "properties": {"question": {"type": "string"}}, "required": ["question"]}


class AgentTool(Tool):
    journals_itself = True

    def __init__(self, name: str, description: str, config: AgentConfig) -> None:
        self.spec = ToolSpec(name, description, _PARAMETERS)
        self._config = self.implementation = config

    def bind(self, args: Json) -> Json:
        if not str(args.get("question") or "").strip():
            raise Mistake("question: Field required.")
        return {"question": str(args["question"])}

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        outcome = await self._config.answer_within(run.child(NESTED, self._config.model), args["question"])
        if outcome.answer is None:
            raise Mistake(f"{self.spec.name} stopped without an answer ({outcome.stop_reason}).")
        answer = as_text(outcome.answer)
        # The answer is a model's words, so it is evidence only if that model's own observations bear it out.
        verdict = judge(args["question"], outcome.answer, outcome.steps)
        sources = ", ".join(dict.fromkeys(citation.source for citation in verdict.citations))
        evidence = (Evidence(f"{self.spec.name}, from {sources}", answer),) if verdict.grounded else ()
        return Output(answer if outcome.stop_reason == "answered" else f"{answer} (stopped early)", evidence)
