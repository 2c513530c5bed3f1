PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-newest-python test-oldest lint

demo: $(VENV)/.runtime
	$(BIN)/mice demo

test: $(VENV)/.dev
	$(BIN)/pytest -q -n 2

test-newest-python: $(VENV)/.dev
	$(BIN)/uv venv --clear --quiet --python 3.15 .venv-newest
	$(call test_in,.venv-newest)

test-oldest: $(VENV)/.dev
	$(BIN)/uv venv --clear --quiet --python 3.14 .venv-oldest
	$(BIN)/uv pip compile --quiet --python .venv-oldest --resolution lowest-direct --extra all \
		--no-deps pyproject.toml --output-file .venv-oldest/pins.txt
	$(call test_in,.venv-oldest,--constraint .venv-oldest/pins.txt)

define test_in
$(BIN)/uv pip install --quiet --python $(1) $(2) --editable ".[dev]"
$(BIN)/uv pip install --quiet --python $(1) --no-deps lifelines
$(1)/bin/pytest -q -n 2
endef

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@# lifelines caps pandas below 3; the tests run on the newest pandas all the same.
	$(BIN)/python -m pip install --quiet --no-deps lifelines
	touch $@
