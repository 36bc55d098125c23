"""First downloads, from a loopback hub through the real client and its real Xet transport."""

import ast
import os
import random
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from tests.command import COMMAND, SMALL_REPOSITORY, thinkact
from tests.servers.hub import Hub

FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
ASK = ["ask", "What is 2+2?", "--model", "local:maker/tiny", "--strategy", "standard"]
GGUF = "tiny-Q8_0.gguf"
OBTAIN = """
import sys
from thinkact import InputError
from thinkact.core.activity import LISTENER
from thinkact.models.local.weights import gguf_file

LISTENER.set(lambda now: print(now and tuple(now)))
try:
    print(gguf_file(sys.argv[1]))
except InputError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def hub(tmp_path):
    with Hub({GGUF: b"GGUF" + random.Random(0).randbytes(300_000)}, tmp_path) as hub:
        yield hub


@pytest.fixture
def real_model():
    return {name: Path(hf_hub_download(SMALL_REPOSITORY, name)).read_bytes() for name in FILES}


def obtain(hub, source="maker/tiny", **env):
    env = {**os.environ, **hub.environment, **env}
    done = subprocess.run([sys.executable, "-c", OBTAIN, source], env=env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


def content_of(done):
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.splitlines()[-1]).read_bytes()


def progress_of(done):
    heard = [ast.literal_eval(line) for line in done.stdout.splitlines()[:-1]]
    assert heard[-1] is None
    return [now for now in heard if now and now[2]]


def into_hub_cache(hub, names):
    """As another program would leave them."""
    script = (
        "import sys, huggingface_hub as hub; [hub.hf_hub_download('maker/tiny', n) for n in sys.argv[1:]]"
    )
    subprocess.run([sys.executable, "-c", script, *names], env={**os.environ, **hub.environment}, check=True)
    hub.requests.clear()


def test_an_interrupted_download_is_survived_and_the_model_is_fetched_once(hub, real_model, tmp_path):
    hub.files, hub.halfway = real_model, threading.Event()
    first = subprocess.Popen([*COMMAND, *ASK], env={**os.environ, **hub.environment})
    assert hub.halfway.wait(200)
    first.kill()
    first.wait()
    second = thinkact(*ASK, env=hub.environment)
    assert "4" in second.stdout and "Downloading maker/tiny (271.2 MB) to " in second.stderr
    hub.requests.clear()
    assert "4" in thinkact(*ASK, env=hub.environment).stdout and not hub.requests
    kept = [file.suffix for file in tmp_path.rglob("*")]
    assert [suffix for suffix in kept if suffix in (".gguf", ".safetensors", ".incomplete")] == [".gguf"]


def test_a_listener_hears_how_far_a_download_of_several_files_is(hub):
    hub.files = {f"tiny-0000{part}-of-00002.gguf": bytes(15_000_000) for part in (1, 2)}
    texts, counts, totals = zip(*progress_of(obtain(hub)), strict=True)
    assert {*texts} == {"Downloading maker/tiny (30.0 MB)"} and {*totals} == {30_000_000}
    assert list(counts) == sorted(counts) and counts[0] < 15_000_000 < counts[-1]


def test_xet_brings_the_file_and_reports_nothing_home(hub):
    hub.in_xet = [GGUF]
    done = obtain(hub, HF_HUB_DISABLE_TELEMETRY="")
    assert content_of(done) == hub.files[GGUF] and not done.stderr
    assert not hub.downloads and {method for method, _ in hub.requests} == {"GET", "HEAD"}
    assert all(count <= total for _, count, total in progress_of(done))


@pytest.mark.parametrize("failure", [{"xet": 403}, {"xet": 503}, {"token": 403}], ids=str)
def test_when_xet_fails_the_file_comes_without_it(hub, failure):
    hub.in_xet, hub.statuses = [GGUF], failure
    done = obtain(hub, HF_XET_CLIENT_RETRY_BASE_DELAY="10ms")
    assert content_of(done) == hub.files[GGUF] and "Trying again without Xet" in done.stderr
    assert len(hub.downloads) == 1


@pytest.mark.parametrize("status", [403, 503])
def test_when_both_ways_fail_the_error_says_so_and_promises_no_resumption(hub, status):
    hub.in_xet, hub.statuses = [GGUF], {"xet": 403, "download": status}
    done = thinkact(*ASK, env=hub.environment)
    error = done.stderr.splitlines()[-1]
    assert done.returncode == 2 and error.startswith(f"Error: Cannot download maker/tiny: HTTP {status}.")
    assert "starts from the beginning" in error and "Traceback" not in done.stderr


def test_a_file_that_the_disk_cannot_hold_is_not_begun(hub, tmp_path):
    hub.sizes = {GGUF: shutil.disk_usage(tmp_path).total + 1}
    error = obtain(hub).stderr
    assert f"in {tmp_path}, where" in error and "is free. Make room" in error and not hub.downloads


def test_room_is_needed_for_the_converted_model_too(hub, real_model, tmp_path):
    hub.files, hub.sizes = real_model, {FILES[-1]: int(shutil.disk_usage(tmp_path).free * 0.8)}
    assert "Make room" in obtain(hub).stderr and not any(FILES[-1] in path for path in hub.downloads)


def test_offline_a_gguf_in_the_hubs_cache_is_found(hub):
    hub.files["tiny-Q4_K_M.gguf"] = b"GGUF, preferred but never fetched"
    into_hub_cache(hub, [GGUF])
    assert content_of(obtain(hub, HF_HUB_OFFLINE="1")) == hub.files[GGUF] and not hub.requests
    assert "HF_HUB_OFFLINE is set" in obtain(hub, "maker/tiny:Q4_K_M", HF_HUB_OFFLINE="1").stderr


def test_offline_the_default_model_is_its_publishers_cached_file(hub, tmp_path):
    into_hub_cache(hub, [GGUF])
    (tmp_path / "models--maker--tiny").rename(tmp_path / "models--ggml-org--SmolLM3-3B-GGUF")
    assert content_of(obtain(hub, "HuggingFaceTB/SmolLM3-3B", HF_HUB_OFFLINE="1")) == hub.files[GGUF]


def test_the_default_model_is_fetched_at_its_pinned_revision_and_found_offline(hub, tmp_path):
    hub.repository, hub.commit = "ggml-org/SmolLM3-3B-GGUF", "4965cb60b150737b68a0408c36aeefb65078f894"
    assert content_of(obtain(hub, "HuggingFaceTB/SmolLM3-3B")) == hub.files[GGUF]
    assert hub.downloads and all(hub.commit in path for _, path in hub.requests if hub.repository in path)
    shutil.rmtree(tmp_path / "models-v1")
    assert content_of(obtain(hub, "HuggingFaceTB/SmolLM3-3B", HF_HUB_OFFLINE="1")) == hub.files[GGUF]


def test_offline_half_of_a_split_model_is_not_taken(hub):
    hub.files = {f"tiny-0000{part}-of-00002.gguf": b"GGUF" for part in (1, 2)}
    into_hub_cache(hub, list(hub.files)[:1])
    assert "HF_HUB_OFFLINE is set" in obtain(hub, HF_HUB_OFFLINE="1").stderr


def test_offline_safetensors_in_the_hubs_cache_are_converted(hub, real_model):
    hub.files = real_model
    into_hub_cache(hub, FILES)
    assert "4" in thinkact(*ASK, env=hub.environment | {"HF_HUB_OFFLINE": "1"}).stdout


def test_a_repository_that_the_hub_lacks_is_named(hub):
    assert "no folder maker/other, and the model hub does not offer it" in obtain(hub, "maker/other").stderr
