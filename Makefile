PYTHON ?= python3
VENV := .venv

.PHONY: run test setup clean

run: setup
	$(VENV)/bin/compartbench run $(ARGS)

# Three workers keep two cores busy, since many tests wait for a server, a link or a queue.
test: $(VENV)/.has-test
	$(VENV)/bin/python -m pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

setup: $(VENV)/.has-compartbench

# Debian's Python lacks ensurepip without python3-venv; a system pip can still fill the environment.
$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	  { echo "compartbench needs Python 3.11 or later: make PYTHON=python3.11" >&2; exit 2; }
	$(PYTHON) -m venv $(VENV) || $(PYTHON) -m pip --python $(VENV)/bin/python install --quiet pip

$(VENV)/.has-compartbench: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --editable .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --editable '.[$*]'
	@touch $@

clean:
	rm -rf $(VENV)
