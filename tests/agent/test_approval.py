import asyncio
import functools
from typing import Annotated

import pytest
from pydantic import AfterValidator

from tests.scripts import Answer, both_formats, calls, scripted
from thinkact import Agent, Context, Decision, Diverged, InputError, ScriptedModel, tool
from thinkact.strategies import react


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool(approval=True)
    def pay(amount: int):
        paid.append(amount)
        return f"paid {amount}"

    return pay


@both_formats
@pytest.mark.parametrize(
    ("decision", "amounts", "seen"),
    [
        (True, [90], "paid 90"),
        (Decision(True, {"amount": 9}), [9], "paid 9"),
        (Decision(True, {"amount": "9"}), [9], 'arguments to {"amount": 9}'),
        (Decision(False, reason="Too much."), [], "denied this call, so it was not run. Too much."),
    ],
)
@pytest.mark.parametrize("later", [False, True])
def test_a_person_allows_edits_or_denies(format, decision, amounts, seen, later, pay, paid, tmp_path):
    moves, store = [("pay", {"amount": "90"}), Answer("done")], tmp_path / "runs.db"
    agent = scripted(moves, format, [pay], store=store, approve=None if later else lambda call: decision)
    result = agent.run("?")
    if later:
        assert (result.stop_reason, paid) == ("paused", [])
        assert [(call.tool, call.args) for call in result.pending] == [("pay", {"amount": 90})]
        assert agent.resume(result.id).pending == agent.replay(result.id).pending == result.pending
        result = scripted(moves[1:], format, [pay], store=store).resume(result.id, decision=decision)
    assert (result.answer, result.pending, paid) == ("done", [], amounts)
    assert seen in calls(result)[0].observation
    assert agent.replay(result.id).answer == "done" and paid == amounts


def test_parallel_calls_are_decided_one_by_one_and_a_denied_one_gets_a_result(pay, paid):
    agent = scripted([[("pay", {"amount": 1}), ("pay", {"amount": 2})], Answer("done")], "native", [pay])
    result = agent.run("?")
    first, second = result.pending
    agent.decide(result.id, False, key=first.key)
    assert (agent.resume(result.id).pending, paid) == ([second], [])
    assert (agent.resume(result.id, decision=True).answer, paid) == ("done", [2])
    assert [message.failed for message in agent.model.requests[-1].messages[-2:]] == [True, False]
    with pytest.raises(InputError, match="no such call"):
        agent.decide(result.id, True)


@pytest.mark.parametrize("unclear", ["no", Decision("no")])
def test_only_a_clear_yes_allows(unclear, pay, paid):
    with pytest.raises(InputError, match=r"A decision is|True or False"):
        scripted([("pay", {"amount": 1})], tools=[pay], approve=lambda call: unclear).run("?")
    assert not paid


