"""The conditions by which runs are listed."""

from thinkact.store.protocol import ANYONE, Whose
from thinkact.store.sql.rows import escaped, search_terms

Filters = dict[str, list[object]]  # each test, and the values in it
_SEARCHED = "asked || ' ' || lower(id) || ' ' || answer"
_MOST_WORDS = 50  # of a search
_VERDICTS = {"not_found": '"not_found":true', "withheld": '"withheld":true'}  # as a summary holds them
_IS_LAST_TURN = "NOT EXISTS (SELECT 1 FROM runs AS later WHERE later.follows = runs.id)"
_IS_LAST_TO_MATCH = """
id NOT IN (
    WITH RECURSIVE earlier (run) AS (
        SELECT follows FROM runs WHERE follows IS NOT NULL AND {}
        UNION SELECT follows FROM earlier JOIN runs ON id = run WHERE follows IS NOT NULL
    )
    SELECT run FROM earlier
)
"""


def holding(search: str, verdict: str | None, position_of: str) -> Filters:
    """Return the tests on a run's text. `position_of` is the database's name for that function."""
    filters: Filters = {}
    if words := search_terms(search)[:_MOST_WORDS]:
        filters[" AND ".join([f"{position_of}({_SEARCHED}, ?) > 0"] * len(words))] = [*words]
    for name, mark in _VERDICTS.items() if verdict is not None else ():
        filters[f"{position_of}(summary, '{mark}') {'>' if name == verdict else '='} 0"] = []
    return filters


def last_turns_among(filters: Filters) -> Filters:
    tests, values = where(filters)
    return filters | {_IS_LAST_TO_MATCH.format(tests) if filters else _IS_LAST_TURN: values}


def belonging(owner: Whose, session: str | None) -> Filters:
    filters: Filters = {} if session is None else {"session = ?": [escaped(session)]}
    if owner is ANYONE:
        return filters
    return filters | ({"owner IS NULL": []} if owner is None else {"owner = ?": [escaped(owner)]})


def where(filters: Filters) -> tuple[str, list[object]]:
    return " AND ".join(filters) or "TRUE", [value for values in filters.values() for value in values]
