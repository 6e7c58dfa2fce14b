PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-floors lint lock

install: .venv/.installed

.venv/.installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

demo: install
	$(BIN)/crowd-pipeline demo

test: install
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Quick tests of each layer, at the oldest versions that pyproject.toml allows.
AT_THE_FLOORS := votes ingest features/test_blocks.py features/test_columns.py features/test_transform.py \
	pipeline/test_correct.py pipeline/test_model.py pipeline/test_stages.py lake/stored lake/test_without_votes.py \
	desk/test_accounts.py defs/test_frame_assets.py cli/test_inspect.py

test-floors: install
	$(BIN)/python .ci/floors.py build/floors
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 build/floors/bin/python -m pytest --quiet -m 'not hypothesis' \
		$(addprefix crowd_pipeline_tests/,$(AT_THE_FLOORS))

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One lock for Python 3.11 and later on Linux, macOS and Windows. The versions in it stay where they can,
# unless you give LOCK_OPTIONS=--upgrade.
# Dagster's Celery and Postgres packages pin its core exactly, so it is held at their version.
# torch pins its own GPU libraries, which its CPU builds do without.
lock:
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/pip install --quiet uv
	cp requirements.lock build/lock/all.txt
	printf 'torch==2.13.0\ndagster==1.13.27\n' > build/lock/held.txt
	build/lock/bin/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --quiet \
		--constraints build/lock/held.txt --no-annotate --no-header --output-file build/lock/all.txt $(LOCK_OPTIONS)
	grep -Ev '^(cuda|nvidia|triton)' build/lock/all.txt > requirements.lock
