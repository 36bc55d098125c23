"""What a bug or a passing fault keeps out of an index is not remembered."""

import errno
import shutil
import sys
from pathlib import Path

import pytest

from tests.documents.samples import titles, write
from tests.documents.test_damage import DUMP
from tests.documents.test_documents import docx, message, run
from tests.planting import plant
from thinkact import Library
from thinkact.core.errors import Bug
from thinkact.documents import folder, limits
from thinkact.documents.readers import docx as docx_reader
from thinkact.documents.search import indexing

REPORT = docx(f"<p>{run('A heron nests here.')}</p>")


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")
    return write(tmp_path / "notes", {"a.txt": "A heron fishes.", "report.docx": REPORT})


def found(path):
    """The pages on herons, and the warnings."""
    warnings = []
    return sorted(titles(Library(path, warn=warnings.append), "heron")), warnings


def build(notes, out):
    return indexing.update(out, folder.documents(notes), lambda *_: None, print)


def failing(monkeypatch, error):
    def read(file):
        raise error

    monkeypatch.setattr(docx_reader, "read", read)


@pytest.mark.parametrize("function", ["readers.docx:_WordDocument._run", "readers.archive:bare"])
def test_a_readers_bug_is_ours_and_the_file_is_read_once_it_is_fixed(notes, monkeypatch, home, function):
    with monkeypatch.context() as broken:
        plant(broken, f"documents.{function}")
        pages, (warning,) = found(notes)
    assert pages == ["a"] and "damaged" not in warning
    assert warning.startswith("Skipped notes/report.docx. A bug in thinkact raised AttributeError")
    assert "docx.py" in Path(warning.rpartition(" is in ")[2]).read_text()
    assert found(notes) == (["a", "report"], [])


def test_a_bug_is_named_among_any_number_of_other_files_left_out(notes, monkeypatch):
    write(notes, {f"old{at}.doc": "x" for at in range(9)} | {"second.docx": REPORT})
    plant(monkeypatch, "documents.readers.archive:bare")
    _, (bug, others) = found(notes)
    assert "A bug in thinkact" in bug and "1 more" in bug and others.startswith("9 files are left out")


def test_a_bug_that_leaves_nothing_to_search_is_not_the_users_input(notes, monkeypatch):
    plant(monkeypatch, "documents.search.indexing:stemming_languages")
    with pytest.raises(Bug, match="planted"):
        found(notes)


def test_a_bug_in_an_attachment_costs_only_the_attachment_and_is_not_remembered(notes, monkeypatch):
    mails = [message("Egret", a_docx=REPORT), message("Heron", "A heron.")]
    box = b"".join(b"From a Mon Jan  1 10:00:00 2024\n" + mail.as_bytes() + b"\n" for mail in mails)
    path = write(notes, {"box.mbox": box}) / "box.mbox"
    with monkeypatch.context() as broken:
        plant(broken, "documents.readers.archive:bare")
        pages, (warning,) = found(path)
    assert pages == ["Heron"] and 'attachment "a.docx". A bug in thinkact' in warning
    assert found(path) == (["Egret", "Heron"], [])


@pytest.mark.parametrize("error", [OSError(errno.EIO, "Input/output error"), MemoryError()], ids=repr)
def test_a_fault_of_the_system_is_not_remembered(notes, monkeypatch, error):
    with monkeypatch.context() as broken:
        failing(broken, error)
        pages, (warning,) = found(notes)
    assert pages == ["a"] and "bug" not in warning and "damaged" not in warning
    assert found(notes) == (["a", "report"], [])


def test_a_damaged_file_is_not_read_again(notes, tmp_path):
    write(notes, {"report.docx": REPORT[:200], "book.xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(40)})
    assert [build(notes, tmp_path / "index").read for _ in range(2)] == [3, 0]


@pytest.fixture
def as_released(monkeypatch):
    """Does a job while the DOCX reader's bug is recorded as 0.1.0 recorded it."""

    def do(job):
        with monkeypatch.context() as released:
            failing(released, limits.Unreadable("it is damaged (NameError: name 'x' is not defined)"))
            return job()

    return do


def test_an_automatic_index_with_the_releases_skip_mends_itself(notes, as_released):
    assert as_released(lambda: found(notes))[0] == ["a"]
    assert found(notes) == (["a", "report"], [])


def test_a_built_index_with_the_releases_skip_is_searched_whole_and_not_changed(notes, tmp_path, as_released):
    def contents():
        return {
            path: path.read_bytes() for path in out.rglob("*") if path.is_file() and "lock" not in path.name
        }

    out = tmp_path / "index"
    as_released(lambda: build(notes, out))
    before = contents()
    assert found(out) == (["a", "report"], []) and contents() == before
    assert build(notes, out).read == 1 and found(out) == (["a", "report"], [])


def test_a_built_index_whose_skipped_file_is_gone_says_what_it_lacks(notes, tmp_path, as_released):
    as_released(lambda: build(notes, tmp_path / "index"))
    shutil.rmtree(notes)
    pages, (warning,) = found(tmp_path / "index")
    assert pages == ["a"] and "lacks notes/report.docx. Build it again" in warning


def test_a_dump_needs_its_extra_only_until_it_is_indexed(notes, monkeypatch):
    def without_the_extra():
        with monkeypatch.context() as plain_install:
            plain_install.setitem(sys.modules, "mwparserfromhell", None)
            return found(notes)

    write(notes, {"wiki.xml": DUMP.replace("[[city]]", "[[heron]]")})
    pages, (warning,) = without_the_extra()
    assert pages == ["a", "report"] and warning.endswith("pip install '.[wikidump]'") and "\n" not in warning
    assert found(notes) == without_the_extra() == (["Oslo", "a", "report"], [])
