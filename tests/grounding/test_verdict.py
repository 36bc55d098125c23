import pytest

from thinkact.core.steps import Call, Evidence, Step
from thinkact.documents.search.entailment import entailment
from thinkact.grounding.question import Question
from thinkact.grounding.verdict import judge


def found(text, about=""):
    return Step(calls=(Call("search", {"query": "x"}, text, evidence=(Evidence("doc", text, about),)),))


def called(tool, observation, **args):
    return Step(calls=(Call(tool, args, observation),))


# A question, an observation, an answer that it bears out, and one that it does not.
CASES = [
    ("Is the fee 15 or 60 euros?", "The fee is 15 euros.", "It is 15 euros, not 60.", "The fee is 60 euros."),
    ("Who built it, Telford or Brunel?", "It was built by Telford.", "Telford", "Brunel built it."),
    ("Is the door red or blue?", "The door is red.", "The door is red.", "The door is blue."),
    ("Do I get 12 sick days?", "Staff get 8 sick days.", "No, you get 8.", "You get 12 sick days."),
    ("Do I get 12 sick days?", "Staff get 8 sick days.", "No.", "Yes, you get 12 sick days."),
    ("How long is the break?", "The break lasts 3 weeks.", "three weeks", "3 days"),
    ("How long is the break?", "The break lasts 90 minutes.", "1.5 hours", "one hour"),
    ("How long is the break?", "The break lasts one and a half hours.", "1.5 hours", "half an hour"),
    ("How many bolts?", "There are 200 bolts.", "two hundred", "two"),
    ("How many bolts?", "There are 24 bolts.", "two dozen", "a thousand"),
    ("What was the profit?", "Profit was €7m.", "€7 million", "€7bn"),
    ("What was the profit?", "Profit was €7m.", "7,000,000 euros", "$7 million"),
    ("What is the balance?", "The balance is -$80.", "minus 80 dollars", "$80"),
    ("How cold was it?", "It was −4 °C.", "-4 °C", "-4 °F"),
    ("What is the rate?", "The rate is 12%.", "12 percent", "1.2%"),
    ("How far is it?", "It is 40 km away.", "40 kilometres", "40 miles"),
    ("When is it due?", "It is due on 2022-05-06.", "6 May 2022", "2022-06-05"),
    ("When is it due?", "It is due on May 6th, 2022.", "2022-05-06", "June 6, 2022"),
    ("When was it filed?", "It was filed in December of 2009.", "December 2009", "November 2009"),
    ("When does it open?", "It opens at 14:30.", "2:30 pm", "2:30 am"),
    ("What is the price?", "The price is 2.480,50 euros.", "€2,480.50", "50 euros"),
    ("What is the price?", "The price is 12,500.", "12500", "500"),
    ("Which version?", "It needs version 3.1.4.", "3.1.4", "3.4.1"),
    ("Which invoice?", "See INV-2024-007.", "INV-2024-007", "INV-2024-070"),
    ("Which language?", "The engine is written in C++.", "C++", "C#"),
    ("病假有多少天？", "员工每年有十五天病假。", "员工每年有15天病假。", "员工每年有二十天病假。"),
    ("Wie lange dauert die Probezeit?", "Die Probezeit dauert sechs Monate.", "6 Monate", "6 Wochen"),
    ("What is the cap?", "The cap is 9 units.", "The cap is 9 units [1].", "The cap is 1 unit."),
]


@pytest.mark.parametrize(("question", "observation", "right", "wrong"), CASES)
@pytest.mark.parametrize("observe", [found, lambda text: called("look", text, thing="it")])
def test_the_same_value_in_other_words_is_grounded_and_another_is_not(
    question, observation, right, wrong, observe
):
    verdict = judge(question, right, [observe(observation)])
    assert (verdict.grounded, verdict.objection) == (True, "")
    assert [citation.quote for citation in verdict.citations] == [observation]
    verdict = judge(question, wrong, [observe(observation)])
    assert not verdict.grounded and verdict.objection


@pytest.mark.parametrize(
    ("question", "stranger"),
    [
        ("How many people did Acme lay off?", "Acme"),
        ("How many people were laid off in 2019?", "2019"),
        ("How many people were laid off in Port Talbot?", "Port Talbot"),
    ],
)
def test_an_answer_about_something_else_is_not_grounded(question, stranger):
    text = "The mill laid off 47 people."
    verdict = judge(question, "47", [found(text)])
    assert not verdict.grounded and f'"{stranger}"' in verdict.objection
    assert judge(question, "47", [found(text, about=f"Report > {stranger}")]).grounded


def test_what_the_asker_says_of_themselves_is_not_the_subject():
    assert judge("I work in Lisbon. What is the cap?", "9", [found("The cap is 9.")]).grounded


@pytest.mark.parametrize(
    ("question", "expression", "result", "grounded"),
    [
        ("What do both cost?", "120 + 35", "155", True),
        ("What do 4 desks cost?", "120 * 4", "480", True),
        ("What do four desks cost?", "120 * 4", "480", True),
        ("What is a desk with 20% tax?", "120 * 1.2", "144", True),
        ("What is the average price?", "(120 + 35) / 2", "77.5", True),
        ("What do both cost?", "120 + 53", "173", False),
        ("What does a desk cost with tax?", "120 * 1.2", "144", False),
        ("What do both cost?", "999 * 1", "999", False),
    ],
)
def test_a_calculation_counts_only_if_its_numbers_were_seen_or_given(question, expression, result, grounded):
    steps = [found("A desk costs 120. A lamp costs 35."), called("calculate", result, expression=expression)]
    assert judge(question, result, steps).grounded == grounded


