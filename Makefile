PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: run test test-lowest lint bench soak fit wheel script bundle

# Set-up prints to stderr, because the stdout of `make run` is the MCP stream.
# The project is installed only for its dependencies: every target runs the checkout itself.
$(VENV)/run: pyproject.toml
	@$(PYTHON) -m venv $(VENV) >&2
	@$(INSTALL) "pip>=25.1" >&2
	@$(INSTALL) ".[all]" >&2
	@$(BIN)/python -m pip uninstall --quiet --yes online-search-mcp >&2
	@touch $@

$(VENV)/test $(VENV)/lint $(VENV)/bench: $(VENV)/run
	@$(INSTALL) --group $(@F) >&2
	@touch $@

run: $(VENV)/run
	@$(BIN)/python -m online_search $(ARGS)

test: $(VENV)/test
	$(BIN)/python -m pytest $(ARGS)

test-lowest:
	$(PYTHON) -m venv $(VENV)-lowest
	$(VENV)-lowest/$(notdir $(BIN))/python -m pip install --quiet "pip>=25.1"
	$(VENV)-lowest/$(notdir $(BIN))/python -m pip install --quiet --group test \
		$$($(PYTHON) .ci/lowest_versions.py)
	$(VENV)-lowest/$(notdir $(BIN))/python -m pytest $(ARGS)

lint: $(VENV)/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/test $(VENV)/bench
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(VENV)/test
	$(BIN)/python -m benchmarks.soak $(ARGS)

fit: $(VENV)/bench
	$(BIN)/python -m benchmarks.fit

wheel: $(VENV)/test
	$(BIN)/python -m build --wheel --outdir dist

script:
	$(PYTHON) .ci/script.py dist

bundle: $(VENV)/run
	$(BIN)/python .ci/bundle.py dist
