"""WebShop's products, and the goals that are set in them."""

import itertools
import operator
import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import NoneType
from typing import Any

from thinkact.benchmarks.benchmark import PAPER_SEED
from thinkact.benchmarks.data_files import json_values, read_records, read_text
from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.shapes import MISREAD, fits

WHERE_TO_GET = (
    "WebShop's publisher offers no direct download. Get items_shuffle_1000.json and items_ins_v2_1000.json "
    "as https://github.com/princeton-nlp/WebShop describes, and name their folder with --data."
)
_PRODUCT_FILES = ("items_shuffle.json*", "items_shuffle_*.json*", "products.json*")
_UNPRICED = 100.0
_NO_LIMIT = 1_000_000.0
_PRODUCT = {
    "pricing?": (str, [(int, float)]),
    "small_description?": (str, list),
    "customization_options?": {str: (NoneType, [{"value": str}])},
    "query?": str,
    "product_category?": str,
}
_INSTRUCTION = {"instruction": str, "instruction_attributes": list}
_ANNOTATION = (_INSTRUCTION | {"attributes?": list}, {"instruction?": operator.not_, "attributes?": list})


@dataclass(frozen=True)
class Product:
    asin: str
    title: str
    description: str
    bullets: tuple[str, ...]
    pricing: tuple[float, ...]  # as shown: one price, or the ends of a range
    options: dict[str, tuple[str, ...]]
    # The shopper sees none of the rest.
    price: float
    attributes: tuple[str, ...]
    query: str
    categories: frozenset[str]


@dataclass(frozen=True)
class Goal:
    id: str
    instruction: str
    product: Product
    attributes: tuple[str, ...]
    options: tuple[str, ...]
    limit: float
    split: str
    option_names: tuple[str, ...] = ()  # one for each option, in a generated goal


def read_catalogue(data: Path) -> tuple[list[Product], list[Goal]]:
    path = _product_file(data)
    found = sorted(path.parent.glob("items_ins_v2*.json*"))
    if not found:
        raise InputError(f"There is no items_ins_v2 file beside {path}. {WHERE_TO_GET}")
    whole_shop = path.name.startswith("items_shuffle.")
    annotations = _read_object(min(found, key=lambda file: ("_1000" in file.name) == whole_shop))
    written = next(path.parent.glob("items_human_ins.json*"), None) if whole_shop else None
    by_asin: dict[str, Product] = {}
    for where, record in read_records([path], ("asin", "name"), "WebShop"):
        _check(record, {"asin": str}, where)
        if record["asin"] != "nan" and len(record["asin"]) <= 10 and record["asin"] not in by_asin:
            annotation = annotations.get(record["asin"], {})
            _check(annotation, _ANNOTATION, f"The annotation of {record['asin']} in {path.parent}")
            try:
                by_asin[record["asin"]] = _product(record, annotation)
            except MISREAD:
                _check(record, _PRODUCT, where)
                raise
    products = list(by_asin.values())
    if not written:
        return products, _synthetic_goals(products, annotations)
    instructions = _read_object(written)
    try:
        return products, _written_goals(products, instructions)
    except MISREAD:
        _check(instructions, {str: [_INSTRUCTION | {"instruction_options": list}]}, str(written))
        raise


def _check(value: Any, shape: Any, where: str) -> None:
    if not fits(value, shape):
        raise InputError(f"{where} is not in WebShop's layout. {WHERE_TO_GET}")


def _product_file(data: Path) -> Path:
    if not data.is_dir():
        return data
    for pattern in _PRODUCT_FILES:
        if found := sorted(data.glob(pattern)):
            return found[0]
    raise InputError(f"{data} has no file of products. {WHERE_TO_GET}")


def _read_object(path: Path) -> Json:
    value = next(json_values(read_text(path), path), None)
    if not isinstance(value, dict):
        raise InputError(f"{path} should hold one object, keyed by product. {WHERE_TO_GET}")
    return value


def _product(record: Json, annotation: Json) -> Product:
    pricing = record.get("pricing") or []
    if isinstance(pricing, str):
        pricing = [amount.replace(",", "") for amount in re.findall(r"\$\s*([\d,]*\.?\d+)", pricing)]
    pricing = tuple(map(float, pricing[:2])) or (_UNPRICED,)
    bullets = record.get("small_description") or []
    options = {
        name.lower(): tuple(choice["value"].strip().replace("/", " | ").lower() for choice in choices)
        for name, choices in (record.get("customization_options") or {}).items()
        if choices
    }
    return Product(
        asin=record["asin"],
        title=record["name"],
        description=record.get("full_description") or "",
        bullets=(bullets,) if isinstance(bullets, str) else tuple(bullets),
        pricing=pricing,
        options=options,
        # Each draw is seeded by what it is for, so every process and every resumed run agrees on it.
        price=random.Random(f"price {record['asin']}").uniform(pricing[0], pricing[-1]),
        attributes=tuple(annotation.get("attributes") or ()),
        query=(record.get("query") or "").lower().strip(),
        categories=frozenset(node.strip() for node in (record.get("product_category") or "").split("›")),
    )


def _price_limit(product: Product, seed: str) -> tuple[float, str]:
    above = [limit for limit in range(10, 1000, 10) if limit > product.price][:4]
    if len(above) < 2:
        return _NO_LIMIT, ""
    limit = max(random.Random(f"limit {seed}").sample(above, 2))
    return limit, f", and price lower than {limit:.2f} dollars"


def _synthetic_goals(products: list[Product], annotations: Json) -> list[Goal]:
    """Dealt a product at a time, since a few products have hundreds of combinations of options."""
    piles = [list(_combinations(product, annotations.get(product.asin, {}))) for product in products]
    shuffler = random.Random(PAPER_SEED)
    shuffler.shuffle(piles)
    for pile in piles:
        shuffler.shuffle(pile)
    return [goal for dealt in itertools.zip_longest(*piles) for goal in dealt if goal]


def _combinations(product: Product, annotation: Json) -> Iterator[Goal]:
    if not annotation.get("instruction"):
        return
    limit, price_text = _price_limit(product, product.asin)
    # Split by product, so that a training goal never gives away a test goal's product.
    split = {0: "test", 1: "test", 2: "dev"}.get(zlib.crc32(product.asin.encode()) % 10, "train")
    names, attributes = sorted(product.options), tuple(annotation["instruction_attributes"])
    for number, values in enumerate(itertools.product(*(product.options[name] for name in names))):
        wanted = ", and ".join(f"{name}: {value}" for name, value in zip(names, values, strict=True))
        instruction = annotation["instruction"] + (f" with {wanted}" if wanted else "") + price_text
        yield Goal(
            f"{product.asin}-{number}", instruction, product, attributes, values, limit, split, tuple(names)
        )


def _written_goals(products: list[Product], instructions: Json) -> list[Goal]:
    """The crowd workers' goals for the whole shop, in the official order and splits."""
    written = [
        (product, number, entry)
        for product in products
        for number, entry in enumerate(instructions.get(product.asin, ()))
        if entry["instruction_attributes"]
    ]
    random.Random(PAPER_SEED).shuffle(written)
    goals = []
    for position, (product, number, entry) in enumerate(written):
        name = f"{product.asin}-{number}"
        limit, price_text = _price_limit(product, name)
        split = "test" if position < 500 else "dev" if position < 1500 else "train"
        wanted = tuple(entry["instruction_attributes"]), tuple(entry["instruction_options"])
        goals.append(Goal(name, entry["instruction"].strip(".") + price_text, product, *wanted, limit, split))
    return goals
