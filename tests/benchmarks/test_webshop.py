import gzip
import json
import re
from dataclasses import replace

import pytest

from thinkact.benchmarks import Source, get_benchmark, open_world
from thinkact.benchmarks.exemplars import built_in
from thinkact.benchmarks.webshop.catalogue import Goal, Product
from thinkact.benchmarks.webshop.reward import reward
from thinkact.benchmarks.webshop.shop import open_shop
from thinkact.benchmarks.webshop.world import ShopSession
from thinkact.core.errors import InputError

load = get_benchmark("webshop").load


@pytest.fixture
def shop(shared):
    return open_shop(shared("data/webshop").resolve())


@pytest.fixture
def visit(shop):
    return ShopSession(shop, shop.goals["B07Q48JVT8-1"])


def play(world, *actions):
    return [world.step(action) for action in actions][-1]


def test_buying_each_goals_own_product_with_its_options_scores_as_in_the_official_code(shop):
    assert len(shop.goals) == 6910
    short = 0
    for goal in shop.goals.values():
        clicks = (f"click[{button}]" for button in (goal.product.asin, *goal.options, "Buy Now"))
        bought = play(ShopSession(shop, goal), f"search[{goal.product.title}]", *clicks)
        assert bought.done and bought.reward == reward(goal, goal.product, goal.options), goal.id
        short += bought.reward < 1
    # It reduces a chosen `2005brown` to `brown`, and leaves the wanted one as it is.
    assert short == 458


def test_no_product_is_in_two_splits_and_a_sample_spreads_over_products(shared):
    products = {
        split: [case.id.partition("-")[0] for case in load(Source(shared("data/webshop"), split)).cases]
        for split in ("train", "dev", "test")
    }
    assert sum(len(set(asins)) for asins in products.values()) == len(set().union(*products.values())) == 415
    assert len(set(products["test"][:50])) == 50


MUG = Product(
    asin="B1",
    title="Acme Stoneware Coffee Mug Cup Handle Lid Kitchen Office Gift Set Large",  # 12 nouns
    description="Goes in the microwave.",
    bullets=("Lead free glaze",),
    pricing=(12.0,),
    options={},
    price=12.0,
    attributes=("dishwasher safe",),
    query="mugs",
    categories=frozenset({"Home", "Kitchen", "Mugs"}),
)
GOAL = Goal("g", "", MUG, ("dishwasher safe", "lead free"), ("navy blue", "12 oz"), 20.0, "test")
RIGHT = ("navy blue", "12 oz")
STRANGER = {"query": "toys", "categories": frozenset({"Home", "Toys"})}


@pytest.mark.parametrize(
    ("changes", "chosen", "expected"),
    [
        ({}, RIGHT, 5 / 5),
        ({}, (), 3 / 5),
        ({}, ("red", "12 oz"), 4 / 5),
        ({}, ("sky blue stripes", "12 oz (pack of 1)"), 5 / 5),
        ({}, ("navy blue", "16 oz"), 4 / 5),
        ({"price": 20.0}, RIGHT, 5 / 5),
        ({"price": 20.01}, RIGHT, 4 / 5),
        ({"attributes": ("safe in dishwasher",)}, RIGHT, 5 / 5),
        ({"attributes": (), "bullets": ()}, RIGHT, 3 / 5),
        ({"attributes": (), "description": "DISHWASHER SAFE"}, RIGHT, 5 / 5),
        ({"title": "Plush Bear"}, RIGHT, 0),
        ({"title": "Plush Bear for the Office"}, RIGHT, 0.1),
        ({"title": "Plush Office Gift", **STRANGER}, ("12 oz",), 0.5 * 4 / 5),
        ({"title": "Plush Office Gift", **STRANGER, "query": "mugs"}, RIGHT, 1),
        ({"title": "Plush Office Gift", **STRANGER, "categories": frozenset({"Home", "Kitchen"})}, RIGHT, 1),
        ({"title": "Plush Office Gift Set", **STRANGER}, RIGHT, 1),
    ],
)
def test_partial_purchases_follow_the_formula(changes, chosen, expected):
    assert reward(GOAL, replace(MUG, **changes), chosen) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "wanted", "chosen", "met"),
    [
        ("size", "large", "large", 1),
        ("size", "large", "x-large", 0),
        ("color", "navy blue", "navy", 1),
        ("color", "black", "black stripes", 1),
        ("color", "navy blue", "red", 0),
        ("color", "2005brown", "2005brown", 0),
    ],
)
def test_a_generated_goals_option_is_matched_as_a_name_and_a_value(name, wanted, chosen, met):
    goal = replace(GOAL, options=(wanted,), option_names=(name,))
    assert reward(goal, MUG, [chosen]) == (3 + met) / 4


PRICE = r"\$[\d.]+( to \$[\d.]+)?"
LAYOUTS = {
    "reset": r"\nWebshop \nInstruction:  \n.+ \n\[Search\] ",
    "results": rf"\n\[Back to Search\] \nPage 1 \(Total results: \d+\) \n\[Next >\] "
    rf"(\n\[\w+\] \n.+ \n{PRICE} ){{3}}",
    "item": rf"\n\[Back to Search\] \n\[< Prev\] (\n[^\[\n]+ (\[.+\])+)*\n.+ \nPrice: {PRICE} \nRating: \S+ "
    r"\n\[Description\] \n\[Features\] \n\[Reviews\] \n\[Buy Now\] ",
    "option": r"You have clicked .+\.",
    "bought": r"Your score \(min 0\.0, max 1\.0\): [\d.]+",
    "think": r"OK\.",
    "refused": "Invalid action!",
}


