"""A base model with a LoRA adapter and its optimiser. This is the only module that uses torch."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM

from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.shapes import fits
from thinkact.training.adapter import Weights, read_adapter, write_adapter
from thinkact.training.base import base_network
from thinkact.training.tokens import Encoded

CHECKPOINT_VERSION = 1
_SHARPNESS = 0.1  # of the preference, as in that paper
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def choose_hardware() -> tuple[str, torch.dtype]:
    """Choose the device and number type. Without instructions of its own, bf16 is slower than fp32."""
    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return "cpu", torch.bfloat16 if native else torch.float32


class Learner:
    def __init__(self, base: Path, rank: int, seed: int) -> None:
        self.device, dtype = choose_hardware()
        self.number_type = str(dtype).removeprefix("torch.")
        if (threads := os.environ.get("THINKACT_THREADS", "")).isdecimal() and int(threads):
            torch.set_num_threads(int(threads))
        self.threads = torch.get_num_threads()
        self._base = AutoModelForCausalLM.from_pretrained(base, dtype=dtype, use_safetensors=True)
        self._network = base_network(base, str(base))
        self._alpha = 2 * rank
        torch.manual_seed(seed)
        # No gradient has to pass through the layers below the first tuned one, which saves a fifth of a step.
        depth = self._base.config.num_hidden_layers
        config = LoraConfig(
            r=rank,
            lora_alpha=self._alpha,
            target_modules=list(self._network.family.projections),
            layers_to_transform=list(range(depth // 3, depth)),
        )
        tuned = get_peft_model(self._base, config).to(self.device)
        self.weights = {name: weight for name, weight in tuned.named_parameters() if weight.requires_grad}
        self._optimiser = torch.optim.AdamW(
            self.weights.values(), betas=(0.9, 0.98), weight_decay=0.0, fused=True
        )

    def logits(self, run: Encoded) -> torch.Tensor:
        """Compute logits only where there is a loss: the output layer is a fifth of the work."""
        tokens = torch.tensor([run.tokens[:-1]], device=self.device)
        before = torch.tensor(run.learned, device=self.device) - 1
        logits: torch.Tensor = self._base(tokens, logits_to_keep=before, use_cache=False).logits[0].float()
        return logits

    def learn(self, run: Encoded, rate: float, usual_length: float) -> float:
        """Take one step. Dividing by the usual length, not the run's, gives every token one weight."""
        loss = self._summed_loss(run)
        objective = loss / usual_length
        if run.worse:  # contrastive preference optimisation (Xu et al., 2024), which needs no second model
            margin = self._summed_loss(run.worse) - loss
            objective = objective - torch.nn.functional.logsigmoid(_SHARPNESS * margin)
        torch.autograd.backward(objective)
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()
        self._optimiser.zero_grad()
        return float(loss.item()) / len(run.learned)

    def loss(self, runs: Sequence[Encoded]) -> float:
        with torch.no_grad():
            return sum(self._summed_loss(run).item() for run in runs) / sum(len(run.learned) for run in runs)

    def _summed_loss(self, run: Encoded) -> torch.Tensor:
        wanted = torch.tensor([run.tokens[position] for position in run.learned], device=self.device)
        return torch.nn.functional.cross_entropy(self.logits(run), wanted, reduction="sum")

    def save(self, file: Path, progress: Json) -> None:
        """Write the checkpoint as one file, renamed into place so that a kill leaves it whole."""
        tensors = {name: weight.detach().cpu() for name, weight in self.weights.items()}
        for name, weight in self.weights.items():
            tensors |= {f"{part}:{name}": self._optimiser.state[weight][part].cpu() for part in _MOMENTS}
        partial = file.with_suffix(".partial")
        try:
            save_file(
                tensors, partial, {"version": str(CHECKPOINT_VERSION), "progress": json.dumps(progress)}
            )
        except SafetensorError as error:
            raise OSError(str(error)) from error
        partial.replace(file)

    def restore(self, file: Path) -> None:
        with safe_open(file, "pt") as saved, torch.no_grad():
            for name, weight in self.weights.items():
                weight.copy_(saved.get_tensor(name))
            state = {
                number: {part: saved.get_tensor(f"{part}:{name}").clone() for part in _MOMENTS}
                for number, name in enumerate(self.weights)
            }
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})

    def export(self, file: Path) -> None:
        write_adapter(file, self._arrays(), self._network, self._alpha)

    def load_adapter(self, file: Path) -> None:
        """Start from an exported adapter."""
        with torch.no_grad():
            for name, values in read_adapter(file, self._arrays(), self._network).items():
                self.weights[name].copy_(torch.from_numpy(values))

    def _arrays(self) -> Weights:
        return {name: weight.detach().float().cpu().numpy() for name, weight in self.weights.items()}


def read_progress(file: Path, shape: Json) -> Json:
    """Read the progress that a checkpoint holds, which must have the fields of `shape` and no others."""
    damaged = InputError(f"The checkpoint {file} is damaged. Start again with --restart.")
    try:
        with safe_open(file, "pt") as saved:
            metadata = saved.metadata() or {}
        version, progress = int(metadata.get("version", "")), json.loads(metadata.get("progress", ""))
    except (SafetensorError, OSError, ValueError) as error:
        raise damaged from error
    if version > CHECKPOINT_VERSION:
        raise InputError(f"{file} was made by a newer thinkact. Upgrade, or start again with --restart.")
    if not fits(progress, shape) or progress.keys() != shape.keys():
        raise damaged
    return dict(progress)
