import json
from pathlib import Path

import pytest

from thinkact import InputError
from thinkact.models.local.tuned import ADAPTER, FORMAT_VERSION, MANIFEST, read_manifest

PAGE = {"search": "page", "check_answers": False}
PASSAGES = {"search": "passages", "check_answers": True}


def read(folder, content):
    (folder / ADAPTER).touch()
    (folder / MANIFEST).write_text(content if isinstance(content, str) else json.dumps(content))
    return read_manifest(folder)


@pytest.mark.parametrize(("stored", "meant"), [({}, PAGE), (PASSAGES, PASSAGES)])
def test_a_format_1_manifest_gains_its_search_style_and_is_written_as_format_2(tmp_path, stored, meant):
    manifest = read(
        tmp_path, {"format_version": 1, "base": "b", "prompt_settings": {"terse": True, **stored}}
    )
    assert manifest.prompt_settings == {"terse": True, **meant}
    manifest.write(tmp_path)
    assert json.loads((tmp_path / MANIFEST).read_bytes())["format_version"] == 2
    assert read_manifest(tmp_path) == manifest


@pytest.mark.parametrize(
    "content",
    [
        "{",
        [],
        {"format_version": "1", "base": "b", "prompt_settings": PAGE},
        {"format_version": 1, "prompt_settings": {}},
        {"format_version": 1, "base": "b", "prompt_settings": []},
        {"format_version": 2, "base": "b", "prompt_settings": {"search": "page"}},
    ],
)
def test_a_manifest_of_another_shape_is_called_damaged(tmp_path, content):
    with pytest.raises(InputError, match=r"is damaged.*Train or copy"):
        read(tmp_path, content)


def test_a_newer_manifest_asks_for_an_upgrade_whatever_its_shape(tmp_path):
    with pytest.raises(InputError, match="newer thinkact"):
        read(tmp_path, {"format_version": FORMAT_VERSION + 1})


def test_the_shipped_manifests_need_no_upgrade():
    files = list((Path(__file__).parents[3] / "models").glob(f"*/{MANIFEST}"))
    assert len(files) == 4
    for file in files:
        stored = json.loads(file.read_bytes())
        assert stored == {"format_version": FORMAT_VERSION, **vars(read_manifest(file.parent))}
        assert PAGE.items() <= stored["prompt_settings"].items()
