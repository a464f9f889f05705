PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt $(PIP_OPTIONS)

# The tests start the command hundreds of times, and should not compile it each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-lowest lint

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/.dev: .venv/.installed
	$(PIP) --editable ".[dev]"
	touch $@

demo: install
	test -f demo/corpus.toml || $(BIN)/corpus init demo
	cd demo && $(BIN)/corpus build
	cd demo && { test -d releases/v1 || $(BIN)/corpus freeze v1 --complete-groups; } && $(BIN)/corpus verify v1
	@echo
	@echo "The release is in demo/releases/v1. Try next:"
	@echo "  source .venv/bin/activate && cd demo"
	@echo "  corpus show $$(cd demo && $(BIN)/corpus sql --csv "SELECT min(group_id) FROM texts WHERE provenance = 'rewritten_ai'" | tail -n 1)"
	@echo "  corpus sql \"SELECT split, provenance, count(*) FROM texts GROUP BY ALL ORDER BY ALL\""
	@echo "  corpus report"
	@echo "  python -c \"import corpus; print(corpus.load('releases/v1', 'train'))\""

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Every ">=" of pyproject.toml becomes the lowest release series that it allows.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | grep -vE '^(vllm|setuptools)' | sed 's/>=/==/; s/$$/.*/' > .venv-lowest/floors.txt
	.venv-lowest/bin/python -m pip install --quiet --constraint .venv-lowest/floors.txt --editable ".[dev]"
	OMP_NUM_THREADS=1 .venv-lowest/bin/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
