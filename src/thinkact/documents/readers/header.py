"""Which row of a table, if any, names its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from thinkact.documents.readers.cells import Row
from thinkact.language.words import fold

SAMPLE = 60  # rows
_DEEPEST = 30  # rows above a header

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_UNIT = r"(?:[$€£¥₹₽₩%]|[A-Z]{3}|R\$|US\$|kr\.?|zł|Kč)"
_KINDS = re.compile(
    r"(?P<year>(?:19|20)\d\d)"
    r"|(?P<date>\d{4}[-/]\d\d|\d{4}[-/.]\d\d?[-/.]\d\d?(?:[ T].*)?|\d\d?([-/.])\d\d?\3\d{2,4}(?: .*)?"
    rf"|\d+:\d\d(?::\d\d)?|(?i:(?:\d\d?\.?[ -])?{_MONTH}[ -](?:\d\d?,? )?\d{{2,4}}))"
    rf"|(?P<number>[-+−(]?(?:{_UNIT} ?)?[-−]?[.,]?\d[\d.,'’ ]*(?:[eE][-+]?\d+)?(?: ?{_UNIT})?\)?"
    r"|(?i:true|false))"
    r"|(?P<blank>|[-–—?.]+|#\w[\w/]*[!?]?(?<!\d)|(?i:n/?a|n\.a\.|nan|null|none|tb[acd]|unknown))"
)
# Words that name columns far more often than they fill them, without accents.
_NAMES = frozenset(
    fold(
        """account action address age amount answer area assignee attribute author balance brand category
        city class client code color colour column comment company contact cost count country customer
        date deadline definition department description details due email e-mail employee end example
        feature field firstname gender group id item key kind label language lastname location meaning
        model month name no note number option owner parameter person phone position price priority
        product project qty quantity question rank rate reference region result role salary score section
        setting sku source start state status step subject supplier surname task team term time title
        topic total type unit url user username value vendor version year
        budget fee height hour income plan profit revenue sale size stock tax weight
        abteilung adresse antwort anzahl
        artikel beschreibung betrag bezeichnung datum frage kategorie kunde land menge nachname nr nummer
        ort preis produkt rolle stadt telefon typ vorname wert catégorie montant nom pays poste prénom
        prix produit quantité réponse téléphone titre ville apellido cantidad cargo categoría ciudad
        cliente descripción estado fecha nombre país precio pregunta producto respuesta tipo cidade nome
        preço produto città cognome prezzo ruolo naam plaats prijs namn navn imię nazwa nazwisko miasto
        cena имя фамилия название наименование город дата цена сумма должность отдел количество адрес
        описание
        名前 氏名 名称 姓名 城市 住所 地址 部署 部门 日付 日期 価格 价格 数量 金額
        金额 이름 부서 주소 가격 날짜"""
    ).split()
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W\d_]+")


def kind_of(text: str) -> str:
    """Classify a cell as `year`, `date`, `number`, `blank` or `text`."""
    found = _KINDS.fullmatch(text) if len(text) < 40 else None
    return (found and found.lastgroup) or "text"


def filled(row: Row) -> int:
    return len(row.texts) - row.texts.count("")


def header_place(rows: Sequence[Row]) -> int | None:
    """Return the place of the row just above the data. In doubt a row is data, lest labels be wrong."""
    rows = rows[:SAMPLE]
    widths = Counter(map(filled, rows))
    usual = max(widths, key=lambda width: (widths[width] if width > 1 else 0, width), default=0)
    best, best_merit, data_rows = None, (0.0, 0), 0
    for place, row in enumerate(rows[: min(_DEEPEST, len(rows) - 1)]):
        is_wide = 3 * filled(row) > 2 * usual or (filled(row) >= max(2, usual - 2) and not row.texts[0])
        if not (is_wide or (not row.texts[0] and filled(row) == usual - 1)):
            continue
        if usual > 1 and row.texts[0].startswith("# "):
            continue
        merit = _merit(row, rows[place + 1 :])
        # A later row wins a tie if values follow it at once: the one before it was a title.
        if merit[0] > 0 and (merit > best_merit if data_rows or not merit[1] else merit >= best_merit):
            if not data_rows or merit[0] >= 1.5 + data_rows / 2:
                best, best_merit = place, merit
        elif best is not None or (data_rows := data_rows + 1) > 3:
            break
    while (
        best is not None and best + 2 < len(rows) and _goes_on(rows[best], rows[best + 1], rows[best + 2 :])
    ):
        best += 1
    return best


def _goes_on(header: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether a row with no label of its own gives the units, or the parts, of the columns above it."""
    labelled = all(other.texts[0] for other in below[:5])
    if row.number - header.number > 1 or row.texts[0] not in ("", header.texts[0]) or not labelled:
        return False
    return row.texts != header.texts and _merit(row, below)[1] > 0


