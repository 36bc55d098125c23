"""The sentences that a run observed, indexed so that the cost of a term does not grow with their number."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice

from thinkact.core.steps import Call, Citation, Evidence
from thinkact.grounding.quantities import Quantity
from thinkact.grounding.terms import Term, Text, Words
from thinkact.language.sentences import is_row, sentences

_QUERY = re.compile(r"\W{0,10}(?:sql\s+)?(?:with\b.*?)?select\b.*?\bfrom\b", re.IGNORECASE | re.DOTALL)
_LONGEST_QUOTE = 400
_MOST_SUPPORT = 30  # sentences weighed for one term
_PREFIX_LENGTH = 5  # letters; `Canadian` is about Canada
_MOST_HOLDERS = 200  # sentences that are weighed for one word
_MOST_COMPARED = 50  # terms, in choosing between sentences


class TermIndex:
    """Which of some numbered texts hold a term."""

    def __init__(self, *texts: Text) -> None:
        self._parts: defaultdict[str, set[int]] = defaultdict(set)
        self._amounts: defaultdict[str, list[tuple[Decimal, int]]] = defaultdict(list)
        self._unsorted: set[str] = set()
        for number, text in enumerate(texts):
            self.add(number, text)

    def add(self, number: int, text: Text) -> None:
        for part in text.parts:
            self._parts[part].add(number)
        for quantity in text.quantities:
            for measure, value in quantity.keys():  # noqa: SIM118
                self._amounts[measure].append((value, number))
                self._unsorted.add(measure)

    def matches(self, term: Term) -> Iterator[int]:
        if isinstance(term, Words):
            for reading in term.readings:
                fewest, *others = sorted((self._parts.get(part, set()) for part in reading), key=len)
                yield from (number for number in fewest if all(number in other for other in others))
            return
        for measure, low, high in term.ranges():
            amounts = self._amounts[measure]
            if measure in self._unsorted:
                amounts.sort()
                self._unsorted.remove(measure)
            at = bisect_left(amounts, (low, -1))
            while at < len(amounts) and amounts[at][0] <= high:
                yield amounts[at][1]
                at += 1

    def __contains__(self, term: Term) -> bool:
        return next(self.matches(term), None) is not None

    def holding(self, part: str) -> Iterable[int]:
        return islice(self._parts.get(part, ()), _MOST_HOLDERS)

    def prefixes(self) -> set[str]:
        return prefixes(self._parts)


def prefixes(parts: Iterable[str]) -> set[str]:
    return {part[:_PREFIX_LENGTH] for part in parts}


@dataclass(frozen=True, eq=False)
class Sentence:
    number: int
    citation: Citation
    text: Text
    about: set[str]  # the words of its title and headings
    echoes: TermIndex | None  # the arguments of an ordinary tool, which may only be repeating them
    is_quoted: bool  # from a document, so that it is prose with a meaning of its own
    as_asked: bool  # False for the result of a query on other rows than the question's


class Observed:
    def __init__(self, asked: TermIndex) -> None:
        self.sentences: list[Sentence] = []
        self.inputs: dict[int, list[Sentence]] = {}  # of the calculations at each step
        self._asked = asked
        self._said = TermIndex()
        # These are read only for a term that no sentence holds, which is rare.
        self._arguments: list[str] = []  # of the user's own tools
        self._surroundings: list[str] = []  # code and titles
        self._names: set[frozenset[str]] = set()
        self._read: dict[str, Text] = {}

    def add(
        self, step: int, call: Call, as_asked: bool = True, literals: Sequence[object] | None = None
    ) -> None:
        """`literals` are those of the code so far, if the call ran code."""
        observation, evidence, echoes = call.observation or "", call.evidence, None
        if literals is not None:
            evidence, echoes = (
                evidence or (Evidence(call.tool, observation),),
                TermIndex(self._text(_joined(literals))),
            )
            self._surroundings.append(_joined(call.args.values()))
        elif evidence is None:
            evidence = (Evidence(_signature(call), observation),)
            self._arguments.append(_joined(call.args.values()))
            # "Refunded 40" confirms an amount, but "No results for 'opened 1937'" only repeats a query.
            worded = (value for value in call.args.values() if any(map(str.isalpha, str(value))))
            echoes = TermIndex(self._text(_joined(worded)))
        for part in evidence:
            self._surroundings.append(title := "" if echoes else f"{part.about} ; {part.source}")
            about = self._text(title)
            self._names.update(name.readings[0] for name in about.names)
            is_quoted = not echoes and not is_query(call)
            for quote in dict.fromkeys(_quotes(part.text, observation)):
                self._said.add(number := len(self.sentences), text := self._text(quote))
                self._names.update(name.readings[0] for name in text.names)
                citation = Citation(step, part.source, quote)
                self.sentences.append(
                    Sentence(number, citation, text, about.parts, echoes, is_quoted, as_asked)
                )

    def _text(self, written: str) -> Text:
        return self._read.get(written) or self._read.setdefault(written, Text(written))

    @cached_property
    def acted_on(self) -> TermIndex:
        """The arguments of the user's own tools, once every call is added."""
        return TermIndex(*map(self._text, self._arguments))

    @cached_property
    def _context(self) -> TermIndex:
        return TermIndex(*map(self._text, {*self._arguments, *self._surroundings}))

    @property
    def quantities(self) -> Iterator[Term]:
        return (figure for one in self.sentences if not one.echoes for figure in one.text.figures)

    def nearest(self, parts: set[str]) -> list[Sentence]:
        """Return the sentences of documents that share most of these words."""
        shared = Counter(number for part in sorted(parts) for number in self._said.holding(part))
        near = (self.sentences[number] for number, _ in shared.most_common(_MOST_SUPPORT))
        return [one for one in near if one.is_quoted]

    def belongs_elsewhere(self, figure: Quantity, cited: Sequence[Sentence], parts: set[str]) -> bool:
        """Tell whether the words beside the figure fit a sentence with another such figure better."""
        sources = [one for one in cited if figure in TermIndex(one.text)]
        if not all(one.is_quoted for one in sources):
            return False
        own = {part for one in sources for part in parts & (one.text.parts | one.about)}
        kind = {unit.dimension for unit in figure.units}
        return any(
            parts & (other.text.parts | other.about) > own
            and other not in cited
            and figure not in TermIndex(other.text)
            and any(
                {u.dimension for u in each.units} == kind for each in other.text.quantities if each.written
            )
            for other in self.nearest(parts)
        )

    def support(self, term: Term) -> list[Sentence]:
        given = term in self._asked
        found = (self.sentences[number] for number in self._said.matches(term))
        own = (one for one in found if given or not one.echoes or term not in one.echoes)
        return list(islice(own, _MOST_SUPPORT))

    def unmentioned(self, terms: Sequence[Term]) -> list[Term]:
        """Return the names that no text, title, file name or tool argument mentions, even loosely."""
        terms = [term for term in terms if term not in self._said and term not in self._context]
        known = self._said.prefixes() | self._context.prefixes() if terms else set()

        def named(parts: frozenset[str]) -> bool:
            alone = any(frozenset([part]) in self._names for part in parts)  # as `Obama` for `Barack Obama`
            return alone or all(part[:_PREFIX_LENGTH] in known and part.isalpha() for part in parts)

        return [term for term in terms if not (isinstance(term, Words) and named(term.readings[0]))]


