"""What one page of a PDF draws: its words, its lines, and what was filled into its form."""

import ctypes
import math
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Any

from pypdfium2 import PdfMatrix, raw

from thinkact.documents import limits
from thinkact.documents.readers.printed.pages import Drawing
from thinkact.documents.readers.printed.spans import Rule, Word
from thinkact.documents.readers.symbol_fonts import in_font

# pdfium gives a hyphen at a line's end as one of these.
_SPELLINGS = {0x02: "-", 0xFFFE: "-", 0xAD: "-"} | {
    code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)
}
_UNREADABLE = re.compile("[\x00-\x1f\ue000-\uf8ff\ufffd\uffff]")  # private ones are mostly bullets
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_BOLD = re.compile(rb"bold|black|heavy|demi|cmbx", re.IGNORECASE)
_COMMENTS = (raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_STRIKEOUT, raw.FPDF_ANNOT_CARET)
_THIN = 2.5  # points
_MOST_OBJECTS = 50_000
_MOST_CHARACTERS = 1_000_000

Turn = Callable[[float, float], tuple[float, float]]


def drawing_of(page: Any, form: Any) -> Drawing:
    text = page.get_textpage()
    limits.check_count(text.count_chars(), _MOST_CHARACTERS, "characters on one page")
    quarter = _usual_direction(text)
    turn, height = _upright(page, quarter)
    drawing = Drawing(height)
    _add_words(text, quarter, turn, drawing)
    plain = " ".join(word.text for word in drawing.words)
    stacked = sum(len(a.text) == 1 and abs(a.left - b.left) < 1 for a, b in pairwise(drawing.words))
    if 5 * len(_RIGHT_TO_LEFT.findall(plain)) > len(plain) or 2 * stacked > max(len(drawing.words), 20):
        # pdfium knows the order of scripts that run leftwards or down.
        drawing.words, drawing.loose = [], list(filter(None, map(_spelt, text.get_text_range().splitlines())))
    _add_rules(page, turn, drawing)
    _mark_struck(drawing)
    for box, label, value in _entries(page, form):
        _add_entry(_turned(turn, *box), label, value, drawing)
    drawing.loose += _comments(page)
    return drawing


def _spelt(text: str) -> str:
    paired = text.translate(_SPELLINGS).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", _UNREADABLE.sub("", paired)).strip()


def _direction(matrix: Any) -> float:
    """In quarter turns."""
    return math.atan2(matrix.b, matrix.a) / (math.pi / 2)


