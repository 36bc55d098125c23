"""An encoder from the hub, converted once and run by ONNX Runtime."""

import os
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thinkact import hub
from thinkact.core.errors import InputError
from thinkact.core.files import cache
from thinkact.core.threads import model_threads

_LONGEST = 384  # tokens
_loading = threading.Lock()
_loaded: dict[Path, "Encoder"] = {}


def _folder(repository: str) -> Path:
    return cache() / "encoders-v1" / repository.replace("/", "--")


def load_encoder(repository: str) -> "Encoder":
    """Return the encoder that the whole process shares. Raises `InputError` if it cannot be loaded."""
    folder = _folder(repository)
    with _loading:
        if folder not in _loaded:
            if not folder.exists():
                try:
                    _convert(repository, folder)
                except OSError as error:
                    raise InputError(
                        f"Cannot write {folder}: {error}. Check the free disk space and the permissions."
                    ) from error
            _loaded[folder] = Encoder(folder)
        return _loaded[folder]


class Encoder:
    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import; it would report to Microsoft
        import onnxruntime
        from onnxruntime.capi.onnxruntime_pybind11_state import InvalidProtobuf
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = model_threads() or 0
        options.log_severity_level = 4
        # The language model needs the cores as soon as a search is over.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        graph, vocabulary = folder / "model.onnx", folder / "tokenizer.json"
        try:
            if not graph.stat().st_size:
                raise OSError("it is empty")
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_buffer(vocabulary.read_bytes())
        except (InvalidProtobuf, OSError, ValueError) as error:
            raise InputError(
                f"The search model in {folder} is damaged. Delete that folder to download it again."
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_LONGEST)

    def vector(self, text: str) -> NDArray[np.float32]:
        """Return the text's embedding, normalised to unit length."""
        vector = self._run(text)
        vector /= np.linalg.norm(vector)
        return vector

    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return the log-odds that each text answers the query."""
        return [float(self._run(query, text)[0]) for text in texts]

    def probabilities(self, text: str, pair: str) -> list[float]:
        """Return a classifier's probability for each of its labels."""
        odds = np.exp(self._run(text, pair))
        return list(map(float, odds / odds.sum()))

    def _run(self, text: str, pair: str | None = None) -> NDArray[Any]:
        tokens = self._tokenizer.encode(text, pair)
        inputs = {"ids": np.array([tokens.ids], np.int64), "types": np.array([tokens.type_ids], np.int64)}
        return np.array(self._session.run(None, inputs)[0][0])


def _convert(repository: str, folder: Path) -> None:
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if folder.exists():
            return
        with hub.temp_copy(repository, ["config.json", "tokenizer.json", "model.safetensors"], 0.3) as source:
            from thinkact.documents.search.encoder_graph import encoder_graph

            partial = Path(f"{folder}.partial")
            partial.mkdir(exist_ok=True)
            (partial / "model.onnx").write_bytes(encoder_graph(source).SerializeToString())
            shutil.copyfile(source / "tokenizer.json", partial / "tokenizer.json")
            partial.replace(folder)
