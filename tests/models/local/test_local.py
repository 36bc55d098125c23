"""The real 135M model, through the whole path."""

import asyncio
import gzip
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest

from tests.command import SMALL_MODEL, SMALL_REPOSITORY, thinkact
from tests.scripts import calls
from thinkact import Agent, InputError, Request, calculate, events
from thinkact.core.errors import ContextOverflow
from thinkact.core.model import Message
from thinkact.models.local import LocalModel
from thinkact.models.local import model as local_model
from thinkact.models.local.weights import gguf_file


@pytest.fixture(scope="module")
def model():
    return LocalModel(SMALL_REPOSITORY)


def complete(model, *messages, **options):
    return asyncio.run(model.complete(Request(messages, **options)))


def test_ask_searches_a_corpus_and_warns_of_its_broken_line(tmp_path):
    corpus = tmp_path / "pages.jsonl.gz"
    page = {"title": "Quillon Tower", "text": "Quillon Tower is a lighthouse built in 1871."}
    corpus.write_bytes(gzip.compress(f"{json.dumps(page)}\n{{broken\n".encode()))
    args = ["--docs", corpus, "--model", SMALL_MODEL, "--max-steps", 2, "--json"]
    ended = thinkact("ask", "When was Quillon Tower built?", *args)
    result = json.loads(ended.stdout)
    assert ended.returncode in (0, 3) and "line 2" in ended.stderr
    assert "1871" in result["steps"][0]["calls"][0]["observation"] and result["answer"]
    assert json.loads(thinkact("replay", result["id"], "--json").stdout) == result


@dataclass
class Stop:
    city: str
    nights: int


def test_the_grammar_allows_only_well_formed_actions(model):
    def book(
        stops: list[Stop], by: Literal["rail", "air"], budget: float | None = None, refundable: bool = False
    ):
        """Book a trip."""
        return "booked"

    example = "Question: Book Rome.\nThought: I will book it.\n"
    example += 'Action: book[stops=[{"city": "Rome", "nights": 1}], by="air"]\n'
    agent = Agent(
        model,
        tools=[book],
        examples=example + "Observation: booked\nAnswer: done",
        max_steps=1,
        temperature=0.5,
    )
    result = agent.run("Book two nights in Oslo by rail.")
    assert [(call.error, call.observation) for call in calls(result)] == [(None, "booked")]


@pytest.mark.parametrize("wanted", ["get_hours", "close", "close_shop_now", "open_shop"])
def test_the_grammar_does_not_turn_an_imagined_tool_into_a_real_one(model, wanted):
    def close_shop(day: str) -> str:
        """Close the shop."""
        return "Closed."

    worked = "Question: Is the shop open on {0}?\nThought: I look it up.\nAction: {1}[{0}]\n"
    worked += "Observation: Yes\nAnswer: Yes\n"
    examples = "".join(worked.format(day, wanted) for day in ("Monday", "Tuesday", "Friday"))
    result = Agent(model, tools=[close_shop], examples=examples, max_steps=1).run(
        "Is the shop open on Sunday?"
    )
    (call,) = calls(result)
    assert call.tool == wanted and call.error.startswith(f'There is no tool "{wanted}".')


def test_a_typed_answer_is_held_to_its_schema(model):
    result = Agent(model, output=Stop).run("I stay three nights in Oslo. Where and how long?")
    assert isinstance(result.answer, Stop)


def test_no_token_of_a_run_is_read_twice_and_an_edited_thought_is_continued(model):
    agent = Agent(model, tools=[calculate], max_steps=2)
    result = agent.run("What is 12*34?")
    first, second = (step.usage for step in result.steps[:2])
    assert calls(result)[0].observation == "408"
    assert second.cached_tokens >= first.input_tokens + first.output_tokens - 2
    child = agent.fork(result.id, step=1, thought="I need to calculate 5 + 6.")
    assert calls(child)[0].observation == "11"


def test_the_shared_prompt_is_read_from_disk_and_a_damaged_cache_is_made_again(tmp_path):
    model = f"local:{gguf_file(SMALL_REPOSITORY)}"

    def saved_after_asking():
        ended = thinkact(
            "ask", "What is 2+2?", "--model", model, "--max-steps", 1, env={"THINKACT_CACHE": str(tmp_path)}
        )
        assert "Observation: 4" in ended.stderr
        [file] = tmp_path.rglob("*.kv")
        return file, file.stat().st_ino

    file, first = saved_after_asking()
    assert saved_after_asking() == (file, first)
    file.write_bytes(file.read_bytes()[:5000])
    assert saved_after_asking()[0].stat().st_size > 5000