def _usual_direction(text: Any) -> int:
    matrix, count, quarters = raw.FS_MATRIX(), text.count_chars(), Counter([0])
    for at in range(0, count, 1 + count // 50):
        if raw.FPDFText_GetUnicode(text, at) > 32 and raw.FPDFText_GetMatrix(text, at, matrix):
            quarters[round(_direction(matrix)) % 4] += 2
    return quarters.most_common(1)[0][0]


def _upright(page: Any, quarter: int) -> tuple[Turn, float]:
    """From the page's coordinates to those in which its text runs rightwards, and the height in these."""
    left, bottom, right, top = page.get_bbox()
    turns: list[Turn] = [
        lambda x, y: (x - left, top - y),
        lambda x, y: (y - bottom, x - left),
        lambda x, y: (right - x, y - bottom),
        lambda x, y: (top - y, right - x),
    ]
    return turns[quarter], right - left if quarter % 2 else top - bottom


def _turned(turn: Turn, x0: float, y0: float, x1: float, y1: float) -> tuple[float, float, float, float]:
    """Left, top, right and bottom."""
    (x0, y0), (x1, y1) = turn(x0, y0), turn(x1, y1)
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _add_words(text: Any, quarter: int, turn: Turn, drawing: Drawing) -> None:
    handle, box, matrix = text.raw, raw.FS_RECTF(), raw.FS_MATRIX()
    x, y, font = ctypes.c_double(), ctypes.c_double(), ctypes.create_string_buffer(128)
    words, askew = drawing.words, list[str]()
    gap, height = " ", 0.0  # the white space since the last letter, and that letter's height
    for at in range(text.count_chars()):
        letter = chr(min(raw.FPDFText_GetUnicode(handle, at), 0x10FFFF))
        if letter.isspace():
            gap += letter
            continue
        if "\uf020" <= letter <= "\uf0ff":
            raw.FPDFText_GetFontInfo(handle, at, font, len(font), None)
            letter = in_font(letter, "symbol") if b"symbol" in font.value.lower() else letter
        raw.FPDFText_GetLooseCharBox(handle, at, box)
        raw.FPDFText_GetCharOrigin(handle, at, x, y)
        left, top, right, bottom = _turned(turn, box.left, box.bottom, box.right, box.top)
        base, last = turn(x.value, y.value)[1], words[-1] if words else None
        distance = max(left - last.right, last.left - right) / last.size if last else 1
        is_level = (
            last and abs(base - last.base) < 0.05 * last.size and abs(bottom - top - height) < 0.3 * height
        )
        if last and is_level and not gap and distance < 0.3:
            last.text, last.left, last.right = (
                last.text + letter,
                min(left, last.left),
                max(right, last.right),
            )
            continue
        raw.FPDFText_GetMatrix(handle, at, matrix)
        if abs((_direction(matrix) - quarter + 2) % 4 - 2) > 0.12:
            askew.append(f" {letter}" if gap else letter)
            gap, height = "", 0.0
            continue
        size = abs(raw.FPDFText_GetFontSize(handle, at)) * math.hypot(matrix.c, matrix.d)
        height = bottom - top
        size = (
            size if height / 4 < size < height * 4 else max(height, 1)
        )  # a bitmap font has a scale of its own
        raw.FPDFText_GetFontInfo(handle, at, font, len(font), None)
        # pdfium takes a raised digit for a new line.
        spaced = " " in gap or distance > 0.15 or bool(gap and is_level)
        words.append(Word(letter, left, right, base, size, spaced, bool(_BOLD.search(font.value))))
        gap = ""
    for word in words:
        if not (word.text.isascii() and word.text.isprintable()):
            word.text = _spelt(word.text) or ("•" if "\ue000" <= word.text[0] <= "\uf8ff" else "")
    words[:] = [word for word in words if word.text]
    drawing.loose += filter(None, [_spelt("".join(askew))])


def _add_rules(page: Any, turn: Turn, drawing: Drawing) -> None:
    placings = [PdfMatrix()]  # of the forms around the object
    for shape in islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_FORM]), _MOST_OBJECTS):
        placing = shape.get_matrix().multiply(placings[shape.level])
        if shape.type == raw.FPDF_PAGEOBJ_FORM:
            placings[shape.level + 1 :] = [placing]
            continue
        for left, top, right, bottom in (_turned(turn, *placing.on_rect(*box)) for box in _strokes(shape)):
            if bottom - top < _THIN < right - left:
                drawing.across.append(Rule((top + bottom) / 2, left, right))
            elif right - left < _THIN < bottom - top:
                drawing.down.append(Rule((left + right) / 2, top, bottom))


def _strokes(path: Any) -> Iterator[tuple[float, float, float, float]]:
    """The box of each straight stroke, or of each filled shape: a rule is often a thin rectangle."""
    fill, stroked, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPath_GetDrawMode(path, fill, stroked)
    shapes: list[list[tuple[float, float]]] = []
    for at in range(min(raw.FPDFPath_CountSegments(path), _MOST_OBJECTS)):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        kind = raw.FPDFPathSegment_GetType(segment)
        if kind == raw.FPDF_SEGMENT_BEZIERTO:
            return
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if kind == raw.FPDF_SEGMENT_MOVETO or not shapes:
            shapes.append([])
        shapes[-1].append((x.value, y.value))
    for points in shapes:
        for part in pairwise(points) if stroked.value else [points] if fill.value else []:
            xs, ys = zip(*part, strict=True)
            yield min(xs), min(ys), max(xs), max(ys)


def _mark_struck(drawing: Drawing) -> None:
    """By a line through the middle of some words that ends where they do."""
    rules = sorted(drawing.across)
    crossed: dict[Rule, list[Word]] = {}
    for word in drawing.words if rules else ():
        low, high = (bisect_left(rules, (word.base - share * word.size,)) for share in (0.48, 0.17))
        for rule in rules[low : min(high, low + 50)]:
            if min(rule.end, word.right) - max(rule.start, word.left) > 0.35 * word.size:
                crossed.setdefault(rule, []).append(word)
    tails: dict[int, Word] = {}
    for rule, words in crossed.items():
        first, last = min(words, key=lambda word: word.left), max(words, key=lambda word: word.right)
        if -first.size < rule.start - first.left < 0.4 * first.size and rule.end < last.right + last.size:
            for word in words:
                word.struck = True
            kept = round(len(last.text) * (rule.end - last.left) / (last.right - last.left))
            if last.text[kept:] and last.text[:kept]:
                tail = Word(last.text[kept:], rule.end, last.right, last.base, last.size, spaced=False)
                tails[id(last)], last.text, last.right = tail, last.text[:kept], rule.end
    if tails:
        drawing.words = [part for word in drawing.words for part in (word, tails.get(id(word))) if part]


