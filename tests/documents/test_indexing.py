import gzip
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import tantivy

from tests.documents.samples import Actions, jsonl, pdf, titles, write
from tests.documents.test_damage import DUMP
from thinkact.core.errors import InputError
from thinkact.core.files import home
from thinkact.documents import Library, folder, limits
from thinkact.documents.search import indexing, layout

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "formats-1" / "index"


def update(notes, out):
    return indexing.update(out, folder.documents(notes), lambda done, total: None, pytest.fail)


def found(path, query, warnings=None):
    warn = pytest.fail if warnings is None else warnings.append
    return sorted(hit.title for hit in Library(path, warn=warn).search(query, 50))


@pytest.fixture
def notes(tmp_path):
    return write(tmp_path / "notes", {"a.txt": "heron one", "b.txt": "heron two", "sub/c.md": "heron three"})


def test_only_what_changed_is_read_again(notes, tmp_path):
    out = tmp_path / "index"
    assert update(notes, out).read == 3
    assert update(notes, out).read == 0
    (notes / "b.txt").unlink()
    write(notes, {"a.txt": "egret alone", "d.txt": "heron four"})
    assert update(notes, out) == indexing.Report(files=3, pages=3, read=2, removed=1)
    assert (found(out, "heron"), found(out, "egret")) == (["c", "d"], ["a"])


def test_second_use_of_a_folder_opens_no_document(notes, monkeypatch):
    assert found(notes, "heron") == ["a", "b", "c"]
    monkeypatch.setattr(indexing.readers, "read", lambda file: pytest.fail(f"read {file.name}"))
    assert found(notes, "heron") == ["a", "b", "c"]


