"""Whether a run's observations support its answer, one sentence or row at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from thinkact import prompts
from thinkact.core.steps import CODE_TOOL, NOT_FOUND, Call, Citation, Claim, Entailment, Step
from thinkact.grounding.calculations import Calculations
from thinkact.grounding.code import literals
from thinkact.grounding.evidence import Observed
from thinkact.grounding.question import Question, abridged
from thinkact.grounding.statements import statements
from thinkact.grounding.support import Checked, Checker, listed

WITHHELD = {
    cause: prompts.message(f"withheld.{cause}") for cause in ("invented", "contradicted", "unrelated")
}


@dataclass(frozen=True)
class Verdict:
    checked: tuple[Checked, ...] = ()
    not_found: bool = False
    withheld: bool = False  # the answer says that some or all of it was withheld
    unrelated: str = ""  # what the question is about, and the evidence never mentions
    opens_with_silence: bool = False  # its first sentence says that the sources hold no answer

    @property
    def claims(self) -> tuple[Claim, ...]:
        return tuple(one.claim for one in self.checked)

    @property
    def grounded(self) -> bool:
        verdicts = {claim.verdict for claim in self.claims}
        return verdicts == {"supported"} and not (self.unrelated or self.withheld)

    @property
    def citations(self) -> tuple[Citation, ...]:
        return tuple(dict.fromkeys(citation for claim in self.claims for citation in claim.citations))

    @property
    def objection(self) -> str:
        """What is plainly wrong with the answer, in words for the model."""
        if self.unrelated:
            return f"What you found does not mention {self.unrelated}, which the question is about."
        return " ".join(dict.fromkeys([one.objection for one in self.checked if one.objection][:2]))


def judge(
    question: str,
    answer: Any,
    steps: Sequence[Step],
    given: str = "",
    *,
    earlier: Sequence[Step] = (),
    entailment: Entailment | None = None,
) -> Verdict:
    """Judge the answer by the run's steps, and by the `earlier` ones of its conversation.

    The names and numbers in `given` are no evidence, but the answer may use them.
    """
    whole = answer if isinstance(answer, str) else "\n".join(_leaves(answer))
    written = next((whole.removesuffix(note) for note in WITHHELD.values() if whole.endswith(note)), whole)
    # The instructions give a model that has no `not_found` action these words to say.
    said = written.strip().rstrip(".")
    if (steps and steps[-1].not_found) or (said.count(" ") > 3 and NOT_FOUND.startswith(said)):
        return Verdict(not_found=True)
    calls = [(0, call) for step in earlier for call in step.calls]
    calls += [(number, call) for number, step in enumerate(steps, 1) for call in _calls_of(step)]
    # Even code that failed may have left a number in a variable.
    code = [(number, str(call.args.get("code"))) for number, call in calls if call.tool == CODE_TOOL]
    own_text = [(number, literal) for number, text in code for literal in literals(text)]
    calls = [(number, call) for number, call in calls if call.observation and not call.error]
    used = " ".join([written, *(str(value) for _, call in calls for value in call.args.values())])
    asked, given = Question(question, used), abridged(given, used)
    observed, calculations = Observed(asked.terms), Calculations(asked.written, given)
    for number, call in calls:
        held = [literal for step, literal in own_text if step <= number] if call.tool == CODE_TOOL else None
        if call.steps and held is None and not judge(question, call.observation, call.steps).grounded:
            continue  # another agent's guess is no better than this one's
        if calculations.accept(number, call, observed, held):
            observed.add(number, call, calculations.is_as_asked(call, observed), held)
    parts = statements(written)
    checker = Checker(asked, given, observed, calculations.invented, parts, entailment)
    first = list(map(checker.check, parts[:1]))
    opens_with_silence = bool(checker.silences)
    checked = tuple(filter(None, [*first, *map(checker.check, parts[1:])]))
    if checker.silences and not any(one.claim.citations or one.is_plainly_wrong for one in checked):
        return Verdict(not_found=True)
    # A request to reword or translate an answer names a style or a language, which no source needs to.
    has_searched = any(one.citation.step for one in observed.sentences) and not checker.is_translation
    absent = observed.unmentioned(asked.subjects) if has_searched and checked else []
    # A long question may name something that no document does, and a partial answer says so itself.
    is_unrelated = 3 * len(absent) > len(asked.subjects) and not checker.silences
    return Verdict(
        checked, False, written != whole, listed(absent) if is_unrelated else "", opens_with_silence
    )


def _calls_of(step: Step) -> Iterator[Call]:
    """The calls that code made are evidence like the model's own."""
    for call in step.calls:
        yield from (inner for one in call.steps for inner in one.calls if call.tool == CODE_TOOL)
        yield call


def _leaves(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in _leaves(item)]
    return [] if isinstance(value, bool | None) else [str(value)]
