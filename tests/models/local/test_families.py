"""Each family in miniature, with random weights and no rounding, so that one misplaced row shows."""

import datetime
import json
import random
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from tests.command import GRANITE_REPOSITORY, SMALL_REPOSITORY
from thinkact import InputError
from thinkact.core.model import Message
from thinkact.models.local import DEFAULT_MODEL, LocalModel
from thinkact.models.local.convert import convert
from thinkact.models.local.families import network_of
from thinkact.models.local.tuned import ADAPTER, Manifest
from thinkact.models.profiles import profile_of
from thinkact.training.base import load_tokenizer
from thinkact.training.tokens import Encoded

torch = pytest.importorskip("torch")
RUN = Encoded(random.Random(0).sample(range(1000), 24), [23])
MINIATURE = {"hidden_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2, "num_hidden_layers": 4}


def settings(repository, name):
    return json.loads(Path(hf_hub_download(repository, name)).read_bytes())


@pytest.fixture(scope="module", params=[SMALL_REPOSITORY, GRANITE_REPOSITORY, DEFAULT_MODEL])
def base(request, tmp_path_factory):
    from transformers import AutoConfig, AutoModelForCausalLM

    folder = tmp_path_factory.mktemp("base")
    config = settings(request.param, "config.json") | MINIATURE | {"intermediate_size": 96}
    if request.param == GRANITE_REPOSITORY:
        config |= {"shared_intermediate_size": 128, "layer_types": ["attention"] * 4, "mamba_n_heads": 8}
    if request.param == DEFAULT_MODEL:
        config |= {name: config[name][:4] for name in ("layer_types", "no_rope_layers")}
    config["initializer_range"] = 0.5 if request.param == GRANITE_REPOSITORY else 0.15
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**config), dtype=torch.float32)
    model.save_pretrained(folder)
    load_tokenizer(request.param).save_pretrained(folder)
    convert(folder, folder / "model.gguf", "F32", lambda done, total: None)
    return folder


@pytest.fixture
def learner(base, monkeypatch):
    from thinkact.training import learner

    monkeypatch.setattr(learner, "choose_hardware", lambda: ("cpu", torch.float32))
    with torch.no_grad():
        yield learner.Learner(base, rank=4, seed=0)


def odds(learner):
    return learner.logits(RUN)[0].log_softmax(0)


def furthest(source, expected):
    """The largest difference in the log-odds of the engine's likeliest tokens."""
    # The engine gives no odds if it happens to draw half of a character. They are taken before the grammar.
    body = {"prompt": RUN.tokens[:-1], "n_predict": 1, "n_probs": 20, "grammar": 'root ::= "a"'}
    reply = LocalModel(str(source), context_size=256).engine.call("POST", "/completion", body)
    likely = reply["completion_probabilities"][0]["top_logprobs"]
    return max(abs(token["logprob"] - expected[token["id"]].item()) for token in likely)


def disturb(learner):
    for name, weight in learner.weights.items():
        if "lora_B" in name:
            weight.normal_(std=0.3)


def test_the_converted_model_gives_the_odds_that_transformers_does(base, learner):
    assert furthest(base / "model.gguf", odds(learner)) < 0.03


def test_the_prompt_is_tokenised_as_transformers_does_and_holds_no_date(base):
    model, text = (
        LocalModel(str(base / "model.gguf"), context_size=256),
        "Pay 12,500 € at /thinkact, don't wait.",
    )
    tokens = model.tokens([Message("system", text), Message("user", text)])
    prompt = load_tokenizer(str(base)).decode(tokens)
    assert prompt.replace("\u200b", "").count(text) == 2 and str(datetime.date.today().year) not in prompt
    assert load_tokenizer(str(base)).encode(prompt, add_special_tokens=False) == tokens


def test_the_adapter_in_the_engine_gives_the_odds_that_peft_does(base, learner, tmp_path):
    untuned = odds(learner)
    disturb(learner)
    learner.export(tmp_path / ADAPTER)
    Manifest(str(base / "model.gguf"), {"search": "page", "check_answers": False}).write(tmp_path)
    assert furthest(tmp_path, odds(learner)) < 0.03
    assert furthest(tmp_path, untuned) > 0.3


def test_an_exported_adapter_is_read_back_whole(learner, tmp_path):
    disturb(learner)
    before = {name: weight.clone() for name, weight in learner.weights.items()}
    learner.export(tmp_path / ADAPTER)
    for weight in learner.weights.values():
        weight.zero_()
    learner.load_adapter(tmp_path / ADAPTER)
    assert all(torch.equal(learner.weights[name], weight.half().float()) for name, weight in before.items())


@pytest.mark.parametrize(
    "change",
    [
        {"layer_types": ["mamba", "attention"]},
        {"num_local_experts": 8},
        {"position_embedding_type": "nope"},
        {"rope_scaling": {"rope_type": "yarn"}},
        {"rope_parameters": {"rope_type": "yarn"}},
        {"model_type": "llama"},
    ],
    ids=str,
)
def test_a_relative_that_would_be_converted_wrongly_is_refused(change):
    config, tokenizer = (settings(GRANITE_REPOSITORY, name) for name in ("config.json", "tokenizer.json"))
    with pytest.raises(InputError, match="name a GGUF"):
        network_of("maker/model", config | change, tokenizer)


def test_the_default_models_own_template_writes_what_its_publishers_does():
    tokenizer, template = load_tokenizer(DEFAULT_MODEL), profile_of(DEFAULT_MODEL).chat_template
    turns = [("user", " One?\n"), ("assistant", "\nThought: So.\nAction: a[1] "), ("user", "Observation: 2")]

    def chat(system):
        return [{"role": role, "content": text} for role, text in [("system", system), *turns]]

    options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
    theirs = tokenizer.apply_chat_template(chat("Be brief.\n /system_override"), **options)
    assert tokenizer.apply_chat_template(chat("Be brief.\n"), chat_template=template, **options) == theirs
