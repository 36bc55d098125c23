"""Wikitext as prose. Templates are dropped, but for those that stand for words of the sentence."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

# Cut out before parsing: they are half of an article's bytes, and hold most of its broken markup.
_UNPARSED = re.compile(
    r"<!--.*?(?:-->|\Z)|<ref(?:erences)?\b[^<>]*/\s*>|<(ref|references|gallery|timeline|imagemap|score)\b[^<>]*>"
    r"(?:(?!<\1\b).)*?</\1\s*>|__[A-Z]+__",
    re.DOTALL | re.IGNORECASE,
)
_QUOTES = re.compile(r"'''''|'''|''")
_DISAMBIGUATION = re.compile(
    r"__DISAMBIG__|\{\{\s*(?:(?:[\w ]+ )?disambig(?:uation)?|dab|hndis|geodis|homonymie|begriffsklärung"
    r"|desambiguación|disambigua|aimai|неоднозначность)\s*[|}]",
    re.IGNORECASE,
)
_OTHER_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[a-z]+)*:")
_LAYOUT_FIELD = re.compile(r"image|caption|\balt\b|size|width|logo|signature|map|^\d", re.IGNORECASE)
_PICTURE = re.compile(r"\.(?:svg|png|jpe?g|gif)$", re.IGNORECASE)
_MONTHS = "January February March April May June July August September October November December".split()
_RANGE_WORDS = {"to", "and", "or", "by", "x", "-", "–", "to(-)", "and(-)", "+/-"}
_SUPERSCRIPT = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_TIDYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (
            r"\{\{|\}\}|\[\[|\]\]|</?(?:ref|div|span|small|center|br|li|[ou]l|p|blockquote|font)\b[^<>]*>|^\s*(?:\{\||[|!]).*",
            "",
        ),
        (r"\s+", " "),
        (r"\([ ,;:]+", "("),  # what a dropped pronunciation leaves behind
        (r"[ ,;:]+\)", ")"),
        (r" ?\(\)", ""),
        (r" (?=[,.;](?: |$))", ""),
        (r"^\W*$", ""),
    )
]


def _quantity(values: list[str]) -> str:
    length = 4 if values[1] in _RANGE_WORDS else 2
    return " ".join(values[:length]).replace("(-)", "")


def _date(values: list[str]) -> str:
    if len(values) < 3 or not values[1].isdigit():
        return " ".join(values[:2])
    return f"{values[2].lstrip('0')} {_MONTHS[int(values[1]) - 1]} {values[0]}"


_WORDS: dict[str, Callable[[list[str]], str]] = {
    r"convert|cvt": _quantity,
    r"(?:birth|death|start|end|film) date(?: and age)?|bda|dts": _date,
    r"lang|transl|transliteration|script|rtl-lang": lambda values: values[-1],
    r"lang-.*|nowrap|nobr|small|smaller|big|sc|smallcaps|nihongo|quote|blockquote|bquote|cquote|flag|abbr|val"
    r"|vanchor|ill|math|mvar|em|nobold|sic": lambda values: values[0],
    r"hlist|flatlist|plainlist|ubl|unbulleted list": lambda values: "\n".join(values),
    r"chem": "".join,
    r"frac|sfrac": lambda values: " ".join([*values[:-2], "/".join(["1", *values][-2:])]),
    r"as of": lambda values: f"As of {values[0]}",
    r"circa|c\.": lambda values: " ".join(["c.", *values[:1]]),
    r"angbr": lambda values: f"⟨{values[0]}⟩",
    r"us\$|usd": lambda values: f"US${values[0]}",
    r"e": lambda values: f"×10{values[0].translate(_SUPERSCRIPT)}",
    r"ndash|snd|spaced ndash|mdash": lambda values: " – ",
    r"nbsp|spaces|·": lambda values: " ",
    r"'s?": lambda values: "'",
}
_TEMPLATES = [(re.compile(names), words) for names, words in _WORDS.items()]


class Wikitext:
    def __init__(self, unshown_namespaces: Iterable[str] = ()) -> None:
        self._unshown = tuple(
            f"{name.lower()}:" for name in ("file", "image", "category", *unshown_namespaces)
        )

    def prose(self, text: str) -> tuple[list[str], bool]:
        """Return the lines of an article, headings still marked, and whether it is a disambiguation page."""
        code = mwparserfromhell.parse(_QUOTES.sub("", _UNPARSED.sub("", text)), skip_style_tags=True)
        lines = self._render(code).split("\n")
        infoboxes = (one for one in code.ifilter_templates(recursive=False) if "infobox" in one.name.lower())
        if facts := [fact for infobox in infoboxes for fact in self._facts(infobox)]:
            lines += ["== Infobox ==", *facts]
        return [_tidy(line) for line in lines], bool(_DISAMBIGUATION.search(text))

    def _facts(self, infobox: nodes.Template) -> Iterable[str]:
        for field in infobox.params:
            name = str(field.name).strip().replace("_", " ")
            lines = (_tidy(line).rstrip(",") for line in self._render(field.value).split("\n"))
            value = ", ".join(filter(None, lines))
            if value and not _LAYOUT_FIELD.search(name) and not _PICTURE.search(value):
                yield f"{name}: {value}"

    def _render(self, code: Wikicode | None) -> str:
        return "".join(map(self._node, code.nodes)) if code else ""

    def _node(self, node: nodes.Node) -> str:
        match node:
            case nodes.Text():
                return node.value
            case nodes.HTMLEntity():
                return node.normalize()
            case nodes.Heading():
                return f"\n== {self._render(node.title).strip()} ==\n"
            case nodes.Wikilink():
                target = str(node.title).strip()
                if target.lower().startswith(self._unshown) or (
                    not node.text and _OTHER_LANGUAGE.match(target)
                ):
                    return ""
                return self._render(node.text or node.title).lstrip(":")
            case nodes.ExternalLink():
                return self._render(node.title if node.brackets else node.url)
            case nodes.Tag():
                return self._tag(node)
            case nodes.Template():
                return self._template(node)
        return ""

    def _tag(self, tag: nodes.Tag) -> str:
        name = str(tag.tag).lower()
        if name in ("math", "chem", "ref"):
            return ""
        text = self._render(tag.contents)
        if name in ("td", "th"):
            return f"{' '.join(text.split())}; " if text.strip() else ""
        if name in ("tr", "table"):
            return "".join(f"\n{row.strip('; ')}" for row in text.split("\n")) + "\n"
        return {"br": "\n", "dd": " ", "sup": text.translate(_SUPERSCRIPT)}.get(name, text)

    def _template(self, template: nodes.Template) -> str:
        name = str(template.name).strip().lower().replace("_", " ")
        if name.startswith("formatnum:"):
            return self._render(template.name).partition(":")[2]
        for names, words in _TEMPLATES:
            if names.fullmatch(name):
                given = [one for one in template.params if str(one.name).strip() in ("text", *"123456789")]
                with suppress(IndexError):
                    return words([self._render(one.value).strip() for one in given])
        return ""


def _tidy(line: str) -> str:
    for pattern, replacement in _TIDYING:
        line = pattern.sub(replacement, line)
    return line.strip()
