VENV ?= .venv
PYTHON_VERSION := $(shell cat .python-version)
# Only wheels are installed, so nothing is compiled. autograd-gamma has no wheel, but is pure Python.
PIP_INSTALL = $(VENV)/bin/python -m pip install --quiet --constraint constraints.txt \
	--only-binary :all: --no-binary autograd-gamma
VERSION_CHECK = -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(PYTHON_VERSION)")'

.PHONY: demo test lint docs venv

demo: $(VENV)/.installed
	$(VENV)/bin/gxgbench run demo -o results/demo

# The tests start hundreds of processes, which would each compile the source under PYTHONDONTWRITEBYTECODE.
test: $(VENV)/.installed-dev
	$(VENV)/bin/python -m compileall -q gxgbench plugins scenarios
	$(VENV)/bin/pytest --numprocesses auto --dist worksteal

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

# The source directory is the repository's root, because the site includes README.md and reports/.
docs: $(VENV)/.installed-dev
	rm -rf docs/_build
	$(VENV)/bin/python -m sphinx --fail-on-warning --quiet --conf-dir docs . docs/_build

# Create the environment with the first interpreter of the required version. PYTHON=PATH is tried first.
venv:
	@if [ -e $(VENV)/pyvenv.cfg ]; then \
		$(VENV)/bin/python $(VERSION_CHECK) && exit 0; \
		echo "$(VENV) was not created with Python $(PYTHON_VERSION). Remove it and run make again." >&2; \
		exit 1; \
	fi; \
	for python in "$(PYTHON)" python$(PYTHON_VERSION) python3 python \
			"$$(uv python find --system $(PYTHON_VERSION) 2>/dev/null)"; do \
		if "$$python" $(VERSION_CHECK) 2>/dev/null; then \
			"$$python" -m venv $(VENV) && exit 0; \
			rm -f $(VENV)/pyvenv.cfg; \
			exit 1; \
		fi; \
	done; \
	echo "gxgbench needs Python $(PYTHON_VERSION), which was not found. Install it with" \
		"'uv python install $(PYTHON_VERSION)', with 'pyenv install $(PYTHON_VERSION)' or from python.org," \
		"then run make again. To name an interpreter, add PYTHON=/path/to/python$(PYTHON_VERSION)." >&2; \
	exit 1

$(VENV)/.installed: pyproject.toml constraints.txt | venv
	@echo "Installing gxgbench and its dependencies into $(VENV)."
	@$(PIP_INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | venv
	@echo "Installing gxgbench and its development dependencies into $(VENV)."
	@$(PIP_INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.installed
