"""The kinds of model that can be converted and tuned, and where llama.cpp wants their weights."""

from dataclasses import dataclass
from functools import cached_property

import gguf
import numpy as np
from numpy.typing import NDArray

from thinkact.core.errors import InputError
from thinkact.core.model import Json

Rows = NDArray[np.intp]
_GRANITE_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|"
    r"\s*[\r\n]+|\s+(?!\S)|\s+"
)
_ATTENTION = ("q_proj", "k_proj", "v_proj", "o_proj")
# Granite stacks the gate and up matrices in one.
_RENAMED = {
    "shared_mlp.input_linear": ("mlp.gate_proj", "mlp.up_proj"),
    "shared_mlp.output_linear": ("mlp.down_proj",),
}


@dataclass(frozen=True)
class Family:
    config: Json
    architecture: gguf.MODEL_ARCH
    splitter: str  # llama.cpp's name for the rule that splits text into words
    projections: tuple[str, ...]  # transformers' names for the matrices of a layer

    @property
    def name(self) -> str:
        return gguf.MODEL_ARCH_NAMES[self.architecture]

    def places(self, module: str, count: int) -> list[tuple[str, Rows]]:
        """The tensors that a module's `count` rows go to, each with its rows in order. Empty if unknown."""
        own = ".".join(module.split(".")[-2:])
        names = [self._names.get_name(module.replace(own, new)) for new in _RENAMED.get(own, (own,))]
        rows = np.arange(count)
        heads = {"self_attn.q_proj": "num_attention_heads", "self_attn.k_proj": "num_key_value_heads"}
        if own in heads:  # transformers rotates the halves of a head, and llama.cpp adjacent pairs
            rows = rows.reshape(self.config[heads[own]], 2, -1).swapaxes(1, 2).ravel()
        return [(name, part) for name, part in zip(names, np.split(rows, len(names)), strict=True) if name]

    def describe(self, writer: gguf.GGUFWriter) -> None:
        config = self.config
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config.get("shared_intermediate_size") or config["intermediate_size"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_rope_freq_base((config.get("rope_parameters") or config).get("rope_theta", 10_000.0))
        writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_vocab_size(config["vocab_size"])
        if self.architecture == gguf.MODEL_ARCH.GRANITE:
            writer.add_attention_scale(config["attention_multiplier"])
            writer.add_embedding_scale(config["embedding_multiplier"])
            writer.add_residual_scale(config["residual_multiplier"])
            writer.add_logit_scale(config["logits_scaling"])

    @cached_property
    def _names(self) -> gguf.TensorNameMap:
        return gguf.get_tensor_name_map(self.architecture, self.config["num_hidden_layers"])


def family_of(name: str, config: Json, tokenizer: Json) -> Family:
    parts = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    splitters = [part.get("pattern", {}).get("Regex", part["type"]) for part in parts]
    rotation = (config.get("rope_parameters") or {}).get("rope_type", "default")
    stretched = config.get("rope_scaling") or rotation != "default"
    kind = None if stretched else (config.get("model_type"), *splitters)
    if kind == ("llama", "Digits", "ByteLevel"):
        projections = (*_ATTENTION, "gate_proj", "up_proj", "down_proj")
        return Family(config, gguf.MODEL_ARCH.LLAMA, "smollm", projections)
    if kind == ("granitemoehybrid", _GRANITE_WORDS, "ByteLevel") and _is_plain_transformer(config):
        return Family(config, gguf.MODEL_ARCH.GRANITE, "dbrx", (*_ATTENTION, "input_linear", "output_linear"))
    raise InputError(
        f"Cannot convert {name} (architecture: {config.get('model_type')}). Only SmolLM2, and Granite 4.0 "
        "without Mamba layers or experts, are converted; name a GGUF file or repository instead."
    )


def _is_plain_transformer(config: Json) -> bool:
    layers = set(config.get("layer_types") or ["mamba"])
    rotary = config.get("position_embedding_type") == "rope"
    return layers <= {"attention", "full_attention"} and rotary and not config.get("num_local_experts")
