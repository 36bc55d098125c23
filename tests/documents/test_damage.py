"""A damaged file is read or refused with its cause. It is never reported as a bug of ours."""

import contextlib
import gzip
import io
import json
import random
import zipfile

import pytest
from lxml import etree

from tests.documents import test_documents as documents
from tests.documents import test_sheets as sheets
from tests.documents.samples import jsonl, pdf, read_all, zipped
from thinkact.documents.limits import Unreadable

TRIES = 40
ROWS = {"Stock": [["Item", "Price", "Sold"], ["Tent", 210.5, True], ["Stove", 45, False]]}
NOTEBOOK = {
    "cells": [
        {"cell_type": "markdown", "source": ["# Sales\n", "By month."]},
        {"cell_type": "code", "source": "total", "outputs": [{"data": {"text/plain": ["42"]}, "text": "42"}]},
    ]
}
DUMP = (
    '<mediawiki><siteinfo><base>https://example.org/wiki/Main</base><namespace key="6">File</namespace>'
    "</siteinfo><page><title>Oslo</title><ns>0</ns><revision><text>{{birth date|1048|5|1}} A [[city]] "
    "{{convert|4|km}} &amp;#233;</text></revision></page></mediawiki>"
)
SAMPLES = {
    **{f"numbers-{name}": lambda content=content: content for name, content in documents.NUMBERS.items()},
    **{f"list-{name}": lambda content=content: content for name, content in documents.LISTS.items()},
    **{f"table-{name}": make for name, make in documents.TABLES.items()},
    **{f"a.{make.__name__}": lambda make=make: make(ROWS) for make in (sheets.xlsx, sheets.xls, sheets.ods)},
    **{f"rich.{make.__name__[5:]}": make for make in (sheets.rich_xlsx, sheets.rich_xls, sheets.rich_ods)},
    "a.csv": lambda: f"item,price\n{sheets.PRICES}",
    "a.eml": lambda: documents.message("Bill", a_csv=b"a,b\n1,2", old=documents.message("Offer")).as_bytes(),
    "a.ipynb": lambda: json.dumps(NOTEBOOK),
    "a.jsonl.gz": lambda: gzip.compress(jsonl({"Oslo": "A city.", "Bern": "Another."}).encode(), mtime=0),
    "a.pdf": lambda: pdf(["Due in May.", "Pay 40 euros."], ["Thank you."]),
    "a.xml": lambda: DUMP,
}
ODD_VALUES = ["", "x", "-1", "0", "1e999", "9" * 30, "NaN", "²"]


def with_bytes_damaged(data, chance):
    at = chance.randrange(len(data))
    noise = chance.randbytes(chance.randint(1, 4))
    return chance.choice([data[:at], data[:at] + noise + data[at + len(noise) :], data[:at] + data[at + 9 :]])


def with_a_part_damaged(data, chance):
    """The archive is whole, as when another program has written one of its parts badly."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = chance.choice([name for name in parts if parts[name].lstrip().startswith(b"<")])
    root = etree.fromstring(parts.pop(name), etree.XMLParser(recover=True))
    element, odd = chance.choice(list(root.iter(etree.Element))), chance.choice(ODD_VALUES)
    match chance.choice(["attribute", "value", "value", "text", "element", "part"]):
        case "attribute" if element.attrib:
            del element.attrib[chance.choice(element.keys())]
        case "value" if element.attrib:
            element.set(chance.choice(element.keys()), odd)
        case "element" if element is not root:
            element.getparent().remove(element)
        case "part":
            return zipped(parts)
        case _:
            element.text = odd
    return zipped(parts | {name: etree.tostring(root)})


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_is_never_taken_for_a_bug(tmp_path, home, name):
    whole = content if isinstance(content := SAMPLES[name](), bytes) else content.encode()
    assert read_all(tmp_path, name, whole)[0][0].text
    for seed in range(TRIES):
        damage = with_a_part_damaged if seed % 2 and whole.startswith(b"PK") else with_bytes_damaged
        with contextlib.suppress(Unreadable):
            read_all(tmp_path, name, damage(whole, random.Random(seed)))
        assert not (home / "errors.log").exists(), seed
