"""An answer's Markdown on a terminal. Nothing in it is hidden, or reaches the terminal as a control code."""

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console
from rich.markdown import Markdown

from thinkact.cli.terminal import plain

_LONGEST = 50_000  # characters; a longer answer is printed as it is
# The rules that are off drop text, such as the tag in `List<int>`, or decode it into other characters.
_PARSER = MarkdownIt("js-default").disable(["entity", "autolink", "image", "reference"])


def print_markdown(text: str) -> None:
    text = plain(text)
    if len(text) > _LONGEST or not any(map(str.isalpha, text)):
        print(text, flush=True)
        return
    markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = _PARSER.parse(text)
    for block in markdown.parsed:
        _keep_as_written(block.children or [])
    Console().print(markdown)


def _keep_as_written(tokens: list[Token]) -> None:
    """Keep line breaks, and the stars inside a word, as in `2*3*4`."""
    in_word: list[bool] = []
    for before, token in zip([Token("text", "", 0), *tokens], tokens, strict=False):
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.tag in ("em", "strong"):
            if token.nesting > 0:
                in_word.append(before.type == "text" and before.content[-1:].isalnum())
            if in_word[-1] if token.nesting > 0 else in_word.pop():
                token.type, token.tag, token.content = "text", "", token.markup
