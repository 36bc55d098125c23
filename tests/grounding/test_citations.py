import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thinkact.core.steps import Call, Citation, Evidence, Step
from thinkact.grounding.verdict import judge

PAGE = (
    "Golden Gate Bridge: The Golden Gate Bridge spans a strait near San Francisco. It opened in 1937, after "
    "four years of work. It cost $35 million and carries 112,000 cars a day. It is painted orange. "
    "The Akashi Kaikyō Bridge in Japan is 3.911 km long."
)


def cite(question, answer, steps):
    verdict = judge(question, answer, steps)
    return verdict.citations, verdict.grounded


def searched(text=PAGE, observation=None):
    return Step(
        calls=(Call("search", {"query": "x"}, observation or text, evidence=(Evidence("doc", text),)),)
    )


def called(tool, observation, **args):
    return Step(calls=(Call(tool, args, observation),))


@pytest.mark.parametrize(
    ("answer", "quoted"),
    [
        ("1937", "opened in 1937"),
        ("Based on the page, the Golden Gate Bridge opened in 1937.", "opened in 1937"),
        ("san francisco", "near San Francisco"),
        ("It took 4 years.", "four years"),
        ("35,000,000 dollars", "$35 million"),
        ("1.12 × 10⁵", "112,000"),
        ("Akashi Kaikyo Bridge", "Kaikyō"),
        ("About 3.9 km", "3.911"),
        ("It is orange.", "painted orange"),
        ("Golden Gate Bridge", "spans a strait"),
        ("1. Japan\n2. Akashi", "in Japan"),
    ],
)
def test_an_answer_from_the_page_cites_the_sentence_that_holds_it(answer, quoted):
    (citation,), grounded = cite("Tell me about the Golden Gate Bridge.", answer, [Step("Hm."), searched()])
    assert grounded
    assert (citation.step, citation.source) == (2, "doc")
    assert quoted in citation.quote


@pytest.mark.parametrize(
    "answer",
    [
        "1938",
        "193",
        "-1937",
        "It opened in 1937 in Oakland.",
        "Oakland built it in 1937.",
        "San Japan",
        "$35 billion",
        "3.8 km",
        "The Golden Gate Bridge is purple.",
        "I could not find when the Golden Gate Bridge opened.",
        "The documents do not say who built it in 1937.",
        "NOT ENOUGH INFO",
        "",
    ],
)
def test_an_answer_the_page_does_not_hold_is_not_grounded(answer):
    assert not cite("Tell me about the Golden Gate Bridge.", answer, [searched()])[1]


def test_an_admission_cites_nothing():
    assert cite("Who built it?", "I don't know who built the Golden Gate Bridge.", [searched()]) == (
        (),
        False,
    )


def test_there_is_no_limit_on_citations():
    page = " ".join(f"Shelf {n} holds {100 + 13 * n} books." for n in range(20, 50))
    assert len(cite("What?", page, [searched(page)])[0]) == 30


def test_a_calculation_cites_its_result_and_where_its_inputs_came_from():
    steps = [
        called("get_planet_mass", "5.972e+24", planet="Earth"),
        called("get_planet_mass", "6.39e+23", planet="Mars"),
        called("get_planet_mass", "5.683e+26", planet="Saturn"),
        called("calculate", "1.148544e+27", expression="(5.972e24 + 5.683e26) * 2"),
    ]
    question = "What is the mass of Earth plus Saturn, times 2?"
    for answer in ("Earth plus Saturn, times 2, is 1.148544 x 10^27 kg.", "1.15e27", f"{1148544 * 10**21:,}"):
        citations, grounded = cite(question, answer, steps)
        assert grounded
        assert [citation.step for citation in citations] == [1, 3, 4]
    assert citations[0] == Citation(1, "get_planet_mass(planet='Earth')", "5.972e+24")
    assert cite(question, "1.13672e27", steps) == ((), False)


@pytest.mark.parametrize("answer", ["yes", "No, it is not.", "SUPPORTS"])
def test_a_verdict_is_grounded_when_the_questions_names_were_seen(answer):
    citations, grounded = cite("Is the Golden Gate Bridge in Japan?", answer, [searched()])
    assert grounded and len(citations) == 2
    assert not cite("Is the Golden Gate Bridge in Peru?", answer, [searched()])[1]