def starts_table(row: Row, below: Sequence[Row], before: Sequence[Row]) -> bool:
    """Return whether a header after a gap is another table's, and not a row of the one before."""
    kinds = _column_kinds(before, len(row.texts))
    clashes = [
        kind_of(text) == "text" for text, kind in zip(row.texts, kinds, strict=True) if _is_value(kind)
    ]
    changed = [_is_value(kind) for kind in _column_kinds(below, len(kinds))] != list(map(_is_value, kinds))
    named = share_of_names(row)
    return named > 0.5 or (changed and bool(below)) or (all(clashes) and len(clashes) + (named > 0) > 1)


def share_of_names(row: Row) -> float:
    texts = [text for text in row.texts if text]
    return sum(map(_is_name, texts)) / len(texts)


def _is_name(text: str) -> bool:
    words = [fold(word) for word in _WORD.findall(text.partition("(")[0])] if len(text) < 40 else []
    ends = (words[-1], words[-1].removesuffix("s"), "".join(words)) if 0 < len(words) < 4 else ()
    return not _NAMES.isdisjoint(ends) and not re.search(r"@|\d", text)


def _is_value(kind: str) -> bool:
    return kind in ("year", "date", "number")


def _column_kinds(rows: Sequence[Row], width: int) -> list[str]:
    counts: list[Counter[str]] = [Counter() for _ in range(width)]
    for row in rows[:SAMPLE]:
        for count, text in zip(counts, row.texts, strict=False):
            if text and (kind := kind_of(text)) != "blank":
                count[kind] += 1
    return [
        "blank"
        if not count
        else "text"
        if 2 * count["text"] > count.total()
        else max(("number", "date", "year"), key=count.__getitem__)
        for count in counts
    ]


def _merit(row: Row, below: Sequence[Row]) -> tuple[float, int]:
    """How much the row looks like a header, and how many columns of values it names."""
    own, kinds = [kind_of(text) for text in row.texts], _column_kinds(below, len(row.texts))
    numbers = [int(text) for text in row.texts if text.isdecimal() and len(text) < 5]
    counts_up = len(numbers) > 2 and all(later - earlier == 1 for earlier, later in pairwise(numbers))
    counts_up = counts_up and (row.texts[0] in ("", "0") or _is_name(row.texts[0]))
    marked = row.marked and not all(other.marked for other in below[:5])
    named = share_of_names(row)
    valued, signs = 0, 0.0
    for at, (text, mine, theirs) in enumerate(zip(row.texts, own, kinds, strict=True)):
        if _is_value(mine):
            is_period = mine != "number" and mine != theirs and (own.count(mine) > 1 or named > 0)
            if not (is_period or marked or (counts_up and text.isdecimal())):
                return 0, 0
            valued += _is_value(theirs)
        elif mine == "text":
            column = [other.texts[at] for other in below if at < len(other.texts) and other.texts[at]]
            column = [other for other in column if other != text or not named]  # the header may be repeated
            valued += _is_value(theirs) and text not in column
            signs += _stands_out(text, column) if theirs == "text" else 0
    if len(row.texts) == 2 and not marked and not _is_name(row.texts[1]) and _are_labels(below):
        return 0, 0  # a form: names beside their values
    if filled(row) == 1 and not valued:
        return 2 * named, 0  # a list, or prose under its title
    if valued or marked:
        return 1 + marked + 2 * named, valued
    merit = 2 * named + signs / filled(row)
    return (merit if merit >= 0.5 else 0), 0


def _are_labels(rows: Sequence[Row]) -> bool:
    firsts = [row.texts[0] for row in rows if "total" not in row.texts[0].lower()]
    return 2 * sum(text.endswith(":") or _is_name(text) for text in firsts) >= max(len(firsts), 1)


def _stands_out(text: str, column: list[str]) -> float:
    """From -1 for one more value of this column, to 1 for a text that is unlike them all."""
    if text in column:
        return -1
    if len(column) < 2:
        return 0
    shapes = Counter(map(_shape, column))
    if _shape(text) not in shapes and max(shapes.values()) >= 0.8 * len(column):
        return 1
    if len(column) > 4 and (2 * len(set(column)) <= len(column) or 2 * len(text) < min(map(len, column))):
        return 1
    return -1 if any(_shape(text)[:2]) else 0


def _shape(text: str) -> tuple[bool, bool, bool, bool]:
    return "@" in text or "://" in text, any(map(str.isdigit, text)), text[0].islower(), text.isupper()
