PYTHON ?= python3
CLIENT_PYTHON ?= python3.10
PORT ?= 8000
BIN := .venv/bin

.PHONY: install run test test-gpu smoke lint

install: .venv/installed

run: .venv/installed
	PYTHONPATH= $(BIN)/python -P -m app.cli.demo examples --port $(PORT)

# Files run in order, so that those of one folder share their server.
test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder $(PYTEST_FLAGS)

# A neighbour can disturb any timing, which is then not ranked. So a test that fails runs again by itself.
test-gpu: .venv/installed-dev
	$(BIN)/pytest -m 'gpu and not alone' --cache-clear --numprocesses auto --maxprocesses 7 --dist worksteal $(PYTEST_FLAGS) \
		|| $(BIN)/pytest -m 'gpu and not alone' --last-failed $(PYTEST_FLAGS)
	$(BIN)/pytest -m 'gpu and alone' $(PYTEST_FLAGS)

smoke: .venv/installed-dev
	$(BIN)/pytest tests/judging/test_smoke.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed

# What the light client is tested in: the oldest Python, httpx and pydantic that it allows.
.venv/client/installed: clients/python/pyproject.toml | $(BIN)/pip
	$(CLIENT_PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet build 'setuptools>=77' $$(grep '^dependencies' $< | grep -o '[a-z]*>=[0-9.]*' | tr '>' =)
	@touch $@
