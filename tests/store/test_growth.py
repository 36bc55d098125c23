import pytest

from tests.scripts import prompt
from thinkact import Agent, InputError, ScriptedModel, tool
from thinkact.core.errors import ContextOverflow
from thinkact.evaluation import Case, evaluate
from thinkact.results.exchanges import exchanges
from thinkact.store.sqlite import memory


@pytest.mark.parametrize("context", [None, 30_000])
def test_a_conversation_grows_with_its_length_and_keeps_every_prompt(tmp_path, context):
    sent, sizes, result = [], [], None

    def reply(request):
        sent.append([message.text for message in request.messages])
        if context and len(prompt(request)) > context:
            return ContextOverflow("Too long.")
        return f"Answer: {len(sent)} " + "word " * 400

    agent = Agent(ScriptedModel(reply), store=tmp_path / "runs.db")
    empty = agent.store.used_bytes()
    for turn in range(50):
        result = agent.run(f"{turn} " + "what " * 400, after=result)
        sizes.append(agent.store.used_bytes() - empty)
    assert sizes[49] < 6 * sizes[9]
    stored = [
        [one["text"] for one in e["request"]["messages"]] for e in exchanges(agent.store.entries(result.id))
    ]
    assert stored == sent[-len(stored) :]
    assert "are left out" in stored[0][1] if context else len(stored[0]) == 100
    agent.export(result.id, tmp_path / "run.json")
    assert Agent(ScriptedModel([])).replay(tmp_path / "run.json").answer == result.answer


@tool(approval=True)
def send():
    return "sent"


@pytest.fixture
def agent(monkeypatch):
    monkeypatch.setattr(memory, "MOST_RUNS", 20)
    model = ScriptedModel(
        lambda request: "Action: send[]" if "Send" in request.messages[-1].text else "Answer: 1"
    )
    return Agent(model, tools=[send])


def test_memory_forgets_the_oldest_runs_but_not_paused_or_good_ones(agent):
    first, paused, good = agent.run("First"), agent.run("Send"), agent.run("Good")
    agent.store.mark(good.id, good=True)
    latest = [agent.run(f"Run {n}").id for n in range(60)]
    assert len(agent.store.records(-1)) <= 22 and all(map(agent.store.exists, [good.id, *latest[-18:]]))
    with pytest.raises(InputError, match="give the agent a store="):
        agent.replay(first.id)
    assert agent.resume(paused.id, decision=True).answer == "1"
    for n in range(5):
        agent.run(f"Later {n}")
    assert agent.run("And?", after=paused).answer == "1"


def test_memory_is_bounded_in_bytes_too(agent, monkeypatch):
    monkeypatch.setattr(memory, "MOST_RUNS", 1000)
    monkeypatch.setattr(memory, "MOST_BYTES", 1_000_000)
    for n in range(60):
        agent.run("And?", after=agent.run(f"{n} " + "word " * 4000))
    assert agent.store.used_bytes() < 1_100_000


def test_a_conversation_outlives_its_forgotten_start(agent):
    result = None
    for n in range(30):
        result = agent.run(f"Turn {n}", after=result)
    assert [turn.question for turn in agent.store.record(result.id).settings.history] == [
        f"Turn {n}" for n in range(29)
    ]
    assert len(agent.store.records(-1)) <= 20 and agent.replay(result.id).answer == "1"


def test_the_latest_evaluation_keeps_its_runs(agent):
    cases = [Case(f"Case {n}", "2") for n in range(30)]
    earlier, latest = (evaluate(agent, cases)["id"] for _ in range(2))
    kept = [record.evaluation for record in agent.store.records(-1)]
    assert (kept.count(earlier), kept.count(latest)) == (0, 30)