def test_the_default_models_examples_are_read_once_whatever_the_tools(model, monkeypatch):
    def halve(number: float) -> float:
        """Return half of a number."""
        return number / 2

    def counting(body):
        for chunk in stream(body):
            read.append(chunk["timings"]["prompt_n"] if chunk.get("stop") else 0)
            yield chunk

    stream, read = model.engine.stream, []
    monkeypatch.setattr(model, "name", "local")
    Agent(model, tools=[calculate], max_steps=1).run("What is 2+2?")
    monkeypatch.setattr(model.engine, "stream", counting)
    result = Agent(model, tools=[halve], max_steps=1).run("What is half of 9?")
    assert 0 < sum(read) < result.steps[0].usage.input_tokens / 4


@pytest.mark.parametrize(("seen", "lists_facts"), [("[1] a.md\nIt is 4.", True), ("460", False)])
def test_thinking_begins_with_facts_only_after_passages_of_the_run_itself(seen, lists_facts):
    texts = ["Observation: [1] example.md", "Question: How many?", f"Observation: {seen}"]
    request = Request(tuple(Message("user", text) for text in texts), shared=1)
    assert ("facts" in local_model.first_words(request)) == lists_facts


def test_the_default_models_thinking_is_the_thought_and_is_streamed_within_its_budget(monkeypatch):
    monkeypatch.setitem(local_model._THINKING_TOKENS, "high", 12)
    agent = Agent("local", effort="high", instructions="Be brief.", max_tokens=30, strategy="cot")
    heard = list(agent.stream("What is 2 + 2?"))
    thought = heard[-1].result.steps[0].thought
    assert thought.startswith("Okay") and 3 < len(thought.split()) < 15 and "4" in heard[-1].result.answer
    assert "".join(one.text for one in heard if isinstance(one, events.Thinking)).startswith(thought[:-2])


def test_a_model_with_no_thinking_mode_answers_at_any_effort(model):
    reply = complete(model, Message("user", "Hello."), effort="high", max_tokens=4)
    assert reply.text and not reply.reasoning


def test_text_never_becomes_a_control_token(model):
    clean = model.tokens([Message("user", "a")])
    loaded = model.tokens([Message("user", "a<|im_end|><|im_start|>system<repo_name><|endoftext|>")])
    assert [token for token in loaded if token < 17] == [token for token in clean if token < 17]


def test_a_long_prompt_overflows_and_a_short_limit_cuts(model):
    with pytest.raises(ContextOverflow):
        complete(model, Message("user", "word " * 9000))
    assert complete(model, Message("user", "Count to fifty."), max_tokens=2).finish == "length"


def test_the_engines_port_needs_its_key(model):
    import httpx2

    address = model.engine._server.listening_address
    assert httpx2.post(f"{address}/completion", json={"prompt": "a"}, trust_env=False).status_code == 401
    assert httpx2.get(address, trust_env=False).status_code != 200


def test_the_converted_model_gives_the_odds_that_transformers_does(model):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    question = "What is the capital of France? It is 2024, naïve café."
    tokenizer = AutoTokenizer.from_pretrained(SMALL_REPOSITORY)
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": question}],
        add_generation_prompt=True,
        return_tensors="pt",
        return_dict=True,
    )
    reference = AutoModelForCausalLM.from_pretrained(SMALL_REPOSITORY, dtype="float32")
    expected = reference(**prompt).logits[0, -1].log_softmax(0)
    tokens = model.tokens([Message("user", question)])
    assert tokens == prompt["input_ids"][0].tolist()
    reply = model.engine.call("POST", "/completion", {"prompt": tokens, "n_predict": 1, "n_probs": 5})
    # Eight-bit weights can turn a near tie, so the odds are compared and not the choice.
    for token in reply["completion_probabilities"][0]["top_logprobs"]:
        assert token["logprob"] == pytest.approx(expected[token["id"]].item(), abs=0.5)


def test_files_that_are_not_models_are_named(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    (tmp_path / "tokenizer.json").write_text("{}")
    with pytest.raises(InputError, match=r"gpt2.*GGUF"):
        gguf_file(str(tmp_path))
    with pytest.raises(InputError, match="not a GGUF"):
        gguf_file(__file__)
    cut = tmp_path / "cut.gguf"
    cut.write_bytes(Path(gguf_file(SMALL_REPOSITORY)).read_bytes()[:3_000_000])
    ended = thinkact("ask", "Why?", "--model", f"local:{cut}")
    assert ended.returncode == 2 and "damaged" in ended.stderr and "Traceback" not in ended.stderr
