PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test install lint bench requirements

demo: install
	$(BIN)/oddson demo

test: .venv/.dev
	$(BIN)/pytest

install: .venv/.installed

# The type checker loads the settings, which would otherwise make a data folder here.
lint: export ODDSON_DATA_DIR := .mypy_cache/data
lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks

# Pins the latest of what pyproject.toml asks for. Needs uv.
requirements:
	uv pip compile --quiet --universal --upgrade --python-version 3.15 --no-annotate \
		--custom-compile-command "make requirements" -o requirements.txt pyproject.toml
	uv pip compile --quiet --universal --upgrade --python-version 3.15 --no-annotate --extra dev \
		--custom-compile-command "make requirements" -c requirements.txt -o requirements-dev.txt pyproject.toml

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Oddson needs Python 3.15 or later: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	@touch $@

.venv/.dev: requirements-dev.txt .venv/.installed
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	@touch $@
