import pytest

from thinkact import InputError, hub
from thinkact.models.local import DEFAULT_MODEL
from thinkact.models.local.weights import gguf_file
from thinkact.models.profiles import up_to_the_reply

BESIDE = ["imatrix.gguf", "imatrix-Q8_0.gguf", "a.imatrix.gguf", "mmproj-F16.gguf"]
BESIDE += [f"{draft}-m-Q4_0.gguf" for draft in ("mtp", "eagle3", "dflash", "dspark")]


@pytest.fixture
def offered(tmp_path, monkeypatch):
    repositories = {}
    monkeypatch.setenv("THINKACT_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "files_of", repositories.__getitem__)
    monkeypatch.setattr(hub, "fetch", lambda repository, names: [tmp_path / name for name in names])
    return repositories


@pytest.mark.parametrize(
    ("files", "kind", "chosen"),
    [
        (["z-Q5_K.gguf"], "", "z-Q5_K.gguf"),
        (["z-BF16.gguf", "z-F16.gguf"], ":F16", "z-F16.gguf"),
        (["z-IQ4_NL.gguf", "z-q4_0.gguf"], ":Q4", "z-q4_0.gguf"),
        (["z-imatrix-Q8_0.gguf"], "", "z-imatrix-Q8_0.gguf"),
    ],
)
def test_the_model_is_chosen_and_not_a_file_beside_it(offered, files, kind, chosen):
    offered["maker/z"] = BESIDE + files
    assert gguf_file(f"maker/z{kind}").name == chosen


def test_a_quantisation_that_only_looks_alike_is_refused(offered):
    offered["maker/z"] = [*BESIDE, "z-BF16.gguf"]
    with pytest.raises(InputError, match=r"no F16 file\. It holds: z-BF16"):
        gguf_file("maker/z:F16")


def test_the_publishers_file_is_taken_where_the_hub_offers_it(offered):
    offered["ggml-org/SmolLM3-3B-GGUF"] = ["SmolLM3-Q4_K_M.gguf", "SmolLM3-Q8_0.gguf", "SmolLM3-f16.gguf"]
    assert gguf_file(DEFAULT_MODEL).name == "SmolLM3-Q4_K_M.gguf"


@pytest.mark.parametrize(
    ("end", "lead"),
    [
        ("<|im_start|>assistant\n", ""),
        ("assistant\n<think>\n\n</think>\n", ""),
        ("assistant\n<think>\n", "\n</think>\n\n"),
        ("<|end|><|start|>assistant", "<|channel|>final<|message|>"),
    ],
)
def test_the_prompt_ends_where_the_reply_begins(end, lead):
    assert up_to_the_reply(f"Hello.{end}") == f"Hello.{end}{lead}"
