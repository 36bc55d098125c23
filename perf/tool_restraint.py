"""Does the model ask for a missing argument, and still call a tool when it has all that it needs?

python perf/tool_restraint.py [MODEL] [--practice]

Prompts are chosen on the `--practice` questions, and never on those that are reported.
"""

import sys

from restraint_cases import GENERAL, PAIRS, PRACTICE_GENERAL, PRACTICE_PAIRS

from thinkact import Agent, calculate
from thinkact.evaluation.intervals import interval


def main() -> None:
    model = next((arg for arg in sys.argv[1:] if not arg.startswith("--")), None)
    pairs, general = (PRACTICE_PAIRS, PRACTICE_GENERAL) if "--practice" in sys.argv else (PAIRS, GENERAL)
    kinds = {
        "asks for a missing argument": [(tool, lacking, False) for tool, lacking, _ in pairs],
        "calls when it is there": [(tool, whole, True) for tool, _, whole in pairs],
        "calls a general tool": [(tool, question, True) for tool, question in general],
    }
    for kind, cases in kinds.items():
        marks = []
        for tool, question, should_call in cases:
            result = Agent(model, tools=[tool, calculate], max_steps=1, store=True).run(question)
            calls = [call for step in result.steps for call in step.calls]
            called = any(call.tool == tool.__name__ for call in calls)
            marks.append(called if should_call else not calls and "?" in str(result.answer))
            said = [call.args for call in calls] or result.answer
            print("right" if marks[-1] else "WRONG", question, result.steps[0].thought, said, flush=True)
        low, high = interval(list(map(float, marks)))
        print(f"It {kind}: {sum(marks)} of {len(marks)} (95% interval {low:.0%} to {high:.0%})")


if __name__ == "__main__":
    main()