def test_hidden_and_ignored_files_are_left_out(tmp_path):
    names = [".secret.txt", ".hid/a.txt", "~$lock.txt", "build/b.txt", "x.tmp.txt", "sub/local.txt", "a.py"]
    kept = ["keep.tmp.txt", "local.txt", "sub/Ünï [1] #?'.TXT".replace("?", "")]
    ignores = {
        ".git/HEAD": "",
        ".gitignore": "build/\r\n*.tmp.txt\r\n",
        "notes/sub/.gitignore": "/local.txt\n!\n",
    }
    write(tmp_path, ignores | {"notes/.gitignore": "!keep.tmp.txt"})
    notes = write(tmp_path / "notes", dict.fromkeys(names + kept, "heron"))
    assert found(notes, "heron") == ["keep.tmp", "local", "Ünï [1] #'"]
    assert found(notes / "build", "heron") == ["b"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names, or links")
def test_links_stay_inside_and_undecodable_names_are_read(notes, tmp_path):
    outside = write(tmp_path / "outside", {"private.txt": "heron"})
    (notes / "file.txt").symlink_to(outside / "private.txt")
    (notes / "dir").symlink_to(outside)
    (notes / "loop").symlink_to(notes)
    os.mkfifo(notes / "pipe.txt")
    write(notes, {os.fsdecode(b"caf\xe9.txt"): "heron"})
    assert found(notes, "heron", warnings := []) == ["a", "b", "c", "caf?"]
    assert [warning.count("outside the folder") for warning in warnings] == [2]


def test_bad_files_are_named_every_time_and_the_rest_is_indexed(notes, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 1000)
    cut = gzip.compress(jsonl({"Early": "heron"} | {f"P{n}": str(n**9) for n in range(99)}).encode())[:-30]
    huge = jsonl({"Dropped": "heron", "Huge": "x" * 2000})
    write(notes, {"scan.pdf": pdf(None), "cut.jsonl.gz": cut, "huge.jsonl": huge})
    for _ in range(2):
        assert found(notes, "heron", warnings := []) == ["Early", "a", "b", "c"]
        assert len(warnings) == 1
        assert re.findall("Skipped [^:]*", warnings[0]) == [
            "Skipped the rest of notes/cut.jsonl.gz",
            "Skipped notes/huge.jsonl",
            "Skipped notes/scan.pdf",
        ]


def test_many_files_left_out_make_one_short_message_and_a_list(notes):
    write(notes, {f"old{at}.doc": "x" for at in range(40)} | {"tool.py": "x", "data.odd": "x"})
    library = Library(notes, warn=(warnings := []).append)
    reasons = library.corpora().left_out()
    (summary,) = warnings
    assert summary.startswith("41 files are left out") and len(summary) < 500
    assert reasons[1] == "Skipped notes/old0.doc: .doc files cannot be read; save it as DOCX."
    listing = Path(summary.rpartition(" is in ")[2])
    assert listing.read_text().splitlines() == reasons
    for path in (*notes.glob("*.doc"), notes / "data.odd"):
        path.unlink()
    assert found(notes, "heron") == ["a", "b", "c"] and not listing.exists()


def test_a_hit_leads_to_its_file_only_while_that_is_unchanged(notes):
    library = Library(notes)
    (hit,) = library.search("three")
    assert library.corpora().file_of(hit.corpus, hit.key) == notes / "sub" / "c.md"
    write(notes, {"sub/c.md": "something else"})
    assert library.corpora().file_of(hit.corpus, hit.key) is None


def test_files_are_read_again_when_their_reader_has_changed(notes, tmp_path, monkeypatch):
    update(notes, tmp_path / "index")
    monkeypatch.setitem(indexing.readers._READERS, "markdown", (99, ".md"))
    assert update(notes, tmp_path / "index").read == 1


@pytest.mark.heavy
def test_a_scan_is_read_again_once_the_extra_is_there(notes, tmp_path, monkeypatch):
    def read():
        return indexing.update(tmp_path / "index", folder.documents(notes), lambda *_: None, print).read

    write(notes, {"scan.pdf": pdf(["Cover"], None)})
    with monkeypatch.context() as plain_install:
        plain_install.setitem(sys.modules, "rapidocr", None)
        assert (read(), read()) == (4, 0)
    assert read() == 1


def test_the_releases_index_can_be_brought_up_to_date(notes, tmp_path):
    out = shutil.copytree(FORMAT_1, tmp_path / "index")
    assert Library(out).corpora().left_out() == []
    assert update(notes, out).read == 3
    assert found(out, "heron") == ["a", "b", "c"]


def rewrite_as_format_1(out):
    """Format 1 had the first eight fields, and stored no headings."""
    searcher = layout.open_index(out).searcher()
    stored = [searcher.doc(at)["stored"][0] for _, at in searcher.search(tantivy.Query.all_query(), 999).hits]
    names = [name for name, _ in searcher.terms_with_prefix("name", "")]
    pages = {
        name: [searcher.doc(at)["stored"][0] for _, at in searcher.search(layout.term("name", name), 9).hits]
        for name in names
    }
    files = layout.manifest(searcher)
    shutil.rmtree(out)
    shutil.copytree(FORMAT_1, out)
    writer = layout.open_index(out, expected_format=1).writer()
    writer.delete_all_documents()
    for each in filter(lambda each: each.startswith(b"["), stored):
        head, _, text = each.partition(b"\n")
        head = json.loads(head)[:-1]
        own = [name for name in names if each in pages[name]]
        old = json.dumps(head).encode() + b"\n" + text
        writer.add_document(tantivy.Document(file=head[0].split(":")[0], page=head[0], name=own, stored=old))
    kept = ("number", "stamp", "pages", "warnings")
    listing = json.dumps({path: {key: file[key] for key in kept} for path, file in files.items()})
    writer.add_document(tantivy.Document(file=layout.MANIFEST, stored=listing.encode()))
    writer.commit()
    writer.wait_merging_threads()


def test_an_index_of_format_1_is_searched_whole_without_its_documents_and_is_not_changed(notes, tmp_path):
    def seen():
        library = Library(out, warn=pytest.fail).corpora()
        hits = [library.titled(name) for name in ("guide.md", "guide", "Birds", "Egret", "Christiania", "a")]
        pages = [library.open(hit.corpus, hit.key, hit.title) for hit in hits]
        return hits, pages, library.pieces("nests", 9), library.left_out(), library.titled("corpus.jsonl")

    def contents():
        return {path: path.read_bytes() for path in out.rglob("[!.]*") if path.is_file()}

    guide = "# Birds\n\n## Nests\n\n" + "".join(f"Nest {n} is by the river. " for n in range(900))
    corpus = '{"title": "Egret", "text": "It nests."}\n{"title": "Ibis", "text": "It wades."}'
    redirect = '<page><title>Christiania</title><redirect title="Oslo"/></page></mediawiki>'
    dump = DUMP.replace("</mediawiki>", redirect)
    write(notes, {"guide.md": guide, "corpus.jsonl": corpus, "wiki.xml": dump, "old.doc": "x"})
    indexing.update(out := tmp_path / "index", folder.documents(notes), lambda *_: None, print)
    expected = seen()
    shutil.rmtree(notes)
    rewrite_as_format_1(out)
    before = contents()
    assert seen() == expected and contents() == before


def test_the_copy_of_an_index_of_format_1_is_made_once_and_follows_it(notes, tmp_path):
    def commit():
        return (home() / "indexes").glob("*-upgraded/tantivy/meta.json")

    out = shutil.copytree(FORMAT_1, tmp_path / "index")
    assert found(out, "lighthouse.md") == ["Lighthouse"]
    (first,) = map(Path.read_bytes, commit())
    assert found(out, "keeper") == ["Lighthouse"] and [*map(Path.read_bytes, commit())] == [first]
    update(notes, out)
    rewrite_as_format_1(out)
    assert (found(out, "keeper"), found(out, "heron")) == ([], ["a", "b", "c"])
    update(notes, out)
    assert found(out, "heron") == ["a", "b", "c"] and not [*commit()]


def test_vectors_have_a_version_and_newer_ones_are_refused_and_left_as_they_are(notes):
    def version(statement=""):
        with closing(sqlite3.connect(file)) as db:
            return db.execute(f"PRAGMA user_version {statement}").fetchone()

    found(notes, "heron")
    (file,) = home().rglob("vectors.sqlite")
    assert version() == (1,)
    version("= 0")
    assert found(notes, "heron") == ["a", "b", "c"] and version() == (1,)
    version("= 2")
    before = file.read_bytes()
    with pytest.raises(InputError, match=r"vectors\.sqlite was written by a newer thinkact\. Upgrade"):
        found(notes, "heron")
    assert file.read_bytes() == before


AS_ANOTHER_USER = """
import os, sys
from thinkact import Library
Library(sys.argv[1]).corpora().search("one", 1)  # loads the code, which another user may not read
if os.getuid() == 0:
    os.setuid(65534)
print(Library(sys.argv[1]).corpora().search("two", 1)[0].source)
"""


@pytest.mark.skipif(os.name != "posix", reason="it needs users and modes")
@pytest.mark.parametrize("umask", [0o022, 0o077])
def test_a_built_index_is_shared_as_the_umask_says_and_needs_no_right_to_write(notes, umask):
    with tempfile.TemporaryDirectory() as shared:
        out, before = Path(shared, "index"), os.umask(umask)
        try:
            update(notes, out)
        finally:
            os.umask(before)
        paths = [out, *out.rglob("*")]
        assert {bool(path.stat().st_mode & 0o004) for path in paths if path.suffix != ".lock"} == {
            umask == 0o022
        }
        if umask == 0o022:
            for path in (Path(shared), *paths):
                path.chmod(0o555 if path.is_dir() else 0o444)
            search = subprocess.run(
                [sys.executable, "-c", AS_ANOTHER_USER, out], capture_output=True, text=True
            )
            assert search.stdout == "notes/b.txt\n", search.stderr


FORMS = {
    "отпуск": "Работникам положено 28 дней отпуска.",
    "Rechnung": "Die Rechnungen werden im Mai bezahlt.",
    "cheval": "Les chevaux sont dans le pré.",
    "trabajar": "Los equipos trabajan en el puerto.",
    "fattura": "Le fatture sono pagate nel mese di maggio.",
    "viajar": "Os técnicos não viajaram em maio.",
    "vergadering": "De vergaderingen zijn in het kantoor.",
    "bil": "Det är varmt i bilarna och på gatan.",
    "talo": "Kokous on talossa ja se alkaa myös ajoissa.",
    "kitap": "Bu kitaplar için bir dolap var.",
    "άδεια": "Οι άδειες δίνονται τον Μάιο.",
    "موظف": "يحصل الموظفون على إجازة.",
}


def test_a_word_finds_its_other_forms_in_each_documents_language(tmp_path):
    library = Library(
        write(tmp_path / "notes", {f"{at}.txt": text for at, text in enumerate(FORMS.values())})
    )
    assert {word: [hit.text for hit in library.corpora().search(word, 5)] for word in FORMS} == {
        word: [text] for word, text in FORMS.items()
    }


def test_a_number_with_a_note_mark_is_found_as_itself(tmp_path):
    notes = write(tmp_path / "notes", {"a.txt": "The fee is 250¹ for 3½ days.", "b.txt": "Room 2501 or 31"})
    assert (found(notes, "250"), found(notes, "2501"), found(notes, "31")) == (["a"], ["b"], ["b"])


@pytest.mark.heavy
def test_nothing_readable_is_an_error_with_the_cause(tmp_path):
    write(tmp_path, {"scan.pdf": pdf(None), "empty/a.py": b""})
    with pytest.raises(InputError, match=r"scan\.pdf.*no text"):
        found(tmp_path / "scan.pdf", "x")
    with pytest.raises(InputError, match=r"empty.*Markdown"):
        found(tmp_path / "empty", "x")


KILLED = """
import os, sys
from pathlib import Path
from thinkact.documents.search import indexing, layout
from thinkact.documents import folder
files = folder.documents(Path(sys.argv[1]))
indexing.update(Path(sys.argv[2]), files, lambda done, total: done > total / 2 and os._exit(9), print)
"""


def test_a_killed_indexer_leaves_the_index_as_it_was(notes, tmp_path):
    out = tmp_path / "index"
    kill = [sys.executable, "-c", KILLED, notes, out]
    assert subprocess.run(kill).returncode == 9
    with pytest.raises(InputError, match="never finished"):
        found(out, "heron")
    update(notes, out)
    write(notes, {"a.txt": "egret", "b.txt": "egret", "d.txt": "egret"})
    assert subprocess.run(kill).returncode == 9
    assert found(out, "heron") == ["a", "b", "c"]
    update(notes, out)
    assert (found(out, "heron"), found(out, "egret")) == (["c"], ["a", "b", "d"])


def test_indexers_at_the_same_time_read_each_file_once(notes, tmp_path):
    def index(_):
        return indexing.update(tmp_path / "index", folder.documents(notes), lambda *_: None, print).read

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(index, range(4))) == [0, 0, 0, 3]
    assert found(tmp_path / "index", "heron") == ["a", "b", "c"]


