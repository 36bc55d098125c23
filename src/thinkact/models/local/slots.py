"""Give each prompt the slot that has read most of it, and keep the shared start of prompts on disk."""

import contextlib
import hashlib
import itertools
import secrets
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from thinkact.core import activity
from thinkact.core.errors import ModelError
from thinkact.core.model import Json

_WORTH_SAVING = 48  # tokens
_DISK_LIMIT = 2 * 1024**3
_READING = "The model is reading its instructions (first use only)"


class SlotServer(Protocol):
    identity: str  # of the weights, so that no other model reads a saved prompt
    context_size: int
    prompt_folder: Path

    def call(self, method: str, path: str, body: Json | None = None) -> Json: ...

    def stream(self, body: Json) -> Iterator[Json]: ...


def common_length(first: list[int], second: list[int]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def report_reading(text: str, chunk: Json) -> None:
    if read := chunk.get("prompt_progress"):
        activity.reporter(text)(read["processed"] - read["cache"], read["total"] - read["cache"])


@dataclass
class Slot:
    number: int
    prompt: list[int] = field(default_factory=list)
    room: int = 0  # the tokens of context that it may be holding
    busy: bool = False
    last_used: int = 0


class Slots:
    def __init__(self, engine: SlotServer, count: int) -> None:
        self._engine = engine
        self._slots = [Slot(number) for number in range(count)]
        self._changed = threading.Condition()
        self._reading = threading.Lock()  # so that votes wait for one reading of their prefix
        self._clock = itertools.count(1)

    @contextlib.contextmanager
    def hold(self, prompt: list[int], shared: int, room: int, stem: int = 0) -> Iterator[int]:
        """Reserve a slot with the first `shared` tokens already read into it, and yield its number.

        The first `stem` of them are kept by themselves too, since other shared starts begin with them.
        """
        with self._changed:
            self._changed.wait_for(lambda: self._fits(room))
            slot = self._choose(prompt, shared)
            slot.busy, slot.room = True, room
            self._free_context()
        try:
            if common_length(slot.prompt, prompt) < shared >= _WORTH_SAVING:
                with self._reading:
                    self._load(slot, prompt[:shared], stem)
            slot.prompt = prompt
            yield slot.number
        finally:
            with self._changed:
                slot.busy, slot.last_used = False, next(self._clock)
                self._changed.notify_all()

    def _fits(self, room: int) -> bool:
        busy = [slot.room for slot in self._slots if slot.busy]
        return len(busy) < len(self._slots) and sum(busy) + room <= self._engine.context_size

    def _choose(self, prompt: list[int], shared: int) -> Slot:
        def merit(slot: Slot) -> tuple[int, int]:
            common = common_length(slot.prompt, prompt)
            # A slot that holds another run's prompt may yet be wanted for it, so the stalest goes first.
            # A run's own may lose its tail, such as its thinking, if more than that is saved.
            continues = common > shared and len(slot.prompt) - common <= 8 + common - shared
            return (common if continues else 0, -slot.last_used)

        return max((slot for slot in self._slots if not slot.busy), key=merit)

    def _free_context(self) -> None:
        for slot in sorted(self._slots, key=lambda slot: slot.last_used):
            if not slot.busy and sum(each.room for each in self._slots) > self._engine.context_size:
                self._act(slot, "erase")
                slot.prompt, slot.room = [], 0

    def _load(self, slot: Slot, prefix: list[int], stem: int = 0) -> None:
        name = hashlib.sha256(f"{self._engine.identity} {prefix}".encode()).hexdigest()[:32]
        file = self._engine.prompt_folder / f"{name}.kv"
        if file.exists():
            with contextlib.suppress(ModelError, OSError):  # a damaged file is made again
                self._act(slot, "restore", file.name)
                file.touch()
                return
        if stem >= _WORTH_SAVING:
            self._load(slot, prefix[:stem])
        with activity.doing(_READING):
            for chunk in self._engine.stream({"prompt": prefix, "n_predict": 0, "id_slot": slot.number}):
                report_reading(_READING, chunk)
        partial = file.with_suffix(f".{secrets.token_hex(4)}")
        with contextlib.suppress(ModelError, OSError):  # a full disk costs only time
            try:
                self._act(slot, "save", partial.name)
                partial.replace(file)
            finally:
                partial.unlink(missing_ok=True)
            self._prune()

    def _prune(self) -> None:
        files = sorted(self._engine.prompt_folder.iterdir(), key=lambda file: -file.stat().st_mtime)
        for file, total in zip(files, itertools.accumulate(f.stat().st_size for f in files), strict=True):
            if total > _DISK_LIMIT:
                file.unlink()

    def _act(self, slot: Slot, action: str, filename: str = "") -> None:
        self._engine.call("POST", f"/slots/{slot.number}?action={action}", {"filename": filename})
