"""The verdict on one sentence or row: by its figures and names first, and then by its meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from thinkact.core.steps import Claim, ClaimVerdict, Entailment
from thinkact.grounding.answer import Answer, has_negation, numbered_things
from thinkact.grounding.calculations import follows_from
from thinkact.grounding.evidence import Observed, Sentence, TermIndex, cite
from thinkact.grounding.meaning import Meaning
from thinkact.grounding.quantities import Quantity
from thinkact.grounding.question import Question
from thinkact.grounding.statements import Statement
from thinkact.grounding.terms import Term, Text, Words
from thinkact.language.detection import guess_language

_MOST_NAMED = 3  # in an objection
_SAMPLE = 20  # sentences that tell the evidence's language
_FEW_WORDS = 8
_MOST_READ = 200  # statements whose meaning is checked


@dataclass(frozen=True)
class Checked:
    claim: Claim
    objection: str = ""  # in words for the model
    is_computed: bool = False  # it has right arithmetic that no tool did

    @property
    def is_plainly_wrong(self) -> bool:
        return self.claim.verdict in ("invented", "contradicted")


@dataclass
class Checker:
    question: Question
    given: str
    observed: Observed
    invented_inputs: list[Term]  # of calculations
    statements: Sequence[Statement]
    entailment: Entailment | None
    silences: int = 0  # statements so far that say what the sources do not hold
    _read: int = 0

    def check(self, statement: Statement) -> Checked | None:
        """Return None for a statement that claims nothing, such as a heading."""
        answer, observed = Answer(statement.plain, self.question), self.observed
        stated = [term for term in (*answer.added, *answer.chosen) if not self._is_count(term)]
        if answer.added:  # the question's word for an option need not be the document's
            stated = [term for term in stated if term not in answer.text.words or observed.support(term)]
        if self.is_translation:  # its words and names need not be the source's
            stated = [term for term in stated if term in answer.text.figures or observed.support(term)]
        if statement.is_layout:
            stated = [term for term in stated if term in answer.text.figures and not _is_bare(term)]
            if not stated:
                return None
        # It stands on its figures and names, or a yes on the question's. With neither, on its words.
        key_terms = stated or (self.question.subjects if answer.is_yes_or_no else [])
        words = answer.words
        if not key_terms and answer.is_yes_or_no:
            words = [*words, *self.question.text.words]
        elif not key_terms and not words:  # it only repeats the question
            words = [*answer.text.words, *answer.text.names]
        support = {term: observed.support(term) for term in (*key_terms, *words)}
        things = numbered_things(statement.plain) & numbered_things(self.question.written)
        for term, found in support.items() if things else ():
            support[term] = [one for one in found if not _is_about_another(one, things)] or found
        names = [term for term in stated if not support[term] and term in answer.text.names]
        unseen = [term for term in stated if not support[term] and term not in names]
        unseen += observed.unmentioned(names)
        quoted = [term for term in (key_terms if answer.added else [*key_terms, *words]) if support[term]]
        own = {part for word in (*answer.text.words, *answer.text.names) for part in word.readings[0]}
        near = own | self.question.parts
        cited = cite(quoted, support, near, observed)
        meaning = self._meaning(answer, own or near)

        def result(verdict: ClaimVerdict, sources: Sequence[Sentence] = (), objection: str = "") -> Checked:
            citations = tuple(dict.fromkeys(one.citation for one in sources))
            return Checked(Claim(statement.written, verdict, citations), objection)

        if invented := self._invented(unseen, answer):
            return result("invented", cited if answer.added else (), self._objection_to(invented))
        if meaning and meaning.reports_silence():
            self.silences += 1
            return None
        words_match = bool(words) and 2 * sum(bool(support[word]) for word in words) >= len(words)
        if unseen or not (quoted and (key_terms or words_match)):
            if meaning and not unseen and (paraphrased := meaning.entailed_by()):
                return result("supported", [paraphrased])
            is_computed = any(term in answer.text.figures and not self._was_given(term) for term in unseen)
            return replace(result("unsupported", cited if answer.added else ()), is_computed=is_computed)
        said = [one for one in cited if one.is_quoted]
        if meaning and said and len(said) == len(cited) and meaning.is_contradicted(said):
            # With a word of its own, such as "a fortnight" for 14 days, it may be beyond the small model.
            if not all(support[word] for word in answer.words):
                return result("unsupported", cited)
            return result("contradicted", cited, f'What you found says otherwise: "{said[0].citation.quote}"')
        denies = not answer.is_yes_or_no and has_negation(answer.written)
        if denies and not meaning and not any(has_negation(one.citation.quote) for one in cited):
            return result("unsupported")  # such as "I could not find when it opened"
        figures = [term for term in answer.added if isinstance(term, Quantity) and term in quoted]
        misplaced = all(_is_about_another(one, things) for one in cited)
        misplaced |= any(observed.belongs_elsewhere(figure, cited, own or near) for figure in figures)
        return result(
            "unsupported" if misplaced or not all(one.as_asked for one in cited) else "supported", cited
        )

    def _meaning(self, answer: Answer, parts: set[str]) -> Meaning | None:
        self._read += 1
        is_readable = self._languages == ("english", "english") and len(answer.written.split()) > 2
        if not (self.entailment and is_readable) or self._read > _MOST_READ:
            return None
        return Meaning(self.entailment, answer.without_opening, self.observed.nearest(parts))

    @cached_property
    def _languages(self) -> tuple[str, str]:
        """Those of the evidence and of the answer."""
        seen = " ".join(one.citation.quote for one in self.observed.sentences[:_SAMPLE])
        said = " ".join(one.plain for one in self.statements)
        return guess_language(seen), guess_language(
            said if said.count(" ") > 3 else self.question.written + said
        )

    @property
    def is_translation(self) -> bool:
        return bool(self.observed.sentences) and len(set(self._languages)) > 1

    def _invented(self, unseen: list[Term], answer: Answer) -> list[Term]:
        """What has no source, and cannot be put down to the user, to arithmetic or to another language."""
        unseen = [term for term in unseen if term in answer.chosen or not self._was_given(term)]
        unseen = [term for term in unseen if term not in answer.text.names or self._is_made_up(term)]
        return [term for term in unseen if not follows_from(term, self._operands, self.observed.quantities)]

    @cached_property
    def _operands(self) -> list[Term]:
        shown = (term for term in self._figures if term in self.question.terms or self.observed.support(term))
        return [*islice(shown, _MOST_READ), *self.question.text.figures]

    def _is_made_up(self, name: Term) -> bool:
        """Beside what is supported, an unseen capitalised word is more often a title or a short form."""
        parts = name.readings[0] if isinstance(name, Words) else frozenset()
        is_stranger = len(parts) > 1 and not any(
            self.observed.support(Words.of([part], part)) for part in parts
        )
        return is_stranger or not self._adds_something_seen

    @cached_property
    def _adds_something_seen(self) -> bool:
        answers = [Answer(one.plain, self.question) for one in self.statements[:_MOST_READ]]
        words = sum(bool(self.observed.support(word)) for answer in answers for word in answer.words)
        return words > _FEW_WORDS or any(
            self.observed.support(term) for answer in answers for term in answer.added
        )

    def _was_given(self, term: Term) -> bool:
        return term in self._given or term in self.observed.acted_on

    @cached_property
    def _given(self) -> TermIndex:
        return TermIndex(Text(self.given))

    @cached_property
    def _figures(self) -> list[Term]:
        return [figure for one in self.statements for figure in Text(one.plain).figures]

    def _is_count(self, term: Term) -> bool:
        """As in "there are two kinds", where the answer goes on to list two."""
        count = term.values[0] if isinstance(term, Quantity) and not term.units else 0
        return count > 1 and count in self._counts and not self.observed.support(term)

    @cached_property
    def _counts(self) -> set[int]:
        lists = [one.plain.partition(":")[2] for one in self.statements]
        inline = [text.replace(", and ", ",").replace(" and ", ",").count(",") + 1 for text in lists]
        return {
            sum(one.is_item for one in self.statements),
            len(self.statements) - 1,
            len(self._figures) - 1,
            *inline,
        }

    def _objection_to(self, invented: list[Term]) -> str:
        if self.invented_inputs:
            return f"You calculated with {listed(self.invented_inputs)}, which is not in what you found."
        advice = " A sum needs the calculator." if any(isinstance(one, Quantity) for one in invented) else ""
        return f"What you found does not hold {listed(invented)}.{advice}"


def _is_about_another(sentence: Sentence, things: set[tuple[str, str]]) -> bool:
    """As the row of Box 16 is, for a claim about Box 23."""
    held = numbered_things(sentence.citation.quote) if things and sentence.is_quoted else set()
    return not held & things and bool({word for word, _ in held} & {word for word, _ in things})


def _is_bare(term: Term) -> bool:
    return isinstance(term, Quantity) and not term.units


def listed(terms: list[Term]) -> str:
    return " or ".join(f'"{term.written[:60]}"' for term in terms[:_MOST_NAMED])
