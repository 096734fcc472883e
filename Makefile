PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock --editable
# pip would compile on one core, the packages' own tests too. Like pip, this passes over files that do not compile.
COMPILE := $(BIN)/python -m compileall -qq -j0 -x 'site-packages/.*/tests/' .venv/lib || true

.PHONY: figure notebooks test quick-test lint results

# Figure 6.9 of the thesis at quick scale, into out/quick
figure: .venv/installed
	$(BIN)/tfal reproduce fig-6.9

notebooks: .venv/installed
	$(INSTALL) '.[fast,notebooks,qm9]' jupyterlab
	$(BIN)/jupyter lab notebooks

test: .venv/installed-for-tests
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# The samplers, the learner, the default models, tables and campaigns, in under three minutes
quick-test: .venv/installed-for-tests
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/samplers tests/test_learner.py tests/test_space.py \
		tests/tables/test_table_*.py tests/tables/test_campaign_frames.py tests/test_released_interface.py \
		tests/models/test_default_models.py --ignore tests/samplers/test_sampler_devices.py

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Store the runs in out/, and generate the claims and the pages with measured figures
results: .venv/installed
	$(BIN)/python -m tfal.reproduce.publish out/full out/desktop out/quick
	$(BIN)/python benchmarks/report.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "tfal needs Python 3.11 to 3.14, as in: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg requirements.lock | $(BIN)/python
	@echo "Installing tfal and TensorFlow into .venv; the first time takes a few minutes."
	$(INSTALL) .
	@$(COMPILE)
	@touch $@

.venv/installed-for-tests: setup.cfg requirements.lock | $(BIN)/python
	@echo "Installing tfal, TensorFlow and what the tests need into .venv; the first time takes a few minutes."
	$(INSTALL) '.[test,benchmark,dask,fast,notebooks,parquet,qm9]'
	@$(COMPILE)
	@touch .venv/installed $@
