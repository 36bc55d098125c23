"""Bugs and bad data, made on purpose."""

import copy
import pkgutil
import sys
import types

ODD_JSON = [None, True, 7, -1, 1.5, "", "x", [], [[]], ["x"], [7], [{}], {}, {"x": 7}]


def _faulty(*args, **options):
    return None.planted


def plant(monkeypatch, name):
    """Make a function of thinkact's raise an `AttributeError`, from a line that counts as its own."""
    module, _, path = name.partition(":")
    owner, _, attribute = path.rpartition(".")
    holder = pkgutil.resolve_name(f"thinkact.{module}:{owner}")
    faulty = types.FunctionType(_faulty.__code__, vars(sys.modules[f"thinkact.{module}"]))
    monkeypatch.setattr(holder, attribute, faulty)


def spoilt(value, chance):
    """A copy of a JSON value with one part replaced or left out."""
    value = copy.deepcopy(value)
    holder = value
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.75):
            break
        holder = holder[key]
    if chance.random() < 0.25:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(chance.choice(ODD_JSON))
    return value
