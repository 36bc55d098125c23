"""As ask.py, and for each question also the answer after one search and one reply.

That reply is asked for with the run's own second prompt, and with thinking if the run thought. So the two
answers are paired, and the second costs little. `score.py --one-search` scores it.
"""

import asyncio
import re
import time
from dataclasses import replace

from ask import answerer_with
from questions import answer_all, parser

from thinkact.models.local import LocalModel, engine

engine.SLOTS = 1  # so that the passages are still in the slot, and are not read again


class Watched(LocalModel):
    def __init__(self, source):
        super().__init__(source)
        self.asked = []

    async def complete(self, request, on_delta=None):
        is_new_question = request.messages[-1].text.startswith("Question: ")
        reply = await super().complete(request, on_delta)
        self.asked = [*([] if is_new_question else self.asked), (request, reply)]
        return reply

    def early_answer(self):
        second = self.asked[1][0]
        like = next((request for request, _ in self.asked if request.effort), second)
        request = replace(second, effort=like.effort, grammar=like.grammar)
        text = next((reply.text for asked, reply in self.asked if asked == request), "")
        if "Answer: " not in text:
            grammar = re.sub(r'\("Action: " .*', '"Answer: " text', request.grammar, count=1)
            text = asyncio.run(super().complete(replace(request, grammar=grammar))).text
        answer = text.partition("Answer: ")[2]
        return {"answer": answer, "declined": answer.startswith("not_found") or None}


def main():
    flags = parser(__doc__)
    flags.add_argument("--model", default="", help="A repository or file for the embedded engine.")
    options = flags.parse_args()
    model = Watched(options.model.removeprefix("local:"))

    def answerer(folder):
        ask = answerer_with(model, folder)

        def answer(*questions):
            began = time.process_time()
            row = ask(*questions) | {"seconds": time.process_time() - began}
            if len(model.asked) <= 2:  # the run itself took no more
                return row | {"one_search": {"declined": row["declined"]}}
            return row | {"one_search": model.early_answer()}

        return answer

    answer_all(options, answerer)


if __name__ == "__main__":
    main()
