"""Arithmetic that is written out among words."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinkact import calculate
from thinkact.language.sums import Sum, written_sums


@pytest.mark.parametrize(
    ("text", "sums"),
    [
        ("That's 2 check-ins * 4 weeks = 8 check-ins.", [("2 * 4", "8")]),
        ("Together: 120 minutes (first month) + 60 minutes (2nd month) = 180", [("120 + 60", "180")]),
        ("So 30m * 1.5 = 45m, and 45 - 5 = 40.", [("30 * 1.5", "45"), ("45 - 5", "40")]),
        ("For 3 people it is (10 + 40) / 2 = 25", [("(10 + 40) / 2", "25")]),
        ("$1,200 × (20/40) = $600", [("1,200 * (20 / 40)", "600")]),
        ("20 hours/week x 4 weeks = 80 hours", [("20 * 4", "80")]),
        ("Total = 2 * 15 = 30", [("2 * 15", "30")]),
        ("- 160 * 65% = **104**", [("160 * 65%", "104")]),
        ("Das sind 3 Tage * 40 € = 120 €.", [("3 * 40", "120")]),
        ("Set ivl = 840 for 15-minute steps, from 2-4 hours = 3", []),
        ("So 2^3 + 1 = 9", [("2 ^ 3 + 1", "9")]),
        ("20% of 50 + 5 = 15", []),
        ("Also 0,32 * 250 = 80", []),
        ("It costs 40. Add 3 = 43", []),
    ],
)
def test_a_sum_is_read_without_its_words(text, sums):
    assert written_sums(text) == [Sum(*one) for one in sums]


@given(st.lists(st.integers(1, 9999), min_size=2, max_size=6), st.data())
def test_units_never_change_a_sum(numbers, data):
    signs = [data.draw(st.sampled_from("+-*/")) for _ in numbers[1:]]
    units = [
        data.draw(st.sampled_from(["", "m", " days", " check-ins", " km/h", " (in all)"])) for _ in numbers
    ]
    bare = " ".join(f"{number} {sign}" for number, sign in zip(numbers, [*signs, ""], strict=True))
    worded = " ".join(
        f"{n}{unit} {sign}" for n, unit, sign in zip(numbers, units, [*signs, "="], strict=True)
    )
    [found] = written_sums(f"In 2 steps, we get {worded} 7.")
    assert calculate(found.expression) == calculate(bare)


@given(st.text("0123456789 +-*/()=.,%xab\n"))
def test_any_text_can_be_read(text):
    assert all(one.result in text for one in written_sums(text))
