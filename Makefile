PYTHON ?= python3
BIN := .venv/bin
SOURCE := adapters conformance model spec traces

.PHONY: run test lint types

run: .venv/run.installed
	$(BIN)/forgetcheck certify langgraph-sqlite --budget 15 --exit-zero

test: .venv/test.installed
	$(BIN)/pytest -n 2 --dist loadfile $(PYTEST_FLAGS)

lint: types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow the folder mapping in pyproject.toml, so it reads a copy laid out as installed.
types: .venv/test.installed
	@tree=$$(mktemp -d) && trap 'rm -rf "$$tree"' EXIT && \
	cp -pR app "$$tree/forgetcheck" && cp -pR $(SOURCE) "$$tree/forgetcheck" && cd "$$tree" && \
	"$(CURDIR)/$(BIN)/mypy" --strict --config-file "$(CURDIR)/pyproject.toml" \
		--cache-dir "$(CURDIR)/.mypy_cache" -p forgetcheck

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[langgraph]'
	touch $@

.venv/test.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[all,dev]'
	touch $@
