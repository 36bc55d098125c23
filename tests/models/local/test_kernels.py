import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gguf
import pytest

from thinkact.models.local import engine, kernels

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64") or not shutil.which("cc"),
    reason="the kernels need Linux on x86-64, and a C compiler",
)

INSTRUCTIONS = {
    "avx2": "-march=haswell",
    "avx_vnni": "-march=haswell -mavxvnni",
    "avx512bw": "-march=skylake-avx512",
    "avx512_vnni": "-march=cascadelake",
}
CPU = Path("/proc/cpuinfo")
HERE = [name for name in INSTRUCTIONS if CPU.exists() and name in CPU.read_text().split()]

PROGRAM = """
import asyncio, json, os
from thinkact.core.model import Message, Request
from thinkact.models.local import LocalModel, kernels, model

model._SLOW_SECONDS = 0
local = LocalModel(os.environ.get("WEIGHTS", "HuggingFaceTB/SmolLM2-135M-Instruct"))
text = "The ferry to Skye leaves the north pier at 7:45, and a ticket for a car costs 38 pounds."
messages = [Message("user", f"{text} " * 3 + "Say that sentence again."), Message("assistant", "The ferry")]
replies = [asyncio.run(local.complete(Request(messages, max_tokens=24))) for _ in range(2)]
notes = [reply.warning for reply in replies]
body = {"prompt": local.tokens(messages), "n_predict": 20, "temperature": 0}
found = {"guessed": local.engine.call("POST", "/completion", body)["timings"].get("draft_n_accepted", 0)}
print(json.dumps({"used": kernels.load().used, "text": replies[0].text, "notes": notes, **found}))
"""


