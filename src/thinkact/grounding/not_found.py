"""The ways in which a model says that it found no answer."""

import re

NOT_FOUND = "I could not find it in the documents."

_NOT_FOUND_PHRASE = re.compile(
    r"\b(?:I|we)(?: \w+)?(?: not|n['’]t| cannot| unable to|['’]m unable to) (?:\w+ ){0,3}?"
    r"(?:find|know|determine|answer|tell|locate|say|information)\b"
    r"|\b(?:documents?|documentation|sources?|pages?|passages?|results?|notes|text|context|observations?|search"
    r"|handbook|manual|files?)(?: \w+)? (?:do|does|did)(?: not|n['’]t) (?:\w+ly )?"
    r"(?:say|mention|hold|contain|state|specify|give|provide|include|have|show|list|cover|address)\b"
    r"|\bnot enough info|\bno (?:\w+ )?(?:information|mention|answer)\b(?! (?:is|was|will be) \w+ed\b)"
    r"|\b(?:could|can) ?(?:not|n['’]t) find\b(?<!you cannot find)"
    r"|\bnone of the (?:documents|passages|sources)\b|\bno (?:document|passage|source) (?:say|mention|give)"
    r"|\b(?:is|are|was|were)(?: not|n['’]t) (?:\w+ly )?(?:mentioned|specified|stated"
    r"|(?:found|given|provided|available|listed) in the (?:\w+ )?"
    r"(?:doc|source|page|passage|note|context|data))"
    r"|^\W*(?:unknown|n/a)\W*$|^\W*not found(?:\W*$| in the )|\bcould not be found"
    r"|找不到|没有找到|未找到|不知道|[没未]有?提[到及]|見つかりません|[わ分]かりません"
    r"|記載(?:され|があり)?(?:てい)?ません|찾을 수 없"
    r"|\bkeine (?:Angaben?|Informationen?)\b|\bnicht (?:finden|gefunden|angegeben|erwähnt)\b"
    r"|\bpas (?:pu )?trouv|\baucune information\b|\bno (?:he|pude) (?:podido )?encontra|\bno hay información"
    r"|не (?:удалось найти|наш[её]л|найден|указан|упомина)|нет информации",
    re.IGNORECASE,
)


def reports_nothing_found(sentence: str) -> bool:
    return bool(_NOT_FOUND_PHRASE.search(sentence))
