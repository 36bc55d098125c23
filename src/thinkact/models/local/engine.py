"""llama.cpp's server, running inside this process."""

import atexit
import contextlib
import hashlib
import http.client
import json
import os
import secrets
import socket
import threading
from collections.abc import Generator, Iterator
from pathlib import Path

from thinkact.core.errors import InputError, ModelError
from thinkact.core.files import cache
from thinkact.core.model import Json
from thinkact.core.threads import model_threads
from thinkact.models.local import kernels
from thinkact.models.local.slots import Slots

SLOTS = 4  # prompts that are held, and answered together
_SPINS = 2000
_MOST_GUESSED = 11  # tokens
_starting = threading.Lock()
_running: dict[tuple[object, ...], "Engine"] = {}


def engine_for(weights: Path, adapter: Path | None, context_size: int, template: str) -> "Engine":
    """Return the engine for these files. Every model object of the same files shares it."""
    stamps = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in (weights, adapter) if f]
    key = (*stamps, context_size)
    with _starting:
        if (key, template) not in _running:
            _running[key, template] = Engine(weights, adapter, context_size, template, repr(key))
        return _running[key, template]


@contextlib.contextmanager
def _threads_that_soon_sleep() -> Iterator[None]:
    """A thread that spins keeps its core from the one that it waits for, if another program is at work.

    OpenMP reads this as it is loaded. Other programs should not inherit it.
    """
    if os.environ.keys() & {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"}:
        yield
        return
    os.environ["GOMP_SPINCOUNT"] = str(_SPINS)
    try:
        yield
    finally:
        del os.environ["GOMP_SPINCOUNT"]


class Engine:
    def __init__(
        self, weights: Path, adapter: Path | None, context_size: int, template: str, identity: str
    ) -> None:
        with _threads_that_soon_sleep():
            with_kernels, self._advice = kernels.load()
            import xllamacpp

        identity = f"{identity} {xllamacpp.__version__} {with_kernels}"
        self.identity = hashlib.sha256(identity.encode()).hexdigest()
        self.prompt_folder = cache() / "prompts-v1"
        self.prompt_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._key = secrets.token_urlsafe(24)
        self._connections: set[http.client.HTTPConnection] = set()
        params = xllamacpp.CommonParams()
        params.model.path = str(weights)
        if adapter:
            params.lora_adapters = [xllamacpp.CommonAdapterLoraInfo(str(adapter), 1.0)]
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = model_threads() or -1
        settings = {
            "hostnames": ["127.0.0.1"],
            "api_keys": [self._key],
            "chat_template": template,  # if empty, the file's own
            "ui": False,
            "offline": True,
            "verbosity": -1,
            "warmup": False,
            "n_ctx": context_size,
            "n_parallel": SLOTS,
            "kv_unified": True,  # the slots share one context, so one long run can have all of it
            "cache_ram_mib": 0,
            "cache_idle_slots": False,
            "slot_save_path": f"{self.prompt_folder}{os.sep}",
            "n_batch": 128,  # a cancelled request is noticed between batches
            "n_ubatch": 128,
        }
        if any(
            device["type"] != xllamacpp.ggml_backend_dev_type(0) for device in xllamacpp.get_device_info()
        ):
            settings |= {"n_gpu_layers": -1, "n_batch": 2048, "n_ubatch": 512}  # as many layers as fit
            self._advice = ""
        elif with_kernels:  # they read the mapped file as it is
            settings |= {"fit_params": False, "no_extra_bufts": True, "n_batch": 256, "n_ubatch": 256}
            # This type calls `kernels/guess.c`, which guesses as far ahead as pays on this processor.
            params.speculative.types = [
                xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE
            ]
            params.speculative.ngram_simple.size_m = _MOST_GUESSED
        else:
            # Mapped weights would be held twice, since the CPU backend repacks them.
            settings |= {"fit_params": False, "load_mode": xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE}
        for name, value in settings.items():
            setattr(params, name, value)
        try:
            self._server = xllamacpp.Server(params)
        except RuntimeError as error:
            raise InputError(
                f"llama.cpp cannot load {adapter or weights}: it is damaged, too new or too large for memory."
            ) from error
        self._port = int(self._server.listening_address.rpartition(":")[2])
        properties = self.call("GET", "/props")
        self.context_size = int(properties["default_generation_settings"]["n_ctx"])
        self.chat_template = str(properties.get("chat_template", ""))
        self.slots = Slots(self, SLOTS)
        atexit.register(self._stop)

    def advice_once(self) -> str:
        """Return advice on getting the faster kernels the first time, and an empty string afterwards."""
        advice, self._advice = self._advice, ""
        return f"The embedded model could read several times faster here. {advice}" if advice else ""

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        with self._response(method, path, body) as response:
            return dict(json.loads(response.read()))

    def stream(self, body: Json) -> Generator[Json, None, None]:
        """Yield a completion's chunks. Closing the iterator ends the work."""
        body = {**body, "stream": True, "return_progress": True}
        with self._response("POST", "/completion", body) as response:
            for line in response:
                if line.startswith(b"data: "):
                    chunk = json.loads(line[6:])
                    if "error" in chunk:
                        raise ModelError(f"The embedded model failed: {chunk['error'].get('message')}")
                    yield chunk

    @contextlib.contextmanager
    def _response(self, method: str, path: str, body: Json | None) -> Iterator[http.client.HTTPResponse]:
        connection = http.client.HTTPConnection("127.0.0.1", self._port)
        self._connections.add(connection)
        try:
            content = json.dumps(body or {}, ensure_ascii=False).encode(errors="replace")
            headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
            connection.request(method, path, content if method == "POST" else None, headers)
            with connection.getresponse() as response:
                if response.status != 200:
                    raise ModelError(f"The embedded model failed: {json.load(response)['error']['message']}")
                yield response
        except (OSError, http.client.HTTPException) as error:
            raise ModelError(f"The embedded model stopped answering: {error}") from error
        finally:
            self._connections.discard(connection)
            connection.close()

    def _stop(self) -> None:
        """The server's threads must end before the interpreter does, and they wait for open requests."""
        for connection in list(self._connections):
            with contextlib.suppress(OSError, AttributeError):
                connection.sock.shutdown(socket.SHUT_RDWR)
        del self._server
