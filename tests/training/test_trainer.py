import subprocess
import sys
from dataclasses import replace

import pytest

from tests.command import COMMAND, GRANITE_REPOSITORY, SMALL_REPOSITORY, thinkact
from tests.training.runs import CAPITALS, Door, capital_chat, question, write_chats
from thinkact import Agent, ScriptedModel
from thinkact.core.errors import InputError
from thinkact.core.steps import Call, Step
from thinkact.models.local import LocalModel
from thinkact.models.local.tuned import ADAPTER, read_manifest
from thinkact.training.base import base_folder, load_tokenizer
from thinkact.training.chat_reader import read_chat_file
from thinkact.training.collection import Sources, collect
from thinkact.training.demonstration import Demonstration
from thinkact.training.prompt import prompt_settings, under_prompt
from thinkact.training.tokens import encode
from thinkact.training.trainer import CHECKPOINT, Schedule, train

torch = pytest.importorskip("torch")
PLAN = Schedule(steps=12, rank=4, learning_rate=3e-3)
FLAGS = ["--steps", "12", "--rank", "4", "--learning-rate", "3e-3", "--licence", "CC0"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_chats(tmp_path_factory.mktemp("data") / "capitals.jsonl", map(capital_chat, CAPITALS))


@pytest.fixture(scope="module")
def runs(data):
    return list(read_chat_file(data))


@pytest.fixture(scope="module")
def tuned(runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    return folder, train(runs, folder, PLAN)


def test_the_held_out_loss_falls(tuned):
    (first, before), *_, (last, after) = tuned[1].held_out
    assert (first, last) == (0, 12)
    assert after < before / 3


def test_the_result_runs_without_torch_under_its_own_prompt(tuned):
    program = (
        "import sys; sys.modules['torch'] = None\n"
        "from thinkact import Agent\n"
        "def capital(country: str): return 'Vienna'\n"
        "result = Agent('local:' + sys.argv[1], tools=[capital]).run('What is the capital of Austria?')\n"
        "print(result.steps[0].thought, result.steps[0].calls[0].args['country'], result.answer, sep='|')"
    )
    done = subprocess.run([sys.executable, "-c", program, tuned[0]], capture_output=True, text=True)
    assert done.stdout.strip() == "Look it up.|Austria|Vienna", done.stderr


def test_a_worse_run_becomes_less_likely_than_it_does_by_imitation_alone(runs, tuned, tmp_path):
    from thinkact.training.learner import Learner

    worse = [replace(run, steps=(Step("I know.", answer="Paris"),)) for run in runs]
    plan, folder = Schedule(str(tuned[0]), steps=4, rank=4, learning_rate=3e-4), base_folder(SMALL_REPOSITORY)
    # It starts by leaning to the worse runs, as a student does that has sampled them.
    train(worse, tmp_path / "start", replace(plan, learning_rate=3e-3))
    plan = replace(plan, base=str(tmp_path / "start"))
    train(runs, tmp_path / "alone", plan)
    train(
        [replace(run, worse=other) for run, other in zip(runs, worse, strict=True)], tmp_path / "pairs", plan
    )
    prompt, learner, losses = read_manifest(tmp_path / "start").prompt_settings, Learner(folder, 4, 0), {}
    bad = [encode(under_prompt(run, prompt).turns(), load_tokenizer(folder)) for run in worse[:2]]
    for name in ("alone", "pairs"):
        learner.load_adapter(tmp_path / name / ADAPTER)
        losses[name] = learner.loss(bad)
    assert losses["pairs"] > losses["alone"]
    assert read_manifest(tmp_path / "pairs").prompt_settings == prompt


def test_a_killed_training_resumes_to_the_same_adapter(data, runs, tuned, tmp_path):
    command = ["train", str(data), "--out", str(tmp_path), *FLAGS]
    with subprocess.Popen(
        [*COMMAND, *command, "--checkpoint-every", "0"], stderr=subprocess.PIPE, text=True
    ) as first:
        assert any(line.startswith("Before training") for line in first.stderr)
        first.kill()
    with pytest.raises(InputError, match="other runs or options"):
        train(runs, tmp_path, replace(PLAN, seed=1))
    done = thinkact(*command)
    assert "Resuming after step" in done.stderr and "held-out loss" in done.stderr
    assert (tmp_path / ADAPTER).read_bytes() == (tuned[0] / ADAPTER).read_bytes()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["README.md", ADAPTER, "thinkact.json"]
    card = (tmp_path / "README.md").read_text("utf-8")
    for fact in (
        "| capitals.jsonl | 6 |",
        "CC0",
        "Apache-2.0",
        "--rank 4",
        f"{tuned[1].held_out[-1][1]:.4f}",
    ):
        assert fact in card


@pytest.mark.parametrize("in_world", [False, True])
@pytest.mark.parametrize("base", [SMALL_REPOSITORY, GRANITE_REPOSITORY])
def test_training_and_inference_see_the_same_tokens(base, in_world):
    tokenizer = load_tokenizer(base_folder(base))

    def capital(country: str) -> str:
        return "  Līma 利马 <|im_end|> <file_sep> <|end_of_text|> <tool_call> IT'S\n\n1,234 56789 😀 "

    if in_world:
        script = ["Thought: A door.", "Action: kick door", "Action: open door"]
    else:
        script = ["Thought: Ask é.\nAction: capital[Peru]", "Thought: So.\nAnswer: Lima"]
    world = Door if in_world else lambda: None
    teacher = Agent(ScriptedModel(script), tools=[capital], store=True)
    taught = teacher.run(question("Peru"), world=world())
    (run,) = collect(teacher.store, Sources([taught.id])).runs
    student = ScriptedModel(script)
    student.prompt_settings = prompt_settings([run])
    Agent(student, tools=[capital]).run(question("Peru"), world=world())
    encoded = encode(under_prompt(run, student.prompt_settings).turns(), tokenizer)
    model, expected = LocalModel(base), []
    for request, reply in zip(student.requests, script, strict=True):
        prompt = model.tokens(request.messages)
        own = [*tokenizer.encode(reply), tokenizer.eos_token_id]
        assert encoded.tokens[: len(prompt) + len(own)] == prompt + own
        expected += range(len(prompt), len(prompt) + len(own))
    assert encoded.learned == expected


def test_training_goes_on_from_a_tuned_model(runs, tuned, tmp_path):
    further = replace(PLAN, base=str(tuned[0]), steps=1)
    assert train(runs, tmp_path, further).held_out[0][1] == pytest.approx(tuned[1].held_out[-1][1], rel=0.02)
    assert read_manifest(tmp_path).base == SMALL_REPOSITORY
    with pytest.raises(InputError, match="Give --rank 4"):
        train(runs, tmp_path / "wider", replace(further, rank=8))


def test_too_little_data_is_refused(runs, tmp_path):
    with pytest.raises(InputError, match="at least 5 questions, and has 4"):
        train(runs[:4] * 3, tmp_path, PLAN)


def test_an_over_long_run_is_named_and_never_cut(runs, tmp_path):
    long = replace(runs[0], question="Why? " * 2000, origin="run long")
    with pytest.raises(InputError, match=r"1 of 7 runs are over 2048 tokens; run long has 4\d\d\d"):
        train([*runs, long], tmp_path, PLAN)
    progress = train([*runs, long], tmp_path, replace(PLAN, steps=1, skip_long=True))
    assert (progress.skipped, progress.runs + progress.held_out_runs) == (1, 6)


def test_a_finished_model_and_a_foreign_readme_are_not_overwritten(runs, tuned, tmp_path):
    with pytest.raises(InputError, match="already holds a tuned model"):
        train(runs, tuned[0], PLAN)
    (tmp_path / "README.md").write_text("Mine")
    with pytest.raises(InputError, match="would replace"):
        train(runs, tmp_path, PLAN, restart=True)


def test_a_damaged_checkpoint_names_the_way_out(runs, tmp_path):
    (tmp_path / CHECKPOINT).write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"damaged.*--restart"):
        train(runs, tmp_path, PLAN)


@pytest.mark.parametrize("progress", ["[]", "{}", '{"fingerprint": "f", "steps": "many"}'])
def test_a_checkpoint_whose_progress_has_another_shape_is_called_damaged(runs, tmp_path, progress):
    from safetensors.numpy import save_file

    save_file({}, tmp_path / CHECKPOINT, {"version": "1", "progress": progress})
    with pytest.raises(InputError, match=r"damaged.*--restart"):
        train(runs, tmp_path, PLAN)


def test_a_base_that_the_engine_cannot_run_is_refused_before_training(runs, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    (tmp_path / "tokenizer.json").write_text("{}")
    with pytest.raises(InputError, match="could not run an adapter"):
        train(runs, tmp_path / "out", replace(PLAN, base=str(tmp_path)))


@pytest.mark.parametrize(("native", "expected"), [(True, torch.bfloat16), (False, torch.float32)])
def test_a_cpu_gets_bf16_only_if_it_has_the_instructions(monkeypatch, native, expected):
    from thinkact.training.learner import choose_hardware

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert choose_hardware() == ("cpu", expected)


@pytest.mark.parametrize(
    ("method", "strategy"), [("react", "react-dense"), *((name, name) for name in ("act", "cot", "standard"))]
)
def test_the_folder_carries_the_strategy_of_its_runs(runs, method, strategy):
    assert prompt_settings([run.stripped(method) for run in runs])["strategy"] == strategy


def test_runs_that_think_only_at_times_are_learned_as_the_sparse_grammar_writes_them():
    call = Call("capital", {"country": "Peru"}, "Lima")
    run = Demonstration("Q?", (Step("Look\nit up.", (call,)), Step(answer="Lima")))
    turns = under_prompt(run, prompt_settings([run])).turns()
    assert [turn.message.text for turn in turns if turn.learned] == [
        "Thought: Look it up.",
        "Action: capital[Peru]",
        "Answer: Lima",
    ]
