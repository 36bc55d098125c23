import json

from tests.command import thinkact
from tests.documents.samples import pdf, write


def test_an_index_is_built_updated_and_searched(tmp_path):
    notes = write(tmp_path / "notes", {"a.md": "# Café\n## Hours\nIt opens at 7.", "scan.pdf": pdf(None)})
    out = str(tmp_path / "index")
    built = thinkact("index", str(notes), "--out", out)
    assert (built.returncode, built.stdout) == (
        0,
        f"{out} holds 1 page from 1 file. Read 2 files and removed 0.\n",
    )
    assert "notes/scan.pdf" in built.stderr
    assert json.loads(thinkact("index", str(notes), "--out", out, "--json").stdout)["read"] == 0
    (hit,) = json.loads(thinkact("search", "opening", "--docs", out, "--json").stdout)
    assert 0 < hit.pop("score") < 1
    assert hit == {"title": "Café", "text": "Hours\nIt opens at 7.", "source": 'notes/a.md, section "Hours"'}


def test_search_prints_documents_as_text(tmp_path):
    notes = write(tmp_path / "notes", {"a.txt": "The [bold]heron\x1b[2J flew."})
    shown = thinkact("search", "heron", "--docs", str(notes)).stdout
    assert shown.startswith("1. a\n   The [bold]heron") and shown.endswith("   notes/a.txt\n")
    assert "\x1b" not in shown


def test_bad_input_gets_one_message_and_status_2(tmp_path):
    notes = str(write(tmp_path / "notes", {"a.txt": "heron"}))
    for arguments, cause in (
        (["search", "heron"], "--docs"),
        (["search", " ", "--docs", notes], "empty"),
        (["index", "nowhere", "--out", str(tmp_path / "index")], "nowhere"),
        (["index", notes, "--out", notes], "other files"),
    ):
        result = thinkact(*arguments)
        assert (result.returncode, result.stdout) == (2, "")
        assert cause in result.stderr and "Traceback" not in result.stderr


def test_an_index_of_a_newer_format_is_not_written_over(tmp_path):
    (note := tmp_path / "note.md").write_text("All is well.")
    (out := tmp_path / "index").mkdir()
    (marker := out / "thinkact-index.json").write_text('{"format": 99}')
    done = thinkact("index", note, "--out", out)
    assert (done.returncode, "newer thinkact" in done.stderr, marker.read_text()) == (
        2,
        True,
        '{"format": 99}',
    )
