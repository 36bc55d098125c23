"""`thinkact index` and `thinkact search`."""

from pathlib import Path
from typing import Annotated

import typer

from thinkact.cli import options, terminal
from thinkact.cli.terminal import counted
from thinkact.core.errors import InputError

_SHOWN = 300  # characters of each hit


def index(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders to read.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write. Pass it to --docs later.")],
    embed: options.Embed = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
) -> None:
    """Index documents, or bring their index up to date."""
    from dataclasses import asdict

    from thinkact.documents import folder
    from thinkact.documents.paths import existing
    from thinkact.documents.search import embedding, indexing, layout
    from thinkact.documents.search.index import Index
    from thinkact.documents.search.models import SearchModels
    from thinkact.documents.tables import table_files

    if isinstance(found := layout.stored_format(out.expanduser()), int) and found > layout.FORMAT:
        raise InputError(f"The index {out} was made by a newer thinkact. Upgrade, or choose another --out.")
    models = SearchModels()
    found_paths = list(map(existing, paths))
    files = [file for path in found_paths for file in folder.documents(path)]
    with terminal.progress("Indexing") as progress:
        report = indexing.update(out.expanduser(), files, progress, terminal.warn)
        with indexing.locked(out.expanduser(), terminal.warn):
            table_files.keep_in_index(found_paths, out.expanduser(), terminal.warn)
        embedding.update(Index(out.expanduser(), ""), models, embed, progress, terminal.warn)
    if as_json:
        terminal.print_json({"index": str(out), **asdict(report)})
    else:
        held = f"{counted(report.pages, 'page')} from {counted(report.files, 'file')}"
        changes = f"Read {counted(report.read, 'file')} and removed {report.removed:,}."
        print(terminal.plain(f"{out} holds {held}. {changes}"))


def search(
    query: Annotated[str, typer.Argument(help="A title, keywords or a question.")],
    docs: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="A file, folder or built index. Repeatable.")
    ] = None,
    wiki: options.Wiki = False,
    wiki_language: options.WikiLanguages = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many pages to show.")] = 5,
    embed: options.Embed = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each title, text, source and score.")
    ] = False,
) -> None:
    """Search documents as the agent does, with no model."""
    from thinkact.documents import Library
    from thinkact.language.sentences import excerpt
    from thinkact.language.words import keywords

    if not query.strip():
        raise InputError("The query is empty. Give a title or some keywords.")
    with terminal.progress("Indexing") as progress:
        wikis = options.wikis(wiki, wiki_language)
        library = Library(*docs or (), wiki=wikis, progress=progress, warn=terminal.warn, embed=embed)
        hits = library.search(query, limit)
    if as_json:
        shown = ("title", "text", "source", "score")
        terminal.print_json([{name: getattr(hit, name) for name in shown} for hit in hits])
        return
    if not hits:
        terminal.warn("Nothing matches.")
    for place, hit in enumerate(hits, 1):
        text = " ".join(excerpt(hit.text, keywords(query) - keywords(hit.title), _SHOWN).split())
        for line in (f"{place}. {hit.title}", f"   {text}", f"   {hit.source}"):
            print(terminal.plain(line))
