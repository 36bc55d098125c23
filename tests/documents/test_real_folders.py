"""Four folders as people really keep them, with the phrases that answer questions about them."""

import json
import re
import tarfile
from pathlib import Path

from thinkact.documents import folder, readers


def holds(text, phrase, name):
    """The phrases were copied from the files' source. One from a table is some cells of a row."""
    if name.endswith(".csv") or phrase.startswith("|"):
        cells = [re.escape(cell.strip()) for cell in re.split("[,|]", phrase) if cell.strip()]
        return re.search("; [^;\n]*: ".join(cells), text)
    return " ".join(re.sub(r"`|\*\*", "", phrase).split()) in " ".join(text.split())


def test_every_file_is_read_and_holds_its_evidence(shared, tmp_path):
    with tarfile.open(shared("data/folders/folders.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    texts = {}
    for file in folder.documents(tmp_path / "folders"):
        lines = [f"{page.title}\n{page.text}" for page in readers.read(file) if page.passages]
        assert (bool(lines), file.notes) == (True, []), file.name
        texts[Path(file.name)] = "\n".join(lines)
    assert len(texts) == sum(path.is_file() for path in tmp_path.rglob("*")) == 218
    questions = map(json.loads, shared("data/folders/questions.jsonl").read_text("utf-8").splitlines())
    evidence = [
        (Path("folders", q["folder"], e["file"]), e["phrase"]) for q in questions for e in q["evidence"]
    ]
    assert len(evidence) > 150
    assert [
        (path.name, phrase) for path, phrase in evidence if not holds(texts[path], phrase, path.name)
    ] == []
