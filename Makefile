PYTHON ?= python3
BIN := .venv/bin
TORCH := torch==2.13.0
# On Linux, PyPI's build of torch brings several GB of CUDA libraries.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
# PostgreSQL will not run as root, and its stand-in user must be able to read it.
STACK ?= $(if $(filter 0,$(shell id -u)),/opt/rockcore-stack,$(CURDIR)/.venv-stack)

.PHONY: install install-stack demo test test-stack lint constraints

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-deps $(TORCH)+cpu 2>/dev/null \
		|| $(BIN)/pip install -q --no-deps --index-url $(TORCH_INDEX) --retries 0 --timeout 10 \
		--disable-pip-version-check $(TORCH) 2>/dev/null \
		|| echo "No CPU build of torch at $(TORCH_INDEX), so pip takes its usual one."
	$(BIN)/pip install -q -c constraints.txt $(TORCH)
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

demo: install
	$(BIN)/rockcore demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/pip install -q --no-deps --no-compile --target build/installed .
	cd build/installed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache
	cd build/installed && ../../$(BIN)/lint-imports --no-cache ../../pyproject.toml

test: lint
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder --ignore tests/stack

install-stack:
	infra/install-stack $(STACK)

test-stack: install install-stack
	PATH="$$PATH:$(STACK)/bin" $(BIN)/pytest -q -n 2 --dist loadfile tests/stack

# Pins what is installed now. The CUDA and CPU builds of torch share one pin.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu//; s/^torch @.*/$(TORCH)/' > constraints.txt
