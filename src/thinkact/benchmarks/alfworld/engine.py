"""TextWorld's own PDDL engine, less the work whose results an agent never sees.

As it comes, it translates a game four times, parses its grammar afresh, spells out every admissible
command after every step, and loads a 34 MB copy of the planner for each game that it never frees.
"""

import sys
import threading
import weakref
from functools import lru_cache
from typing import Any
from unittest.mock import patch

import fast_downward
import textworld
from alfworld.agents.utils.misc import Demangler
from textworld.envs.pddl import logic
from textworld.envs.pddl.pddl import PddlEnv

from thinkact.benchmarks.alfworld.games import TASK
from thinkact.core.model import Json

# The translator and the grammar parsers keep their state in globals.
_LOCK = threading.RLock()
# A loaded copy of the planner holds one game at a time, so copies are lent out and used again.
_IDLE_PLANNERS: list[Any] = []


@lru_cache(maxsize=4)
def _logic(domain: str, grammar: str) -> Any:
    return logic.GameLogic(domain=domain, grammar=grammar)


class Game(PddlEnv):  # type: ignore[misc]
    def __init__(self, data: Json) -> None:
        textworld.Environment.__init__(self)
        with _LOCK:
            self.downward_lib = _IDLE_PLANNERS.pop() if _IDLE_PLANNERS else fast_downward.load_lib()
            self.release = weakref.finalize(self, _IDLE_PLANNERS.append, self.downward_lib)
            self._game_data = data
            # Grammars differ only in the task's sentence, which the case holds as its question.
            self._logic = _logic(data["pddl_domain"], TASK.sub(" ", data["grammar"]))
            with patch.object(sys, "argv", sys.argv):  # the translator overwrites it
                self._translation = fast_downward.pddl2sas(data["pddl_domain"], data["pddl_problem"])
        self._names: Json = {}

    @property
    def templates(self) -> list[str]:
        return [action.template for action in self._logic.actions.values()]

    @property
    def _entity_infos(self) -> Json:
        if not self._names:
            self._names = self._get_entity_infos()
            demangler = Demangler(game_infos=self._names)
            for info in self._names.values():
                info.name = demangler.demangle_alfred_name(info.id)
        return self._names

    def start(self) -> str:
        # One translation serves for both: the second is only searched when an expert's plan is asked for.
        with _LOCK, patch.object(fast_downward, "pddl2sas", lambda *_, **__: self._translation):
            return str(self.reset().feedback)

    def play(self, command: str) -> tuple[str, bool]:
        with _LOCK:
            self._offer(command)
            state, _, won = self.step(command)
        return state.feedback, bool(won)

    def _gather_infos(self) -> None:
        self.state["won"], self.state["lost"] = self._pddl_state.check_goal(), False

    def _offer(self, command: str) -> None:
        """Give `step` the one admissible action that is spelled `command`, if there is one."""
        names = {name: info.name for name, info in self._entity_infos.items()}
        verb = command.partition(" ")[0]
        self.state["_valid_commands"], self.state["_valid_actions"] = [], []
        for action in self._pddl_state.all_applicable_actions():
            template = action.command_template
            named = "{" not in template or any(names[v.name] in command for v in action.mapping.values())
            if named and template.partition(" ")[0] == verb and self._spell(action, names) == command:
                self.state["_valid_commands"], self.state["_valid_actions"] = [command], [action]
                return

    def _spell(self, action: Any, names: dict[str, str]) -> str:
        context = {
            "state": self._pddl_state,
            "facts": list(self._pddl_state.facts),
            "variables": {slot.name: self._entity_infos[v.name] for slot, v in action.mapping.items()},
            "mapping": action.mapping,
            "entity_infos": self._entity_infos,
        }
        action.command_template = self._logic.grammar.derive(action.command_template, context)
        return str(action.format_command(names))
