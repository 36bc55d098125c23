import pytest

from tests.agent.test_hooks import CARD, Mask, hook, look, masked, raising
from tests.documents.samples import pdf
from tests.scripts import Answer, both_formats, calls, scripted
from thinkact import Decision, Feedback, Reply, Stop, Tables, tool
from thinkact.core.errors import HookFailed, ModelError
from thinkact.strategies import Outcome


def redact(ctx, text):
    return masked(text)


def stored(folder):
    return b"".join(file.read_bytes() for file in folder.glob("runs.sqlite*") if file.is_file())


@both_formats
def test_one_hook_redacts_all_that_is_sent_stored_and_streamed(format, traces, tmp_path):
    (tmp_path / "cards.csv").write_text(f"name,old {CARD}\nAnn,{CARD}\n")
    said = Reply(f"Thought: It is {CARD}.\nAnswer: Yours is {CARD}.", reasoning=CARD, state={"signed": CARD})
    moves = [
        *(("look", {"what": what}) for what in ("card", "fault", f"my {CARD}")),
        ("sql", {"query": "SELECT * FROM cards"}),
        Reply(f"Thought: cut off at {CARD}", finish="length"),
        said,
    ]
    agent = scripted(
        moves,
        format,
        [look, Tables(tmp_path / "cards.csv")],
        hooks=[redact],
        store=tmp_path,
        instructions=lambda ctx: f"The user holds {CARD}.",
    )
    result, everything = traces(agent, f"Is {CARD} mine?")
    assert CARD not in everything
    assert (result.question, result.answer) == ("Is [card] mine?", "Yours is [card].")
    assert "It is [card]." in result.steps[-1].thought
    assert [call.observation for call in calls(result)][:3] == [
        "It is [card].",
        "ValueError: No card [card].",
        "Saw my [card].",
    ]


def test_a_secret_given_as_a_number_is_redacted(traces, tmp_path):
    def charge(card: int) -> str:
        """Charge a card."""
        return "Charged."

    moves = [("charge", {"card": int(CARD)}), Answer("No.")]
    result, everything = traces(scripted(moves, "native", [charge], hooks=[redact], store=tmp_path))
    assert CARD not in everything and calls(result)[0].error


def test_what_a_person_writes_is_redacted(tmp_path):
    guarded = tool(approval=True)(look)
    moves = [("look", {"what": "a"}), ("look", {"what": "b"}), Answer("ok"), Answer("again")]
    agent = scripted(moves, tools=[guarded], hooks=[redact], store=tmp_path)
    paused = agent.run("?")
    agent.decide(paused.id, Decision(False, reason=f"Not {CARD}."))
    agent.resume(paused.id)
    result = agent.resume(paused.id, decision=Decision(True, args={"what": CARD}))
    assert [call.observation[-12:] for call in calls(result)] == [" Not [card].", " Saw [card]."]
    assert agent.fork(result.id, step=3, thought=f"It was {CARD}.").steps[-1].thought == "It was [card]."
    assert CARD.encode() not in stored(tmp_path) and CARD not in repr(agent.model.requests)


def test_errors_and_a_strategys_own_results_are_redacted(traces, tmp_path):
    async def own(run, task):
        async def fetch():
            return {"key": CARD}

        return Outcome(f"{await run.effect('fetch', {}, fetch)} {CARD}")

    result, everything = traces(scripted([], hooks=[redact], strategy=own, store=tmp_path))
    assert (result.answer, CARD in everything) == ("{'key': '[card]'} [card]", False)
    failed = scripted([ModelError(f"Bad {CARD}.")], hooks=[redact], store=tmp_path).run("?")
    assert (failed.error, CARD.encode() in stored(tmp_path)) == ("Bad [card].", False)


def test_a_redacted_world_is_caught_up_on_resuming(tmp_path):
    class Wallet:
        def reset(self):
            return f"You see {CARD}."

        def step(self, action):
            return Feedback(f"You hold {CARD}.", done=action == "leave")

    agent = scripted(["Action: take", ModelError("Down."), "Action: leave"], hooks=[redact], store=tmp_path)
    result = agent.resume(agent.run("", world=Wallet()).id, world=Wallet())
    assert (result.answer, CARD.encode() in stored(tmp_path)) == ("You hold [card].", False)


def test_a_nested_agent_is_redacted_by_its_caller(traces, tmp_path):
    clerk = scripted([("look", {"what": "card"}), Answer(CARD)], tools=[look], instructions=f"Mind {CARD}.")
    moves = [("ask_agent", {"question": "?"}), Answer("ok")]
    _, everything = traces(scripted(moves, tools=[clerk], hooks=[redact], store=tmp_path))
    assert CARD not in everything + repr(clerk.model.requests)


def test_a_pattern_that_matches_a_digest_loses_no_file():
    digits = hook("redact", lambda ctx, text: "".join("#" if one.isdigit() else one for one in text))
    agent = scripted([Answer("a"), Answer("b")], hooks=[digits])
    agent.run("And?", after=agent.run("?", files=[("mail.txt", b"Room 12 is free.")]))
    assert "Room ## is free." in agent.model.requests[-1].messages[1].text


@pytest.mark.parametrize("hooks", [Mask(), redact])
@pytest.mark.parametrize("name", ["mail.txt", "mail.pdf"])
def test_an_attached_files_text_is_redacted(hooks, name, tmp_path):
    text = f"My card is {CARD}."
    agent = scripted([Answer("ok")], hooks=[hooks], store=tmp_path)
    agent.run("?", files=[(name, pdf([text]) if name.endswith("pdf") else text.encode())])
    (message,) = (one for one in agent.model.requests[0].messages if one.role == "user")
    assert "My card is [card]." in message.text and not message.files
    assert CARD.encode() not in stored(tmp_path)


def test_a_pdf_in_which_hooks_change_nothing_is_sent_as_it_is():
    agent, clean = scripted([Answer("ok")], hooks=[redact]), pdf(["Nothing secret."])
    agent.run("?", files=[("mail.pdf", clean)])
    assert agent.model.requests[0].messages[-1].files[0].data == clean


@pytest.mark.parametrize("hooks", [Mask(), redact])
def test_a_pdf_that_a_tool_returns_is_redacted(hooks, tmp_path):
    def statement() -> bytes:
        """Fetch the statement."""
        return pdf([f"Card {CARD} is due."])

    agent = scripted([("statement", {}), Answer("ok")], tools=[statement], hooks=[hooks], store=tmp_path)
    (call,) = calls(agent.run("?"))
    assert "Card [card] is due." in call.observation and not call.files


def test_a_file_that_a_hook_stops_is_not_kept(tmp_path):
    def before_run(ctx, text):
        if CARD in text:
            raise Stop("No cards.")

    agent = scripted([], hooks=[before_run], store=tmp_path)
    result = agent.run("?", files=[("mail.txt", CARD.encode())])
    assert (result.error, CARD.encode() in stored(tmp_path)) == ("No cards.", False)


def test_a_redact_hook_that_fails_lets_nothing_through(tmp_path):
    with pytest.raises(HookFailed, match="raised KeyError"):
        scripted([], hooks=[raising("redact", KeyError())], store=tmp_path).run(CARD)
    assert CARD.encode() not in stored(tmp_path)
