PYTHON ?= python3
# jev-fuse, one of the benchmark's peers, needs Python 3.12 or later.
JEV_FUSE_PYTHON ?= $(PYTHON)
# The tests mostly wait, so they run in more processes than a small machine has cores.
WORKERS ?= 5
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
RELEASE := e246181
PEERS := .peers/release/installed .peers/rlcd-gateway/installed .peers/jev-fuse/installed .peers/litellm/installed

.PHONY: run demo test lint bench lock

run: .venv/for-running
	@$(BIN)/decide-gateway serve --schemas config/schemas $(ARGS)

demo: .venv/for-running
	@$(BIN)/python examples/demo/run.py $(ARGS)

test: .venv/for-testing
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile $(ARGS)

lint: .venv/for-testing
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

bench: .venv/for-testing $(PEERS)
	$(BIN)/python -m benchmarks.peers $(ARGS)

# Takes the newest versions that pyproject.toml allows.
lock:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable ".[local,postgres,redis,oidc,otel,xlsx]" --group test --group lint --group sdks
	$(BIN)/python -m pip freeze --all --exclude-editable --exclude setuptools > constraints.txt

.venv/for-running: pyproject.toml client/pyproject.toml constraints.txt
	@echo "Installing into .venv. This takes a minute, once."
	$(PYTHON) -m venv .venv
	$(INSTALL) --upgrade pip
	$(INSTALL) --editable ".[local,xlsx]" --editable client
	@touch $@

.venv/for-testing: .venv/for-running
	$(INSTALL) --editable ".[postgres,redis,oidc,otel]" --group test --group lint
	@touch $@

.peers/release/installed:
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --constraint constraints.txt --upgrade pip
	git show $(RELEASE):constraints.txt > $(@D)/constraints.txt
	$(@D)/bin/python -m pip install --quiet --constraint $(@D)/constraints.txt \
		"decide-gateway[postgres] @ git+file://$(CURDIR)@$(RELEASE)"
	@touch $@

.peers/%/installed: benchmarks/requirements/%.txt
	$(if $(filter jev-fuse,$*),$(JEV_FUSE_PYTHON),$(PYTHON)) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	@touch $@
