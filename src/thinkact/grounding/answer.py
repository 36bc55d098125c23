"""What a sentence of an answer claims, beyond what its question already said."""

import re

from thinkact.grounding.quantities import Quantity
from thinkact.grounding.question import Question, without_unit
from thinkact.grounding.terms import Term, Text, Words
from thinkact.language import fever
from thinkact.language.words import STOP_WORDS

_YES_OR_NO = re.compile(
    rf"\W*(?:(?:yes|true|{fever.SUPPORTS}|(?P<no>no|false|{fever.REFUTES}))\s*(?:$|[,.!;:–—-])"
    r"|(?:是的?|不是|はい|いいえ|네|예|아니[요오])\b)",
    re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"(?m)(?:^[ \t]*|(?<=[.:] ))\d{1,2}[.)] (?=[^\W\d]|\*)")
_PASSAGE_NUMBER = re.compile(r"(?<![\w\])])\[\d\]|\b[Pp]assages? \d\b(?:(?:,| and|, and) \d\b)*")
_RULED_OUT = re.compile(r"\b(?:not|than|instead of) (?:an? |the )?[^\s,.;]+(?: [A-Z][^\s,.;]*)*")
_OPEN_QUESTION = re.compile(r"\b(?:what|who|where|which|why|how(?! many| much))\b", re.IGNORECASE)
# After a word that opens a sentence, these show it to be a verb.
_AFTER_A_VERB = re.compile("the|an?|your|it|them|to|down|up|on|for|with|into|out")
_NUMBERED = re.compile(r"(?<![^\W\d_])([^\W\d_]{3,30}):? #?(\d{1,20}(?:[.,-]\d{1,20})*)")
_NEGATION = re.compile(r"(?<!,) not\b|n['’]t\b|\b(?:cannot|nicht|keine?|pas|не)\b|没|ません", re.IGNORECASE)


def numbered_things(text: str) -> set[tuple[str, str]]:
    """Return each word with the number that follows it, as in `Box 23`."""
    return {pair for pair in _NUMBERED.findall(text.casefold()) if pair[0] not in STOP_WORDS}


def has_negation(text: str) -> bool:
    """A rough test for where no entailment model can be used. It never withholds an answer."""
    return bool(_NEGATION.search(text))


class Answer:
    def __init__(self, written: str, question: Question) -> None:
        self.written, self._question = written, question
        opening = _YES_OR_NO.match(written)
        self.is_yes_or_no = bool(opening)
        self.without_opening = rest = written[opening.end() :].strip() if opening else written
        self.text = text = Text(_PASSAGE_NUMBER.sub("", _LIST_NUMBER.sub("", rest)))
        verbs = dict.fromkeys(name for name in text.openers if self._is_plain_word(name))
        stated = [term for term in dict.fromkeys(text.stated) if term not in verbs]
        # The figures and names that it adds, and its other new words.
        self.added = [term for term in stated if not self._repeats(term)]
        self.words: list[Term] = [w for w in dict.fromkeys([*text.words, *verbs]) if w not in question.terms]
        # What it takes from the question, and must still be supported.
        self.chosen = self._chosen(denies=bool(opening and opening["no"]))

    def _chosen(self, *, denies: bool) -> list[Term]:
        options = self._question.options
        if self.added and not options:
            return []
        kept = Text(_RULED_OUT.sub(" ", self.written))
        chosen = [term for term in (*kept.stated, *kept.words) if without_unit(term) in options]
        # In `Do I get 30 days?` the number is the point. In `What do I do after 30 days?` it is not.
        irrelevant = self.words and _OPEN_QUESTION.search(self._question.written)
        if not denies and not irrelevant and not any(isinstance(c, Quantity) for c in self.added):
            chosen += filter(self._repeats, kept.figures)
        return list(dict.fromkeys(chosen))

    def _is_plain_word(self, opener: Words) -> bool:
        """Whether its capital only marks the start of a sentence."""
        following = self.text.openers[opener]
        inflected = following and opener.written.endswith(("ing", "ly")) and len(opener.written) > 6
        in_prose = following not in ("", "s") and not self._question.asks_for_a_name
        return bool(
            inflected or in_prose or (_AFTER_A_VERB.fullmatch(following) and len(self.text.words) > 1)
        )

    def _repeats(self, term: Term) -> bool:
        question = self._question
        return term in question.terms and (
            not isinstance(term, Quantity) or without_unit(term) in question.figures
        )