def _comments(page: Any) -> Iterator[str]:
    for at in range(min(raw.FPDFPage_GetAnnotCount(page), _MOST_OBJECTS // 10)):
        note = raw.FPDFPage_GetAnnot(page, at)
        is_comment = raw.FPDFAnnot_GetSubtype(note) in _COMMENTS
        text = _string(raw.FPDFAnnot_GetStringValue, note, b"Contents") if is_comment else ""
        raw.FPDFPage_CloseAnnot(note)
        if text:
            yield f"Comment: {text}"


def _entries(page: Any, form: Any) -> Iterator[tuple[tuple[float, float, float, float], str, str]]:
    """The box, name and value of each filled field, and of each text that was typed onto the page."""
    for at in range(min(raw.FPDFPage_GetAnnotCount(page), _MOST_OBJECTS // 10)):
        note, box = raw.FPDFPage_GetAnnot(page, at), raw.FS_RECTF()
        kind, label, value = raw.FPDFAnnot_GetSubtype(note), "", ""
        if kind == raw.FPDF_ANNOT_FREETEXT:
            value = _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        elif kind == raw.FPDF_ANNOT_WIDGET and form:
            label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, note)
            label = label or re.sub(r".*\.|\[\d+\]", "", _string(raw.FPDFAnnot_GetFormFieldName, form, note))
            value = _field_value(form, note)
        is_hidden = raw.FPDFAnnot_GetFlags(note) & raw.FPDF_ANNOT_FLAG_HIDDEN
        raw.FPDFAnnot_GetRect(note, box)
        raw.FPDFPage_CloseAnnot(note)
        if value and not is_hidden:
            yield (box.left, box.bottom, box.right, box.top), label, value


def _field_value(form: Any, note: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, note)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return "☒" if raw.FPDFAnnot_IsChecked(form, note) else "☐"
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        options = range(min(raw.FPDFAnnot_GetOptionCount(form, note), 1000))
        if chosen := [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, note, at)]:
            return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, note, at) for at in chosen)
    is_password = raw.FPDFAnnot_GetFormFieldFlags(form, note) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    is_unread = is_password or kind in (raw.FPDF_FORMFIELD_PUSHBUTTON, raw.FPDF_FORMFIELD_SIGNATURE)
    return "" if is_unread else _string(raw.FPDFAnnot_GetFormFieldValue, form, note)


def _string(getter: Callable[..., int], *of: Any) -> str:
    size = getter(*of, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*of, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return _spelt(" ".join(buffer.raw.decode("utf-16-le", "replace").split()))


def _add_entry(box: tuple[float, float, float, float], label: str, value: str, drawing: Drawing) -> None:
    """Among the words beside it, or else on a line of its own with its field's name."""
    left, top, right, bottom = box
    words, is_tick = drawing.words, value in ("☒", "☐")
    level = [(at, word) for at, word in enumerate(words) if top - 1 < word.middle < bottom + 1]
    before = [(left - word.right, at + 1, word) for at, word in level if word.left < left - 1]
    after = [(word.left - right, at, word) for at, word in level if is_tick and -3 < word.left - right < 15]
    above = [
        (top - word.base, at + 1, word)
        for at, word in enumerate(words)
        if -word.size < top - word.base < word.size and left - 5 < word.left < right
    ]
    beside = after or [one for one in before if one[0] < 200 and (one[2].text[-1] in ":_?" or not above)]
    if near := beside or above:
        _, at, word = min(near, key=lambda one: (round(one[0]), -one[1]))
        if not after and not is_tick and word.text[-1].isalnum():
            word.text += ":"
        start = word.left - 1 if after else word.right
        words.insert(at, Word(value, start, start + 1, word.base, word.size, entered=True))
        if after:
            word.spaced = True
    elif value != "☐":
        drawing.loose += ["", f"{label.rstrip(':')}: {value}" if label else value]