def replies(**variables):
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def unbuilt(tmp_path, monkeypatch):
    """A cache with the models, and no kernels."""
    from thinkact.core.files import cache
    from thinkact.models.local.weights import gguf_file

    gguf_file("HuggingFaceTB/SmolLM2-135M-Instruct")
    (tmp_path / "models-v1").symlink_to(cache() / "models-v1")
    monkeypatch.setenv("THINKACT_CACHE", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("instructions", HERE)
def test_each_set_of_instructions_agrees_with_numpy(instructions, tmp_path):
    kernels.build(tmp_path / "kernels.so", ["cc", "-Werror", *INSTRUCTIONS[instructions].split()])
    assert (tmp_path / "kernels.so").exists()


@pytest.mark.parametrize(
    ("file", "right", "wrong", "cause"),
    [
        ("blocks.c", "bits == 4 ? 8 : 128", "bits == 4 ? 7 : 128", "A Q4_0 product of 1 tokens is out by"),
        ("superblocks.c", "as_sum(-32 *", "as_sum(-31 *", "A Q6_K product of 1 tokens is out by"),
        ("attend.c", "!out->settings[2].real", "!out->settings[4].real", "Attention with a cap"),
        ("attend.c", "!out->settings[1].real", "!out->settings[4].real", "Attention with a bias"),
        ("attend.c", "!out->source[4]", "!out->source[5]", "Attention with sinks"),
        ("attend.c", "if (shifted) EACH", "if (0) EACH", "Attention for 7 tokens"),
        ("attend.c", "void ggml_compute_forward_flash", "void renamed", "did not call the kernel"),
    ],
)
def test_kernels_that_are_wrong_are_not_kept(file, right, wrong, cause, tmp_path, monkeypatch):
    sources = shutil.copytree(kernels._HERE, tmp_path / "sources")
    text = (sources / file).read_text()
    assert right in text
    (sources / file).write_text(text.replace(right, wrong))
    monkeypatch.setattr(kernels, "_HERE", sources)
    with pytest.raises(kernels.BuildFailed, match=cause):
        kernels.build(tmp_path / "kernels.so", ["cc", "-march=haswell"])
    assert not (tmp_path / "kernels.so").exists()


def test_the_real_model_copies_alike_with_and_without_them():
    fast, plain = replies(), replies(THINKACT_KERNELS="off")
    assert (fast["used"], plain["used"]) == (True, False)
    assert fast["text"] == plain["text"]
    assert fast["text"].startswith(" to Skye leaves the north pier at 7:45")
    assert fast["notes"] == plain["notes"] == ["", ""]
    assert fast["guessed"] > 10 and not plain["guessed"]


def test_a_file_quantised_like_the_published_one_gives_the_same_reply(tmp_path):
    from tests.models.hosted.test_llama_server import PLACES
    from thinkact.models.local.weights import gguf_file

    if not (program := shutil.which("llama-quantize", path=PLACES)):
        pytest.skip("needs llama-quantize, which comes with llama-server")
    source, weights = gguf_file("HuggingFaceTB/SmolLM2-135M-Instruct"), str(tmp_path / "model.gguf")
    subprocess.run([program, "--allow-requantize", source, weights, "Q4_K_M", "1"], check=True)
    assert {"Q4_K", "Q6_K"} <= {tensor.tensor_type.name for tensor in gguf.GGUFReader(weights).tensors}
    assert replies(WEIGHTS=weights)["text"].startswith(" to Skye leaves the north pier at 7:45")


def test_threads_soon_sleep_unless_the_user_chose_and_no_other_program_inherits_that():
    def spins(**variables):
        program = "from thinkact.models.local import LocalModel as L; import os, sys; L(sys.argv[1]).engine"
        program += "; print(os.environ.get('GOMP_SPINCOUNT'))"
        env = os.environ | {"OMP_DISPLAY_ENV": "verbose", **variables}
        command = [sys.executable, "-c", program, "HuggingFaceTB/SmolLM2-135M-Instruct"]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        return int(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", done.stderr)[-1]), done.stdout.strip()

    assert spins() == (engine._SPINS, "None")
    assert spins(GOMP_SPINCOUNT="77777") == (77777, "77777")


def test_a_kernel_that_is_slower_here_is_left_to_the_engine(monkeypatch):
    from thinkact.models.local.kernels import timing

    def seconds(graphs, kind):
        own = {1: 1.0, 4: 1.6, 48: 30.0 if kind.name == "Q6_K" else 10.0}
        return {(tokens, False): own[tokens] for tokens in own} | {(n, True): n * 0.5 + 1 for n in own}

    monkeypatch.setattr(timing, "_seconds", seconds)
    chosen = timing.choices(None)
    assert chosen["left_to_engine"] == [0, 1 << gguf.GGMLQuantizationType.Q6_K]
    assert chosen["token_cost"] == pytest.approx(0.2)


def test_with_no_compiler_the_model_runs_and_a_slow_run_says_so_once(unbuilt):
    ran = replies(CC="no-such-compiler")
    assert not ran["used"] and "Skye" in ran["text"]
    assert "Install a C compiler" in ran["notes"][0] and ran["notes"][1] == ""


def test_a_failed_build_is_explained_and_not_tried_at_every_start(unbuilt, monkeypatch):
    compiler = unbuilt / "broken-cc"
    compiler.write_text(f"#!/bin/sh\necho >> {unbuilt}/tries\necho 'no headers' >&2\nexit 1\n")
    compiler.chmod(0o755)
    monkeypatch.setenv("CC", str(compiler))
    for _ in range(2):
        with pytest.raises(kernels.BuildFailed, match="delete that file to try again"):
            kernels._built()
    (log,) = unbuilt.glob("kernels-v1/*.log")
    assert "no headers" in log.read_text() and (unbuilt / "tries").read_text() == "\n"


def test_a_mistyped_setting_is_refused(monkeypatch):
    from thinkact import InputError

    monkeypatch.setenv("THINKACT_KERNELS", "no")
    with pytest.raises(InputError, match="THINKACT_KERNELS must be on or off, not 'no'"):
        kernels.load.__wrapped__()
