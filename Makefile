PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock --editable

.PHONY: figure test lint results

# Figure 6.9 of the thesis at quick scale, into out/quick
figure: .venv/installed
	$(BIN)/tfal reproduce fig-6.9

test: .venv/installed-for-tests
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Store the runs in out/, and generate the claims and the pages with measured figures
results: .venv/installed
	$(BIN)/python -m tfal.reproduce.publish out/full out/desktop out/quick
	$(BIN)/python benchmarks/report.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tfal needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg requirements.lock | $(BIN)/python
	@echo "Installing tfal and TensorFlow into .venv; the first time takes a few minutes."
	$(INSTALL) .
	@touch $@

.venv/installed-for-tests: .venv/installed
	$(INSTALL) '.[test,benchmark,dask,notebooks,parquet,qm9]'
	@touch $@
