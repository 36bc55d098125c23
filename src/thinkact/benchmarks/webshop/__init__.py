"""WebShop (Yao et al., 2022): buying the product that an instruction describes."""

from pathlib import Path

from thinkact.benchmarks.benchmark import PAPER_SAMPLE, REWARD, Benchmark, Case, Sample, Source
from thinkact.benchmarks.webshop.catalogue import WHERE_TO_GET
from thinkact.benchmarks.webshop.shop import open_shop
from thinkact.benchmarks.webshop.world import ShopSession
from thinkact.core.errors import InputError
from thinkact.core.model import Json

SPLITS = ("test", "dev", "train", "all")
_PAPER_PRODUCTS = 1_000_000  # at least


def load(source: Source) -> Sample:
    if source.data is None:
        raise InputError(WHERE_TO_GET)
    split, data = source.split_among(SPLITS), source.data.resolve()
    shop = open_shop(data)
    world = {"kind": "webshop", "data": str(data), "protocol": source.protocol}
    goals = [goal for goal in shop.goals.values() if split in (goal.split, "all")]
    if not goals:
        raise InputError(f"{data} has {len(shop.goals)} goals, and none in {split}. Try --split all.")
    cases = [Case(goal.instruction, id=goal.id, world={**world, "goal": goal.id}) for goal in goals]
    note = f"This shop has {len(shop.products):,} products and the paper's 1.18 million, so search is easier."
    notes = (note,) if len(shop.products) < _PAPER_PRODUCTS else ()
    return Sample(cases[:PAPER_SAMPLE] if source.protocol == "paper" else cases, split, notes)


def open_world(spec: Json) -> ShopSession:
    shop = open_shop(Path(spec["data"]))
    if spec["goal"] not in shop.goals:
        raise InputError(f"{spec['data']} no longer has the goal {spec['goal']}. Put its files back.")
    return ShopSession(shop, shop.goals[spec["goal"]], spec["protocol"])


BENCHMARK = Benchmark(
    "webshop",
    load,
    REWARD,
    instructions=(
        "Buy the product that is asked for. On the search page use search[words]. "
        "Elsewhere use click[button], where the buttons are in brackets. Choose the options, then buy."
    ),
    max_steps=14,  # the authors' 15 turns include the reset
    shots={"default": 1, "paper": 1},
    paper={"react": {"success": 0.400, "score": 0.666}, "act": {"success": 0.301, "score": 0.623}},
)
