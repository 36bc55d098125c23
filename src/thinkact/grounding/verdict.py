"""Whether a run's observations support its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from thinkact.core.steps import Citation, Step
from thinkact.grounding.answer import Answer
from thinkact.grounding.calculations import Calculations, follows_from
from thinkact.grounding.claims import Claim
from thinkact.grounding.evidence import Observed, cite
from thinkact.grounding.not_found import reports_nothing_found
from thinkact.grounding.quantities import Quantity
from thinkact.grounding.question import Question, abridged
from thinkact.language.detection import guess_language
from thinkact.language.sentences import sentences

_MOST_NAMED = 3  # in an objection
_SAMPLE = 20  # sentences that tell the evidence's language


@dataclass(frozen=True)
class Verdict:
    grounded: bool = False
    citations: tuple[Citation, ...] = ()
    not_found: bool = False  # the answer says that there is none
    objection: str = ""  # what the evidence plainly lacks, in words for the model


def judge(question: str, answer: Any, steps: Sequence[Step], given: str = "") -> Verdict:
    """Judge whether the steps support the answer. Calculations may also use the numbers in `given`."""
    written = answer if isinstance(answer, str) else " ".join(_leaves(answer))
    parts = sentences(written, len(written) + 1)
    if parts and reports_nothing_found(parts[0]):
        return Verdict(not_found=True)
    if not any(step.calls for step in steps):
        return Verdict(objection="You have not searched yet.")
    arguments = (str(value) for step in steps for call in step.calls for value in call.args.values())
    used = " ".join([written, *arguments])
    asked = Question(question, used)
    observed, calculations = Observed(asked.claims), Calculations(asked.written, abridged(given, used))
    for number, step in enumerate(steps, 1):
        for call in step.calls:
            if call.error or not call.observation:
                continue
            if call.steps and not judge(question, call.observation, call.steps).grounded:
                continue  # another agent's guess is no better than this one's
            if calculations.accept(number, call, observed):
                observed.add(number, call)
    said = Answer("\n".join(part for part in parts if not reports_nothing_found(part)), asked)
    return _check_claims(said, asked, observed, calculations.invented)


def _check_claims(answer: Answer, question: Question, observed: Observed, invented: list[Claim]) -> Verdict:
    stated, subjects = [*answer.added, *answer.chosen], question.subjects
    # An answer stands on its figures and names, or a yes on the question's. With neither, on its words.
    key_claims = stated or (subjects if answer.is_yes_or_no else [])
    words = answer.words
    if not key_claims and answer.is_yes_or_no:
        words = [*words, *question.text.words]
    elif not key_claims and not words:  # it only repeats the question
        words = [*answer.text.words, *answer.text.names]
    support = {claim: observed.support(claim) for claim in (*key_claims, *words)}
    words_match = bool(words) and 2 * sum(bool(support[word]) for word in words) >= len(words)

    names = set(answer.text.names)
    unseen = [claim for claim in stated if not support[claim]]
    unseen = [c for c in unseen if c not in names] + observed.unmentioned([c for c in unseen if c in names])
    absent = observed.unmentioned(subjects)
    if 3 * len(absent) <= len(subjects):  # a long question may name something that no document does
        absent = []

    quoted = [claim for claim in (key_claims if answer.added else [*key_claims, *words]) if support[claim]]
    grounded = bool(quoted and not unseen and not absent and (key_claims or words_match))
    nearby = [*answer.text.words, *answer.text.names, *question.text.names, *question.text.words]
    citations = cite(quoted, support, nearby, observed) if grounded or answer.added else ()
    # A sum that is right is no reason to send an answer back, though only a tool could make it evidence.
    shown = [c for c in answer.text.figures if c not in unseen and (c in question.claims or support.get(c))]
    unseen = [claim for claim in unseen if not follows_from(claim, shown)]
    if absent:
        objection = f"What you found does not mention {_listed(absent)}, which the question is about."
    elif unseen and invented:
        objection = f"You calculated with {_listed(invented)}, which is not in what you found."
    elif unseen:
        advice = " A sum needs the calculator." if any(isinstance(c, Quantity) for c in unseen) else ""
        objection = f"What you found does not hold {_listed(unseen)}.{advice}"
    elif not (
        key_claims or words_match or answer.is_yes_or_no or _is_translation(answer, question, observed)
    ):
        objection = "What you found does not say that."
    else:
        objection = ""
    return Verdict(grounded, citations, objection=objection)


def _is_translation(answer: Answer, question: Question, observed: Observed) -> bool:
    """It shares no words with its source, and so cannot be faulted for that."""
    seen = " ".join(one.citation.quote for one in observed.sentences[:_SAMPLE])
    return bool(seen) and guess_language(seen) != guess_language(f"{question.written} {answer.written}")


def _listed(claims: list[Claim]) -> str:
    return " or ".join(f'"{claim.written[:60]}"' for claim in claims[:_MOST_NAMED])


def _leaves(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in _leaves(item)]
    return [] if isinstance(value, bool | None) else [f"{value};"]
