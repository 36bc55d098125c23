"""The sentences that a run observed, indexed so that the cost of a claim does not grow with their number."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice

from thinkact.core.steps import Call, Citation, Evidence
from thinkact.grounding.claims import Claim, Text, Words
from thinkact.language.sentences import sentences

_LONGEST_QUOTE = 400
_MOST_SUPPORT = 30  # sentences weighed for one claim
_PREFIX_LENGTH = 5  # letters; `Canadian` is about Canada
_MOST_CITATIONS = 8
_MOST_COMPARED = 50  # claims, in choosing between sentences


class ClaimIndex:
    """Which of some numbered texts hold a claim."""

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

    def matches(self, claim: Claim) -> Iterator[int]:
        if isinstance(claim, Words):
            for reading in claim.readings:
                fewest, *others = sorted((self._parts.get(part, set()) for part in reading), key=len)
                yield from (number for number in fewest if all(number in other for other in others))
            return
        for measure, low, high in claim.ranges():
            amounts = self._amounts[measure]
            if measure in self._unsorted:
                amounts.sort()
                self._unsorted.remove(measure)
            at = bisect_left(amounts, (low, -1))
            while at < len(amounts) and amounts[at][0] <= high:
                yield amounts[at][1]
                at += 1

    def __contains__(self, claim: Claim) -> bool:
        return next(self.matches(claim), None) is not None

    def prefixes(self) -> set[str]:
        return {part[:_PREFIX_LENGTH] for part in self._parts}


@dataclass(frozen=True, eq=False)
class Sentence:
    number: int
    citation: Citation
    text: Text
    echoes: ClaimIndex | None  # the arguments of an ordinary tool, which may only be repeating them


class Observed:
    def __init__(self, asked: ClaimIndex) -> None:
        self.sentences: list[Sentence] = []
        self.inputs: dict[int, list[Sentence]] = {}  # of the calculations at each step
        self._asked = asked
        self._said, self._context = ClaimIndex(), ClaimIndex()
        self._names: set[frozenset[str]] = set()
        self._read: dict[str, Text] = {}

    def add(self, step: int, call: Call) -> None:
        observation, evidence, arguments = call.observation or "", call.evidence, None
        if evidence is None:
            evidence, arguments = (Evidence(_signature(call), observation),), _arguments(call)
            self._context.add(0, arguments)
        echoes = ClaimIndex(arguments) if arguments else None
        for part in evidence:
            self._context.add(0, about := Text(f"{part.about} ; {part.source}" if not arguments else ""))
            self._names.update(name.readings[0] for name in about.names)
            for quote in dict.fromkeys(_quotes(part.text, observation)):
                text = self._read.get(quote) or self._read.setdefault(quote, Text(quote))
                self._said.add(len(self.sentences), text)
                self._names.update(name.readings[0] for name in text.names)
                self.sentences.append(
                    Sentence(len(self.sentences), Citation(step, part.source, quote), text, echoes)
                )

    def support(self, claim: Claim) -> list[Sentence]:
        given = claim in self._asked
        found = (self.sentences[number] for number in self._said.matches(claim))
        own = (one for one in found if given or not one.echoes or claim not in one.echoes)
        return list(islice(own, _MOST_SUPPORT))

    def unmentioned(self, claims: list[Claim]) -> list[Claim]:
        """Return the names that no text, title, file name or tool argument mentions, even loosely."""
        claims = [claim for claim in claims if claim not in self._said and claim not in self._context]
        known = self._said.prefixes() | self._context.prefixes() if claims else set()

        def named(parts: frozenset[str]) -> bool:
            alone = any(frozenset([part]) in self._names for part in parts)  # as `Obama` for `Barack Obama`
            return alone or all(part[:_PREFIX_LENGTH] in known and part.isalpha() for part in parts)

        return [claim for claim in claims if not (isinstance(claim, Words) and named(claim.readings[0]))]


def _arguments(call: Call) -> Text:
    return Text(" ; ".join(map(str, call.args.values())))


def _quotes(text: str, observation: str) -> Iterator[str]:
    """The sentences of the evidence, as far as the model saw them."""
    if text in observation:
        yield from sentences(text, _LONGEST_QUOTE)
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
    claims: list[Claim], support: Mapping[Claim, list[Sentence]], nearby: Sequence[Claim], observed: Observed
) -> tuple[Citation, ...]:
    """Choose a few observed sentences that hold every claim, preferring those with most `nearby` words."""
    near = {part for word in nearby if isinstance(word, Words) for part in word.readings[0]}
    chosen: list[Sentence] = []
    while claims and len(chosen) < _MOST_CITATIONS:
        held = {one: ClaimIndex(one.text) for one in sorted(support[claims[0]], key=lambda one: one.number)}
        scores = {
            one: 3 * sum(claim in index for claim in claims[:_MOST_COMPARED]) + len(near & one.text.parts)
            for one, index in held.items()
        }
        chosen.append(best := max(scores, key=scores.__getitem__))
        claims = [claim for claim in claims[1:] if claim not in held[best]]
    for cited in chosen:  # it grows, so the inputs of inputs are traced too
        chosen += [one for one in observed.inputs.get(cited.citation.step, ()) if one not in chosen]
    in_order = sorted(chosen[:_MOST_CITATIONS], key=lambda one: one.number)
    return tuple(dict.fromkeys(one.citation for one in in_order))
