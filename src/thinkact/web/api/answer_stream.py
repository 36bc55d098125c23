"""The answer's text as the model writes it, picked out of the replies of a run's steps."""

from thinkact.core.scope import Scope
from thinkact.core.steps import NOT_FOUND_TOOL
from thinkact.formats.labels import mark_at
from thinkact.formats.reasoning import split_reasoning
from thinkact.formats.sections import sections
from thinkact.results.events import Delta, Event, Thinking

# With native tools, prose is a thought if a call follows it. A thought is asked to be one sentence.
_LONGER_THAN_A_THOUGHT = 160  # characters
_LONGER_THAN_A_LABEL = 24  # characters
_SEARCHED = 20_000  # characters of a reply, in which its answer must begin
_CALLS = ("<tool_call", "<function", "<|", "[TOOL_CALLS")
_NO_PROSE = (*_CALLS, "{", f"{NOT_FOUND_TOOL}[")


class AnswerStream:
    """What is sent cannot be taken back. So whatever is in doubt is held until the run has ended."""

    def __init__(self, *, prose_answers: bool) -> None:
        self._prose_answers, self._sent, self._earlier = prose_answers, "", ""
        self._scope, self._unsent = "", ""
        self._state = "waiting"  # for an answer to begin; then "sending", or "held"

    def feed(self, event: Event) -> str:
        """Return the text that can be sent after this event."""
        if not isinstance(event, Delta | Thinking) or event.scope != self._scope:
            self._scope, self._unsent, self._state = getattr(event, "scope", ""), "", "waiting"
        if not isinstance(event, Delta) or self._state == "held" or not _is_own_step(Scope(event.scope)):
            return ""
        self._unsent += event.text
        gap = ""
        if self._state == "waiting":
            if not (answer := self._answer_begun()):
                return ""
            gap = "\n\n" if self._sent else ""
            self._earlier, self._sent = self._earlier + self._sent + gap, ""
            self._unsent, self._state = answer, "sending"
        text = self._settled()
        self._sent += text
        return gap + text

    def rest(self, reply: str) -> str:
        """Return what is left of the run's reply. If other text was sent, the reply follows it whole."""
        return reply.removeprefix(self._sent) if reply.startswith(self._sent) else f"\n\n{reply}"

    def whole(self, reply: str) -> str:
        return self._earlier + self._sent + self.rest(reply)

    def _answer_begun(self) -> str:
        if len(self._unsent) > _SEARCHED:
            return ""
        text = split_reasoning(self._unsent)[1]
        space = self._unsent[len(self._unsent.rstrip()) :]
        opening, *parts = sections(text)
        labels = [part.label for part in parts]
        if not parts and self._prose_answers:
            answer, shortest = text.strip(), _LONGER_THAN_A_THOUGHT
        elif labels == ["thought", "answer"] or (labels == ["answer"] and not opening.text):
            answer, shortest = parts[-1].text, len(NOT_FOUND_TOOL)
        else:
            return ""
        return answer + space if len(answer) > shortest and not answer.startswith(_NO_PROSE) else ""

    def _settled(self) -> str:
        """Take the unsent text up to any line that is a label or a call, or may yet become one."""
        text, *lines = self._unsent.split("\n")
        for number, line in enumerate(lines, 1):
            if number == len(lines) and len(line) < _LONGER_THAN_A_LABEL:
                break
            if mark_at(line.strip(), 0) or line.startswith(_CALLS):
                self._state = "held"
                break
            text += f"\n{line}"
        text = text.rstrip()
        self._unsent = self._unsent[len(text) :]
        return text


def _is_own_step(scope: Scope) -> bool:
    return not scope.caller and scope.name.isdecimal()
