"""The kinds of model that can be converted and tuned, and where llama.cpp wants their weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import gguf
import numpy as np
from numpy.typing import NDArray

from thinkact.core.errors import InputError
from thinkact.core.model import Json

Rows = NDArray[np.intp]
_LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|"
    r"\s*[\r\n]+|\s+(?!\S)|\s+"
)
_ATTENTION = ("q_proj", "k_proj", "v_proj", "o_proj")


@dataclass(frozen=True)
class Family:
    title: str
    model_type: str  # this and `pre_tokenizers` are how transformers' files tell it
    pre_tokenizers: tuple[str, ...]
    architecture: gguf.MODEL_ARCH
    splitter: str  # llama.cpp's name for the rule that splits text into words
    admits: Callable[[Json], bool] = lambda config: True  # False for a relative that llama.cpp runs otherwise
    projections: tuple[str, ...] = (*_ATTENTION, "gate_proj", "up_proj", "down_proj")
    renamed: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # to Llama's names; two if stacked
    scales: Mapping[str, str] = field(default_factory=dict)  # GGUF's key, and the setting that holds it


def _is_plain_granite(config: Json) -> bool:
    layers = set(config.get("layer_types") or ["mamba"])
    rotary = config.get("position_embedding_type") == "rope"
    return layers <= {"attention", "full_attention"} and rotary and not config.get("num_local_experts")


def _rotates_three_layers_in_four(config: Json) -> bool:
    expected = [int(layer % 4 != 3) for layer in range(config["num_hidden_layers"])]
    return config.get("no_rope_layers") == expected and not config.get("use_sliding_window")


FAMILIES = (
    Family("SmolLM2", "llama", ("Digits", "ByteLevel"), gguf.MODEL_ARCH.LLAMA, "smollm"),
    Family(
        *("SmolLM3", "smollm3", (_LLAMA_3_WORDS, "ByteLevel"), gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
        admits=_rotates_three_layers_in_four,
    ),
    Family(
        "Granite 4.0 without Mamba layers or experts",
        *("granitemoehybrid", (_LLAMA_3_WORDS, "ByteLevel"), gguf.MODEL_ARCH.GRANITE, "dbrx"),
        admits=_is_plain_granite,
        projections=(*_ATTENTION, "input_linear", "output_linear"),
        renamed={
            "shared_mlp.input_linear": ("mlp.gate_proj", "mlp.up_proj"),
            "shared_mlp.output_linear": ("mlp.down_proj",),
        },
        scales={
            gguf.Keys.Attention.SCALE: "attention_multiplier",
            gguf.Keys.LLM.EMBEDDING_SCALE: "embedding_multiplier",
            gguf.Keys.LLM.RESIDUAL_SCALE: "residual_multiplier",
            gguf.Keys.LLM.LOGIT_SCALE: "logits_scaling",
        },
    ),
)


@dataclass(frozen=True)
class Network:
    """Holds a model's family and its sizes."""

    family: Family
    config: Json

    @property
    def name(self) -> str:
        return gguf.MODEL_ARCH_NAMES[self.family.architecture]

    def places(self, module: str, count: int) -> list[tuple[str, Rows]]:
        """List the tensors that a module's `count` rows go to, each with its rows. Empty means unknown."""
        own = ".".join(module.split(".")[-2:])
        renamed = self.family.renamed.get(own, (own,))
        names = [self._names.get_name(module.replace(own, new)) for new in renamed]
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
        for key, setting in self.family.scales.items():
            writer.add_float32(key.format(arch=self.name), config[setting])
        writer.add_tokenizer_pre(self.family.splitter)

    @cached_property
    def _names(self) -> gguf.TensorNameMap:
        return gguf.get_tensor_name_map(self.family.architecture, self.config["num_hidden_layers"])


def network_of(name: str, config: Json, tokenizer: Json) -> Network:
    parts = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    splitters = tuple(part.get("pattern", {}).get("Regex", part["type"]) for part in parts)
    rotation = (config.get("rope_parameters") or {}).get("rope_type", "default")
    stretched = config.get("rope_scaling") or rotation != "default"
    for family in () if stretched else FAMILIES:
        alike = (family.model_type, family.pre_tokenizers) == (config.get("model_type"), splitters)
        if alike and family.admits(config):
            return Network(family, config)
    raise InputError(
        f"Cannot convert {name} (architecture: {config.get('model_type')}). Only these are converted: "
        f"{', '.join(family.title for family in FAMILIES)}. For any other, name a GGUF file or repository."
    )
