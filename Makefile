PYTHON ?= python3
BIN := .venv/bin
# PostgreSQL will not run as root, and its stand-in user must be able to read it.
STACK ?= $(if $(filter 0,$(shell id -u)),/opt/rockcore-stack,$(CURDIR)/.venv-stack)

.PHONY: install demo test test-stack lint constraints

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt torch==2.13.0
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

demo: install
	$(BIN)/rockcore demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest -q -n 3 --dist loadfile --no-loadscope-reorder --ignore tests/stack

test-stack: install
	infra/install-stack $(STACK)
	PATH="$$PATH:$(STACK)/bin" $(BIN)/pytest -q tests/stack

# Pins what is installed now. The CUDA and CPU builds of torch share one pin.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu//; s/^torch @.*/torch==2.13.0/' > constraints.txt