def test_an_invented_number_taints_the_sums_that_follow_from_it():
    steps = [
        found("A desk costs 120."),
        called("calculate", "137", expression="120 + 17"),
        called("calculate", "274", expression="137 * 2"),
    ]
    verdict = judge("What do 2 desks cost?", "274", steps)
    assert not verdict.grounded and '"17"' in verdict.objection


def test_other_words_alone_are_unsupported_but_not_plainly_wrong():
    steps = [found("Hold the power button until it blinks.")]
    assert judge("How do I reset it?", "Hold the power button.", steps).grounded
    verdict = judge("How do I reset it?", "Call support.", steps)
    assert ([claim.verdict for claim in verdict.claims], verdict.objection) == (["unsupported"], "")


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("answer", "silent"),
    [
        ("I could not find it in the documents.", True),
        ("The handbook does not mention a gym.", True),
        ("The handbook is silent on gyms.", True),
        ("No, there is no gym.", False),
        ("The cap is 9. The documents do not say why.", False),
        ("Run the scan if you cannot find the file.", False),
        ("We do not share information with anyone.", False),
    ],
)
def test_an_undeclared_admission_is_told_from_an_answer_by_its_meaning(answer, silent):
    steps = [found("The cap is 9. We do not share information with anyone.")]
    assert judge("What?", answer, steps, entailment=entailment).not_found == silent


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("observation", "right", "wrong"),
    [
        (
            "Bicycles may not be left in the hall.",
            "Bicycles may not be left in the hall.",
            "Bicycles may be left in the hall.",
        ),
        (
            "The north gate opens at 7. The south gate opens at 9.",
            "The south gate opens at 9.",
            "The south gate opens at 7.",
        ),
        ("Ana Ruiz leads sales. Tom Reed leads design.", "Tom Reed leads design.", "Tom Reed leads sales."),
    ],
)
def test_what_its_source_contradicts_is_not_grounded(observation, right, wrong):
    assert judge("What?", right, [found(observation)], entailment=entailment).grounded
    assert not judge("What?", wrong, [found(observation)], entailment=entailment).grounded


@pytest.mark.parametrize("answer", ["Die Dosis für Kinder ist 500 mg.", "500 mg"])
def test_a_figure_of_another_subject_is_not_grounded_in_any_language(answer):
    steps = [found("Die Dosis für Erwachsene ist 500 mg. Die Dosis für Kinder ist 125 mg.")]
    assert not judge("Wie hoch ist die Dosis für Kinder?", answer, steps).grounded
    assert judge("Wie hoch ist die Dosis für Kinder?", answer.replace("500", "125"), steps).grounded


@pytest.mark.parametrize(
    "answer",
    [
        "There are two sizes: small costs $4, and large costs $9.",
        "## Price Overview\n\n| Size Name | Unit Cost |\n|---|---|\n| Small | $4 |\n| Large | $9 |",
        "**Quick Summary:** small costs $4.",
        "We sell 2 sizes:\n1. Small costs $4.\n2. Large costs $9.",
    ],
)
def test_layout_and_counts_are_no_claims(answer):
    verdict = judge("What do they cost?", answer, [found("Small costs $4. Large costs $9.")])
    assert (verdict.grounded, verdict.objection) == (True, "")


def test_an_option_may_be_worded_otherwise_in_the_source():
    steps = [found("Speech needs version 2.17. Formulas need version 2.9.")]
    verdict = judge("Which is later, reading aloud or formulas?", "Reading aloud needs 2.17.", steps)
    assert not verdict.objection


def test_a_tool_may_confirm_the_number_that_it_was_given_and_a_person_may_edit_a_sum():
    assert judge("Refund it.", "I refunded 40.", [called("refund", "Refunded 40.", amount=40)]).grounded
    edited = '(A person changed the arguments to {"expression": "41 * 3"}.) 123'
    assert judge("What is due?", "123", [called("calculate", edited, expression="41 * 3")]).grounded


def test_a_sum_may_convert_between_units():
    steps = [found("The fee is 90 a month."), called("calculate", "1080", expression="90 * 12")]
    assert judge("What is the yearly fee?", "1,080", steps).grounded


@pytest.mark.parametrize(
    ("answer", "stands"),
    [
        ("A desk is $215 and a lamp $38.50, so $253.50.", True),
        ("A desk is $215 and a lamp $38.50, which is $176.50 less.", True),
        ("At $215 each, 6 desks cost $1,290.", True),
        ("A desk is $215 and a lamp $38.50, so $263.50.", False),
        ("A desk is $215 and a lamp $48.50, so $263.50.", False),
        ("$253.50", True),
        ("$263.50", False),
    ],
)
def test_a_right_sum_stands_but_is_not_grounded(answer, stands):
    verdict = judge("What would 6 cost?", answer, [found("A desk costs $215. A lamp costs $38.50.")])
    assert (verdict.objection == "", verdict.grounded) == (stands, False)


LEDGER = "".join(f"Anna paid {amount:,} euros.\n" for amount in range(1000, 60_000))


def test_a_number_from_the_middle_of_a_long_question_may_be_calculated_with():
    def grounded(expression):
        steps = [called("calculate", "99999", expression=expression)]
        return judge(f"What do these come to?\n{LEDGER}", "99999", steps).grounded

    assert grounded("45000 + 54999") and not grounded("70000 + 29999")


def test_only_the_ends_of_a_long_question_are_parsed_and_its_subject_may_be_at_either():
    for text in (f"Who owns Zorblax?\n{LEDGER}", f"{LEDGER}Who owns Zorblax?"):
        question = Question(text)
        assert len(question.written) < 11_000 and [one.written for one in question.subjects] == ["Zorblax"]
