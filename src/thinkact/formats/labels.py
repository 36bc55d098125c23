"""A label at the start of a line, in whatever language and dress the model gave it."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

Label = Literal["", "thought", "action", "input", "observation", "answer", "question"]

_COLUMNS: tuple[Label, ...] = ("thought", "action", "input", "observation", "answer", "question")
# Case, accents, spaces and numbers make no difference. A spelling belongs to the first language that has it.
_SPELLINGS = {
    "en": "thought, think, thinking, reasoning | action"
    " | input, action input, action arguments, action args, action parameters,"
    " tool input, tool arguments, tool args, tool parameters, arguments, args, parameters"
    " | observation | answer, final answer | question",
    "de": "gedanke, gedanken, überlegung | aktion, handlung"
    " | eingabe, aktionseingabe, aktion eingabe, eingabe der aktion, handlungseingabe, aktionsinput,"
    " aktion input, aktionsparameter, parameter, argumente | beobachtung"
    " | antwort, endgültige antwort, finale antwort, endantwort, abschließende antwort, letzte antwort,"
    " schlussantwort | frage",
    "es": "pensamiento, razonamiento | acción | entrada, entrada de acción, entrada de la acción,"
    " entrada para la acción, input de acción, input de la acción, parámetros, parámetros de la acción,"
    " argumentos | observación | respuesta, respuesta final, respuesta definitiva | pregunta",
    "fr": "pensée, réflexion | action | entrée, entrée d'action, entrée de l'action"
    " | observation | réponse, réponse finale | question",
    "it": "pensiero, ragionamento | azione | input azione, input dell'azione | osservazione"
    " | risposta, risposta finale | domanda",
    "pt": "pensamento, raciocínio | ação | entrada da ação, entrada de ação | observação"
    " | resposta, resposta final | pergunta",
    "nl": "gedachte | actie | invoer, actie-invoer | observatie | antwoord, eindantwoord | vraag",
    "pl": "myśl | akcja, działanie | wejście akcji, dane wejściowe, dane wejściowe akcji | obserwacja"
    " | odpowiedź, ostateczna odpowiedź | pytanie",
    "ru": "мысль, мысли, размышление, рассуждение | действие"
    " | ввод, ввод действия, ввод для действия, вход действия, входные данные, входные данные действия,"
    " входные данные для действия, вход, входные параметры, параметры, параметры действия, аргументы,"
    " аргументы действия"
    " | наблюдение | ответ, окончательный ответ, финальный ответ, итоговый ответ, конечный ответ | вопрос",
    "uk": "думка | дія | вхідні дані, вхідні дані дії | спостереження"
    " | відповідь, остаточна відповідь | питання",
    "zh, ja": "思考, 想法, 思路, 考え | 行动, 动作, 行動, 動作, 操作, アクション"
    " | 行动输入, 动作输入, 工具输入, 操作输入, 行动参数, 动作参数, 工具参数, 操作参数,"
    " 行動輸入, 動作輸入, 工具輸入, 操作輸入, 行動參數, 動作參數, 工具參數, 操作參數,"
    " 行動入力, 動作入力, 操作入力, アクション入力, 行動の入力, 動作の入力, 操作の入力, アクションの入力"
    " | 观察, 觀察, 観察, 观测, 観測, 观察结果, 觀察結果, 観察結果, 观测结果, 観測結果"
    " | 答案, 回答, 答え, 最终答案, 最终回答, 最后答案, 最后回答, 最終答案, 最終回答, 最終答え,"
    " 最終的答案, 最終的回答, 最終的な回答, 最終的な答え | 问题, 問題, 質問",
    "ko": "생각, 사고 | 행동, 액션, 동작 | 행동 입력, 액션 입력, 동작 입력 | 관찰, 관찰 결과"
    " | 답변, 정답, 답, 최종 답변, 최종 정답, 최종 답 | 질문",
}
_HEAD = re.compile(
    r"(?P<lead>(?:[#>*_`\-•【\[＊＃［ \t]|\d{1,3}[.)]|step ?\d{1,3}[.:)]?){0,12})"
    r"(?P<words>[^\W\d_][\w \t\xa0\u3000\\'’#-]{0,40}?)"
    r"(?P<close>[*_`】\]＊］ \t\xa0\u3000]{0,6})(?P<colon>[:：]|$)",
    re.IGNORECASE | re.MULTILINE,
)


@lru_cache(maxsize=256)
def _letters(words: str) -> str:
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", words.casefold())))


_MEANINGS = {
    _letters(spelling): (label, language)
    for language, row in reversed(_SPELLINGS.items())
    for label, spellings in zip(_COLUMNS, row.split("|"), strict=True)
    for spelling in spellings.split(",")
}


class Mark(NamedTuple):
    """One label as it was written, and where."""

    label: Label
    word: str  # its letters, in lower case
    language: str
    start: int
    end: int
    lead: str  # what dresses it: a bullet, a heading's marks, emphasis
    closer: str  # emphasis that is closed only at the end of the line
    lower_case: bool
    numbered: bool
    indent: int

    def is_content_of(self, opener: "Mark") -> bool:
        """Tell whether a label is only content, as `action: restart` is in an input that holds YAML."""
        return (
            self.language not in ("en", opener.language)
            or (self.lower_case and not opener.lower_case)
            or self.indent > opener.indent + 1
            or (self.is_listed and not opener.is_listed)
            or (self.lead.strip() == "#" and "#" not in opener.lead)  # a comment in code
        )

    @property
    def is_listed(self) -> bool:
        """Whether it is an item of a list, or quoted."""
        return bool(re.match(r"[-•>]|\* |\d", self.lead))


def mark_at(text: str, start: int, indent: int = 0) -> Mark | None:
    head = _HEAD.match(text, start)
    if not head or (word := _letters(head["words"])) not in _MEANINGS:
        return None
    lead, end, closer = head["lead"], head.end(), ""
    if not head["colon"] and not set(lead) & set("#*【["):
        return None  # a word alone on a line is a label only as a heading
    if (emphasis := lead[len(lead.rstrip("*_`")) :]) and emphasis not in head["close"]:
        if text.startswith(emphasis, end):
            end += len(emphasis)
        else:
            closer = emphasis
    label, language = _MEANINGS[word]
    numbered = any(map(str.isdigit, head["words"]))
    return Mark(label, word, language, start, end, lead, closer, head["words"][0].islower(), numbered, indent)


def join(*parts: str) -> str:
    return "\n".join(part.strip() for part in parts if part.strip())


def trimmed(text: str) -> str:
    """Remove the blank space around text. Of several lines, the first keeps its indentation."""
    bare = text.strip()
    before = text[: len(text) - len(text.lstrip())]
    return before.rpartition("\n")[2] + bare if "\n" in before and "\n" in bare else bare
