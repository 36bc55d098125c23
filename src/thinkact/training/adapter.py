"""LoRA weights as the GGUF adapter that llama.cpp loads."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from thinkact.core.errors import InputError
from thinkact.models.local.families import Network, Rows

_PEFT_NAME = re.compile(r"base_model\.model\.(.+)\.lora_([AB])\..*")
Weights = Mapping[str, NDArray[np.float32]]


def write_adapter(file: Path, weights: Weights, network: Network, alpha: float) -> None:
    """Write LoRA weights, keyed by peft's names, as a GGUF adapter."""
    partial = file.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, network.name)
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, alpha)
    for ours, name, rows in _layout(weights, network):
        writer.add_tensor(name, weights[ours][rows].astype(np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(file)


def read_adapter(file: Path, like: Weights, network: Network) -> Weights:
    """Read an adapter's weights, which must have the names and shapes of `like`."""
    try:
        stored = {tensor.name: np.array(tensor.data, np.float32) for tensor in gguf.GGUFReader(file).tensors}
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{file} is damaged. Train or copy the model again.") from error
    layout = list(_layout(like, network))
    shapes = {name: (len(rows), like[ours].shape[1]) for ours, name, rows in layout}
    if shapes != {name: values.shape for name, values in stored.items()}:
        rank = min((min(values.shape) for values in stored.values()), default=0)
        raise InputError(f"{file} has another shape than the adapter being trained. Give --rank {rank}.")
    weights = {name: np.empty_like(values) for name, values in like.items()}
    for ours, name, rows in layout:
        weights[ours][rows] = stored[name]
    return weights


def _layout(weights: Weights, network: Network) -> Iterator[tuple[str, str, Rows]]:
    """For each tensor of the file: peft's name, the file's name, and which of peft's rows it holds."""
    for name, values in weights.items():
        module, half = _PEFT_NAME.findall(name)[0]
        # B's rows are the projection's rows. A is the same for every part of a projection.
        for place, rows in network.places(module, len(weights[name.replace(".lora_A.", ".lora_B.")])):
            yield name, f"{place}.weight.lora_{half.lower()}", rows if half == "B" else np.arange(len(values))