def layout(page):
    return next((name for name, pattern in LAYOUTS.items() if re.fullmatch(pattern, page)), None)


def test_pages_have_the_layout_of_the_recorded_ones(shop, shared):
    with gzip.open(shared("data/recorded/webshop-gpt3.jsonl.gz"), "rt") as lines:
        recorded = [
            layout(s["observation"]) for line in lines for s in json.loads(line)["steps"] if s["observation"]
        ]
    assert set(recorded) >= set(LAYOUTS)
    assert recorded.count(None) < len(recorded) / 100
    visit = ShopSession(shop, shop.goals["B07Q48JVT8-1"], "paper")
    actions = ["search[Thanos hoodie machine wash]", "click[B07Q48JVT8]", "click[unisex xl]", "think[x]"]
    pages = [
        visit.reset(),
        *(visit.step(a).observation for a in (*actions, "click[Next >]", "click[Buy Now]")),
    ]
    assert list(map(layout, pages)) == ["reset", "results", "item", "option", "think", "refused", "bought"]


def test_a_choice_shows_in_double_brackets_until_the_item_is_left(visit):
    play(visit, "search[Thanos hoodie]", "click[B07Q48JVT8]", "click[unisex xl]", "click[unisex medium]")
    assert "Machine wash" in play(visit, "click[Features]").observation
    assert re.findall(r"\[\[.*?\]\]", play(visit, "click[< Prev]").observation) == ["[[unisex medium]]"]
    assert "[[" not in play(visit, "click[< Prev]", "click[B07Q48JVT8]").observation
    assert 0 < play(visit, "click[Buy Now]").reward < 1


def test_fifty_results_come_ten_a_page(visit):
    pages = [visit.step("search[machine wash]"), *(visit.step("click[next >]") for _ in range(5))]
    found = [re.findall(r"\[(B0\w+)\]", page.observation) for page in pages]
    assert list(map(len, found)) == [10, 10, 10, 10, 10, 0]
    assert len(set().union(*found)) == 50
    assert pages[-1].observation == "Invalid action!"
    assert visit.step("click[< Prev]") == pages[3]


@pytest.mark.parametrize("action", ["click[Buy Now]", "search[again]", "click[B06Y3VLDFB]", "buy", "click[]"])
def test_what_the_page_does_not_offer_is_refused_and_changes_nothing(visit, action):
    assert play(visit, "search[Thanos hoodie]", action).observation == "Invalid action!"
    assert "Price: $47.99" in visit.step("click[B07Q48JVT8]").observation


@pytest.mark.parametrize("query", ['text:"(AND', "the", "*", "\ud800"])
def test_a_query_is_never_syntax(visit, query):
    assert "Page 1" in visit.step(f"search[{query}]").observation


def test_the_built_in_exemplar_is_a_true_purchase_for_a_training_goal(shop):
    (example,) = built_in("webshop").choose("", None)
    goal = next(goal for goal in shop.goals.values() if goal.instruction in example.question)
    visit = ShopSession(shop, goal, "paper")
    assert goal.split == "train"
    for call in (call for step in example.steps for call in step.calls):
        feedback = visit.step(call.args["action"])
        assert feedback.observation.split() == call.observation.split()
    assert feedback.reward == 1


def official_files(folder, name):
    sizes = {"Size": [{"value": " S/M "}, {"value": "L"}], "Color": None}
    common = {
        "query": "Socks",
        "product_category": "A › B",
        "full_description": "",
        "small_description": "Warm",
    }
    products = [
        {
            "asin": "B1",
            "name": "Wool Socks",
            "pricing": "$1,001.50 - $1,200.00",
            "customization_options": sizes,
        },
        {"asin": "B2", "name": "Silk Socks", "pricing": "", "customization_options": ""},
        {"asin": "nan", "name": "Socks", "pricing": "$1.00"},
    ]
    notes = {
        "B1": {"attributes": ["wool"], "instruction": "Find me socks", "instruction_attributes": ["wool"]}
    }
    (folder / name).write_text(json.dumps([{**common, **product} for product in products]))
    (folder / "items_ins_v2.json").write_text(json.dumps(notes))


def test_the_official_layout_loads(tmp_path):
    official_files(tmp_path, "items_shuffle_1000.json")
    cases = load(Source(tmp_path, "all")).cases
    assert sorted(case.question for case in cases) == [
        f"Find me socks with size: {s}" for s in ("l", "s | m")
    ]
    page = play(open_world(cases[0].world), "search[sock]").observation
    assert re.findall(r"\$.*\d", page) == ["$100.0", "$1001.5 to $1200.0"]


def test_the_whole_shop_uses_the_written_instructions(tmp_path):
    official_files(tmp_path, "items_shuffle.json")
    written = {
        "instruction": "i need silk socks.",
        "instruction_attributes": ["silk"],
        "instruction_options": [],
    }
    without = {**written, "instruction_attributes": []}
    (tmp_path / "items_human_ins.json").write_text(json.dumps({"B2": [written, without]}))
    (case,) = load(Source(tmp_path)).cases
    assert re.fullmatch(r"i need silk socks, and price lower than 1[234]0\.00 dollars", case.question)
    assert play(open_world(case.world), "search[silk]", "click[B2]", "click[Buy Now]").reward == 1


def test_without_data_it_says_where_to_get_it(tmp_path):
    for data in (None, tmp_path):
        with pytest.raises(InputError, match="princeton-nlp/WebShop"):
            load(Source(data))