def logged(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


@pytest.mark.parametrize("inner", [functools.partial, logged])
@pytest.mark.parametrize("outer", [functools.partial, logged])
def test_a_tool_needs_approval_under_any_wrappers(inner, outer, pay, paid):
    wrapped = outer(logged(functools.partial(inner(pay))))
    result = scripted([("pay", {"amount": 1})], tools=[wrapped]).run("?")
    assert ([call.tool for call in result.pending], paid) == (["pay"], [])


def test_a_nested_agents_call_pauses_the_whole_run(pay, paid):
    clerk = scripted([("pay", {"amount": 5}), Answer("paid 5")], tools=[pay])
    boss = scripted([("clerk", {"question": "Pay."}), Answer("done")], tools=[clerk.as_tool("clerk")])
    paused = boss.run("?")
    assert (paused.stop_reason, paused.pending[0].tool) == ("paused", "pay")
    assert (boss.resume(paused.id, decision=True).answer, paid) == ("done", [5])


def test_a_fork_asks_again_before_repeating_an_approved_call(pay, paid):
    agent = scripted([("pay", {"amount": 1}), Answer("done"), ("pay", {"amount": 1})], tools=[pay])
    result = agent.resume(agent.run("?").id, decision=True)
    assert (agent.fork(result.id, step=1, thought="Pay.").stop_reason, paid) == ("paused", [1])


SLIPS = [{"amount": "lots"}, {"amonut": 9}, {}, {"amount": object()}]


def boss_of(clerk, **options):
    moves = [("clerk", {"question": "Pay."}), Answer("done")]
    return scripted(moves, tools=[clerk.as_tool("clerk")], **options)


@pytest.mark.parametrize("slip", [*SLIPS, "amount=9"])
@pytest.mark.parametrize("way", ["resume", "decide", "decide without the tool", "nested"])
def test_a_slip_in_edited_arguments_uses_nothing_up(slip, way, pay, paid):
    agent = scripted([("pay", {"amount": 90}), Answer("done")], tools=[pay])
    agent = boss_of(agent) if way == "nested" else agent
    paused = agent.run("?")
    before = agent.store.entries(paused.id)
    with pytest.raises(InputError, match=r"do not fit pay|are a dictionary"):
        if way.startswith("decide"):
            decider = agent if way == "decide" else scripted([], tools=[], store=agent.store)
            decider.decide(paused.id, Decision(True, slip))
        else:
            agent.resume(paused.id, decision=Decision(True, slip))
    assert (agent.store.entries(paused.id), agent.store.record(paused.id).status) == (before, "paused")
    assert (agent.resume(paused.id, decision=Decision(True, {"amount": 9})).answer, paid) == ("done", [9])


@pytest.mark.parametrize("slip", SLIPS)
def test_an_approver_is_told_of_its_slip_and_asked_again(slip, pay, paid):
    asked = []

    def approve(call):
        asked.append(call.problem)
        return Decision(True, {"amount": 9} if call.problem else slip)

    result = scripted([("pay", {"amount": 90}), Answer("done")], tools=[pay], approve=approve).run("?")
    assert (result.answer, paid, asked[0], "amount" in asked[1]) == ("done", [9], "", True)


def test_an_approver_that_keeps_slipping_leaves_the_call_waiting(pay, paid):
    agent = scripted([("pay", {"amount": 90})], tools=[pay], approve=lambda call: Decision(True, SLIPS[0]))
    result = agent.run("?")
    assert (result.stop_reason, len(result.pending), paid) == ("paused", 1, [])
    assert "valid integer" in result.error


def test_arguments_that_only_the_tools_own_validator_refuses_are_asked_for_again(paid):
    def even(amount):
        assert amount % 2 == 0, "it is odd"
        return amount

    @tool(approval=True)
    def pay(amount: Annotated[int, AfterValidator(even)]):
        paid.append(amount)

    agent = scripted([("pay", {"amount": 90}), Answer("done")], tools=[pay])
    run = agent.run("?").id
    scripted([], tools=[], store=agent.store).decide(run, Decision(True, {"amount": 9}))
    result = agent.resume(run)
    assert ([call.args for call in result.pending], "it is odd" in result.error) == ([{"amount": 90}], True)
    result = agent.resume(run, decision=Decision(True, {"amount": 8}))
    assert (paid, calls(result)[0].args, agent.replay(run).answer) == ([8], {"amount": 8}, "done")


@pytest.mark.parametrize("decided_before", [False, True])
def test_after_a_resume_that_diverges_the_call_can_still_be_denied(decided_before, pay, paid):
    def asking(question):
        async def strategy(run, task):
            await run.effect("survey", {"question": question}, lambda: asyncio.sleep(0, {}))
            return await react()(run, task)

        return strategy

    agent = scripted([("pay", {"amount": 90}), Answer("done")], tools=[pay], strategy=asking("?"))
    paused = agent.run("?")
    if decided_before:
        agent.decide(paused.id, True)
    changed = scripted([], tools=[pay], strategy=asking("Another question?"), store=agent.store)
    with pytest.raises(Diverged):
        changed.resume(paused.id, decision=None if decided_before else True)
    assert decided_before or agent.replay(paused.id).pending == paused.pending
    result = agent.resume(paused.id, decision=False)
    assert ("denied" in calls(result)[0].error, paid, agent.replay(paused.id).answer) == (True, [], "done")


def test_a_denial_is_not_taken_back_and_nor_is_an_approval_that_was_acted_on(pay, paid):
    agent = scripted([("pay", {"amount": 1}), ("pay", {"amount": 2})], tools=[pay])
    run = agent.run("?").id
    agent.decide(run, False)
    with pytest.raises(InputError, match="no such call"):
        agent.decide(run, True)
    agent.resume(run)
    assert (agent.resume(run, decision=True).stop_reason, paid) == ("failed", [2])
    with pytest.raises(InputError, match="no such call"):
        agent.decide(run, False)


def test_a_denial_holds_even_if_the_tool_has_ceased_to_need_approval(pay, paid):
    agent = scripted([("pay", {"amount": 1})], tools=[pay])
    run = agent.run("?").id
    relaxed = scripted([Answer("done")], tools=[tool(approval=False)(pay)], store=agent.store)
    assert (relaxed.resume(run, decision=False).answer, paid) == ("done", [])


def test_an_edited_call_shows_its_new_arguments_before_it_has_a_result(pay):
    agent = scripted([[("pay", {"amount": 90}), ("pay", {"amount": 5})]], "native", [pay])
    paused = agent.run("?")
    result = agent.resume(paused.id, decision=Decision(True, {"amount": 9}), key=paused.pending[0].key)
    assert [(call.args["amount"], call.observation) for call in calls(result)] == [(9, None), (5, None)]


@pytest.mark.parametrize(
    ("amount", "note"), [(9, ""), ("9", ""), (5, '(A person changed the arguments to {"amount": 5}.) ')]
)
def test_the_model_is_told_of_a_change_only_if_there_was_one(amount, note):
    @tool(approval=True)
    def pay(amount: int):
        return "Paid."

    replies = [("pay", {"amount": "9"}), Answer("Done.")]
    result = scripted(replies, tools=[pay], approve=lambda _: Decision(True, {"amount": amount})).run("Pay.")
    assert result.steps[0].calls[0].observation == f"{note}Paid."


def is_large(amount):
    return amount > 100


async def is_not_staff(ctx: Context):
    return ctx.owner != "staff"


@pytest.mark.parametrize(
    ("rule", "written", "waits"),
    [
        (is_large, "amount=5", False),
        (is_large, 'amount="500"', True),
        (lambda currency: currency != "EUR", "amount=500", False),
        (lambda currency: currency != "EUR", 'amount=5, currency="USD"', True),
        (lambda **given: given == {"amount": 5, "currency": "EUR"}, "amount=5", True),
        (is_not_staff, "amount=5", False),
        (lambda amount: 1 / 0, "amount=5", True),
    ],
)
def test_approval_may_depend_on_the_calls_arguments(rule, written, waits):
    @tool(approval=rule)
    def pay(amount: int, currency: str = "EUR") -> str:
        """Pay an amount."""
        return "Paid."

    agent = Agent(ScriptedModel([f"Action: pay[{written}]", "Answer: Done."]), tools=[pay])
    result = agent.run("Pay.", owner="staff")
    assert (result.stop_reason == "paused") == waits
    if waits:
        result = agent.resume(result.id, decision=True, owner="staff")
    assert result.steps[0].calls[0].observation == "Paid."
    assert agent.replay(result.id, owner="staff") == result


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"approval": lambda total: total > 100}, 'cannot be given "total".*by name: amount'),
        ({"approval": "no"}, "must be True, False or a function"),
        ({"repeatable": lambda amount: amount < 5}, "must be True or False"),
    ],
)
def test_an_option_that_could_not_work_as_it_reads_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Agent(ScriptedModel([]), tools=[tool(name="pay", **options)(lambda amount: "Paid.")])


def test_setting_another_option_does_not_take_a_tools_approval_away(pay, paid):
    def stop_reason(function):
        return scripted([("pay", {"amount": 1}), Answer("done")], tools=[function]).run("?").stop_reason

    assert (stop_reason(tool(timeout=5)(pay)), paid) == ("paused", [])
    assert (stop_reason(tool(approval=False)(pay)), paid) == ("answered", [1])