def is_query(call: Call) -> bool:
    return call.evidence is not None and any(_QUERY.match(str(value)) for value in call.args.values())


def _joined(values: Iterable[object]) -> str:
    return " ; ".join(map(str, values))


def _quotes(text: str, observation: str) -> Iterator[str]:
    """The sentences of the evidence, as far as the model saw them."""
    if text in observation:
        for line in text.split("\n"):  # a row stays whole, since its cells say nothing apart
            is_whole = len(line) <= 2 * _LONGEST_QUOTE and is_row(line)
            yield from [line.strip()] if is_whole else sentences(line, _LONGEST_QUOTE)
        return
    low, high = 0, min(len(text), len(observation))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if text[:middle] in observation else (low, middle - 1)
    # Half a number would be another number.
    whole = re.sub(r"[A-Za-z0-9.,]{1,40}$", "", text[:low]) if text[low].strip() else text[:low]
    yield from sentences(whole, _LONGEST_QUOTE) if len(whole) > 10 else ()
    yield from (later for later in sentences(text[low:], _LONGEST_QUOTE)[1:] if later in observation)


def _signature(call: Call) -> str:
    shown = {name: repr(value) for name, value in call.args.items()}
    arguments = (f"{name}={text if len(text) <= 120 else text[:119] + '…'}" for name, text in shown.items())
    return f"{call.tool}({', '.join(arguments)})"


def cite(
    terms: list[Term], support: Mapping[Term, list[Sentence]], near: set[str], observed: Observed
) -> list[Sentence]:
    """Choose a few observed sentences that hold every term, preferring those with most `near` words."""
    chosen: list[Sentence] = []
    while terms:
        held = {one: TermIndex(one.text) for one in sorted(support[terms[0]], key=lambda one: one.number)}
        scores = {
            one: 3 * sum(term in index for term in terms[:_MOST_COMPARED]) + len(near & one.text.parts)
            for one, index in held.items()
        }
        chosen.append(best := max(scores, key=lambda one: (one.as_asked, scores[one], one.citation.step > 0)))
        terms = [term for term in terms[1:] if term not in held[best]]
    for cited in chosen:  # it grows, so the inputs of inputs are traced too
        chosen += [one for one in observed.inputs.get(cited.citation.step, ()) if one not in chosen]
    return sorted(chosen, key=lambda one: one.number)
