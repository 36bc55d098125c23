"""A hosted model's reasoning, as a run streams it."""

import pytest

from tests.servers import AnthropicServer, DeepSeekServer, OllamaServer, ResponsesServer, Turn
from thinkact import Agent, events

REASONING = "Two and two make four.\nAnswer: five would be wrong."


def heard(server, **options):
    seen = list(Agent(server.model(), **options).stream("What is 2 + 2?"))
    kinds = (events.Thinking, events.Delta)
    return [[event.text for event in seen if isinstance(event, kind)] for kind in kinds]


@pytest.mark.parametrize("kind", [AnthropicServer, DeepSeekServer, OllamaServer, ResponsesServer])
def test_reasoning_is_streamed_apart_from_the_reply(kind):
    with kind([Turn("Answer: 4", reasoning=REASONING)]) as server:
        thinking, text = heard(server)
    assert len(thinking) > 1 and "".join(thinking) == REASONING
    assert "".join(text) == "Answer: 4"


def test_reasoning_is_not_streamed_past_a_hook_that_checks_the_answer():
    def check_answer(ctx, answer):
        return None

    with DeepSeekServer([Turn("Answer: 4", reasoning=REASONING)]) as server:
        thinking, text = heard(server, hooks=[check_answer])
    assert (thinking, text) == ([], ["Answer: 4"])