@pytest.mark.parametrize(
    "step",
    [
        Step(calls=(Call("search", {"query": "1937"}, "Could not find 1937.", evidence=()),)),
        Step(calls=(Call("year", {}, "Failed in 1937", error="Failed in 1937"),)),
        Step(calls=(Call("search", {}, "Nothing.", evidence=(Evidence("doc", "It opened in 1937."),)),)),
        Step(calls=(Call("colleague", {"question": "When?"}, "1937", steps=(Step(answer="1937"),)),)),
        called("calculate", "1937", expression="1,937"),
        called("web", "No results for 'opened 1937'", query="opened 1937"),
        Step(thought="It opened in 1937."),
    ],
)
def test_echoes_errors_and_guesses_are_not_evidence(step):
    assert cite("When did it open?", "1937", [step]) == ((), False)


def test_another_agents_grounded_answer_is_evidence():
    step = Step(calls=(Call("colleague", {}, "1937", steps=(searched(),)),))
    assert cite("When did it open?", "1937", [step]) == ((Citation(1, "colleague()", "1937"),), True)


def test_only_what_the_model_saw_of_a_clipped_observation_counts():
    step = searched(observation=PAGE[: PAGE.index(",000")] + " [clipped]")
    assert cite("What?", "$35 million", [step])[0][0].quote == "It cost $35 million and carries"
    assert not cite("What?", "112", [step])[1]
    assert not cite("What?", "Japan", [step])[1]


@pytest.mark.parametrize(
    ("question", "page", "right", "wrong"),
    [
        ("日本的首都是哪里？", "日本是岛国。它的首都是东京。", "日本的首都是东京。", "日本的首都是大阪。"),
        (
            "標高は？",
            "富士山は山です。標高は3776メートルです。",
            "３７７６メートルです。",
            "3000メートルです。",
        ),
        ("수도는 어디입니까?", "나라가 크다. 서울은 수도이다.", "수도는 서울입니다.", "수도는 부산입니다."),
    ],
)
def test_unspaced_scripts_are_checked_too(question, page, right, wrong):
    (citation,), grounded = cite(question, right, [searched(page)])
    assert grounded and citation.quote != page and page.endswith(citation.quote)
    assert not cite(question, wrong, [searched(page)])[1]


PIECES = [
    "Oslo",
    "1,200",
    "e999999",
    "9" * 450,
    "東京",
    "twenty-one",
    "million",
    ". ",
    "\n",
    " ",
    "-",
    "²",
    "İ",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(TEXTS, TEXTS, st.integers(1, 60))
def test_every_quote_stands_in_its_observation(text, answer, clip):
    steps = [searched(text, text[:clip]), called("tool", text)]
    citations, grounded = cite("What?", answer, steps)
    assert all(one.quote and one.quote in steps[one.step - 1].calls[0].observation for one in citations)
    assert citations or not grounded


def test_a_row_with_a_long_cell_is_cited_whole():
    rows = [
        "Item: Glue; Note: It dries fast. Keep it shut.; Price: 3.50",
        "Item: Tape; Note: None.; Price: 2.25",
    ]
    text = "\n".join(rows)
    found = Step(calls=(Call("search", {}, text, evidence=(Evidence("prices.pdf", text),)),))
    assert [one.quote for one in judge("What does glue cost?", "3.50", [found]).citations] == rows[:1]


@pytest.mark.parametrize(("box", "grounded"), [(23, True), (24, False)])
def test_a_figure_must_come_from_the_row_of_the_numbered_thing(box, grounded):
    text = "Part: Box 16; Price: 3.50\nPart: Box 23; Price: 3.50\nPart: Box 24; Price: 9.00"
    found = Step(calls=(Call("search", {}, text, evidence=(Evidence("prices.pdf", text),)),))
    verdict = judge(f"What is the price of Box {box}?", f"Box {box} costs 3.50.", [found])
    assert verdict.grounded == grounded
    assert not grounded or [one.quote for one in verdict.citations] == ["Part: Box 23; Price: 3.50"]
