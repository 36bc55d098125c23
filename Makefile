PYTHON ?= python3
QUESTION ?= What can I claim for driving 250 km and two nights in a hotel in a capital city?
# The demo has a plain install to itself, because the packages of the tests would hide what it lacks.
DEV := .venv-dev/bin
PYTEST := $(DEV)/pytest -n 2 --dist loadfile

.PHONY: demo quick test lint

demo: .venv/installed
	.venv/bin/thinkact ask "$(QUESTION)" --docs examples/handbook

quick: .venv-dev/installed
	$(PYTEST) --quick $(ARGS)

test: .venv-dev/installed-with-all-extras
	$(PYTEST) $(ARGS)

lint: .venv-dev/installed-with-all-extras
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports

.venv/bin/python .venv-dev/bin/python:
	$(PYTHON) -m venv $(@:/bin/python=)

.venv/installed: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

.venv-dev/installed: pyproject.toml | $(DEV)/python
	$(DEV)/python -m pip install --quiet --editable '.[dev,postgres,python,wikidump,zim]'
	touch $@

# torch is pinned to the release that the tests were run with.
.venv-dev/installed-with-all-extras: pyproject.toml | $(DEV)/python
	$(DEV)/python -m pip install --quiet torch==2.13.0 --editable '.[dev,alfworld,mcp,ocr,otel,parquet,postgres,python,ray,train,wikidump,zim]'
	touch $@ .venv-dev/installed
