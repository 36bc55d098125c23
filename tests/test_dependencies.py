"""What an install gets, whenever it is made."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = [line for name, lines in PROJECT["optional-dependencies"].items() if name != "dev" for line in lines]
DECLARED = [Requirement(line) for line in PROJECT["dependencies"] + EXTRAS]


def imported_packages():
    for file in ROOT.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


@pytest.mark.heavy
def test_every_imported_package_is_declared():
    pytest.importorskip("alfworld")  # only an installed package says which names it provides
    declared = {canonicalize_name(requirement.name) for requirement in DECLARED}
    providers = packages_distributions()
    outside = set(imported_packages()) - sys.stdlib_module_names - {"thinkact"}
    assert {name for name in outside if not declared & set(map(canonicalize_name, providers[name]))} == set()


def test_every_dependency_has_both_bounds():
    operators = {item.name: {clause.operator for clause in item.specifier} for item in DECLARED}
    assert [name for name, own in operators.items() if own not in ({"=="}, {">=", "<"})] == []
