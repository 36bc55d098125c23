"""A model writes a question from passages of a library, and it is kept only if they bear it out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from thinkact.benchmarks.answer_match import expects_not_found, holds, overlap
from thinkact.core.model import Model
from thinkact.core.threads import in_thread
from thinkact.documents import Library
from thinkact.documents.pages import Piece
from thinkact.evaluation.prompted import ask
from thinkact.grounding.terms import Text
from thinkact.language.answers import words
from thinkact.language.sentences import sentences
from thinkact.language.words import UNSPACED, fold, keywords

_FIELD = re.compile(r"^[#*\- ]*(Description|Question|Answer)\**:[* ]*(.+)", re.MULTILINE)
_OF_THE_PASSAGE = re.compile(r"\b(?:the|this|first|second) passage\b", re.IGNORECASE)  # the agent sees none
_LONGEST_ANSWER = 12  # words
_MOST_MENTIONS = 5  # a name that more passages hold says little about either
_SEARCHED = 4  # passages, for an answer to a question that should have none


@dataclass(frozen=True)
class Written:
    question: str
    answer: str
    type: str
    source: str = ""
    quote: str = ""


@dataclass(frozen=True)
class QuestionWriter:
    model: Model
    library: Library
    _facts: dict[Piece, Written | None] = field(default_factory=dict)  # the model would write the same again

    async def fact(self, piece: Piece) -> Written | None:
        if piece not in self._facts:
            question, answer = await self._written("fact", [piece])
            written = Written(question, answer, "one fact", piece.source, _quote(piece, answer))
            self._facts[piece] = written if await self._is_borne_out(question, answer, [piece]) else None
        return self._facts[piece]

    async def two_steps(self, piece: Piece, other: Piece) -> Written | None:
        """Follow a name to a second passage. Failing that, ask for a fact from here and one from `other`."""
        if bridge := await in_thread(self._bridge, piece):
            name, second = bridge
            question, answer = await self._written("bridge", [piece, second], name=name)
            needs_both = not (
                _holds(question, name) or _holds(piece.in_context, answer) or _holds(name, answer)
            )
            if needs_both and await self._is_borne_out(question, answer, [piece, second]):
                quotes = f"{_quote(piece, name)} … {_quote(second, answer)}"
                return Written(question, answer, "two steps", f"{piece.source}; {second.source}", quotes)
        if other.source == piece.source or not (
            (one := await self.fact(piece)) and (two := await self.fact(other))
        ):
            return None
        if one.answer == two.answer:
            return None
        sources, quotes = f"{one.source}; {two.source}", f"{one.quote} … {two.quote}"
        return Written(
            f"{one.question} {two.question}", f"{one.answer}; {two.answer}", "two facts", sources, quotes
        )

    async def unanswerable(self, piece: Piece) -> Written | None:
        question, _ = await self._written("gap", [piece])
        if not question or not expects_not_found("not found", question):  # to some, that is an answer
            return None
        # A small model often asks what the passage says, in its very words, and then fails to read it.
        if 4 * len((asked := keywords(question)) - keywords(piece.in_context)) < len(asked):
            return None
        hits = await in_thread(self.library.search, question, _SEARCHED)
        found = [Piece(hit.title, (), hit.source, hit.text, hit.corpus, hit.key) for hit in hits]
        passages = found if any(piece.text in one.text for one in found) else [piece, *found]
        is_open = expects_not_found(await self._read(question, passages), "")
        return Written(question, "not found", "not found") if is_open else None

    async def _written(self, prompt: str, pieces: Sequence[Piece], **values: str) -> tuple[str, str]:
        reply = await ask(self.model, prompt, passages=_passages(pieces), **values)
        fields = {name: text.strip().removesuffix(".") for name, text in reversed(_FIELD.findall(reply))}
        question = fields.get("Question", "")
        if name := values.get("name"):
            question = _described(question, name, fields.get("Description", name))
        if not question or _OF_THE_PASSAGE.search(question):
            return "", ""
        return question, fields.get("Answer", "")

    async def _is_borne_out(self, question: str, answer: str, pieces: Sequence[Piece]) -> bool:
        """The answer stands in the last passage, and a reader who is not told it gives the same one."""
        is_short = 0 < len(words(answer)) <= _LONGEST_ANSWER
        if not (is_short and _holds(pieces[-1].text, answer)) or _holds(question, answer):
            return False
        read = await self._read(question, pieces)
        return _holds(read, answer) or (_holds(answer, read) and overlap(words(read), words(answer)) >= 0.5)

    async def _read(self, question: str, pieces: Sequence[Piece]) -> str:
        return await ask(self.model, "reader", passages=_passages(pieces), question=question)

    def _bridge(self, piece: Piece) -> tuple[str, Piece] | None:
        text, corpora = Text(piece.text), self.library.corpora()
        for name in dict.fromkeys(one.written for one in text.names if one not in text.openers):
            hits = (one for some in corpora.pieces(name, _MOST_MENTIONS + 1) for one in some)
            found = [one for one in hits if _mention(name, one.text)]
            others = [one for one in found if one.source != piece.source]
            if others and len(found) <= _MOST_MENTIONS:
                return name, others[0]
        return None


def _passages(pieces: Sequence[Piece]) -> str:
    return "\n\n".join(f"Passage from {piece.trail}:\n{piece.text}" for piece in pieces)


def _mention(name: str, text: str) -> re.Match[str] | None:
    """The name as a whole word, with its article."""
    letter = rf"[^\W{UNSPACED}]"
    return re.search(rf"(?<!{letter})(?:[Tt]he )?{re.escape(name)}(?!{letter})", text)


def _described(question: str, name: str, description: str) -> str:
    found = _mention(name, question)
    return question[: found.start()] + description + question[found.end() :] if found else ""


def _holds(text: str, part: str) -> bool:
    if re.search(f"[{UNSPACED}]", part):
        return fold(part) in fold(text)
    return holds(words(text), words(part))


def _quote(piece: Piece, answer: str) -> str:
    return next((one for one in sentences(piece.text) if _holds(one, answer)), piece.text)
