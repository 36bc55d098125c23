"""A world as a tool. On a resumed run it catches up just before the first live action."""

from dataclasses import replace

from thinkact.core.errors import Diverged, Mistake, ThinkactError
from thinkact.core.kinds import WORLD, Command, Raised, Seen
from thinkact.core.model import Json, ToolSpec
from thinkact.core.run import Run
from thinkact.core.steps import WORLD_TOOL
from thinkact.core.task import Feedback, Output, Task, Tool, World
from thinkact.core.threads import in_thread
from thinkact.loop.tool_result import describe_failure, within_limit


async def enter_world(run: Run, task: Task) -> Task:
    """Return the task with the world's opening text in its question, and acting as its one tool."""
    if task.world is None:
        return task
    tool = WorldTool(task.world)
    question = with_opening(task.question, await tool.take(run, None))
    return replace(task, question=question, tools={WORLD_TOOL: tool})


def with_opening(question: str, opening: str) -> str:
    return opening if question in opening else f"{question}\n{opening}"


def world_state(task: Task) -> Json:
    """Return `done` and `reward` so far, or nothing outside a world."""
    tool = task.tools.get(WORLD_TOOL)
    return tool.state if isinstance(tool, WorldTool) else {}


class WorldTool(Tool):
    spec = ToolSpec(
        WORLD_TOOL,
        "Take one action, written as a plain command.",
        {"type": "object", "properties": {"action": {"type": "string"}}, "required": ["action"]},
    )
    stateful = journals_itself = True

    def __init__(self, world: World) -> None:
        self.state: Json = {"done": False, "reward": 0.0}
        self._world = world
        self._history: list[tuple[str, str | None, Seen | Raised]] = []  # key, action (None resets), result
        self._played = 0

    def bind(self, args: Json) -> Json:
        if not isinstance(args.get("action"), str):
            raise Mistake("action: a command is required.")
        return {"action": args["action"]}

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        if self.state["done"]:
            raise Mistake("The episode is over.")
        return Output(await self.take(run, args["action"]))

    async def take(self, run: Run, action: str | None) -> str:
        async def live() -> Seen | Raised:
            for key, earlier, recorded in self._history[self._played :]:
                if (now := await run.redactor.text((await self._play(earlier))["text"])) != recorded["text"]:
                    raise Diverged(key, f"The world gave {recorded['text']!r}, and now gives {now!r}.")
            self._played = len(self._history) + 1
            return await self._play(action)

        key = run.next_key(WORLD)
        result = await run.effect(WORLD, Command(action=action), live)
        self._history.append((key, action, result))
        if "error" in result:
            raise Mistake(result["error"])
        self.state = {"done": result["done"], "reward": result["reward"]}
        return result["text"]

    async def _play(self, action: str | None) -> Seen | Raised:
        try:
            seen = await (
                in_thread(self._world.reset) if action is None else in_thread(self._world.step, action)
            )
        except Exception as error:
            is_ours = type(self._world).__module__.startswith("thinkact.")
            if action is None or is_ours or isinstance(error, ThinkactError):
                raise
            return describe_failure(error)
        feedback = seen if isinstance(seen, Feedback) else Feedback(str(seen))
        text = within_limit(feedback.observation)
        return {"text": text, "done": bool(feedback.done), "reward": float(feedback.reward)}
