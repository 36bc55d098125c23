"""Matrix products and attention for this processor's vector instructions, in place of the engine's own.

The engine's wheel is built for any processor with AVX2. Where there is a C compiler, the C files here are
built once for this one, as a library that depends on the engine. Loading that library first makes the engine
call its functions, and no other library in the process is affected.
"""

import ctypes
import functools
import hashlib
import importlib.util
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from thinkact.core import activity
from thinkact.core.errors import InputError
from thinkact.core.files import cache

_HERE = Path(__file__).parent
_SECONDS = 120


class Kernels(NamedTuple):
    used: bool
    advice: str = ""  # how to get them, where they could be had


class BuildFailed(Exception):
    pass


@functools.cache
def load() -> Kernels:
    """Load the kernels, building them the first time. Call it before the engine is imported."""
    setting = os.environ.get("THINKACT_KERNELS") or "on"
    if setting not in ("on", "off"):
        raise InputError(f"THINKACT_KERNELS must be on or off, not {setting!r}.")
    if (
        setting == "off"
        or (sys.platform, platform.machine()) != ("linux", "x86_64")
        or "xllamacpp" in sys.modules
    ):
        return Kernels(False)
    try:
        file = _built()
        chosen = json.loads(file.with_suffix(".json").read_bytes())
        library = ctypes.CDLL(str(file))
    except (BuildFailed, OSError) as error:
        return Kernels(False, str(error))
    (ctypes.c_uint64 * 2).in_dll(library, "thinkact_left_to_engine")[:] = chosen["left_to_engine"]
    ctypes.c_float.in_dll(library, "thinkact_token_cost").value = chosen["token_cost"]
    return Kernels(True)


def _built() -> Path:
    from filelock import FileLock

    processor = re.findall(r"(?m)^(?:flags|model name).*", Path("/proc/cpuinfo").read_text())[:2]
    sources = [file.read_bytes() for file in sorted(_HERE.glob("*.[ch]"))]
    engine = engine_library()
    compiler = shlex.split(os.environ.get("CC") or "cc")
    identity = repr(
        (sources, processor, compiler[1:], engine, engine.stat().st_size, engine.stat().st_mtime_ns)
    )
    library = cache() / "kernels-v1" / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.so"
    if library.exists():
        return library
    if not shutil.which(compiler[0]):
        raise BuildFailed("Install a C compiler, as with `apt install gcc`, and run the command again.")
    library.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    log = library.with_suffix(f".{Path(compiler[0]).name}.log")
    with FileLock(library.with_suffix(".lock")), activity.doing("Building kernels (first use only)"):
        if not library.exists() and not log.exists():
            try:
                is_chosen = any(word.startswith("-march=") for word in compiler)
                build(library, compiler if is_chosen else [*compiler, "-march=native"])
            except BuildFailed as error:
                log.write_text(str(error), "utf-8")
    if not library.exists():
        raise BuildFailed(f"Building its kernels failed: see {log}, and delete that file to try again.")
    return library


def engine_library() -> Path:
    package = importlib.util.find_spec("xllamacpp")
    folder = Path(package.origin).parent if package and package.origin else _HERE
    if not (found := sorted(folder.glob("xllamacpp*.so"))):
        raise BuildFailed("The engine's library was not found.")
    return found[0]


def build(library: Path, compiler: list[str]) -> None:
    """Compile the library, and keep it only if it agrees with numpy. What is fastest is noted beside it."""
    engine = engine_library()
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        draft = Path(folder, library.name)
        sources = sorted(_HERE.glob("*.c"))
        linking = ["-Wl,--no-as-needed", str(engine), "-Xlinker", f"-rpath={engine.parent}", "-ldl"]
        _run([*compiler, "-O3", "-shared", "-fPIC", "-o", draft, *sources, *linking])
        library.with_suffix(".json").write_text(_run([sys.executable, "-P", "-m", __name__, draft]), "utf-8")
        draft.replace(library)


def _run(command: list[str | Path]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=_SECONDS, check=False)
    except subprocess.TimeoutExpired as error:
        raise BuildFailed(str(error)) from error
    if done.returncode:
        raise BuildFailed(f"{shlex.join(map(str, command))}\nended with {done.returncode}:\n{done.stderr}")
    return done.stdout