def test_a_run_keeps_its_documents_and_the_next_sees_changed_new_and_deleted_files(notes):
    library = Library(notes)
    begun = Actions(library, search="library")
    write(notes, {"a.txt": "egret", "d.txt": "ibis"})
    next(notes.glob("b.*")).unlink()
    library._next_look = 0
    assert "egret" in Actions(library, search="library").read("a.txt").text
    assert (titles(library, "ibis"), titles(library, "heron")) == (["d"], ["c"])
    assert "heron one" in begun.read("a.txt").text


@pytest.mark.parametrize("damaged", ["meta.json", "*.store", "*.term"])
def test_a_damaged_automatic_index_is_rebuilt(notes, damaged):
    found(notes, "heron")
    (path,) = (home() / "indexes").rglob(damaged)
    path.write_bytes(b"{" * 40)
    assert found(notes, "heron") == ["a", "b", "c"]


def test_a_built_index_stands_alone_and_has_a_format(notes, tmp_path):
    update(notes, notes / "index")
    assert update(notes, notes / "index").read == 0
    moved = (notes / "index").rename(tmp_path / "moved")
    shutil.rmtree(notes)
    assert found(moved, "heron") == ["a", "b", "c"]
    (moved / folder.INDEX_MARKER).write_text('{"format": 99}')
    with pytest.raises(InputError, match=r"format 99.*thinkact index"):
        found(moved, "heron")


def test_a_folder_of_other_files_is_never_used_as_an_index(notes):
    with pytest.raises(InputError, match="holds other files"):
        update(notes, notes / "sub")
    assert [path.name for path in (notes / "sub").iterdir()] == ["c.md"]
