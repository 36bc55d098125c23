"""Small files of each kind, and ways to read and search them."""

import asyncio
import io
import json
import zipfile

from thinkact.core.settings import Settings
from thinkact.documents import readers
from thinkact.documents.readers.file import File


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read(folder, name, content):
    """The file's one page."""
    (page,), _ = read_all(folder, name, content)
    return page


def read_all(folder, name, content):
    """The file's pages, and the notes on what was wrong with it."""
    file = File(write(folder, {name: content}) / name, name)
    return list(readers.read(file)), file.notes


def zipped(parts):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return saved.getvalue()


def jsonl(pages):
    return "".join(json.dumps({"title": title, "text": text}) + "\n" for title, text in pages.items())


def titles(library, query):
    return [hit.title for hit in library.search(query)]


class Actions:
    """One run's use of a library's tools. Its memory goes through JSON, as it does in a journal."""

    def __init__(self, library, memory=None, question="", search="passages", **options):
        settings = Settings(search=search, **options)
        self.tools = {
            tool.spec.name: tool.for_run(question, settings) for tool in asyncio.run(library.tools())
        }
        self.memory = memory or {}

    def _act(self, name, /, **args):
        output = asyncio.run(self.tools[name].call(self.tools[name].bind(args), None, self.memory))
        self.memory = json.loads(json.dumps(self.memory))
        assert all(part.text in output.text for part in output.evidence)
        return output

    def list(self, **args):
        return self._act("list_documents", **args)

    def read(self, name, **args):
        return self._act("read_document", name=name, **args)

    def find(self, text, **args):
        return self._act("find_text", text=text, **args)

    def search(self, query):
        return self._act("search", query=query)

    def lookup(self, keyword):
        return self._act("lookup", keyword=keyword)


def pdf(*pages, encrypted=False):
    """Each page is a list of lines, or None for a picture with no text."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for lines in pages:
        drawing = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID A EI Q"
        if lines is not None:
            drawing = "BT /F 11 Tf 14 TL 50 750 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        page = "/Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F 3 0 R >> >>"
        objects.append(f"<< {page} /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream")
    body, places = "%PDF-1.4\n", []
    for number, content in enumerate(objects, 1):
        places.append(f"{len(body):010} 00000 n \n")
        body += f"{number} 0 obj\n{content}\nendobj\n"
    key = f"<{'ab' * 32}>"
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O {key} /U {key} >> /ID [<01> <01>]" * encrypted
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{''.join(places)}"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {lock} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + trailer).encode("cp1252")
