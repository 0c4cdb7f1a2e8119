PYTHON ?= python3
BIN = .venv/bin

.PHONY: setup demo test lint

setup: .venv/.installed

# PyPI's own torch for Linux brings several GB of CUDA libraries, so the CPU build goes in first.
.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q 'torch==2.13.0+cpu' 2>/dev/null || { $(BIN)/pip install -q uv && \
		$(BIN)/uv pip install -q --python $(BIN)/python --torch-backend cpu 'torch>=2.13,<2.14'; }
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

demo: setup
	$(BIN)/python examples/demo.py

test: setup
	$(BIN)/pytest -q

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
