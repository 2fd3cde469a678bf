# `make demo` and `make test` set up .venv first. It sees the packages of the Python that makes it,
# so a torch that is installed there is kept. Otherwise pip installs $(TORCH).
PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: demo install test lint wheel

demo: install
	$(BIN)/holohybrid inverse phiM=1

install: .venv/installed

test: .venv/installed-tests
	$(BIN)/python -m pytest

lint: .venv/installed-tests
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m mypy

wheel:
	PYTHON="$(PYTHON)" TORCH="$(TORCH)" .ci/wheel

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PYTHON) -c "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\n')" \
		> "$$($(BIN)/python -c "import site; print(site.getsitepackages()[0])")/outer.pth"
	$(BIN)/python -m pip show --quiet torch 2>/dev/null || $(BIN)/python -m pip install "$(TORCH)"
	$(BIN)/python -m pip install -e .
	touch $@

.venv/installed-tests: .venv/installed
	$(BIN)/python -m pip install -e ".[test]"
	touch $@
