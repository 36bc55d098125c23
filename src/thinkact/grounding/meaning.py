"""What an entailment model says of a statement. It refutes far better than it confirms."""

from collections.abc import Sequence

from thinkact.core.steps import Entailment
from thinkact.grounding.evidence import Sentence

# Probabilities. Plain contradictions score 0.99, and a mere negation up to 0.6 as a report of silence.
CONTRADICTED = 0.9
_ENTAILED = 0.7
_SILENCES = ("The document does not mention it.", "I could not find the information.")
_MOST_PREMISES = 3


class Meaning:
    def __init__(self, entailment: Entailment, statement: str, evidence: Sequence[Sentence]) -> None:
        self._entailment, self._statement = entailment, statement
        self._evidence = evidence[:_MOST_PREMISES]

    def entailed_by(self) -> Sentence | None:
        return next((one for one in self._evidence if self._entails(one.citation.quote)), None)

    def is_contradicted(self, cited: Sequence[Sentence]) -> bool:
        """The cited sentences are read together, since each may hold only a part of the statement."""
        premise = " ".join(one.citation.quote for one in cited)
        against = self._entailment(premise, self._statement)[0] > CONTRADICTED
        return against and not self.entailed_by()

    def reports_silence(self) -> bool:
        """Tell whether it says that the sources are silent, and is not itself what a source says."""
        says_so = any(self._entailment(self._statement, silence)[1] > _ENTAILED for silence in _SILENCES)
        return says_so and not self.entailed_by()

    def _entails(self, premise: str) -> bool:
        return self._entailment(premise, self._statement)[1] > _ENTAILED
