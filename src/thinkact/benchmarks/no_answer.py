"""Answers which say that there is none, from the agent or in a user's own file."""

import re

from thinkact.grounding.not_found import reports_nothing_found
from thinkact.language.sentences import sentences

# What people write in the answer column of a question that their documents do not answer.
_MARKER = re.compile(
    r"\W*(?:unanswerable|unknown|n/a|no[ _-]?answer|(?:can ?not|can't) be (?:answered|determined)"
    r"|not[ _-](?:found|answerable|stated|specified|mentioned|covered)"
    r"|not in (?:the )?(?:docs|documents?|documentation|sources?|context|handbook|manual))\W*",
    re.IGNORECASE,
)
# To such a question, "Not Found" is an answer like any other.
_OF_MESSAGES = re.compile(
    r"\b(?:errors?|messages?|status|404|mean|means|stand for|title|called)\b", re.IGNORECASE
)
_CLAUSE_END = re.compile(r"; |,? (?:but|although|though|however),? |(?<=^no), |(?<=^yes), ", re.IGNORECASE)


def _clauses(answer: str) -> list[str]:
    return [
        clause for sentence in sentences(answer, len(answer) + 1) for clause in _CLAUSE_END.split(sentence)
    ]


def _admits(clause: str) -> bool:
    return reports_nothing_found(clause) or bool(_MARKER.fullmatch(clause))


def says_not_found(answer: str) -> bool:
    return any(map(_admits, _clauses(answer)[:1]))


def expects_not_found(gold: str, question: str) -> bool:
    return says_not_found(gold) and not _OF_MESSAGES.search(question)


def asserted(answer: str) -> str:
    """Less what it says that it could not find, which often repeats the words of the right answer."""
    clauses = _clauses(answer)
    kept = [clause for clause in clauses if not _admits(clause)]
    return answer if kept == clauses else "; ".join(kept)
