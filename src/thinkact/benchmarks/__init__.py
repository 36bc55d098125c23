"""The paper's four benchmarks and three more, each with its data, world, exemplars and score."""

from importlib import import_module

from thinkact.benchmarks.benchmark import Benchmark, Case, Sample, Source
from thinkact.core.errors import InputError
from thinkact.core.model import Json
from thinkact.core.task import World

__all__ = ["NAMES", "Benchmark", "Case", "Sample", "Source", "get_benchmark", "open_world"]

NAMES = ("hotpotqa", "fever", "alfworld", "webshop", "bfcl", "2wiki", "musique")
_PLACES = {"2wiki": ("multi_hop", "TWO_WIKI"), "musique": ("multi_hop", "MUSIQUE")}
_WORLDS = {"alfworld": "alfworld", "webshop": "webshop", "file": "own"}  # a spec's kind -> its module


def get_benchmark(name: str) -> Benchmark:
    if name not in NAMES:
        raise InputError(f'There is no benchmark "{name}". Use one of: {", ".join(NAMES)}.')
    module, variable = _PLACES.get(name, (name, "BENCHMARK"))
    benchmark: Benchmark = getattr(import_module(f"{__name__}.{module}"), variable)
    return benchmark


def open_world(spec: Json) -> World:
    """Make a fresh world from the JSON in `Case.world`."""
    if spec.get("kind") not in _WORLDS:
        raise InputError(f'There is no kind of world "{spec.get("kind")}". Upgrade thinkact to run it.')
    world: World = import_module(f"{__name__}.{_WORLDS[spec['kind']]}").open_world(spec)
    return world
