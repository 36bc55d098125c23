"""`--fail-under`: a lowest acceptable score, for a user's CI."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from thinkact.core.errors import InputError
from thinkact.core.model import Json

_GATE = re.compile(r"(?:(\w+) *= *)?(\d*\.?\d+) *(%?)")


@dataclass(frozen=True)
class Gate:
    metric: str
    lowest: float

    @classmethod
    def read(cls, text: str, metrics: Sequence[str]) -> "Gate":
        found = _GATE.fullmatch(text.strip())
        if not found or (lowest := float(found[2]) / (100 if found[3] else 1)) > 1:
            raise InputError(f'--fail-under cannot be "{text}". Write 0.8, 80% or {metrics[0]}=0.8.')
        if found[1] not in (None, *metrics):
            raise InputError(f'There is no metric "{found[1]}" here. Use one of: {", ".join(metrics)}.')
        return cls(found[1] or metrics[0], lowest)

    def failure(self, report: Json) -> str | None:
        """Say why the report fails the gate, or return None. An incomplete evaluation always fails."""
        if not report["complete"]:
            return f"{report['strategy']}: only {report['n']} of {report['cases']} cases were scored."
        if (score := report["metrics"][self.metric]) < self.lowest - 1e-9:
            return f"{report['strategy']}: {self.metric} is {score:.4g}, which is under {self.lowest:g}."
        return None
