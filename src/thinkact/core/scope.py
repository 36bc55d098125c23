"""Places in a journal. Nothing else puts a key together, or takes one apart."""

NESTED = "agent"  # the scope, inside a call's, of an agent used as a tool
CHANGED = "changed"  # the scope, inside an agent's, of the changes to its settings


class Scope(str):
    """`react/4` is a step, `react/4/0` its first call, and `react/4/0/agent/react/1` a step inside that."""

    __slots__ = ()

    @classmethod
    def of(cls, key: str) -> "Scope":
        """Return the scope of the entry with this key."""
        return cls(key.rpartition("/")[0])

    def __truediv__(self, name: str | int) -> "Scope":
        return Scope(self.key(str(name)))

    def key(self, name: str) -> str:
        return f"{self}/{name}" if self else name

    def sibling(self, key: str, name: str) -> str:
        """Return the key of that name with the count of this one: `late.1` for `intent.1`."""
        _, dot, count = key.removeprefix(self).partition(".")
        return self.key(name + dot + count)

    def holds(self, key: str) -> bool:
        """Tell whether the key is in this scope, or in one inside it."""
        return key.startswith(self.key(""))

    @property
    def parent(self) -> "Scope":
        return Scope.of(self)

    @property
    def name(self) -> str:
        """`plan` of `plan-react/plan.2`."""
        return self.rpartition("/")[2].partition(".")[0]

    @property
    def call(self) -> int | None:
        """For a call's scope, the call's index in its step."""
        return int(self.name) if _is_number(self.name) and _is_number(self.parent.name) else None

    @property
    def step(self) -> "Scope":
        """For a call's scope, that of its step. Any other is its own."""
        return self if self.call is None else self.parent

    @property
    def caller(self) -> "Scope":
        """The call in which this scope's agent runs. Empty for the run's own agent."""
        return Scope(self.key("").rpartition(f"/{NESTED}/")[0])

    @property
    def depth(self) -> int:
        """How many agents deep it is."""
        return self.split("/").count(NESTED)

    @property
    def own_names(self) -> list[str]:
        """The way down from this scope's agent, with any counts: `reflexion.1`, `react`, `2`."""
        return self.rpartition(f"/{NESTED}/")[2].split("/")


def counted(name: str, earlier: int) -> str:
    """Add a count to a name that repeats in a scope: `model`, `model.1`, `model.2`."""
    return f"{name}.{earlier}" if earlier else name


def _is_number(name: str) -> bool:
    return name.isdecimal() and len(name) < 10
